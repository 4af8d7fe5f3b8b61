"""`vmap`, and stacking the results of a loop."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Any

from ctp._backends.lookup import find_adapter, lender_for
from ctp._backends.selection import resolve
from ctp._base import trees
from ctp._base.errors import ArgumentError, DTypeError, ShapeError
from ctp._base.types import Array
from ctp._seam.adapter import Adapter
from ctp._seam.tracer import NeedsValues
from ctp._transforms.calling import Caller, Words, calling
from ctp._transforms.carrying import Carried
from ctp._transforms.families import Families
from ctp._transforms.operands import Operands, refuse_to_unroll, traced
from ctp._transforms.results import refuse_hidden_arrays
from ctp._transforms.transformed import Transformed

_RESULT = "A result of vmap"


class Mapped(Transformed):
    def __init__(self, function: Callable[..., Any], again: partial[Any]) -> None:
        super().__init__(function, again)
        in_axes, out_axes = again.keywords["in_axes"], again.keywords["out_axes"]
        if any(axis is not None and type(axis) is not int for axis in trees.flatten(in_axes)[0]):
            raise ArgumentError(f"in_axes= holds integers or None, not {in_axes!r}.")
        if any(type(axis) is not int for axis in trees.flatten(out_axes)[0]):
            raise ArgumentError(f"out_axes= holds integers, not {out_axes!r}.")
        self._in_axes, self._out_axes = in_axes, out_axes

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        spawned = {i: x for i, x in enumerate(args) if self._maps_generators(args, i)}
        call = Operands((tuple(None if i in spawned else x for i, x in enumerate(args)), kwargs))
        assert call.structure is not None
        axes = trees.leaves_like(call.structure[2][0], self._in_axes, "in_axes", prefix=True)
        axes = [axes[place] if place < len(axes) else None for place in call.places]
        adapter = call.adapter or next((lender_for(x[0]._owner()) for x in spawned.values()), None)
        arrays, mapped = call.arrays, [i for i, axis in enumerate(axes) if axis is not None]
        if adapter is None or not (mapped or spawned):
            raise ArgumentError("vmap needs at least one array to map over.")
        batches = [move_axis(adapter, arrays[i], axes[i], 0) for i in mapped]
        length = common_length(
            adapter, batches, "The mapped axes", list(map(len, spawned.values()))
        )
        results: list[Operands] = []

        def apply(caller: Caller, slices: Sequence[Array], generators: Sequence[Carried]) -> Any:
            def function(arrays: Sequence[Array]) -> Any:
                args, kwargs = call.with_arrays(arrays)
                own = dict(zip(spawned, generators, strict=True))
                return self._function(*[own.get(i, x) for i, x in enumerate(args)], **kwargs)

            by_place = dict(zip(mapped, slices, strict=True))
            return caller.call(function, [by_place.get(i, x) for i, x in enumerate(arrays)])

        def flat(*slices: Array) -> list[Array]:
            with calling(adapter) as caller:
                own, states = slices[: len(mapped)], slices[len(mapped) :]
                run = partial(families.with_stand_ins, partial(apply, caller, own), states)
                result = Operands(traced("vmap", adapter, run), adapter)
            refuse_hidden_arrays(result.leaves, _RESULT, call.leaves)
            result.convert_numbers(adapter, own)
            results.append(result)
            return [*result.arrays, *families.last_states()]

        tracer = adapter.transforms.tracer
        families = Families(list(spawned.values()))
        stacked = None
        # It may have a loop whose length differs between the slices, for example.
        with suppress(NeedsValues):
            if tracer and length:
                with families.entering(adapter) as states:
                    if (stacked := tracer.vmap(flat, [*batches, *states])) is not None:
                        families.catch_up(stacked[len(results[-1].places) :])
        if stacked is None:
            refuse_to_unroll(length, "items of ctp.vmap")
            with calling(adapter, Words(self._function, *filter(callable, call.leaves))) as caller:
                items = [
                    apply(caller, slices, [x[i] for x in spawned.values()])
                    for i, slices in enumerate(slices_of(adapter, batches, length))
                ]
            result = Operands(stack(adapter, items, length, batches, _RESULT, call.leaves), adapter)
            stacked = result.arrays
        else:
            result = results[-1]
            stacked = [adapter.transforms.copy(x) for x in stacked[: len(result.places)]]
        out_axes = trees.leaves_like(result.structure, self._out_axes, "out_axes", prefix=True)
        pairs = zip(stacked, result.places, strict=True)
        return result.with_arrays([move_axis(adapter, x, 0, out_axes[place]) for x, place in pairs])

    def _maps_generators(self, args: Sequence[Any], place: int) -> bool:
        """Tell whether an argument is a list of generators, as from `spawn`, that is mapped."""
        axes, value = self._in_axes, args[place]
        if not (type(value) is list and value and all(isinstance(x, Carried) for x in value)):
            return False
        is_each = isinstance(axes, (tuple, list)) and len(axes) == len(args)
        return type(axes[place] if is_each else axes) is int


def move_axis(adapter: Adapter, x: Array, source: int, destination: int) -> Array:
    rank = len(x.shape)
    if not (-rank <= source < rank and -rank <= destination < rank):
        raise ShapeError(
            f"Shape {adapter.arrays.shape(x)} has no axis {source or destination} to map."
        )
    order = list(range(rank))
    order.insert(destination % rank, order.pop(source))
    return x if source == destination else adapter.xp.permute_dims(x, tuple(order))


def common_length(
    adapter: Adapter, arrays: Sequence[Array], what: str, others: Sequence[int] = ()
) -> int:
    """Return the size that the first axes of all the arrays have."""
    sizes = [adapter.arrays.shape(x)[:1] for x in arrays] + [(n,) for n in others]
    if sizes[0] in ((), (None,)) or any(size != sizes[0] for size in sizes):
        raise ShapeError(f"{what} must have one, known length, but have {sizes}.")
    return sizes[0][0]


def slices_of(adapter: Adapter, arrays: Sequence[Array], length: int) -> list[tuple[Array, ...]]:
    """Return the slices along the first axes; for none, zeros, which show the results' shapes."""
    xp = adapter.xp
    if not arrays:
        return [()] * max(length, 1)
    if length == 0:
        return [tuple(xp.astype(xp.sum(x, axis=0), x.dtype) for x in arrays)]
    return list(zip(*[xp.unstack(x) for x in arrays], strict=True))


