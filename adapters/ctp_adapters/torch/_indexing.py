"""Functions that take indices, or search."""

from typing import Any

import numpy as np
import torch

from ctp._adapter_api import Array, DType, Function
from ctp_adapters.common.arguments import axes_of, only_axis
from ctp_adapters.common.limits import clamp_query
from ctp_adapters.torch._precision import can_widen
from ctp_adapters.torch._promotion import RANGES, WIDE_UNSIGNED, is_beyond, result_type


def rearrange(native: Function, x: Array, /, *args: Any, **kwargs: Any) -> Array:
    """Call a function that only moves elements, and has no kernel for the wider unsigned dtypes."""
    if x.dtype in WIDE_UNSIGNED:
        return native(x.view(WIDE_UNSIGNED[x.dtype]), *args, **kwargs).view(x.dtype)
    return native(x, *args, **kwargs)


def _int64(indices: Array) -> Array:
    if indices.dtype is torch.uint64:
        # From 2**63 on they would turn negative, and count from the end.
        indices = indices.to(torch.int64)
        return indices.masked_fill(indices < 0, RANGES[torch.int64][1])
    return indices if indices.dtype is torch.int64 else indices.to(torch.int64)


def _from_start(indices: Array, length: int) -> Array:
    return torch.where(indices < 0, indices + length, indices)


def take(x: Array, indices: Array, /, *, axis: int | None = None, **kwargs: Any) -> Array:
    if axis is None:
        axis = only_axis(axis, x.ndim)
    if indices.dtype in RANGES and (indices.dtype is not torch.int32 or x.shape[axis] >= 2**31):
        indices = _int64(indices)
    indices = _from_start(indices, x.shape[axis])
    if kwargs:
        return torch.index_select(x, axis, indices, **kwargs)
    return rearrange(torch.index_select, x, axis, indices)


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    (axis,) = axes_of(axis, x.ndim)
    pairs = enumerate(zip(x.shape, indices.shape, strict=True))
    sizes = [-1 if a == axis else n if m == 1 else m for a, (m, n) in pairs]
    indices = _from_start(_int64(indices), x.shape[axis])
    return rearrange(torch.gather, x.expand(sizes), axis, indices.expand(sizes))


def repeat(x: Array, repeats: Any, /, *, axis: int | None = None) -> Array:
    if isinstance(repeats, torch.Tensor) and repeats.dtype in RANGES:
        repeats = repeats.to(torch.int64)
    return rearrange(torch.repeat_interleave, x, repeats, axis)


def _exact_type(x1: Any, x2: Any) -> DType:
    """Return a dtype to compare in. The promoted one would round integers beside floats."""
    dtype = result_type(x1, x2)
    tensors = [x for x in (x1, x2) if isinstance(x, torch.Tensor)]
    if dtype.is_floating_point and any(x.dtype in RANGES for x in tensors):
        return torch.float64 if can_widen(tensors[0]) else torch.float32
    # PyTorch cannot search these, and int64 holds them.
    return torch.int64 if dtype in (torch.bool, torch.uint16, torch.uint32) else dtype


def _comparable(x1: Any, x2: Any) -> list[Any]:
    """Return the operands in one dtype, and contiguous, without which PyTorch warns or fails."""
    x1, x2 = (x.item() if isinstance(x, np.generic) else x for x in (x1, x2))
    dtype = _exact_type(x1, x2)
    return [x.to(dtype).contiguous() if isinstance(x, torch.Tensor) else x for x in (x1, x2)]


def isin(x1: Array, x2: Array, /, *, invert: bool = False, **kwargs: Any) -> Array:
    x1, x2 = _comparable(x1, x2)
    # An integer that the other dtype cannot hold is as absent as if the table were empty.
    if is_beyond(x2, x1):
        x2 = float(x2) if x1.is_floating_point() else x1.new_empty(0)
    elif is_beyond(x1, x2):
        x1, x2 = (float(x1), x2) if x2.is_floating_point() else (0, x2.new_empty(0))
    return torch.isin(x1, x2, invert=invert, **kwargs)


def searchsorted(
    x1: Array, x2: Array, /, *, side: Any = None, sorter: Array = None, **kwargs: Any
) -> Array:
    if side is None and kwargs.get("right"):
        side = "right"
    if side == "right":
        kwargs.pop("right", None)
    x1, x2 = _comparable(x1, x2)
    x2, side = clamp_query(x1, x2, side)
    if sorter is not None:
        sorter = (_int64(sorter) if sorter.dtype in RANGES else sorter).contiguous()
    if not x1.is_floating_point():
        return torch.searchsorted(x1, x2, side=side, sorter=sorter, **kwargs)
    # A NaN at the end of the table leads its search astray, for any value.
    nan, length = x1.isnan(), x1.shape[-1]
    table = x1.masked_fill(nan, torch.inf)
    found = torch.searchsorted(table, x2, side=side, sorter=sorter, **kwargs)
    numbers = (length - nan.sum(-1, keepdim=x1.ndim > 1)).to(found.dtype)
    is_nan = torch.as_tensor(x2 != x2, device=x1.device)
    result = torch.where(is_nan, length if side == "right" else numbers, found.minimum(numbers))
    return found.copy_(result) if kwargs.get("out") is not None else result
