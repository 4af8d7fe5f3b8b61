"""Division, whose kernels floor a rounded quotient, or leave the range for complex numbers."""

from typing import Any

import cupy as cp

from ctp._adapter_api import Array
from ctp._portable.numpy_like import deliver


def _divided(x1: Any, x2: Any) -> tuple[Array, Array]:
    """Return the floored quotient and the remainder of floats, from `fmod`, which is exact."""
    dtype = cp.result_type(x1, x2)
    x1, x2 = (x if hasattr(x, "astype") else dtype.type(x) for x in (x1, x2))
    x1, x2 = (x.astype(cp.promote_types(dtype, "float32")) for x in (x1, x2))
    rest = cp.fmod(x1, x2)
    wraps = (rest != 0) & ((rest < 0) != (x2 < 0))
    # This is a whole number but for rounding. As in Python, a half goes down.
    quotient = (x1 - rest) / x2 - wraps
    whole = cp.floor(quotient)
    whole = cp.where(quotient == 0, cp.copysign(whole, x1 / x2), whole + (quotient - whole > 0.5))
    rest = cp.copysign(cp.where(wraps, rest + x2, rest), x2)
    return cp.where(x2 == 0, x1 / x2, whole).astype(dtype), rest.astype(dtype)


def _division(name: str, part: int, x1: Any, x2: Any, out: Array, options: Any) -> Array:
    if options or cp.result_type(x1, x2).kind != "f":
        return getattr(cp, name)(x1, x2, out=out, **options)
    result = _divided(x1, x2)[part]
    return deliver(result, result.dtype, out)


def divide(x1: Any, x2: Any, /, out: Array = None, **options: Any) -> Array:
    if options or (dtype := cp.result_type(x1, x2)).kind != "c":
        return cp.divide(x1, x2, out=out, **options)
    # The kernel scales by 1 / (|real| + |imag|), which must not be subnormal.
    largest = cp.maximum(cp.abs(x2.real), cp.abs(x2.imag))
    is_huge = cp.isfinite(largest) & (largest > cp.finfo(dtype).max / 16)
    return deliver(cp.where(is_huge, cp.divide(x1 / 16, x2 / 16), cp.divide(x1, x2)), dtype, out)


def floor_divide(x1: Any, x2: Any, /, out: Array = None, **options: Any) -> Array:
    return _division("floor_divide", 0, x1, x2, out, options)


def remainder(x1: Any, x2: Any, /, out: Array = None, **options: Any) -> Array:
    return _division("remainder", 1, x1, x2, out, options)
