"""Sums. Each of CuPy's threads adds its share one by one, in the result's dtype."""

from typing import Any

import array_api_compat.cupy as compat
import cupy as cp

from ctp._adapter_api import Array, Axes, DType
from ctp._portable.arguments import axes_of, count_along
from ctp._portable.numpy_like import in_double, result_dtype
from ctp._portable.sums import LONGEST_RUN


def _is_short(x: Array, axis: Axes, dtype: DType, out: Array) -> bool:
    """Tell whether CuPy's own sum is accurate enough."""
    count = count_along(x.shape, axes_of(axis, x.ndim))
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


def cumulative_prod(x: Array, /, **kwargs: Any) -> Array:
    if result_dtype(cp, x, kwargs.get("dtype"), kwargs.get("out")) != cp.float16:
        return compat.cumulative_prod(x, **kwargs)
    return in_double(cp, compat.cumulative_prod, x, **kwargs)
