"""Creation functions."""

from functools import partial, reduce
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
    joined,
    transfer,
    transfer_by_dlpack,
    trees,
)
from ctp_adapters.common import ranges
from ctp_adapters.common.limits import check_fits, checked_fill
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
    elif isinstance(obj, (list, tuple)) and not kwargs and copy is not False and _has_tensor(obj):
        return _from_tensors(obj, dtype, device)
    elif dtype in RANGES and not dtype.is_signed:
        # `torch.asarray` wraps negative integers.
        check_fits(obj, dtype)
    else:
        check_python_data(obj)
    if type(obj) in SCALARS and copy is not False and not kwargs:
        return scalar(obj, dtype, device)
    return torch.asarray(obj, dtype=dtype, device=device, copy=copy, **kwargs)


def _has_tensor(rows: Any) -> bool:
    """Tell whether nested lists hold a tensor, stopping where they are ragged."""
    check_python_data(rows)
    while (types := set(map(type, rows))) <= {list, tuple} and len(set(map(len, rows))) == 1:
        rows = [item for row in rows for item in row]
    return any(issubclass(cls, torch.Tensor) for cls in types)


def _from_tensors(rows: Any, dtype: DType, device: Device) -> Array:
    """`torch.asarray` reads the tensors in a list as numbers, and so drops their gradients."""
    items = trees.flatten(rows)[0]
    samples = {(type(x), getattr(x, "dtype", None)): x for x in items}.values()
    if dtype is None:
        dtype = reduce(torch.promote_types, [asarray(x).dtype for x in samples])
    if device is None:
        device = next(x.device for x in items if isinstance(x, torch.Tensor))
    return joined(adapter, rows, dtype, device)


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


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    return transfer_by_dlpack(x, adapter, device, copy)
