"""Elementwise functions."""

import math
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array
from ctp._portable import elementwise, exact
from ctp._portable.arrays import promoted
from ctp_adapters.mlx._adapter import kit, xp
from ctp_adapters.mlx._dtypes import INTEGERS, REAL_FLOATS
from ctp_adapters.mlx._streams import has_float64

_SAME_WIDTH = {
    mx.float16: mx.int16,
    mx.bfloat16: mx.int16,
    mx.float32: mx.int32,
    mx.float64: mx.int64,
}
_WIDE_SIGNED = frozenset({mx.int32, mx.int64})


def _bits(x: Array) -> Array:
    return mx.stop_gradient(x).view(_SAME_WIDTH[x.dtype])


def signbit(x: Array, /) -> Array:
    """Whether the sign bit is set, as it is for -0."""
    return _bits(x) < 0 if x.dtype in _SAME_WIDTH else x < 0


def nextafter(x1: Array, x2: Array, /) -> Array:
    """The next representable value after `x1` in the direction of `x2`."""
    x1, x2 = promoted(xp, x1, x2)
    # Neighbouring floats of one sign have neighbouring bit patterns.
    start = _bits(mx.where(x1 == 0, xp.copysign(mx.zeros_like(x2), x2), x1))
    outward = (x1 == 0) | ((x2 > x1) == (x1 > 0))
    result = mx.where(outward, start + 1, start - 1).view(x1.dtype)
    return mx.where(mx.isnan(x1) | mx.isnan(x2), math.nan, mx.where(x1 == x2, x2, result))


def pow(x1: Array, x2: Array, /, **options: Any) -> Array:
    result = mx.power(x1, x2, **options)
    if result.dtype == mx.complex64 and (isinstance(x2, mx.array) or x2 == 0):
        return mx.power(mx.where(mx.equal(x1, 0) & mx.equal(x2, 0), 1, x1), x2, **options)
    return result


def exp(x: Array, /) -> Array:
    if isinstance(x, mx.array) and (x.dtype == mx.float32 or x.dtype == mx.bfloat16):
        shift = (x > 88).astype(x.dtype)
        return mx.exp(x - shift) * (shift * (math.e - 1) + 1)
    return mx.exp(x)


def _harmless(x1: Any, x2: Any) -> tuple[Any, Any]:
    """Return operands with the same quotient and remainder, which cannot end the process."""
    if isinstance(x2, mx.array):
        is_whole = isinstance(x1, int) or getattr(x1, "dtype", 0) in INTEGERS
        if not (is_whole and mx.issubdtype(x2.dtype, mx.signedinteger)):
            return x1, x2
        x1, x2 = promoted(xp, x1, x2)
    elif not (isinstance(x2, int) and getattr(x1, "dtype", 0) in _WIDE_SIGNED):
        return x1, x2
    return elementwise.without_minus_one(mx, x1, x2)


def floor_divide(x1: Array, x2: Array, /) -> Array:
    quotient = mx.floor_divide(*_harmless(x1, x2))
    if quotient.dtype not in REAL_FLOATS:
        return quotient
    return _floor_of_exact_quotient(*(mx.array(x, quotient.dtype) for x in (x1, x2)))


def _floor_of_exact_quotient(x1: Array, x2: Array) -> Array:
    """MLX floors the rounded quotient, which is too large if it was rounded up to an integer."""
    x1, x2 = mx.stop_gradient(x1), mx.stop_gradient(x2)
    if x1.dtype != mx.float64 and has_float64():
        # Three times as quick as a remainder, and as exact.
        return mx.floor(x1.astype(mx.float64) / x2).astype(x1.dtype)
    return exact.floor_of_quotient(kit, x1, x2)


def remainder(x1: Array, x2: Array, /) -> Array:
    return elementwise.remainder(xp, mx.remainder, *_harmless(x1, x2))


def clip(x: Array, /, min: Array = None, max: Array = None) -> Array:
    if type(min) is float and type(max) is float and x.dtype in _SAME_WIDTH:
        return mx.clip(x, min, max)
    return elementwise.clip(xp, x, min, max)
