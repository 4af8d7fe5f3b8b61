"""What array-api-compat makes slow, or gets wrong."""

from typing import Any

import array_api_compat.numpy as compat
import numpy as np

from ctp import _dtypes
from ctp._types import Array, Device, DType
from ctp_adapters.shared import elementwise

__all__ = ["astype", "clip", "isdtype", "matmul", "reshape", "sort"]

matmul = np.matmul

_IS_OF_KIND: dict[Any, dict[str, bool]] = {
    dtype: _dtypes.kinds_of(name)
    for name in (*_dtypes.STANDARD, "float16")
    for dtype in (np.dtype(name), np.dtype(name).type)
}
_ndarray = np.ndarray  # Looking it up in NumPy each time shows in these timings.
_REAL = (float, int)
#: Below this many elements a stable sort is quicker than an unstable one and its repair.
_SMALL_SORT = 512


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device = None) -> Array:
    if device is None:
        return x.astype(dtype) if copy else x.astype(dtype, copy=False)
    return compat.astype(x, dtype, copy=copy, device=device)


def reshape(x: Array, /, shape: Any, *args: Any, copy: bool | None = None, **kwargs: Any) -> Array:
    # The method takes a third of the function's time.
    if copy is None and type(x) is _ndarray and not (args or kwargs):
        return x.reshape(shape)
    return compat.reshape(x, shape, *args, copy=copy, **kwargs)


def isdtype(dtype: DType, kind: Any) -> bool:
    # NumPy's own takes microseconds, and does not know bfloat16.
    try:
        return _IS_OF_KIND[dtype][kind]
    except (KeyError, TypeError):
        if isinstance(kind, tuple):
            return any(isdtype(dtype, k) for k in kind)
        if isinstance(kind, str) and _dtypes.spelling(dtype) == "bfloat16":
            return isdtype(np.float16, kind)
        return np.isdtype(dtype, kind)


def clip(x: Array, /, min: Array = None, max: Array = None, **kwargs: Any) -> Array:
    # array-api-compat's is slow, and writes to integer bounds.
    if type(x) is _ndarray and x.dtype.kind == "f" and type(min) in _REAL and type(max) in _REAL:
        return x.clip(min, max, **kwargs) if kwargs else x.clip(min, max)
    if kwargs:
        return compat.clip(x, *(b if b is None else np.array(b) for b in (min, max)), **kwargs)
    bounds = (b if b is None or type(b) in _REAL else np.asarray(b) for b in (min, max))
    return elementwise.clip(compat, np.asarray(x), *bounds)[()]


def sort(
    x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True, **kwargs: Any
) -> Array:
    # A stable sort takes up to 15 times as long, and differs only in signed zeros and NaNs.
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
