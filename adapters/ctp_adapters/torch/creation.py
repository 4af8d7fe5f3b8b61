"""Creation functions."""

from functools import partial
from typing import Any

import array_api_compat.torch as compat
import torch

from ctp._errors import CopyError
from ctp._transfer import is_foreign, receive
from ctp._types import Array, Device, DType
from ctp_adapters.shared import bind, ranges
from ctp_adapters.shared.limits import check_fits, checked_fill

__all__ = ["arange", "asarray", "from_dlpack", "full", "full_like", "zeros"]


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
        if device is None and not copy and (dtype is None or dtype is obj.dtype):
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
    elif dtype is not None and not dtype.is_signed:
        # It also wraps negative integers.
        check_fits(obj, dtype)
    return torch.asarray(obj, dtype=dtype, device=device, copy=copy, **kwargs)


def arange(
    start: Any,
    /,
    stop: Any = None,
    step: Any = 1,
    *,
    dtype: DType = None,
    device: Device = None,
    **kwargs: Any,
) -> Array:
    # PyTorch miscounts large integers.
    if ranges.needs_care(start, stop, step):
        count_to = partial(torch.arange, device=device)
        return ranges.exact_arange(
            compat, count_to, start, stop, step, dtype or torch.int64, device
        )
    return compat.arange(start, stop, step, dtype=dtype, device=device, **kwargs)


def zeros(shape: Any, *, dtype: DType = None, device: Device = None, **kwargs: Any) -> Array:
    # PyTorch takes its time over each keyword, even if it is None.
    if dtype is None and device is None and not kwargs:
        return torch.zeros(shape)
    return torch.zeros(shape, dtype=dtype, device=device, **kwargs)


full = bind(checked_fill, compat.full, like=compat.full)
full_like = bind(checked_fill, compat.full_like, like=compat.full_like)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    # PyTorch's own aborts on negative strides, and writes to read-only memory.
    return receive("torch", x, device, None, copy)
