"""Sums and means. Each of CuPy's threads adds its share one by one, in the result's dtype."""

import math
from functools import partial
from typing import Any

import array_api_compat.cupy as compat
import cupy as cp

from ctp._adapter_api import Array, Axes, DType
from ctp_adapters.common.arguments import axes_of
from ctp_adapters.common.numpy_like import deliver, in_double, result_dtype
from ctp_adapters.common.reductions import LONGEST_RUN, mended_mean


def _is_short(x: Array, axis: Axes, dtype: DType, out: Array) -> bool:
    """Tell whether CuPy's own sum is accurate enough."""
    count = math.prod(x.shape[a] for a in axes_of(axis, x.ndim))
    return count <= LONGEST_RUN and result_dtype(cp, x, dtype, out) != cp.float16


def sum(
    x: Array, /, axis: Axes = None, dtype: DType = None, out: Array = None, keepdims: bool = False
) -> Array:
    if _is_short(x, axis, dtype, out):
        return cp.sum(x, axis, dtype, out, keepdims)
    return in_double(cp, cp.sum, x, axis=axis, dtype=dtype, out=out, keepdims=keepdims)


def cumulative_sum(x: Array, /, *, axis: int | None = None, **kwargs: Any) -> Array:
    if x.ndim and _is_short(x, axis, kwargs.get("dtype"), kwargs.get("out")):
        return compat.cumulative_sum(x, axis=axis, **kwargs)
    return in_double(cp, compat.cumulative_sum, x, axis=axis, **kwargs)


def mean(
    x: Array, /, axis: Axes = None, dtype: DType = None, out: Array = None, keepdims: bool = False
) -> Array:
    average = partial(cp.mean, axis=axis, keepdims=keepdims)
    if x.dtype not in (cp.float64, cp.complex128):
        return in_double(cp, average, x, dtype=dtype, out=out)
    # No wider dtype holds this sum, and to look whether it overflowed would wait for the device.
    return deliver(mended_mean(cp, average, x, average(x)), result_dtype(cp, x, dtype, out), out)
