"""Searching and sorting. CuPy's kernels compare two dtypes as C does, so that -1 exceeds 1u."""

import math
from functools import partial
from typing import Any

import array_api_compat.cupy as compat
import cupy as cp

from ctp._adapter_api import SCALARS, Array, DType, Function
from ctp._portable import exact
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
