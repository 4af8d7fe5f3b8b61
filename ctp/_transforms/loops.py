"""`while_loop`, `scan`, and `evaluate`, which keeps a lazy backend's history short."""

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from ctp._backends.lookup import find_adapter
from ctp._base import settings as _settings
from ctp._base import trees
from ctp._base.errors import ArgumentError, DTypeError, ShapeError
from ctp._base.types import Array
from ctp._generics.literals import SCALARS
from ctp._seam.adapter import Adapter
from ctp._seam.tracer import Loops
from ctp._transforms.batching import common_length, slices_of, stack
from ctp._transforms.operands import (
    SHORT,
    NeedsValues,
    Operands,
    active,
    hides_values,
    no_value,
    refuse_to_unroll,
    traced,
)

T = TypeVar("T")


def evaluate(tree: T, /) -> T:
    if hides_values():
        return tree
    leaves, structure = trees.flatten(tree)
    groups: dict[Adapter, list[int]] = {}
    for place, leaf in enumerate(leaves):
        if (adapter := find_adapter(leaf)) is not None:
            groups.setdefault(adapter, []).append(place)
    for adapter, places in groups.items():
        arrays = adapter.transforms.evaluate([leaves[place] for place in places])
        for place, x in zip(places, arrays, strict=True):
            leaves[place] = x
    return trees.unflatten(structure, leaves)


def while_loop(condition: Callable[[Any], Any], body: Callable[[Any], Any], state: Any, /) -> Any:
    carried = _State(state, Operands(state))
    adapter, loops, arrays = carried.adapter, carried.loops(), carried.arrays
    if adapter is not None and loops is not None and "grad" not in active.kinds:
        with suppress(NeedsValues):  # It may have a loop inside that must run in Python.
            result = loops.while_loop(
                lambda *now: _scalar(traced("while_loop", adapter, condition, carried.tree(now))),
                lambda *now: carried.checked(
                    traced("while_loop", adapter, body, carried.tree(now)), now
                ),
                carried.weak_arrays(loops),
            )
            if result is not None:
                return carried.tree(result)
    if hides_values():
        raise NeedsValues
    while _read(_scalar(condition(carried.tree(arrays)))):
        arrays = evaluate(carried.checked(body(carried.tree(arrays)), arrays))
    return carried.tree(arrays)


def _scalar(answer: Any) -> Any:
    if len(getattr(answer, "shape", ())):
        raise ShapeError(
            f"A condition is one truth value, not shape {tuple(answer.shape)}. Use xp.any or "
            "xp.all."
        )
    return answer


def _read(answer: Any) -> bool:
    try:
        return bool(answer)
    except Exception as error:
        tracer = (adapter := find_adapter(answer)) and adapter.transforms.tracer
        if tracer and tracer.reads_a_value(error):
            raise no_value("the library's own transformation") from error
        raise


def scan(
    step: Callable[[Any, Any], tuple[Any, Any]],
    state: Any,
    xs: Any = None,
    /,
    *,
    length: int | None = None,
) -> tuple[Any, Any]:
    everything = Operands((state, xs))
    carried, inputs = _State(state, everything), Operands(xs, everything.adapter)
    adapter, loops, arrays = carried.adapter, carried.loops(), carried.arrays
    count = _count_steps(adapter, inputs, length)

    def advance(now: Sequence[Array], slices: Sequence[Array]) -> tuple[list[Array], Any]:
        result = step(carried.tree(now), inputs.with_arrays(slices))
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise ShapeError(f"A step returns the pair (state, y), not a {type(result).__name__}.")
        return carried.checked(result[0], now), result[1]

    if adapter is not None and loops is not None:
        outputs: list[Operands] = []

        def flat(now: Sequence[Array], slices: Sequence[Array]) -> tuple[list[Array], list[Array]]:
            after, y = traced("scan", adapter, advance, now, slices)
            outputs.append(Operands(y, adapter))
            outputs[-1].convert_numbers(adapter, everything.arrays)
            return after, outputs[-1].arrays

        with suppress(NeedsValues):
            if result := loops.scan(flat, carried.weak_arrays(loops), inputs.arrays, count):
                return carried.tree(result[0]), outputs[-1].with_arrays(result[1])
    refuse_to_unroll(count)
    ys: list[Any] = []
    start = arrays
    for slices in slices_of(adapter, inputs.arrays, count) if adapter else [()] * max(count, 1):
        arrays, y = advance(arrays, slices)
        ys.append(y)
        if len(ys) % SHORT == 0:
            arrays, ys[-SHORT:] = evaluate((arrays, ys[-SHORT:]))
    return carried.tree(arrays if count else start), stack(
        adapter, ys, count, everything.arrays, "y"
    )


def _count_steps(adapter: Adapter | None, inputs: Operands, length: Any) -> int:
    if any(
        leaf is not None for place, leaf in enumerate(inputs.leaves) if place not in inputs.places
    ):
        raise DTypeError("xs is a tree of arrays. Make one of a list with ctp.tensor.")
    if length is not None and not (hasattr(length, "__index__") and operator.index(length) >= 0):
        raise ArgumentError(f"length= is a number of steps, not {length!r}.")
    if adapter is None or not inputs.places:
        if length is None:
            raise ArgumentError("scan needs xs, or length=.")
        return operator.index(length)
    count = common_length(adapter, inputs.arrays, "The first axes of xs")
    if length not in (None, count):
        raise ShapeError(f"length={length}, but xs has {count} steps.")
    return count


class _State:
    """The state of a loop: what each step must keep as it is, and what it may change."""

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

    def loops(self) -> Loops | None:
        tracer = self.adapter and self.adapter.transforms.tracer
        return tracer.loops if tracer and (active.kinds or _settings.jit_enabled()) else None

    def weak_arrays(self, loops: Loops) -> list[Array]:
        pairs = zip(self._first.places, self.arrays, strict=True)
        return [loops.weak_scalar(x) if place in self._numbers else x for place, x in pairs]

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
