"""What NumPy gets wrong, or array-api-compat makes slow."""

from typing import Any

import numpy as np

from ctp._dispatch import find_adapter
from ctp._transfer import receive
from ctp._types import Array, Device, DType

__all__ = ["asarray", "from_dlpack"]

_OWN = frozenset({np.ndarray, list, tuple, bool, int, float, complex})


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType = None,
    device: Device = None,
    copy: bool | None = None,
    **kwargs: Any,
) -> Array:
    # NumPy reads some libraries' memory unsafely, and others' not at all.
    if type(obj) not in _OWN and _is_foreign(obj):
        obj = receive("numpy", obj, None, None, False if copy is False else None)
    if kwargs or device is not None or copy is not None:
        if device not in (None, "cpu"):
            raise ValueError(f"NumPy has only the device 'cpu', not {device!r}.")
        return np.array(obj, dtype, copy=copy, **kwargs)
    return np.asarray(obj, dtype)


def _is_foreign(obj: Any) -> bool:
    if isinstance(obj, np.ndarray | np.generic):
        return False
    # What has `__array__` and no backend, such as a data frame, may hold text or nulls.
    return find_adapter(obj) is not None or (
        hasattr(obj, "__dlpack__") and not hasattr(obj, "__array__")
    )


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    # NumPy's own loses PyTorch's lazy signs, and may return a read-only copy.
    return asarray(receive("numpy", x, None, None, copy), device=device)
