"""Means, variances and norms.

Each is first computed plainly. If NumPy then reports an overflow or an underflow, it is computed
again, scaled.
"""

import math
from contextlib import suppress
from typing import Any

import array_api_compat.numpy as compat
import numpy as np

from ctp._adapter_api import Array, Axes, DType, Function
from ctp_adapters.common import linalg, reductions
from ctp_adapters.common.arguments import axes_of
from ctp_adapters.common.numpy_like import WIDER, deliver, in_double
from ctp_adapters.numpy._adapter import xp
from ctp_adapters.numpy._sums import HALVES, adds_one_by_one, is_ordinary, operand, sum

_strict_norm = np.errstate(over="raise", under="raise")(np.linalg.vector_norm)


def _floats(x: Array, dtype: DType) -> Array:
    """Return `x` with at least the precision of `dtype` and of float32."""
    if x.dtype.kind in "biu":
        return x.astype(np.float64)
    x = x.astype(np.float32) if x.dtype.char in HALVES else x
    return x if dtype is None else x.astype(np.promote_types(x.dtype, dtype), copy=False)


def _count(x: Array, axis: Axes) -> int:
    return x.size if axis is None else math.prod([x.shape[a] for a in axes_of(axis, x.ndim)])


def _is_plain_call(x: Array, dtype: DType, kwargs: dict[str, Any]) -> bool:
    return (
        is_ordinary(x)
        and x.size > 0
        and not kwargs
        and (dtype is None or np.dtype(dtype).kind in "fc")
    )


def mean(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DType = None,
    out: Array = None,
    keepdims: bool = False,
    **kwargs: Any,
) -> Array:
    x = operand(x)
    if not _is_plain_call(x, dtype, kwargs):
        kwargs |= {"keepdims": keepdims} if keepdims else {}
        return in_double(np, np.mean, x, axis=axis, dtype=dtype, out=out, **kwargs)
    wanted = np.float64 if x.dtype.kind in "biu" else x.dtype
    count = _count(x, axis)
    try:
        result = _strict_sum(x, axis, dtype, keepdims) / count
    except FloatingPointError:
        result = sum(_floats(x, dtype) / count, axis, keepdims=keepdims)
    return deliver(result, wanted if dtype is None else dtype, out)


@np.errstate(over="raise")
def _strict_sum(x: Array, axis: Axes, dtype: DType, keepdims: bool) -> Array:
    if x.dtype.kind in "biu" or dtype == np.float64:
        return sum(x, axis, np.float64, keepdims=keepdims)  # Without a converted copy.
    return sum(_floats(x, dtype), axis, keepdims=keepdims)


def spread(
    native: Function,
    portable: Function,
    x: Array,
    /,
    *,
    axis: Axes = None,
    correction: float = 0.0,
    keepdims: bool = False,
    dtype: DType = None,
    out: Array = None,
    **kwargs: Any,
) -> Array:
    """`var` or `std`."""
    x = operand(x)
    if not is_ordinary(x):
        return native(
            x,
            axis=axis,
            ddof=correction,
            dtype=dtype,
            out=out,
            **kwargs | ({"keepdims": True} if keepdims else {}),
        )
    wanted = _real(x.dtype) if dtype is None else dtype
    if not _is_plain_call(x, dtype, kwargs):
        taken = np.broadcast_to(kwargs.get("where", True), x.shape).sum(axis, keepdims=keepdims)
        result = native(_floats(x, np.float64), axis=axis, keepdims=keepdims, **kwargs)
        ratio = taken / np.where(taken > correction, taken - correction, np.nan)
        return deliver(result * (ratio if native is np.var else np.sqrt(ratio)), wanted, out)
    x = _floats(x, dtype)
    try:
        result = _variance(x, axis, correction, keepdims)
        result = result if native is np.var else np.sqrt(result)
    except FloatingPointError:
        result = portable(xp, x, axis=axis, correction=correction, keepdims=keepdims)[()]
    return deliver(result, wanted, out)


def _real(dtype: Any) -> DType:
    return np.float64 if dtype.kind in "biu" else dtype.char.lower() if dtype.kind == "c" else dtype


@np.errstate(over="raise", under="raise")
def _variance(x: Array, axis: Axes, correction: float, keepdims: bool) -> Array:
    """Do what `reductions.plain_variance` does, in one temporary array."""
    count = _count(x, axis)
    deviations = np.asanyarray(x - reductions.first_along(x, axis))
    deviations -= sum(deviations, axis, keepdims=True) / count
    if x.dtype.kind == "c":
        squares = np.square(deviations.real) + np.square(deviations.imag)
    else:
        squares = np.square(deviations, out=deviations)
    return sum(squares, axis, keepdims=keepdims) / float(
        count - correction if count > correction else math.nan
    )


def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    x = operand(x)
    options: dict[str, Any] = {"axis": axis, "keepdims": keepdims, "ord": ord}
    if not is_ordinary(x) or ord is None:
        return np.linalg.vector_norm(x, **options)
    with suppress(FloatingPointError):
        if ord == 2:
            return deliver(_length(_floats(x, None), axis, keepdims), _real(x.dtype), None)
        if x.dtype.char not in WIDER or (
            x.dtype.char not in HALVES and not adds_one_by_one(x, axis)
        ):
            return _strict_norm(x, **options)
    return reductions.vector_norm(xp, x, **options)[()]


@np.errstate(over="raise", under="raise")
def _length(x: Array, axis: Axes, keepdims: bool) -> Array:
    squares = np.square(x.real) + np.square(x.imag) if x.dtype.kind == "c" else np.square(x)
    return np.sqrt(sum(squares, axis, keepdims=keepdims))


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    x = operand(x)
    if is_ordinary(x) and x.ndim >= 2:
        return linalg.matrix_norm(
            xp, x, keepdims=keepdims, ord="fro" if ord in (None, "f") else ord
        )
    return compat.linalg.matrix_norm(x, keepdims=keepdims, ord=ord)
