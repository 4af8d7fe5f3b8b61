"""The state of a loop."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ctp._backends.lookup import find_adapter
from ctp._base import settings as _settings
from ctp._base import trees
from ctp._base.errors import DTypeError, ShapeError
from ctp._base.types import Array
from ctp._portable.nested import SCALARS
from ctp._seam.adapter import Adapter
from ctp._seam.tracer import Loops
from ctp._transforms.calling import Caller, calling
from ctp._transforms.carrying import Draws, carried_among, exported, replaced
from ctp._transforms.loop_numbers import Numbers, Restart
from ctp._transforms.operands import Operands, active, from_number
from ctp._transforms.results import refuse_hidden_arrays

#: Takes the state and the arrays of `x`, and returns the new state and `y`.
Step = Callable[[Any, Sequence[Array]], Any]


class State:
    """What each step must keep as it is, and what it may change."""

    def __init__(self, state: Any, everything: Operands) -> None:
        self._given = state
        self._begin(everything.adapter, everything.arrays)

    def _begin(self, adapter: Adapter | None, like: Sequence[Array]) -> None:
        self.adapter, self.like = adapter, like
        self._first = first = Operands(self._given, adapter)
        numbers = [place for place, leaf in enumerate(first.leaves) if type(leaf) in SCALARS]
        first.places = sorted(first.places + numbers)
        self._constants = [i for i in range(len(first.leaves)) if i not in first.places]
        self._generators = carried_among(first.leaves)
        self.tree = first.with_arrays
        # With no array to name a backend, numbers stay as they are.
        values = {i: x for i, x in enumerate(first.arrays) if type(x) in SCALARS}
        self._numbers = Numbers(adapter, values, like) if adapter else None
        self._is_first_step = True

    @property
    def constants(self) -> list[Any]:
        return [self._first.leaves[place] for place in self._constants]

    def start(self) -> list[Array]:
        """Return the arrays with which the loop starts."""
        arrays, numbers = self._first.arrays, self._numbers
        self._is_first_step = True
        if numbers is None:
            return arrays
        return [numbers.as_array(i, x) if i in numbers.values else x for i, x in enumerate(arrays)]

    def loops(self) -> Loops | None:
        tracer = self.adapter and self.adapter.transforms.tracer
        if not (tracer and (active.kinds or _settings.jit_enabled())):
            return None
        for generator in self._generators:
            generator._check_use()
            if not generator._can_enter_loop(self.adapter):
                return None
        return tracer.loops

    def has_only_stand_ins(self) -> bool:
        return all(generator._is_stand_in() for generator in self._generators)

    @contextmanager
    def entering(self) -> Iterator[list[Array]]:
        """Give what the library's loop carries: the arrays, and the state of each generator."""
        with exported(self._generators) as (states, self._makers):
            yield [*self.start(), *states]

    def own_arrays(self, now: Sequence[Array]) -> Sequence[Array]:
        """Leave out the generators' states from what `entering` gave."""
        return now[: len(self._first.places)]

    def traced_step(
        self, step: Step, now: Sequence[Array], slices: Sequence[Array]
    ) -> tuple[list[Array], Any]:
        """Like `step`, on what `entering` gave."""
        states = now[len(self._first.places) :]
        stand_ins = [make(state) for make, state in zip(self._makers, states, strict=True)]

        def with_stand_ins(tree: Any, slices: Sequence[Array]) -> Any:
            after, y = step(replaced(tree, self._generators, stand_ins), slices)
            return replaced(after, stand_ins, self._generators), y

        with calling(self.adapter) as caller:
            after, y = self.step(caller, with_stand_ins, self.own_arrays(now), slices)
        return [*after, *(x._export()[0] for x in stand_ins)], y

    def leave(self, last: Sequence[Array]) -> Any:
        for generator, state in zip(self._generators, last[len(self._first.places) :], strict=True):
            generator._catch_up(state)
        return self.tree(self.own_arrays(last))

    def step(
        self, caller: Caller, step: Step, before: Sequence[Array], slices: Sequence[Array]
    ) -> tuple[list[Array], Any]:
        """Return the arrays of the state after a step, and its `y`. This may raise `Restart`."""
        numbers, count = self._numbers, len(before)

        def perform(arrays: Sequence[Array], plain: dict[int, Any]) -> Any:
            tree = self.tree([plain.get(i, x) for i, x in enumerate(arrays[:count])])
            return step(tree, arrays[count:])

        def results(plain: dict[int, Any]) -> Any:
            return caller.call(lambda arrays: perform(arrays, plain), [*before, *slices])

        state, y = results({})
        if numbers is not None and self._is_first_step:
            if numbers.are_in_doubt(before, self._leaves(state, y)):
                numbers.follow(_rehearsed(lambda: self._leaves(*results(numbers.values))))
            self._is_first_step = False
        return self.accept(before, state, y)

    def accept(self, before: Sequence[Array], state: Any, y: Any) -> tuple[list[Array], Any]:
        """Check what a step returned, and give the numbers in it their dtypes."""
        adapter, numbers, count = self.adapter, self._numbers, len(before)
        after, structure = self._leaves(state, y), trees.flatten(y)[1]
        if adapter is None or numbers is None:
            self._adopt_backend(after[:count])
            return after[:count], trees.unflatten(structure, after[count:])
        after = numbers.narrowed(after, before)
        arrays = [self._checked(adapter, numbers, i, x, after[i]) for i, x in enumerate(before)]
        return arrays, trees.unflatten(structure, after[count:])

    @property
    def narrows(self) -> bool:
        """Whether a step's results may need a conversion that its state does not show."""
        return self._numbers is not None and self._numbers.narrows

    def _leaves(self, state: Any, y: Any) -> list[Any]:
        return [*self.arrays_of(state), *trees.flatten(y)[0]]

    def arrays_of(self, state: Any) -> list[Any]:
        first = self._first
        leaves = trees.leaves_like(first.structure, state, "The new state")
        for place in self._constants:
            if (old := first.leaves[place]) is not (new := leaves[place]):
                refuse_hidden_arrays([old, new], "The state")
                if find_adapter(new) or old != new:
                    raise DTypeError(f"Only arrays and numbers can change in a state, not {old!r}.")
        return [leaves[place] for place in first.places]

    def _adopt_backend(self, after: list[Any]) -> None:
        """A state of numbers alone belongs to the backend of the arrays that a step makes of it."""
        found = Operands(after)
        if found.adapter is not None:
            self._begin(found.adapter, found.arrays)
            raise Restart

    def _checked(self, adapter: Adapter, numbers: Numbers, i: int, old: Array, new: Any) -> Array:
        if type(new) in SCALARS and not old.shape:
            if i in numbers.values:
                return numbers.held(i, new)
            dtype = adapter.dtypes.name(old.dtype)
            if not _holds(dtype, new):
                raise DTypeError(
                    f"A step must keep the state's dtypes, but made {dtype} into {new}."
                )
            return from_number(adapter, new, [old], dtype)
        if find_adapter(new) is not adapter:
            new = Operands(new, adapter).leaves[0]  # An engine takes NumPy's arrays too.
        shapes = [adapter.arrays.shape(x) if find_adapter(x) is adapter else x for x in (old, new)]
        if not isinstance(shapes[1], tuple) or shapes[0] != shapes[1]:
            raise ShapeError(
                "A step must keep the state's shapes, but made {!r} into {!r}.".format(*shapes)
            )
        if i in numbers.values:
            return numbers.held(i, new)
        if new.dtype != old.dtype:
            dtypes = [adapter.dtypes.name(x.dtype) for x in (old, new)]
            raise DTypeError(
                "A step must keep the state's dtypes, but made {} into {}.".format(*dtypes)
            )
        return new


def _holds(dtype: str, number: Any) -> bool:
    """Tell whether a dtype of that kind keeps the number. Its range is checked elsewhere."""
    if dtype == "bool":
        return number in (0, 1)
    return "int" not in dtype or (type(number) is not complex and number % 1 == 0)


def _rehearsed(step: Callable[[], list[Any]]) -> list[Any] | None:
    """Return the results of a step that leaves no trace in a generator, or `None` if it fails."""
    with Draws() as draws:
        try:
            return step()
        except Exception:
            return None
        finally:
            draws.take_back()
