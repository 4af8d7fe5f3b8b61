"""Creation functions."""

from typing import Any

import array_api_compat.dask.array as compat

from ctp._dispatch import find_adapter
from ctp._transfer import is_foreign, receive
from ctp._types import Array, Device, DType

__all__ = ["asarray", "from_dlpack"]


def asarray(
    obj: Any, /, *, dtype: DType = None, device: Device = None, copy: bool | None = None
) -> Array:
    # NumPy, which array-api-compat reads with, misreads some libraries.
    if is_foreign(obj, "dask") and (find_adapter(obj) or hasattr(obj, "__dlpack__")):
        return compat.asarray(receive("dask", obj, None, dtype, copy), device=device)
    return compat.asarray(obj, dtype=dtype, device=device, copy=copy)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    # Dask has none.
    return compat.asarray(receive("dask", x, None, None, copy), device=device)
