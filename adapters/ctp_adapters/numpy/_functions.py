"""What array-api-compat makes slow, or gets wrong."""

from collections.abc import Callable
from functools import partial
from typing import Any

import array_api_compat.numpy as compat
import numpy as np

from ctp._adapter_api import SCALARS, Array, Device, DType, Function
from ctp._adapter_api import dtypes as _dtypes
from ctp._portable import complex_limits, elementwise, exact, limits
from ctp._portable.numpy_like import deliver
from ctp_adapters.numpy._adapter import kit, xp
from ctp_adapters.numpy._sums import HALVES, is_ordinary

_IS_OF_KIND: dict[Any, dict[str, bool]] = {
    dtype: _dtypes.kinds_of(name)
    for name in (*_dtypes.STANDARD, "float16")
    for dtype in (np.dtype(name), np.dtype(name).type)
}
_ndarray = np.ndarray  # Looking it up in NumPy each time shows in these timings.
with np.errstate(all="ignore"):
    #: In some builds of NumPy, acosh(0 + NaN j) has NaN for its imaginary part too.
    ACOSH_STRAYS = any(np.isnan(np.acosh(np.array(complex(0, np.nan), c)).imag) for c in "FD")
_REAL = (float, int)
#: Below this many elements a stable sort is quicker than an unstable one and its repair.
_SMALL_SORT = 512


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device = None) -> Array:
    if device is None:
        return x.astype(dtype) if copy else x.astype(dtype, copy=False)
    return compat.astype(x, dtype, copy=copy, device=device)


def reshape(x: Array, /, shape: Any, *args: Any, copy: bool | None = None, **kwargs: Any) -> Array:
    if copy is None and type(x) is _ndarray and not (args or kwargs):
        return x.reshape(shape)
    return compat.reshape(x, shape, *args, copy=copy, **kwargs)


def isdtype(dtype: DType, kind: Any) -> bool:
    try:
        return _IS_OF_KIND[dtype][kind]
    except (KeyError, TypeError):
        if isinstance(kind, tuple):
            return any(isdtype(dtype, k) for k in kind)
        if isinstance(kind, str) and _dtypes.spelling(dtype) == "bfloat16":
            return isdtype(np.float16, kind)
        return np.isdtype(dtype, kind)


def clip(x: Array, /, min: Array = None, max: Array = None, **kwargs: Any) -> Array:
    if type(x) is _ndarray and x.dtype.kind == "f" and type(min) in _REAL and type(max) in _REAL:
        return x.clip(min, max, **kwargs) if kwargs else x.clip(min, max)
    bounds = (b if b is None or type(b) in _REAL else np.asarray(b) for b in (min, max))
    x = np.asarray(x)
    # With an older ml_dtypes, a Python float widens bfloat16.
    result = elementwise.clip(xp, x, *bounds).astype(x.dtype, copy=False)
    return deliver(result, result.dtype, **kwargs) if kwargs else result[()]


def pow(x1: Any, x2: Any, /, *args: Any, **kwargs: Any) -> Array:
    is_float = type(x1) is _ndarray and x1.dtype.kind == "f" and not (args or kwargs)
    # NumPy takes the root only for an exponent that is broadcast.
    if isinstance(x2, np.ndarray):
        is_half = is_float and x2.size < max(x1.size, 2) and bool((x2 == 0.5).any())
    else:
        is_half = is_float and isinstance(x2, float | np.floating) and x2 == 0.5
    if is_half:
        return elementwise.power_of_a_half(kit, np.pow, x1, x2)
    return np.pow(x1, x2, *args, **kwargs)


def searchsorted(a: Array, v: Any, side: Any = "left", sorter: Array = None) -> Array:
    def search(table: Array, values: Array, side: Any) -> Array:
        return np.searchsorted(table, values, side, _signed(sorter))

    table, values = _numbers(a), _numbers(v)
    if not isinstance(table, np.ndarray) or values is None or isinstance(values, complex):
        return search(a, v, side)
    return exact.searchsorted(kit, search, table, values, side)[()]


