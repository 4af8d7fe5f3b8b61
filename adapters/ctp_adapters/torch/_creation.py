"""Creation functions."""

from functools import reduce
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
)
from ctp._portable import nested
from ctp._portable.limits import checked_fill
from ctp._portable.nested import check_fits
from ctp_adapters.torch._adapter import adapter, scalar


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
    elif not kwargs and copy is not False and nested.holds(obj, torch.Tensor):
        return _from_tensors(obj, dtype, device)
    elif dtype is None or dtype.is_floating_point or dtype.is_complex or not dtype.is_signed:
        # `torch.asarray` wraps negative integers, and makes large floats infinite.
        check_fits(
            obj, dtype or adapter.dtypes.default(nested.kind_of({float, *nested.contents(obj)[1]}))
        )
    else:
        check_python_data(obj)
    if type(obj) in SCALARS and copy is not False and not kwargs:
        return scalar(obj, dtype, device)
    return torch.asarray(obj, dtype=dtype, device=device, copy=copy, **kwargs)


def _from_tensors(rows: Any, dtype: DType, device: Device) -> Array:
    """`torch.asarray` reads the tensors in a list as numbers, and so drops their gradients."""
    samples = nested.samples(rows)
    if dtype is None:
        dtype = reduce(torch.promote_types, [asarray(x).dtype for x in samples])
    if device is None:
        device = next(x.device for x in samples if isinstance(x, torch.Tensor))
    return nested.joined(adapter, rows, dtype, device)


def linspace(start: Any, stop: Any, /, num: int, *, dtype: DType = None, **kwargs: Any) -> Array:
    if type(start) in (int, float) and type(stop) in (int, float):
        real = dtype or torch.get_default_dtype()
        if real.is_floating_point and abs(stop - start) > torch.finfo(real).max:
            return compat.linspace(start / 2, stop / 2, num, dtype=dtype, **kwargs).mul_(2)
    elif ends := [x for x in (start, stop) if isinstance(x, torch.Tensor)]:
        # It would read them as numbers, and drop their gradients.
        dtype = dtype or (ends[0] * 1.0 + start + stop).dtype
        if dtype.is_floating_point or dtype.is_complex:
            kwargs["device"] = kwargs.get("device") or ends[0].device
            shares = compat.linspace(0, 1, num, dtype=dtype, **kwargs)
            return (start * (1 - shares) + stop * shares).to(dtype)
    return compat.linspace(start, stop, num, dtype=dtype, **kwargs)


def full(
    shape: Any, fill_value: Any, *, dtype: DType = None, device: Device = None, **kwargs: Any
) -> Array:
    if isinstance(fill_value, torch.Tensor) and not kwargs:
        return asarray(fill_value, dtype=dtype, device=device).expand(shape).clone()
    return checked_fill(compat.full, shape, fill_value, dtype=dtype, device=device, **kwargs)


def full_like(x: Array, /, fill_value: Any, **kwargs: Any) -> Array:
    if isinstance(fill_value, torch.Tensor):
        like = compat.empty_like(x, **kwargs)
        return full(like.shape, fill_value, dtype=like.dtype, device=like.device)
    return checked_fill(compat.full_like, x, fill_value, **kwargs)


def zeros(shape: Any, *, dtype: DType = None, device: Device = None, **kwargs: Any) -> Array:
    # PyTorch is slower for each keyword that it is given, even if that is None.
    if dtype is None and device is None and not kwargs:
        return torch.zeros(shape)
    return torch.zeros(shape, dtype=dtype, device=device, **kwargs)
