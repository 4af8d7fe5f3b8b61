"""Reductions and products. MLX adds one by one, keeps small integers small, and has no dtype=."""

import mlx.core as mx

from ctp._adapter_api import Array, Axes, DType
from ctp._portable import sums
from ctp._portable.arguments import axes_of
from ctp._portable.products import LONG, integer_matmul, long_matmul
from ctp._portable.sums import LONGEST_RUN
from ctp_adapters.mlx._adapter import xp
from ctp_adapters.mlx._dtypes import HALVES, INTEGERS
from ctp_adapters.mlx._streams import has_float64

_ACCUMULATOR = {
    **dict.fromkeys((mx.bool_, mx.int8, mx.int16), mx.int32),
    **dict.fromkeys((mx.uint8, mx.uint16), mx.uint32),
}


def _operand(x: Array, dtype: DType) -> Array:
    return x.astype(_ACCUMULATOR.get(x.dtype, x.dtype) if dtype is None else dtype)


def _is_exact(x: Array) -> bool:
    return x.dtype in INTEGERS or x.dtype == mx.bool_


def sum(x: Array, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False) -> Array:
    if dtype is None and x.size <= LONGEST_RUN and x.dtype not in _ACCUMULATOR:
        return x.sum(axis, keepdims)
    x = _operand(x, dtype)
    if _is_exact(x):
        return x.sum(axis, keepdims).astype(x.dtype)
    wide = x.astype(mx.float32) if x.dtype in HALVES else x
    return sums.blocked_sum(mx, mx.sum, wide, axes_of(axis, x.ndim), keepdims).astype(x.dtype)


def prod(x: Array, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False) -> Array:
    x = _operand(x, dtype)
    return x.prod(axis, keepdims).astype(x.dtype)


def cumsum(x: Array, axis: int, dtype: DType) -> Array:
    x = _operand(x, dtype)
    if _is_exact(x):
        return mx.cumsum(x, axis)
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
