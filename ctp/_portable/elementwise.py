"""Elementwise functions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ctp._backends.lookup import find_adapter
from ctp._base import dtypes as _dtypes
from ctp._base.errors import RangeError
from ctp._base.types import XP, Array
from ctp._portable.arrays import is_complex, promoted
from ctp._portable.complex_limits import with_signed_zeros
from ctp._portable.moments import root, safe_scale
from ctp._portable.toolkit import Toolkit

ADDS_ONE = "For complex input it adds 1 first, and so loses a small real part."
TAKES_ROOT = "For an exponent of a half it takes a root, which is NaN for -infinity."
ZERO_REMAINDER = "It gives a zero the sign of the dividend."


def copysign(xp: XP, x1: Array, x2: Array, /) -> Array:
    """The magnitude of `x1` with the sign of `x2`."""
    x1, x2 = promoted(xp, x1, x2)
    return xp.where(xp.signbit(x1) == xp.signbit(x2), x1, -x1)


def hypot(xp: XP, x1: Array, x2: Array, /) -> Array:
    """The length of the vector (x1, x2), without needless overflow or underflow."""
    x1, x2 = promoted(xp, x1, x2)
    if x1.dtype != xp.float32 and x1.dtype != xp.float64:
        result = hypot(xp, xp.astype(x1, xp.float32), xp.astype(x2, xp.float32))
        return xp.astype(result, x1.dtype) if xp.isdtype(x1.dtype, "real floating") else result
    # A constant scale, and no `abs` in the result, keep every derivative right.
    scale = safe_scale(xp, xp.maximum(xp.abs(x1), xp.abs(x2)))
    squares = xp.square(x1 * scale) + xp.square(x2 * scale)
    return xp.where(xp.isinf(x1) | xp.isinf(x2), math.inf, root(xp, squares) / scale)


def complex_expm1(kit: Toolkit, x: Array) -> Array:
    """Return exp(x) - 1 for finite complex `x`, accurate near zero."""
    xp, join = kit.xp, kit.adapter.arrays.join
    a, b = xp.real(x), xp.imag(x)
    half_sine = xp.sin(b / 2)
    real = xp.expm1(a) * xp.cos(b) - 2 * half_sine * half_sine
    # On the real axis, an overflow does not spread to the imaginary part.
    size = xp.exp(a)
    return join(real, xp.where((b == 0) & xp.isinf(size), 1, size) * xp.sin(b))


def complex_log1p(kit: Toolkit, x: Array) -> Array:
    """Return log(1 + x) for finite complex `x`, accurate near zero."""
    xp, join = kit.xp, kit.adapter.arrays.join
    near = xp.abs(x) < 0.5
    # Neither branch sees the other's values, which would put NaNs into the gradient.
    small, other = xp.where(near, x, 0), xp.where(near, 0, x)
    a, b = xp.real(small), xp.imag(small)
    precise = join(xp.log1p(a * (2 + a) + b * b) / 2, xp.atan2(b, 1 + a))
    # Added to the real part alone, so that a negative zero stays on its side of the branch cut.
    return xp.where(near, precise, xp.log(join(1 + xp.real(other), xp.imag(other))))


def complex_sign(kit: Toolkit, x: Array) -> Array:
    """Return `x / abs(x)`, even if that magnitude is out of range. An infinity gives NaN."""
    xp, real, imag = kit.xp, kit.xp.real(x), kit.xp.imag(x)
    largest = kit.stop_gradient(xp.maximum(xp.abs(real), xp.abs(imag)))
    is_zero = largest == 0
    real, imag = (part / (largest + is_zero) for part in (real, imag))
    size = xp.sqrt(xp.square(real) + xp.square(imag) + is_zero)
    return xp.where(is_zero, 0, kit.adapter.arrays.join(real / size, imag / size))


def sign(kit: Toolkit, native: Callable[[Array], Array], x: Array, /) -> Array:
    """The sign of each element, for a library that gives 0 for NaN."""
    xp = kit.xp
    if xp.isdtype(x.dtype, "real floating"):
        return xp.where(xp.isnan(x), math.nan, native(x))
    return complex_sign(kit, x) if is_complex(xp, x) else native(x)


def without_minus_one(xp: XP, x1: Array, x2: Any) -> tuple[Array, Any]:
    """Return integers with the same quotient and remainder, and no divisor of -1.

    The smallest int32 or int64 over -1 overflows, and the processor then ends the process.
    """
    if isinstance(x2, int):
        return (-x1, 1) if x2 == -1 else (x1, x2)
    is_minus_one = xp.equal(x2, -1)
    return xp.where(is_minus_one, -x1, x1), xp.where(is_minus_one, 1, x2)


def remainder(
    xp: XP, native: Callable[..., Array], x1: Array, x2: Array, /, **kwargs: Any
) -> Array:
    """The remainder of floor division, which has the sign of `x2` even if it is zero."""
    result = native(x1, x2, **kwargs)
    if kwargs or not xp.isdtype(result.dtype, "real floating"):
        return result
    return with_signed_zeros(result, xp.copysign(xp.ones_like(result), promoted(xp, result, x2)[1]))


def power_of_a_half(kit: Toolkit, native: Callable[..., Array], x1: Array, x2: Any) -> Array:
    """Correct a power that takes a root if the exponent is a half, and so is NaN for -infinity."""

    def careful(x1: Array) -> Array:
        has_no_sign = ((x1 == -math.inf) | (x1 == 0)) & (abs(x2) == 0.5)
        return native(kit.xp.where(has_no_sign, kit.xp.where(x1 == 0, x1 + 0.0, -x1), x1), x2)

    return kit.adapter.transforms.unless_doubtful(lambda x1: native(x1, x2), careful, x1, 0)


def clip(xp: XP, x: Array, /, min: Array = None, max: Array = None) -> Array:
    """Limit each element to [min, max]. The result has the dtype of `x`."""
    if min is None and max is None:
        return xp.asarray(x, copy=True)
    for bound, limit, is_upper in ((min, xp.maximum, False), (max, xp.minimum, True)):
        if bound is not None:
            if xp.isdtype(x.dtype, "integral"):
                bound = _checked_bound(bound, _dtypes.spelling(x.dtype), is_upper)
            x = limit(x, _bound(xp, bound, x))
    return x


def _checked_bound(bound: Any, dtype: str, is_upper: bool) -> Any:
    """Refuse a bound that an integer might have to become, and cannot."""
    low, high = _dtypes.INTEGER_RANGE[dtype]

    def check(bounds: Any) -> None:
        for end in (bounds.min().item(), bounds.max().item()) if bounds.size else ():
            if not (end >= low if is_upper else end <= high):
                raise _bad_bound(end, dtype)
        if bounds.dtype.kind not in "biu":
            inside = bounds[(bounds > float(low)) & (bounds < float(high))]
            for fraction in inside[inside != np.floor(inside)][:1]:
                raise _bad_bound(fraction, dtype)

    if isinstance(bound, (int, float)):
        if not (bound >= low if is_upper else bound <= high) or (low < bound < high and bound % 1):
            raise _bad_bound(bound, dtype)
        return bound
    owner = find_adapter(bound)
    if owner is None or _dtypes.holds(dtype, owner.dtypes.name(bound.dtype)):
        return bound
    return owner.transforms.checked(bound, check)


def _bad_bound(bound: float, dtype: str) -> RangeError:
    return RangeError(f"The bound {bound} does not fit {dtype}. Convert the array to floats.")


def _bound(xp: XP, bound: Array, x: Array) -> Array:
    """Return a bound in the dtype of `x`, saturated rather than wrapped."""
    bound = bound.item() if isinstance(bound, np.generic) else bound
    if not xp.isdtype(x.dtype, "integral"):
        return (
            float(bound)
            if isinstance(bound, (int, float))
            else xp.astype(bound, x.dtype, copy=False)
        )
    info = xp.iinfo(x.dtype)
    if isinstance(bound, (int, float)):
        bound = int(min(max(bound, info.min), info.max))
        return bound if bound < 2**31 else promoted(xp, x, bound)[1]
    if bound.dtype == x.dtype:
        return bound
    if xp.isdtype(bound.dtype, "integral"):
        own = xp.iinfo(bound.dtype)
        return xp.astype(clip(xp, bound, max(info.min, own.min), min(info.max, own.max)), x.dtype)
    # A float cannot hold the limits themselves, so they are put in after the conversion.
    above, below = bound >= float(info.max), bound <= float(info.min)
    inside = xp.astype(xp.where(above | below, xp.zeros_like(bound), bound), x.dtype)
    high, low = (promoted(xp, x, limit)[1] for limit in (info.max, info.min))
    return xp.where(above, high, xp.where(below, low, inside))
