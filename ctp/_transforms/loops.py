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
from ctp._seam.tracer import NeedsValues
from ctp._transforms.batching import common_length, slices_of, stack
from ctp._transforms.calling import Caller, Words, calling
from ctp._transforms.carrying import Draws
from ctp._transforms.loop_numbers import Restart
from ctp._transforms.loop_state import State, Step
from ctp._transforms.operands import (
    SHORT,
    Operands,
    active,
    hides_values,
    no_value,
    refuse_to_unroll,
    traced,
)
from ctp._transforms.results import refuse_hidden_arrays, unshared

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


def _until_settled(run: Callable[[], T]) -> T:
    """Run a loop, and again each time that a number in its state gets another dtype."""
    while True:
        with Draws() as draws:
            try:
                return run()
            except Restart:
                draws.take_back()


def while_loop(condition: Callable[[Any], Any], body: Callable[[Any], Any], state: Any, /) -> Any:
    carried = State(state, Operands(state))
    words = Words(condition, body, *carried.constants, *trees.classes_in(trees.flatten(state)[1]))
    return _until_settled(partial(_while_loop, condition, body, carried, words))


def _while_loop(
    condition: Callable[[Any], Any], body: Callable[[Any], Any], carried: State, words: Words
) -> Any:
    adapter, loops = carried.adapter, carried.loops()

    def test(caller: Caller, arrays: Sequence[Array]) -> Array:
        return _scalar(caller.call(lambda arrays: condition(carried.tree(arrays)), arrays))

    def advance(tree: Any, slices: Sequence[Array]) -> Any:
        return body(tree), None

    if adapter is not None and loops is not None and "grad" not in active.kinds:

        def traced_test(*now: Array) -> Array:
            # A condition cannot hand a generator on, so if it draws, the loop must run in Python.
            with calling(adapter) as caller:
                return traced("while_loop", adapter, test, caller, carried.own_arrays(now))

        def traced_body(*now: Array) -> list[Array]:
            return traced("while_loop", adapter, carried.traced_step, advance, now, ())[0]

        # It may have a loop inside that must run in Python.
        with suppress(NeedsValues), carried.entering() as first:
            if (result := loops.while_loop(traced_test, traced_body, first)) is not None:
                return carried.leave(result)
    if hides_values():
        raise NeedsValues
    arrays = carried.start()
    with calling(adapter, words) as caller:
        while _read(test(caller, arrays)):
            arrays = evaluate(carried.step(caller, advance, arrays, ())[0])
    return carried.tree(unshared(arrays))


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
        if adapter and tracer and tracer.reads_a_value(error):
            raise no_value("the library's own transformation", adapter) from error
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
    count = _count_steps(carried.adapter, inputs, length)
    words = Words(step, *carried.constants, *trees.classes_in(everything.structure))

    def advance(tree: Any, slices: Sequence[Array]) -> Any:
        result = step(tree, inputs.with_arrays(slices))
        if not (isinstance(result, (tuple, list)) and len(result) == 2):
            raise ShapeError(f"A step returns the pair (state, y), not a {type(result).__name__}.")
        return result

    return _until_settled(partial(_scan, advance, carried, inputs.arrays, count, words))


def _scan(
    step: Step, carried: State, xs: Sequence[Array], count: int, words: Words
) -> tuple[Any, Any]:
    adapter, loops = carried.adapter, carried.loops()
    if adapter is not None and loops is not None:
        outputs: list[Operands] = []

        def flat(now: Sequence[Array], slices: Sequence[Array]) -> tuple[list[Array], list[Array]]:
            after, y = traced("scan", adapter, carried.traced_step, step, now, slices)
            outputs.append(Operands(y, adapter))
            refuse_hidden_arrays(outputs[-1].leaves, "y", carried.constants)
            outputs[-1].convert_numbers(adapter, carried.like)
            return after, outputs[-1].arrays

        with suppress(NeedsValues), carried.entering() as first:
            if result := loops.scan(flat, first, xs, count):
                return carried.leave(result[0]), outputs[-1].with_arrays(result[1])
    refuse_to_unroll(count)
    ys: list[Any] = []
    arrays = carried.start()
    with calling(adapter, words) as caller:
        for slices in slices_of(adapter, xs, count) if adapter else [()] * max(count, 1):
            arrays, y = carried.step(caller, step, arrays, slices)
            ys.append(y)
            if len(ys) % SHORT == 0:
                arrays, ys[-SHORT:] = evaluate((arrays, ys[-SHORT:]))
    stacked = stack(adapter, ys, count, carried.like, "y", carried.constants)
    return carried.tree(unshared(arrays if count else carried.start())), stacked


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
