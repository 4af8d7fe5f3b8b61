"""The state of a loop."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ctp._backends.lookup import find_adapter
from ctp._base import settings as _settings
from ctp._base import trees
from ctp._base.errors import DTypeError, ShapeError
from ctp._base.types import Array
from ctp._generics.literals import SCALARS
from ctp._seam.tracer import Loops
from ctp._transforms.carrying import carried_among, exported, replaced
from ctp._transforms.operands import (
    Operands,
    active,
)


class State:
    """What each step must keep as it is, and what it may change."""

    def __init__(self, state: Any, everything: Operands) -> None:
        self.adapter = adapter = everything.adapter
        self._first = first = Operands(state, adapter)
        #: The arrays that were Python numbers. The first step may give them another dtype.
        self._numbers: list[int] = []
        if adapter is None:
            # With no array to name a backend, numbers stay as they are.
            first.places = [i for i, leaf in enumerate(first.leaves) if type(leaf) in SCALARS]
        else:
            self._numbers = first.convert_numbers(adapter, everything.arrays)
        self.arrays = first.arrays
        self.tree = first.with_arrays
        self._generators = carried_among(first.leaves)

    def loops(self) -> Loops | None:
        tracer = self.adapter and self.adapter.transforms.tracer
        if not (tracer and (active.kinds or _settings.jit_enabled())):
            return None
        for generator in self._generators:
            generator._check_use()
            if not generator._can_enter_loop(self.adapter):
                return None
        return tracer.loops

    @contextmanager
    def entering(self, loops: Loops) -> Iterator[list[Array]]:
        """Give what the library's loop carries: the arrays, and the state of each generator."""
        with exported(self._generators) as (states, self._makers):
            pairs = zip(self._first.places, self.arrays, strict=True)
            yield [*(loops.weak_scalar(x) if i in self._numbers else x for i, x in pairs), *states]

    def traced_step(
        self, step: Callable[[Any], Any], now: Sequence[Array]
    ) -> tuple[list[Array], Any]:
        """Call `step(tree) -> (tree, y)` on what `entering` gave."""
        arrays, states = now[: len(self.arrays)], now[len(self.arrays) :]
        stand_ins = [make(state) for make, state in zip(self._makers, states, strict=True)]
        after, y = step(replaced(self.tree(arrays), self._generators, stand_ins))
        after = self.checked(replaced(after, stand_ins, self._generators), arrays)
        return [*after, *(x._export()[0] for x in stand_ins)], y

    def leave(self, last: Sequence[Array]) -> Any:
        for generator, state in zip(self._generators, last[len(self.arrays) :], strict=True):
            generator._catch_up(state)
        return self.tree(last[: len(self.arrays)])

    def checked(self, state: Any, before: Sequence[Array]) -> list[Array]:
        """Return the arrays of the state after a step."""
        first, adapter = self._first, self.adapter
        leaves = trees.leaves_like(first.structure, state, "The new state")
        for place, (old, new) in enumerate(zip(first.leaves, leaves, strict=True)):
            if place not in first.places and old is not new and (find_adapter(new) or old != new):
                raise DTypeError(f"Only arrays and numbers can change in a state, not {old!r}.")
        after = [leaves[place] for place in first.places]
        if adapter is None:
            return after
        for i, (old, new) in enumerate(zip(before, after, strict=True)):
            if type(new) in SCALARS:
                after[i] = new = adapter.xp.full_like(old, new) if not old.shape else new
            shapes = [
                adapter.arrays.shape(x) if find_adapter(x) is adapter else x for x in (old, new)
            ]
            if not isinstance(shapes[1], tuple) or shapes[0] != shapes[1]:
                raise ShapeError(
                    "A step must keep the state's shapes, but made {!r} into {!r}.".format(*shapes)
                )
            if new.dtype != old.dtype and first.places[i] not in self._numbers:
                dtypes = [adapter.dtypes.name(x.dtype) for x in (old, new)]
                raise DTypeError(
                    "A step must keep the state's dtypes, but made {} into {}.".format(*dtypes)
                )
        return after
