"""Unsigned integers that are in the same order as the numbers for which they stand."""

from typing import Any

import numpy as np

from ctp._adapter_api import DType


def is_floating(dtype: DType) -> bool:
    return dtype.kind not in "biu"


def _carrier(dtype: DType) -> Any:
    """Return the dtype whose bits make the key."""
    return np.dtype(np.float32) if is_floating(dtype) and dtype.itemsize < 4 else dtype


def width(dtype: DType) -> int:
    return 8 * _carrier(dtype).itemsize


def keys_of(x: Any) -> Any:
    """Return keys of `width` bits. Both zeros get one key, and every NaN gets the highest."""
    x = x.astype(_carrier(x.dtype), copy=False)
    unsigned = np.dtype(f"u{x.itemsize}")
    sign = unsigned.type(1 << 8 * x.itemsize - 1)
    if not is_floating(x.dtype):
        return x.view(unsigned) ^ sign if x.dtype.kind == "i" else x.astype(unsigned)
    with np.errstate(invalid="ignore"):
        bits = (x + 0.0).view(f"i{x.itemsize}")
    keys = (bits ^ (bits >> 8 * x.itemsize - 1)).view(unsigned) | (~bits.view(unsigned) & sign)
    keys[np.isnan(x)] = np.iinfo(unsigned).max
    return keys


def values_of(keys: Any, dtype: DType) -> Any:
    """Undo `keys_of`."""
    carrier = _carrier(dtype)
    keys = keys.astype(f"u{carrier.itemsize}", copy=False)
    sign = keys.dtype.type(1 << 8 * carrier.itemsize - 1)
    if is_floating(dtype):
        return np.where(keys & sign, keys ^ sign, ~keys).view(carrier).astype(dtype, copy=False)
    return (keys ^ sign).view(dtype) if dtype.kind == "i" else keys.astype(dtype)
