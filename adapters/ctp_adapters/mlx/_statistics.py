"""Reductions and products. MLX adds one by one, keeps small integers small, and has no dtype=."""

from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array, Axes, DType, Function
from ctp._portable import sums
from ctp._portable.arguments import axes_of
from ctp._portable.products import LONG, integer_matmul, long_matmul
from ctp._portable.sums import LONGEST_RUN
from ctp_adapters.mlx._adapter import kit, xp
from ctp_adapters.mlx._dtypes import HALVES, INTEGERS
from ctp_adapters.mlx._streams import has_float64
from ctp_adapters.mlx._tracing import is_shapeless

_ACCUMULATOR = {
    **dict.fromkeys((mx.bool_, mx.int8, mx.int16), mx.int32),
    **dict.fromkeys((mx.uint8, mx.uint16), mx.uint32),
}


def _operand(x: Array, dtype: DType) -> Array:
    return x.astype(_ACCUMULATOR.get(x.dtype, x.dtype) if dtype is None else dtype)


def is_exact(x: Array) -> bool:
    return x.dtype in INTEGERS or x.dtype == mx.bool_


def in_double(native: Function, x: Array, /, *args: Any, **kwargs: Any) -> Array:
    """Run one of MLX's own reductions, whose steps do not depend on the shape, in float64.

    A GPU, which a stream may be on, has no float64. But neither does it add one by one.
    """
    if not has_float64() or kwargs.get("stream") is not None or x.dtype == mx.complex64:
        return native(x, *args, **kwargs)
    result = native(x.astype(mx.float64), *args, **kwargs)
    return result.astype(mx.float32 if is_exact(x) else x.dtype)


def moment(portable: Function, native: Function, x: Array, /, **options: Any) -> Array:
    """The portable formula has the shape built in, so a shapeless trace cannot use it."""
    return in_double(native, x, **options) if is_shapeless() else portable(kit, x, **options)


def sum(x: Array, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False) -> Array:
    if dtype is None and x.size <= LONGEST_RUN and x.dtype not in _ACCUMULATOR:
        return mx.sum(x, axis, keepdims)
    x = _operand(x, dtype)
    if is_exact(x):
        return mx.sum(x, axis, keepdims).astype(x.dtype)
    if is_shapeless():
        return in_double(mx.sum, x, axis, keepdims)
    wide = x.astype(mx.float32) if x.dtype in HALVES else x
    return sums.blocked_sum(mx, mx.sum, wide, axes_of(axis, x.ndim), keepdims).astype(x.dtype)


def prod(x: Array, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False) -> Array:
    x = _operand(x, dtype)
    return x.prod(axis, keepdims).astype(x.dtype)


def cumsum(x: Array, axis: int, dtype: DType) -> Array:
    x = _operand(x, dtype)
    if is_exact(x):
        return mx.cumsum(x, axis)
    if x.shape[axis] > LONGEST_RUN and is_shapeless():
        return in_double(mx.cumsum, x, axis)
    wide = x.astype(mx.float32) if x.dtype in HALVES else x
    return sums.blocked_cumulative_sum(xp, mx.cumsum, wide, axis).astype(x.dtype)


def cumprod(x: Array, axis: int, dtype: DType) -> Array:
    x = _operand(x, dtype)
    if x.dtype in HALVES:
        return mx.cumprod(x.astype(mx.float32), axis).astype(x.dtype)
    return mx.cumprod(x, axis)


def matmul(x1: Array, x2: Array, /) -> Array:
    if x1.dtype in INTEGERS and x2.dtype in INTEGERS:
        dtype = mx.result_type(x1, x2)
        floating = mx.float64 if has_float64() else mx.float32
        return integer_matmul(mx, x1.astype(dtype), x2.astype(dtype), floating)
    return long_matmul(xp, mx.matmul, x1, x2) if x1.size > LONG else mx.matmul(x1, x2)
