"""Creation functions."""

from functools import partial
from typing import Any

import array_api_compat.torch as compat
import torch

from ctp._adapter_api import (
    SCALARS,
    Array,
    CopyError,
    Device,
    DType,
    check_python_data,
    is_foreign,
    transfer,
    transfer_by_dlpack,
)
from ctp_adapters.common import ranges
from ctp_adapters.common.limits import check_fits
from ctp_adapters.torch._adapter import adapter, scalar
from ctp_adapters.torch._promotion import RANGES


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
    if not torch.compiler.is_compiling() and is_foreign(obj, adapter):
        # `torch.asarray` reads any buffer as float32, whatever its dtype.
        obj, copy = transfer(obj, adapter, device, dtype, copy), None
        if not kwargs:
            return obj
    elif dtype in RANGES and not dtype.is_signed:
        # `torch.asarray` wraps negative integers.
        check_fits(obj, dtype)
    else:
        check_python_data(obj)
    if type(obj) in SCALARS and copy is not False and not kwargs:
        return scalar(obj, dtype, device)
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
    if ranges.are_large(start, stop, step):
        count_to = partial(torch.arange, device=device)
        return ranges.exact_arange(
            compat, count_to, start, stop, step, dtype or torch.int64, device
        )
    if dtype in RANGES and dtype is not torch.int64:
        first, end = (0, start) if stop is None else (start, stop)
        if type(first) is type(end) is type(step) is int and (end - first) * step > 0:
            check_fits((first, first + (abs(end - first) - 1) // abs(step) * step), dtype)
    return compat.arange(start, stop, step, dtype=dtype, device=device, **kwargs)


def linspace(start: Any, stop: Any, /, num: int, *, dtype: DType = None, **kwargs: Any) -> Array:
    if type(start) in (int, float) and type(stop) in (int, float):
        real = dtype or torch.get_default_dtype()
        if real.is_floating_point and abs(stop - start) > torch.finfo(real).max:
            return compat.linspace(start / 2, stop / 2, num, dtype=dtype, **kwargs).mul_(2)
    return compat.linspace(start, stop, num, dtype=dtype, **kwargs)


def zeros(shape: Any, *, dtype: DType = None, device: Device = None, **kwargs: Any) -> Array:
    # PyTorch is slower for each keyword that it is given, even if that is None.
    if dtype is None and device is None and not kwargs:
        return torch.zeros(shape)
    return torch.zeros(shape, dtype=dtype, device=device, **kwargs)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    return transfer_by_dlpack(x, adapter, device, copy)
