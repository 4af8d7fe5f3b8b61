"""Running a function on the chunks of an array, for a library whose arrays have them."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from ctp._base.types import Array

Arrays = Sequence[Array]


class Chunks(Protocol):
    """The functions take and return NumPy's arrays, and can be pickled. Rows are the first axis."""

    def over_blocks(
        self, block: Any, arrays: Arrays, args: Sequence[Any], rows: int | None, *, adds: bool
    ) -> tuple[Arrays, Any]:
        """Join or add up the arrays that `block.on_chunk(chunks, args)` returns first.

        Return those, and what it returns second. `block.check` compares two of its results.
        """

    def scan(
        self,
        within: Callable[[Arrays], Arrays],
        join: Callable[[Arrays, Arrays], Arrays],
        arrays: Arrays,
    ) -> Arrays:
        """Scan `within` each chunk, and `join` the last row before it to the result."""

    def computed(self, x: Array) -> Array:
        """Return a lazy array as NumPy's, computed in this thread."""
