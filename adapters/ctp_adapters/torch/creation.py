"""Creation functions."""

from typing import Any

import torch

from ctp._errors import CopyError
from ctp._transfer import is_foreign, receive
from ctp._types import Array, Device, DType

__all__ = ["asarray", "from_dlpack"]


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType = None,
    device: Device = None,
    copy: bool | None = None,
    **kwargs: Any,
) -> Array:
    if isinstance(obj, torch.Tensor) and not kwargs:
        # `torch.asarray` warns about a tensor that requires gradients, and may change its device.
        if dtype is None and device is None and not copy:
            return obj
        result = obj.to(device=device, dtype=dtype, copy=bool(copy))
        if copy is False and result is not obj:
            raise CopyError("copy=False, but the dtype or device changes. Pass copy=None.")
        return result
    if not torch.compiler.is_compiling() and is_foreign(obj, "torch"):
        # `torch.asarray` reads any buffer as float32, whatever its dtype.
        obj, copy = receive("torch", obj, device, dtype, copy), None
        if not kwargs:
            return obj
    return torch.asarray(obj, dtype=dtype, device=device, copy=copy, **kwargs)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    # PyTorch's own aborts on negative strides, and writes to read-only memory.
    return receive("torch", x, device, None, copy)