def isin(
    element: Any,
    test_elements: Any,
    assume_unique: bool = False,
    invert: bool = False,
    **options: Any,
) -> Array:
    x1, x2 = _numbers(element), _numbers(test_elements)
    find: Any = partial(np.isin, assume_unique=assume_unique, **options)
    if x1 is None or x2 is None or not (hasattr(x1, "dtype") or hasattr(x2, "dtype")):
        return find(element, test_elements, invert=invert)
    return exact.isin(kit, find, x1, x2, invert=invert)


def _numbers(x: Any) -> Any:
    """Return a Python scalar or an array of one of ctp's dtypes, and `None` for text or dates."""
    if type(x) in SCALARS:
        return x
    return x if is_ordinary(x := np.asanyarray(x)) and x.dtype.char not in "gG" else None


def repeat(a: Array, repeats: Any, axis: int | None = None) -> Array:
    return np.repeat(a, _signed(repeats), axis)


def _signed(indices: Any) -> Any:
    return indices.astype(np.intp) if getattr(indices, "dtype", None) == np.uint64 else indices


def real_transform(native: Function, x: Array, /, **kwargs: Any) -> Array:
    return native(x.astype(np.float32) if x.dtype.char in HALVES else x, **kwargs)


def matrix_rank(x: Array, /, **kwargs: Any) -> Array:
    if x.size == 0 and x.ndim >= 2:
        return np.zeros(x.shape[:-2], np.intp)[()]
    return finite_only(compat.linalg.matrix_rank, x, **kwargs)


def sort(
    x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True, **kwargs: Any
) -> Array:
    # An unstable sort differs only in the order of signed zeros and NaNs, which is repaired.
    if type(x) is not _ndarray or axis is None or kwargs:
        return compat.sort(x, axis=axis, descending=descending, stable=stable, **kwargs)
    kind = x.dtype.kind
    repair = stable and kind == "f" and x.size >= _SMALL_SORT
    if repair or not stable or (kind in "iu" and x.itemsize > 2):
        result = x.copy()
        result.sort(axis)
    else:
        # Reversed twice if descending, so that equal elements keep their order.
        result = (np.flip(x, axis) if descending else x).copy()
        result.sort(axis, "stable")
    if descending:
        result = np.flip(result, axis)
    if repair:
        # Each row has as many of them as it had, and a mask visits them row by row.
        rows, sorted_rows = np.moveaxis(x, axis, -1), np.moveaxis(result, axis, -1)
        for find in (np.isnan, np.logical_not):
            if (found := find(sorted_rows)).any():
                sorted_rows[found] = rows[find(rows)]
    return result


def finfo(type: Any, /) -> Any:
    return limits.finfo(xp, _native_finfo, type)


def _native_finfo(dtype: DType) -> Any:
    if _dtypes.spelling(dtype) == "bfloat16":
        import ml_dtypes

        return ml_dtypes.finfo(dtype)
    return np.finfo(dtype)


def finite_only(native: Callable[..., Any], x: Array, /, *args: Any, **kwargs: Any) -> Any:
    if not np.isfinite(x).all():
        raise np.linalg.LinAlgError("The matrix has a NaN or an infinity.")
    return native(x, *args, **kwargs)


def if_complex(name: str) -> Function:
    """Correct a ufunc for complex input."""
    native = getattr(np, name)
    finite = partial(elementwise.complex_log1p, kit) if name == "log1p" else native
    at_limits = partial(complex_limits.at_limits, kit, name, finite)
    function = partial(elementwise.complex_sign, kit) if name == "sign" else at_limits
    # The formulas compute with NaN on purpose.
    quietly = np.errstate(invalid="ignore")(lambda x: function(np.asanyarray(x))[()])
    return complex_limits.if_complex(kit, quietly, native)
