"""`while_loop`, `scan`, and `evaluate`, which keeps a lazy backend's history short."""

import itertools
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from ctp._backends.lookup import adapter_of, find_adapter
from ctp._base import trees
from ctp._base.errors import ArgumentError, DTypeError, ShapeError
from ctp._base.types import Array
from ctp._portable import arguments
from ctp._seam.adapter import Adapter
from ctp._seam.tracer import NeedsValues
from ctp._transforms.batching import common_length, slices_of, stack
from ctp._transforms.branching import choose, one_truth_value, truth_of
from ctp._transforms.calling import Caller, Words, calling
from ctp._transforms.carrying import Draws
from ctp._transforms.loop_numbers import Restart
from ctp._transforms.loop_state import State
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
from ctp._transforms.stepping import Step, Steps, as_pair

T = TypeVar("T")

#: Under `vmap`, PyTorch and MLX take all of `max_steps` for the whole batch. Beyond so many, it is
#: likely to be quicker to loop over the batch, and stop each item when it is done.
_MOST_MASKED = 128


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


def while_loop(
    condition: Callable[[Any], Any], body: Callable[[Any], Any], state: Any, max_steps: Any
) -> Any:
    max_steps = None if max_steps is None else arguments.count(max_steps, "max_steps=")
    carried = State(state, Operands(state))
    words = Words(condition, body, *carried.constants, *trees.classes_in(trees.flatten(state)[1]))
    return _until_settled(partial(_while_loop, condition, body, carried, words, max_steps))


def _while_loop(
    condition: Callable[[Any], Any],
    body: Callable[[Any], Any],
    carried: State,
    words: Words,
    max_steps: int | None,
) -> Any:
    if (result := _traced_while(condition, body, carried, max_steps)) is not None:
        return carried.leave(result)
    if hides_values():
        raise NeedsValues("it has a while_loop that this library cannot trace")
    with calling(carried.adapter, words) as caller:
        steps = Steps(carried, caller, lambda tree, _: (body(tree), None))
        is_lazy = carried.adapter is not None and carried.adapter.transforms.is_lazy
        for _ in itertools.count() if max_steps is None else range(max_steps):
            if not _read(steps.read(condition)):
                break
            steps.advance(None)
            steps.tree = evaluate(steps.tree) if is_lazy else steps.tree
    return steps.finish()


def _read(answer: Any) -> bool:
    if (truth := truth_of(answer)) is None:
        raise no_value("the library's own transformation", adapter_of(answer))
    return truth


def _traced_while(
    condition: Callable[[Any], Any],
    body: Callable[[Any], Any],
    carried: State,
    max_steps: int | None,
) -> Sequence[Array] | None:
    """Return what `State.entering` gave as the loop leaves it, or `None` if Python must loop."""
    adapter, loops = carried.adapter, carried.loops()
    if adapter is None or (tracer := adapter.transforms.tracer) is None:
        return None

    def test(*now: Array) -> Array:
        # A condition cannot hand a generator on, so if it draws, the loop must run in Python.
        with calling(adapter) as caller:
            read = partial(caller.call, lambda arrays: condition(carried.tree(arrays)))
            answer = traced("while_loop", adapter, read, carried.own_arrays(now))
        return adapter.xp.asarray(one_truth_value(answer), dtype=adapter.xp.bool)

    def advance(body: Callable[[Any], Any], now: Sequence[Array]) -> list[Array]:
        def step(tree: Any, _: Any) -> Any:
            return body(tree), None

        return (
            list(now)
            if body is _stay
            else traced("while_loop", adapter, carried.traced_step, step, now, ())[0]
        )

    def masked(now: Sequence[Array], _: Any = None) -> tuple[list[Array], list[Array]]:
        return list(choose(adapter, test(*now), advance, body, _stay, now)), []

    # It may have a loop inside that must run in Python.
    with suppress(NeedsValues):
        if loops is not None:
            with carried.entering() as first:
                # Only a loop of a fixed length has a reverse mode. It idles after the end.
                is_plain = "grad" not in active.kinds and (
                    active.kinds or not tracer.is_tracing(())
                )
                if max_steps is None or is_plain:
                    return loops.while_loop(test, lambda *now: advance(body, now), first, max_steps)
                if hides_values() or truth_of(test(*first)) is None:
                    return (result := loops.scan(masked, first, (), max_steps, False)) and result[0]
        elif max_steps is not None and hides_values() and carried.has_only_stand_ins():
            most = SHORT if "jit" in active.kinds else _MOST_MASKED
            if max_steps <= most:
                with carried.entering() as now:
                    for _ in range(max_steps):
                        now = masked(now)[0]
                    return now
    return None


def _stay(state: Any) -> Any:
    return state


def scan(
    step: Callable[[Any, Any], tuple[Any, Any]],
    state: Any,
    xs: Any = None,
    /,
    *,
    length: int | None = None,
    reverse: bool = False,
) -> tuple[Any, Any]:
    everything = Operands((state, xs))
    carried, inputs = State(state, everything), Operands(xs, everything.adapter)
    count = _count_steps(carried.adapter, inputs, length)
    words = Words(step, *carried.constants, *trees.classes_in(everything.structure))
    return _until_settled(partial(_scan, step, carried, inputs, count, reverse, words))


def _scan(
    step: Step, carried: State, inputs: Operands, count: int, reverse: bool, words: Words
) -> tuple[Any, Any]:
    adapter, loops = carried.adapter, carried.loops()
    if adapter is not None and loops is not None:
        outputs: list[Operands] = []

        def advance(tree: Any, slices: Sequence[Array]) -> Any:
            return as_pair(step(tree, inputs.with_arrays(slices)))

        def flat(now: Sequence[Array], slices: Sequence[Array]) -> tuple[list[Array], list[Array]]:
            after, y = traced("scan", adapter, carried.traced_step, advance, now, slices)
            outputs.append(Operands(y, adapter))
            refuse_hidden_arrays(outputs[-1].leaves, "y", carried.constants)
            outputs[-1].convert_numbers(adapter, carried.like)
            return after, outputs[-1].arrays

        with suppress(NeedsValues), carried.entering() as first:
            if result := loops.scan(flat, first, inputs.arrays, count, reverse):
                return carried.leave(result[0]), outputs[-1].with_arrays(result[1])
    refuse_to_unroll(count, "steps of ctp.scan")
    ys: list[Any] = []
    with calling(adapter, words) as caller:
        steps, xs = Steps(carried, caller, step), _slices(adapter, caller, inputs, count)
        xs = xs[::-1] if reverse else xs
        size = SHORT if adapter and adapter.transforms.is_lazy else len(xs)
        for start in range(0, len(xs), size):
            ys += map(steps.advance, xs[start : start + size])
            if start + size < len(xs):
                steps.tree, ys[start:] = evaluate((steps.tree, ys[start:]))
    stacked = stack(
        adapter, ys[::-1] if reverse else ys, count, carried.like, "y", carried.constants
    )
    return steps.finish() if count else carried.tree(unshared(carried.start())), stacked


def _slices(adapter: Adapter | None, caller: Caller, inputs: Operands, count: int) -> Sequence[Any]:
    """Return the `x` of each step."""
    if adapter is None or not inputs.places:
        return [inputs.with_arrays([])] * max(count, 1)
    arrays = list(map(caller.lend, inputs.arrays))
    if inputs.structure is None and count:
        return adapter.xp.unstack(arrays[0])
    return list(map(inputs.with_arrays, slices_of(adapter, arrays, count)))


def _count_steps(adapter: Adapter | None, inputs: Operands, length: Any) -> int:
    if not inputs.has_only_arrays():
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
