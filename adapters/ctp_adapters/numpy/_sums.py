"""Sums. NumPy adds pairwise only along contiguous memory, and one by one elsewhere.

Each function has a quick way for an ordinary array. Any other spelling, such as `where=` or a
subclass, goes to NumPy's own function in double precision.
"""

import math
from functools import wraps
from typing import Any

import array_api_compat.numpy as compat
import numpy as np

from ctp._adapter_api import Array, Axes, DType, Function
from ctp._portable import products, sums
from ctp._portable.arguments import axes_of
from ctp._portable.numpy_like import WIDER, deliver, in_double
from ctp._portable.sums import LONGEST_RUN
from ctp_adapters.numpy._adapter import xp

_add: Any = np.add.reduce
_vecdot: Any = np.vecdot
_matmul, _ndarray = np.matmul, np.ndarray
#: Up to this size, adding in double precision is quicker than adding in blocks.
_SMALL = 2**15
#: In rows up to this long, NumPy spends its time between the rows.
_NARROW = 256
# Before 2.3, NumPy added pairwise only within buffers of 8,192 elements.
_LONGEST_PAIRWISE = (
    math.inf if np.lib.NumpyVersion(np.__version__) >= "2.3.0" else 8192 * LONGEST_RUN
)
# "e" is float16, and "E" bfloat16.
HALVES = ("e", "E")
_NUMBERS = frozenset("?E" + np.typecodes["AllInteger"] + np.typecodes["AllFloat"])
_OVERRIDABLE = ("__array_function__", "__array_ufunc__", "sum")
#: BLAS keeps some dozens of running sums.
_LONGEST_DOT = 32 * LONGEST_RUN


def adds_one_by_one(x: Array, axis: Axes) -> bool:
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


def operand(x: Any) -> Any:
    """Convert Python data, and a data frame: NumPy would ask that, and it leaves out NaN."""
    if isinstance(x, list | tuple | range | float | int | np.generic):
        return xp.asarray(x)
    is_frame = hasattr(x, "__array__") and not hasattr(x, "__array_function__")
    return values if is_frame and is_ordinary(values := np.asarray(x)) else x


def reduction(native: Function) -> Function:
    @wraps(native, assigned=(), updated=())  # For its signature.
    def function(a: Array, *args: Any, **kwargs: Any) -> Array:
        return native(a if type(a) is _ndarray else operand(a), *args, **kwargs)

    return function


def is_ordinary(x: Any) -> bool:
    """Tell whether `x` is an array of numbers, of a class that leaves arithmetic to NumPy."""
    cls = type(x)
    return (
        cls is np.ndarray
        or (
            isinstance(x, np.ndarray)
            and all(getattr(cls, name) is getattr(np.ndarray, name) for name in _OVERRIDABLE)
        )
    ) and x.dtype.char in _NUMBERS


def sum(
    x: Array, /, axis: Axes = None, dtype: DType = None, *, keepdims: bool = False, **kwargs: Any
) -> Array:
    if type(x) is np.ndarray and not kwargs and (dtype is None or x.dtype == dtype):
        if (x.size <= LONGEST_RUN and x.itemsize != 2) or x.dtype.char not in WIDER:
            # `np.sum` takes twice as long to get here.
            return _add(x, axis, dtype, None, keepdims)
        return _float_sum(x, axis, keepdims)
    if keepdims:
        kwargs["keepdims"] = keepdims
    return in_double(np, np.sum, operand(x), axis=axis, dtype=dtype, **kwargs)


def _float_sum(x: Array, axis: Axes, keepdims: bool) -> Array:
    axis = axis[0] if type(axis) is tuple and len(axis) == 1 else axis
    if x.dtype.char in HALVES:
        return _float_sum(x.astype(np.float32), axis, keepdims).astype(x.dtype)
    if not adds_one_by_one(x, axis):
        return _add(x, axis, None, None, keepdims)
    if axis in (0, -2) and x.ndim == 2 and x.shape[1] <= _NARROW and x.flags.c_contiguous:
        return _add(_fold_rows(x), 0, None, None, keepdims)
    if x.size <= _SMALL:
        return _add(x, axis, WIDER[x.dtype.char], None, keepdims).astype(x.dtype)
    return sums.blocked_sum(np, _add, x, axes_of(axis, x.ndim), keepdims)[()]


def cumulative_sum(x: Array, /, *, axis: int | None = None, **kwargs: Any) -> Array:
    x = x if type(x) is _ndarray else operand(x)
    is_short = x.ndim == 0 or x.shape[axis or 0] <= LONGEST_RUN
    if is_short and x.itemsize != 2 and kwargs.get("dtype") is None:
        return compat.cumulative_sum(x, axis=axis, **kwargs)
    return in_double(np, compat.cumulative_sum, x, axis=axis, **kwargs)


def product(native: Function) -> Function:
    """`prod` or `cumulative_prod`, with half precision multiplied in double."""

    @wraps(native, assigned=(), updated=())
    def function(a: Array, *args: Any, **kwargs: Any) -> Array:
        a = a if type(a) is _ndarray else operand(a)
        if len(args) < 2 and is_ordinary(a) and a.dtype.char in HALVES:
            return in_double(np, lambda a, **options: native(a, *args, **options), a, **kwargs)
        return native(a, *args, **kwargs)

    return function


def matmul(x1: Array, x2: Array, /, *args: Any, **kwargs: Any) -> Array:
    if args or kwargs:
        return np.matmul(x1, x2, *args, **kwargs)
    if type(x1) is _ndarray is type(x2) and x1.size > products.LONG:
        return products.long_matmul(xp, _matmul, x1, x2)[()]
    return _matmul(x1, x2)


def tensordot(x1: Array, x2: Array, /, axes: Any = 2) -> Array:
    is_single = type(x1) is _ndarray is type(x2) and x1.dtype.char in "fF"
    if is_single and products.is_long(x1, x2, axes):
        return np.asarray(products.tensordot(xp, x1, x2, axes=axes))
    return np.tensordot(x1, x2, axes)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1, out: Array = None, **kwargs: Any) -> Array:
    x1, x2 = operand(x1), operand(x2)
    is_long = isinstance(x1, np.ndarray) and (x1.itemsize == 2 or x1.size > _LONGEST_DOT)
    if is_long and x1.ndim and is_ordinary(x1) and is_ordinary(x2):
        dtype = np.dtype(kwargs.get("dtype") or np.result_type(x1, x2))
        if dtype.char in HALVES or (dtype.char in WIDER and x1.shape[axis] > _LONGEST_DOT):
            if kwargs:
                wide = kwargs | {"dtype": WIDER[dtype.char]}
                return deliver(_vecdot(x1, x2, axis=axis, **wide), dtype, out)
            return deliver(sums.vecdot(xp, x1, x2, axis=axis), dtype, out)
    return _vecdot(x1, x2, out, axis=axis, **kwargs)