def stack(
    adapter: Adapter | None,
    items: Sequence[Any],
    length: int,
    like: Sequence[Array],
    what: str,
    given: Sequence[Any] = (),
) -> Any:
    """Stack the arrays and numbers of like trees, and keep the first `length` of each."""
    structure = trees.flatten(items[0])[1]
    if length and adapter and adapter is find_adapter(items[0]) and _are_alike(items):
        return adapter.xp.stack(items)
    rows = [trees.leaves_like(structure, item, what) for item in items]
    columns = [Operands(list(column), adapter) for column in zip(*rows, strict=True)]
    adapter = next((c.adapter for c in columns if c.adapter), lender_for(resolve("numpy")._adapter))
    stacked = [_stacked(adapter, column, like, what, given) for column in columns]
    if not length:
        stacked = [x[:0, ...] if find_adapter(x) else x for x in stacked]
    return trees.unflatten(structure, stacked)


def _are_alike(arrays: Sequence[Any]) -> bool:
    return len(set(map(type, arrays))) == 1 == len(set(map(attrgetter("shape"), arrays)))


def _stacked(
    adapter: Adapter, column: Operands, like: Sequence[Array], what: str, given: Sequence[Any]
) -> Any:
    """Return one array for arrays and numbers. Any other value must be the same in every row."""
    values = column.leaves
    if len(column.places) < len(values):
        column.convert_numbers(adapter, column.arrays[:1] or like)
    if not column.places:
        refuse_hidden_arrays(values, what, given)
        if any(value is not values[0] and value != values[0] for value in values):
            raise DTypeError(f"{what} can vary only in arrays and numbers, not in {values[0]!r}.")
        return values[0]
    shapes = {adapter.arrays.shape(x) if find_adapter(x) else None for x in values}
    if len(shapes) > 1:
        raise ShapeError(f"{what} must keep its shape, but has {sorted(shapes, key=str)}.")
    return adapter.xp.stack(values)
