"""Manipulation, indexing, searching and sorting."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array, Axes
from ctp._portable import exact, keys, sets
from ctp._portable.arguments import axes_of, only_axis
from ctp_adapters.mlx._adapter import kit, xp
from ctp_adapters.mlx._creation import fitting
from ctp_adapters.mlx._dtypes import INDEX_DTYPE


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


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    axis = only_axis(axis, x.ndim)
    gather = partial(_gather, mx.take, x, axis)
    return keys.gathered(kit, gather, x, mx.array(indices), axis, x.ndim - axis - 1)


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    (axis,) = axes_of(axis, x.ndim)
    return keys.gathered(kit, partial(_gather, mx.take_along_axis, x, axis), x, indices, axis, 0)


def _gather(native: Callable[..., Array], x: Array, axis: int, indices: Array) -> Array:
    return native(x, mx.stop_gradient(indices), axis)


# Indices have no gradient, and MLX fails if it is asked for one.


def arg_extreme(
    native: Callable[..., Array], x: Array, /, *, axis: int | None = None, keepdims: bool = False
) -> Array:
    if x.size == 0 and axis is not None and x.shape[axis]:
        return mx.zeros(mx.sum(x, axis, keepdims).shape, INDEX_DTYPE)
    return native(mx.stop_gradient(x), axis, keepdims).astype(INDEX_DTYPE)


def searchsorted(x1: Array, x2: Any, /, *, side: str = "left", sorter: Array = None) -> Array:
    table = x1 if sorter is None else take(x1, sorter)
    return exact.searchsorted(kit, _search, table, x2, side)


def _search(table: Array, values: Array, side: str) -> Array:
    found = mx.searchsorted(mx.stop_gradient(table), mx.stop_gradient(values), side=side)
    return found.astype(INDEX_DTYPE)


def count_nonzero(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    return mx.count_nonzero(mx.stop_gradient(x), axis, keepdims=keepdims).astype(INDEX_DTYPE)


def _sortable(x: Array) -> Array:
    return x.astype(mx.uint8) if x.dtype == mx.bool_ else x  # Metal cannot sort bool.


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    if descending:  # Reversed twice, equal elements keep their order.
        return (x.shape[axis] - 1) - mx.flip(argsort(mx.flip(x, axis), axis=axis), axis)
    return mx.argsort(_sortable(mx.stop_gradient(x)), axis).astype(INDEX_DTYPE)


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    # MLX's sort is stable. Reversed twice, equal elements keep their order.
    if x.dtype == mx.bool_:
        return sort(_sortable(x), axis=axis, descending=descending).astype(mx.bool_)
    if descending:
        return mx.flip(mx.sort(mx.flip(x, axis), axis), axis)
    return mx.sort(x, axis)
