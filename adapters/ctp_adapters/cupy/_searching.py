"""Searching and sorting. CuPy's kernels compare two dtypes as C does, so that -1 exceeds 1u."""

import math
from functools import partial
from typing import Any

import array_api_compat.cupy as compat
import cupy as cp

from ctp._adapter_api import SCALARS, Array, DType, Function
from ctp._portable import exact, keys
from ctp._portable.arguments import axes_of
from ctp._portable.numpy_like import deliver
from ctp_adapters.cupy._adapter import kit, xp


def searchsorted(a: Array, v: Any, side: str = "left", sorter: Array = None) -> Array:
    values = v if type(v) in SCALARS else xp.asarray(v)
    return exact.searchsorted(kit, partial(cp.searchsorted, sorter=sorter), a, values, side)


def _find(x1: Array, x2: Array) -> Array:
    if x2.dtype.kind == "c":
        # A NaN sorts last, yet the search would compare its other part.
        x2 = cp.where(cp.isnan(x2), complex(math.nan, math.nan), x2)
    return cp.isin(x1, x2)


def isin(x1: Any, x2: Any, /, *, invert: bool = False, assume_unique: bool = False) -> Array:
    return exact.isin(kit, _find, x1, x2, invert=invert)


def take(a: Array, indices: Any, axis: int | None = None, out: Array = None) -> Array:
    if isinstance(indices, cp.ndarray):
        x, axis = (a.ravel(), 0) if axis is None else (a, axes_of(axis, a.ndim)[0])
        result = keys.gathered(kit, partial(x.take, axis=axis), x, indices, axis, x.ndim - axis - 1)
        return deliver(result, result.dtype, out)
    keys.parse(kit, (indices,), (a.size if axis is None else a.shape[axis],))
    return cp.take(a, indices, axis, out)


def take_along_axis(x: Array, indices: Array, /, axis: int | None = -1) -> Array:
    x, axis = (x.ravel(), 0) if axis is None else (x, axes_of(axis, x.ndim)[0])
    return keys.gathered(kit, partial(cp.take_along_axis, x, axis=axis), x, indices, axis, 0)


def arg_extreme(
    native: Function,
    x: Array,
    /,
    axis: int | None = None,
    dtype: DType = None,
    out: Array = None,
    keepdims: bool = False,
) -> Array:
    """`argmax` or `argmin`."""
    result = native(x, axis, dtype, out, keepdims)
    if x.dtype.kind in "fc":
        is_nan = cp.isnan(x)
        first = cp.argmax(is_nan, axis, result.dtype, None, keepdims)
        cp.copyto(result, first, where=is_nan.any(axis, keepdims=keepdims))
    return result


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, **kwargs: Any) -> Array:
    # The result is reversed if it descends, so this keeps zeros of both signs in their order.
    x = cp.flip(x, axis) if descending else x
    return compat.sort(x, axis=axis, descending=descending, **kwargs)
