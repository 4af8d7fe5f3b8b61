"""Division, sums and spacing, which CuPy's kernels round too much or refuse."""

import math
from typing import Any

import cupy as cp

from ctp._adapter_api import Array, Axes, DType
from ctp_adapters.common.arguments import axes_of
from ctp_adapters.common.reductions import LONGEST_RUN

_WIDER = {"float16": "float32", "float32": "float64", "complex64": "complex128"}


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
    return _into(out, _divided(x1, x2)[part])


def floor_divide(x1: Any, x2: Any, /, out: Array = None, **options: Any) -> Array:
    return _division("floor_divide", 0, x1, x2, out, options)


def remainder(x1: Any, x2: Any, /, out: Array = None, **options: Any) -> Array:
    return _division("remainder", 1, x1, x2, out, options)


def _into(out: Array, result: Array) -> Array:
    if out is None:
        return result
    cp.copyto(out, result)
    return out


def _reduce(name: str, x: Array, axis: Axes, dtype: DType, out: Array, keepdims: bool) -> Array:
    wanted = cp.dtype(x.dtype if dtype is None else dtype)
    count = math.prod(x.shape[a] for a in axes_of(axis, x.ndim))
    # A short sum is accurate enough, though a mean could still overflow on the way.
    if wanted.name not in _WIDER or (name == "sum" and count <= LONGEST_RUN):
        return getattr(cp, name)(x, axis, dtype, out, keepdims)
    return _into(
        out, getattr(cp, name)(x, axis, _WIDER[wanted.name], None, keepdims).astype(wanted)
    )


def sum(
    x: Array, /, axis: Axes = None, dtype: DType = None, out: Array = None, keepdims: bool = False
) -> Array:
    return _reduce("sum", x, axis, dtype, out, keepdims)


def mean(
    x: Array, /, axis: Axes = None, dtype: DType = None, out: Array = None, keepdims: bool = False
) -> Array:
    return _reduce("mean", x, axis, dtype, out, keepdims)


def linspace(start: Any, stop: Any, /, num: int, *, dtype: DType = None, **options: Any) -> Array:
    if not (isinstance(start, complex) or isinstance(stop, complex)):
        return cp.linspace(start, stop, num, dtype=dtype, **options)
    result = cp.empty(num, complex if dtype is None else dtype)
    result.real = cp.linspace(start.real, stop.real, num, **options)
    result.imag = cp.linspace(start.imag, stop.imag, num, **options)
    return result
