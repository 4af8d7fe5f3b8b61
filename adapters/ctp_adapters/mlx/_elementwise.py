"""Elementwise functions."""

import math
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array
from ctp._portable import elementwise, exact
from ctp._portable.arrays import promoted
from ctp._portable.derivatives.attaching import call_with_rule
from ctp_adapters.mlx._adapter import kit, xp
from ctp_adapters.mlx._batching import batched
from ctp_adapters.mlx._dtypes import INTEGERS, REAL_FLOATS
from ctp_adapters.mlx._streams import has_float64

_SAME_WIDTH = {
    mx.float16: mx.int16,
    mx.bfloat16: mx.int16,
    mx.float32: mx.int32,
    mx.float64: mx.int64,
}
_WIDE_SIGNED = frozenset({mx.int32, mx.int64})


def is_complex(x: Any) -> bool:
    return isinstance(x, mx.array) and x.dtype == mx.complex64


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


_as_complex = batched(lambda pairs: pairs.view(mx.complex64)[..., 0])


def join(real: Array, imag: Array) -> Array:
    """Put a complex array together. Arithmetic would turn an infinite part into a NaN."""

    return call_with_rule(
        kit,
        _as_complex,
        (mx.stack([real, imag], axis=-1),),
        jvp=lambda tangents, *_: tangents[0][..., 0] + 1j * tangents[0][..., 1],
        vjp=lambda cotangent, *_: (mx.stack([cotangent.real, cotangent.imag], axis=-1),),
    )


def _direction(x: Array) -> Array:
    """Return `x / abs(x)` for complex `x`, even if that magnitude is out of range."""
    unit = elementwise.near_unit(xp, join, x)
    size = mx.sqrt(mx.square(unit.real) + mx.square(unit.imag))
    return join(unit.real / size, unit.imag / size)


def sign(x: Array, /) -> Array:
    if is_complex(x):
        return mx.where(x == 0, 0, _direction(x))
    return elementwise.sign(xp, mx.sign, x)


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


def expm1(x: Array, /) -> Array:
    return elementwise.complex_expm1(xp, join, x) if is_complex(x) else mx.expm1(x)


def _may_trap(x1: Any, x2: Any) -> bool:
    """Tell whether this may be the smallest integer over -1, which kills the process."""
    if not isinstance(x2, mx.array):
        return isinstance(x2, int) and x2 == -1 and getattr(x1, "dtype", mx.bool_) in _WIDE_SIGNED
    integers = x2.dtype in INTEGERS and (isinstance(x1, int) or getattr(x1, "dtype", 0) in INTEGERS)
    return integers and mx.issubdtype(x2.dtype, mx.signedinteger)


def floor_divide(x1: Array, x2: Array, /) -> Array:
    if _may_trap(x1, x2):
        minus_one = mx.equal(x2, -1)
        quotient = mx.floor_divide(x1, mx.where(minus_one, 1, x2))
        return mx.where(minus_one, -quotient, quotient)
    quotient = mx.floor_divide(x1, x2)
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
    if _may_trap(x1, x2):
        x2 = mx.where(mx.equal(x2, -1), 1, x2)
    return elementwise.remainder(xp, mx.remainder, x1, x2)


def clip(x: Array, /, min: Array = None, max: Array = None) -> Array:
    if type(min) is float and type(max) is float and x.dtype in _SAME_WIDTH:
        return mx.clip(x, min, max)
    return elementwise.clip(xp, x, min, max)
