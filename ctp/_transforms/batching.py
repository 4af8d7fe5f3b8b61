"""`vmap`, and stacking the results of a loop."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ctp._backends.lookup import find_adapter
from ctp._backends.selection import resolve
from ctp._base import trees
from ctp._base.errors import ArgumentError, ShapeError
from ctp._base.types import Array
from ctp._seam.adapter import Adapter
from ctp._transforms.compiling import Transformed
from ctp._transforms.operands import NeedsValues, Operands, refuse_to_unroll, traced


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
        call = Operands(args)
        axes = trees.leaves_like(call.structure, self._in_axes, "in_axes", prefix=True)
        places = [place for place in call.places if axes[place] is not None]
        adapter = call.adapter
        if adapter is None or not places:
            raise ArgumentError("vmap needs at least one array to map over.")
        arrays = [_move_axis(adapter, call.leaves[place], axes[place], 0) for place in places]
        length = common_length(adapter, arrays, "The mapped axes")
        results: list[Operands] = []

        def apply(*slices: Array) -> Any:
            return self._function(*call.with_arrays(slices, places), **kwargs)

        def flat(*slices: Array) -> list[Array]:
            result = Operands(traced("vmap", adapter, apply, *slices), adapter)
            result.convert_numbers(adapter, slices)
            results.append(result)
            return result.arrays

        tracer, stacked = adapter.transforms.tracer, None
        try:
            stacked = tracer.vmap(flat, arrays) if tracer and length else None
        except NeedsValues:
            stacked = None  # It has a loop whose length differs between the slices.
        if stacked is None:
            refuse_to_unroll(length)
            items = [apply(*slices) for slices in slices_of(adapter, arrays, length)]
            result = Operands(stack(adapter, items, length, arrays, "A result of vmap"), adapter)
            stacked = result.arrays
        else:
            result = results[-1]
        out_axes = trees.leaves_like(result.structure, self._out_axes, "out_axes", prefix=True)
        pairs = zip(stacked, result.places, strict=True)
        return result.with_arrays(
            [_move_axis(adapter, x, 0, out_axes[place]) for x, place in pairs]
        )


def _move_axis(adapter: Adapter, x: Array, source: int, destination: int) -> Array:
    rank = len(x.shape)
    if not (-rank <= source < rank and -rank <= destination < rank):
        raise ShapeError(
            f"Shape {adapter.arrays.shape(x)} has no axis {source or destination} to map."
        )
    order = list(range(rank))
    order.insert(destination % rank, order.pop(source))
    return x if source == destination else adapter.xp.permute_dims(x, tuple(order))


def common_length(adapter: Adapter, arrays: Sequence[Array], what: str) -> int:
    """Return the size that the first axes of all the arrays have."""
    sizes = [adapter.arrays.shape(x)[:1] for x in arrays]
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
    adapter: Adapter | None, items: Sequence[Any], length: int, like: Sequence[Array], what: str
) -> Any:
    """Stack the arrays and numbers of like trees, and keep the first `length` of each."""
    first = Operands(items[0], adapter)
    adapter = first.adapter or resolve("numpy")._adapter
    first.convert_numbers(adapter, like)
    rows = [Operands(trees.leaves_like(first.structure, item, what), adapter) for item in items]
    for row in rows:
        row.convert_numbers(adapter, like)
    stacked = []
    for place in first.places:
        column = [row.leaves[place] for row in rows]
        shapes = {adapter.arrays.shape(x) if find_adapter(x) else None for x in column}
        if len(shapes) > 1:
            raise ShapeError(f"{what} must keep its shape, but has {sorted(shapes, key=str)}.")
        stacked.append(adapter.xp.stack(column) if length else adapter.xp.stack(column)[:0, ...])
    return first.with_arrays(stacked)
