"""Reductions. NumPy adds pairwise only along contiguous memory, and one by one elsewhere."""

import math
from typing import Any

import array_api_compat.numpy as compat
import numpy as np

from ctp._adapter_api import Array, Axes, DType, Function
from ctp_adapters.common import linalg, reductions
from ctp_adapters.common.arguments import axes_of
from ctp_adapters.common.reductions import LONGEST_RUN
from ctp_adapters.numpy._adapter import xp

_add: Any = np.add.reduce
_vecdot: Any = np.vecdot
#: Up to this size, adding in double precision is quicker than adding in blocks.
_SMALL = 2**15
#: In rows up to this long, NumPy spends its time between the rows.
_NARROW = 256
# Before 2.3, NumPy added pairwise only within buffers of 8,192 elements.
_LONGEST_PAIRWISE = (
    math.inf if np.lib.NumpyVersion(np.__version__) >= "2.3.0" else 8192 * LONGEST_RUN
)
# "e" is float16, and "E" bfloat16.
_HALVES = ("e", "E")
_WIDER = {"e": np.float64, "E": np.float64, "f": np.float64, "F": np.complex128}


def _is_imprecise(x: Any) -> bool:
    return type(x) is np.ndarray and x.size > LONGEST_RUN and x.dtype.char in _WIDER


def _is_half(x: Any) -> bool:
    return type(x) is np.ndarray and x.dtype.char in _HALVES


def _adds_one_by_one(x: Array, axis: Axes) -> bool:
    if type(axis) is int and x.ndim == 2 and -2 <= axis < 2:  # The usual case, without the rest.
        length = x.shape[axis]
        return length > (_LONGEST_PAIRWISE if x.strides[axis] == x.itemsize else LONGEST_RUN)
    axes = sorted(axes_of(axis, x.ndim))
    count = math.prod(x.shape[a] for a in axes)
    if count > _LONGEST_PAIRWISE:
        return True
    if count <= LONGEST_RUN or x.ndim == 1:
        return False
    if x.flags.c_contiguous and axes == list(range(x.ndim - len(axes), x.ndim)):
        return False
    return not (x.flags.f_contiguous and axes == list(range(len(axes))))


def _fold_rows(x: Array) -> Array:
    """Add rows together until few are left. Side by side, they also make long, quick loops."""
    count, width = x.shape
    while count > LONGEST_RUN:
        abreast = max(32, count // (LONGEST_RUN - 1) + 1)
        whole = count - count % abreast
        totals = _add(x[:whole].reshape(-1, abreast * width), 0).reshape(abreast, width)
        totals[: count - whole] += x[whole:]
        x, count = totals, abreast
    return x


def sum(
    x: Array, /, axis: Axes = None, dtype: DType = None, *, keepdims: bool = False, **kwargs: Any
) -> Array:
    if type(x) is not np.ndarray or kwargs:
        return np.sum(x, axis, dtype, keepdims=keepdims, **kwargs)
    if x.itemsize == 2 and _is_half(x) and dtype in (None, x.dtype):
        return sum(x.astype(np.float32), axis, keepdims=keepdims).astype(x.dtype)
    if (
        x.size > LONGEST_RUN
        and _is_imprecise(x)
        and dtype in (None, x.dtype)
        and _adds_one_by_one(x, axis)
    ):
        if axis in (0, -2) and x.ndim == 2 and x.shape[1] <= _NARROW and x.flags.c_contiguous:
            return _add(_fold_rows(x), 0, None, None, keepdims)
        if x.size <= _SMALL:
            return _add(x, axis, _WIDER[x.dtype.char], None, keepdims).astype(x.dtype)
        return reductions.blocked_sum(np, _add, x, axes_of(axis, x.ndim), keepdims)[()]
    # `np.sum` takes twice as long to get here.
    return _add(x, axis, dtype, None, keepdims)


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType = None,
    include_initial: bool = False,
    **kwargs: Any,
) -> Array:
    options = {"axis": axis, "include_initial": include_initial, **kwargs}
    is_long = _is_imprecise(x) and x.shape[axis or 0] > LONGEST_RUN
    if (is_long or _is_half(x)) and not kwargs and dtype in (None, x.dtype):
        return compat.cumulative_sum(x, dtype=_WIDER[x.dtype.char], **options).astype(x.dtype)
    return compat.cumulative_sum(x, dtype=dtype, **options)


def accurate(native: Function, portable: Function) -> Function:
    """Use the portable function, which is built on `sum`, where NumPy's would lose precision."""

    def function(x: Array, /, *args: Any, **kwargs: Any) -> Array:
        standard = not args and kwargs.keys() <= {"axis", "correction", "keepdims", "ord"}
        if standard and (
            _is_half(x) or (_is_imprecise(x) and _adds_one_by_one(x, kwargs.get("axis")))
        ):
            return portable(xp, x, **kwargs)
        return native(x, *args, **kwargs)

    return function


def matrix_norm(x: Array, /, **kwargs: Any) -> Array:
    if (_is_half(x) or _is_imprecise(x)) and x.ndim >= 2:
        return linalg.matrix_norm(xp, x, **kwargs)
    return compat.linalg.matrix_norm(x, **kwargs)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1, **kwargs: Any) -> Array:
    if _is_imprecise(x1) and _is_imprecise(x2) and not kwargs and x1.shape[axis] > 32 * LONGEST_RUN:
        return reductions.vecdot(xp, x1, x2, axis=axis)
    return _vecdot(x1, x2, axis=axis, **kwargs)
