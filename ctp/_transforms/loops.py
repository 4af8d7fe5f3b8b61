"""`while_loop`, `scan`, and `evaluate`, which keeps a lazy backend's history short."""

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from ctp._backends.lookup import find_adapter
from ctp._base import trees
from ctp._base.errors import ArgumentError, DTypeError, ShapeError
from ctp._base.types import Array
from ctp._seam.adapter import Adapter
from ctp._transforms.batching import common_length, slices_of, stack
from ctp._transforms.loop_state import State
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
    carried = State(state, Operands(state))
    adapter, loops, arrays = carried.adapter, carried.loops(), carried.arrays
    if adapter is not None and loops is not None and "grad" not in active.kinds:

        def test(now: Sequence[Array]) -> Array:
            # A condition cannot hand a generator on, so if it draws, the loop must run in Python.
            return _scalar(condition(carried.tree(now[: len(arrays)])))

        def advance(now: Sequence[Array]) -> list[Array]:
            return carried.traced_step(lambda tree: (body(tree), None), now)[0]

        # It may have a loop inside that must run in Python.
        with suppress(NeedsValues), carried.entering(loops) as first:
            result = loops.while_loop(
                lambda *now: traced("while_loop", adapter, test, now),
                lambda *now: traced("while_loop", adapter, advance, now),
                first,
            )
            if result is not None:
                return carried.leave(result)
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
    carried, inputs = State(state, everything), Operands(xs, everything.adapter)
    adapter, loops, arrays = carried.adapter, carried.loops(), carried.arrays
    count = _count_steps(adapter, inputs, length)

    def advance(tree: Any, slices: Sequence[Array]) -> Any:
        result = step(tree, inputs.with_arrays(slices))
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise ShapeError(f"A step returns the pair (state, y), not a {type(result).__name__}.")
        return result

    if adapter is not None and loops is not None:
        outputs: list[Operands] = []

        def flat(now: Sequence[Array], slices: Sequence[Array]) -> tuple[list[Array], list[Array]]:
            after, y = traced(
                "scan", adapter, carried.traced_step, partial(advance, slices=slices), now
            )
            outputs.append(Operands(y, adapter))
            outputs[-1].convert_numbers(adapter, everything.arrays)
            return after, outputs[-1].arrays

        with suppress(NeedsValues), carried.entering(loops) as first:
            if result := loops.scan(flat, first, inputs.arrays, count):
                return carried.leave(result[0]), outputs[-1].with_arrays(result[1])
    refuse_to_unroll(count)
    ys: list[Any] = []
    start = arrays
    for slices in slices_of(adapter, inputs.arrays, count) if adapter else [()] * max(count, 1):
        after, y = advance(carried.tree(arrays), slices)
        arrays = carried.checked(after, arrays)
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
