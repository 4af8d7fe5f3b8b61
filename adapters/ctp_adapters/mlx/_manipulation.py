"""Manipulation, indexing, searching and sorting."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array, Axes
from ctp_adapters.common import manipulation, sets
from ctp_adapters.common.arguments import axes_of, only_axis
from ctp_adapters.common.limits import clamp_query
from ctp_adapters.mlx import _views as views
from ctp_adapters.mlx._adapter import xp
from ctp_adapters.mlx._creation import asarray, fitting
from ctp_adapters.mlx._dtypes import INDEX_DTYPE, INTEGERS, result_type
from ctp_adapters.mlx._streams import has_float64


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    return tuple(views.FUNCTIONS["broadcast_arrays"](*arrays))


def repeat(x: Array, repeats: Array, /, *, axis: int | None = None) -> Array:
    if isinstance(repeats, mx.array) or repeats == 0 or x.size == 0:
        return sets.repeat_each(xp, x, mx.array(repeats), axis)
    return fitting(mx.repeat(x, repeats, axis))


def tile(x: Array, repetitions: Sequence[int], /, **options: Any) -> Array:
    return fitting(mx.tile(x, repetitions, **options))


def triangle(native: Callable[..., Array], x: Array, /, k: int = 0, **options: Any) -> Array:
    if x.ndim >= 2:
        k = max(-x.shape[-2], min(k, x.shape[-1]))
    return native(x, k, **options)


def in_range(indices: Array, length: int) -> Array:
    """Clamp indices: MLX reads any address that it is given."""
    if indices.dtype not in INTEGERS:
        raise TypeError(f"Indices must be integers, not {indices.dtype}.")
    limits = mx.iinfo(indices.dtype)
    return mx.clip(
        mx.stop_gradient(indices), max(-length, limits.min), min(max(length - 1, 0), limits.max)
    )


def _gather(
    gather: Callable[..., Array], x: Array, indices: Array, axis: int, spread: int
) -> Array:
    """Gather; as in JAX, an index out of range gives NaN, or the integer furthest from zero."""
    if x.shape[axis] == 0 and indices.size:
        raise IndexError(f"Axis {axis} is empty, so every index is out of range.")
    safe = in_range(indices, x.shape[axis])
    if x.dtype in INTEGERS:
        limits = mx.iinfo(x.dtype)
        # All ones, since MLX cannot read the largest uint64 from Python.
        fill = mx.array(limits.min, x.dtype) if limits.min else ~mx.array(0, x.dtype)
    else:
        fill = True if x.dtype == mx.bool_ else math.nan
    valid = (safe == indices).reshape((*indices.shape, *[1] * spread))
    return xp.where(valid, gather(x, safe, axis), fill)


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    axis = only_axis(axis, x.ndim)
    return _gather(mx.take, x, mx.array(indices), axis, x.ndim - axis - 1)


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    return _gather(mx.take_along_axis, x, indices, axes_of(axis, x.ndim)[0], 0)


# Indices have no gradient, and MLX fails if it is asked for one.


def arg_extreme(
    native: Callable[..., Array], x: Array, /, *, axis: int | None = None, keepdims: bool = False
) -> Array:
    if x.size == 0 and axis is not None and x.shape[axis]:
        return mx.zeros(x.sum(axis, keepdims).shape, INDEX_DTYPE)
    return native(mx.stop_gradient(x), axis, keepdims).astype(INDEX_DTYPE)


def searchsorted(x1: Array, x2: Any, /, *, side: str = "left", sorter: Array = None) -> Array:
    table = _sortable(mx.stop_gradient(x1 if sorter is None else take(x1, sorter)))
    if side not in ("left", "right"):
        raise ValueError(f"side is 'left' or 'right', not {side!r}.")
    if not isinstance(x2, mx.array):
        if type(x2) is float and x1.dtype in INTEGERS:
            x2, side = _whole_query(x2, side)
        x2, side = clamp_query(x1, x2, side)
        x2 = asarray(x2, dtype=result_type(x1, x2))
    queries = _sortable(mx.stop_gradient(x2))

    def search(values: Array, side: str) -> Array:
        return mx.searchsorted(table, values, side=side).astype(INDEX_DTYPE)

    if not sets.promotion_rounds(xp, table.dtype, queries.dtype):
        return search(queries, side)
    if max(table.itemsize, queries.itemsize) < 8 and has_float64():
        return searchsorted(table.astype(mx.float64), queries.astype(mx.float64), side=side)
    return sets.search_exactly(xp, search, table.dtype, queries, side)


def _whole_query(value: float, side: str) -> tuple[int, str]:
    """Return an integer that has the same place among integers."""
    if not math.isfinite(value):
        return -(2**64) if value < 0 else 2**64, side
    return math.floor(value), side if value.is_integer() else "right"


def count_nonzero(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    return mx.count_nonzero(mx.stop_gradient(x), axis, keepdims=keepdims).astype(INDEX_DTYPE)


def _sortable(x: Array) -> Array:
    return x.astype(mx.uint8) if x.dtype == mx.bool_ else x  # Metal cannot sort bool.


def _ascending(x: Array, axis: int) -> Array:
    return mx.argsort(_sortable(mx.stop_gradient(x)), axis).astype(INDEX_DTYPE)


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    return (
        manipulation.descending_argsort(mx, _ascending, x, axis)
        if descending
        else _ascending(x, axis)
    )


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    # MLX's sort is stable. Reversed twice, equal elements keep their order.
    if x.dtype == mx.bool_:
        return sort(_sortable(x), axis=axis, descending=descending).astype(mx.bool_)
    if descending:
        return mx.flip(mx.sort(mx.flip(x, axis), axis), axis)
    return mx.sort(x, axis)
