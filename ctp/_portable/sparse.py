"""Index structures for the libraries' sparse kernels."""

import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from ctp._base.types import XP, Array
from ctp._portable.arrays import device_keyword

T = TypeVar("T")


def once_for_indices(build: Callable[..., T]) -> Callable[..., T]:
    """Keep `build(*arrays, **options)` while the arrays live. It must not refer to them.

    A matrix cannot keep it: transformations take the matrix apart, and pass on only its arrays.
    """
    kept: dict[Any, tuple[T, list[Any]]] = {}

    def remembered(*arrays: Array, **options: Any) -> T:
        key = (*map(id, arrays), *options.values())
        if (found := kept.get(key)) is None:
            watchers = [weakref.ref(x, lambda _: kept.pop(key, None)) for x in arrays]
            found = kept[key] = build(*arrays, **options), watchers
        return found[0]

    return remembered


@once_for_indices
def compressed_rows(
    rows: Array, columns: Array, *, xp: XP, shape: tuple[int, int]
) -> tuple[Array, Array, Array | None]:
    """Return the row starts and columns of strict CSR, and the slot there of each entry.

    The slots are `None` if the entries are in order and distinct already.
    """
    places, slots = xp.astype(rows, xp.int64) * shape[1] + columns, None
    if not xp.all(places[1:] > places[:-1]):
        places, slots = xp.unique_inverse(places)
    firsts = xp.arange(shape[0] + 1, dtype=xp.int64, **device_keyword(rows)) * shape[1]
    dtype = xp.int32 if max(places.shape[0], *shape) < 2**31 else xp.int64
    starts = xp.astype(xp.searchsorted(places, firsts), dtype)
    return starts, xp.astype(places % shape[1], dtype), slots
