"""Sums, products, counts and set functions."""

from collections.abc import Callable
from typing import Any

import array_api_compat.torch as compat
import numpy as np
import torch

from ctp._adapter_api import Array, Axes, DType, Function
from ctp._portable.sums import blocked_cumulative_sum
from ctp_adapters.torch._adapter import into, xp
from ctp_adapters.torch._promotion import WIDE_UNSIGNED

_UINT64 = torch.uint64
#: The dtypes in which a long running sum is inexact, and the one in which its blocks are added.
_SINGLE = {
    **dict.fromkeys((torch.float16, torch.bfloat16, torch.float32), torch.float32),
    torch.complex64: torch.complex64,
}


def standard_keywords(axis: Any, keepdims: bool, kwargs: dict[str, Any]) -> tuple[Axes, bool]:
    """Return `axis` and `keepdims`, taking PyTorch's spellings of them out of `kwargs`."""
    if axis is None:
        axis = kwargs.pop("dim", None)
    if isinstance(axis, list):
        axis = tuple(axis)
    elif isinstance(axis, np.integer):
        axis = int(axis)
    return axis, kwargs.pop("keepdim", keepdims)


def _accumulate(native: Function, x: Array, dtype: DType, out: Array = None) -> Array:
    """Call `native(x, dtype)`. For the wider unsigned dtypes, int64 gives the same bits."""
    if dtype is None and x.dtype is _UINT64:
        dtype = _UINT64
    if dtype in WIDE_UNSIGNED:
        return into(out, native(x.to(dtype), torch.int64).to(dtype))
    return native(x, dtype) if out is None else native(x, dtype, out=out)


def _total(
    native: Function, x: Array, axis: Axes, dtype: DType, keepdims: bool, kwargs: dict[str, Any]
) -> Array:
    axis, keepdims = standard_keywords(axis, keepdims, kwargs)
    if axis == ():
        x, axis, keepdims = x[None], 0, False
    out = kwargs.pop("out", None)

    def reduce(x: Array, dtype: DType, **out: Array) -> Array:
        return native(x, axis=axis, dtype=dtype, keepdims=keepdims, **kwargs, **out)

    return _accumulate(reduce, x, dtype, out)


def sum(
    x: Array, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False, **kwargs: Any
) -> Array:
    # PyTorch is slower for each keyword that it is given, even if that is None.
    if dtype is None and not (keepdims or kwargs) and x.dtype is not _UINT64:
        if axis is None:
            return torch.sum(x)
        if type(axis) is int:
            return torch.sum(x, axis)
    return _total(compat.sum, x, axis, dtype, keepdims, kwargs)


def prod(
    x: Array, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False, **kwargs: Any
) -> Array:
    if dtype is None and x.dtype in (torch.float16, torch.bfloat16) and "out" not in kwargs:
        return _total(compat.prod, x, axis, torch.float32, keepdims, kwargs).to(x.dtype)
    return _total(compat.prod, x, axis, dtype, keepdims, kwargs)


def cumsum(x: Array, axis: int, dtype: DType) -> Array:
    wanted = dtype or x.dtype
    if x.is_cpu or wanted not in _SINGLE:
        return _accumulate(lambda x, dtype: torch.cumsum(x, axis, dtype=dtype), x, dtype)
    # The CPU keeps its running sum in a wider dtype, and a GPU in that of the result.
    return blocked_cumulative_sum(xp, torch.cumsum, x.to(_SINGLE[wanted]), axis).to(wanted)


def cumprod(x: Array, axis: int, dtype: DType) -> Array:
    return _accumulate(lambda x, dtype: torch.cumprod(x, axis, dtype=dtype), x, dtype)


def count_nonzero(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    if axis == ():
        return (x != 0).to(torch.int64)
    if x.dtype in WIDE_UNSIGNED:
        x = x.view(WIDE_UNSIGNED[x.dtype])
    return compat.count_nonzero(x, axis=axis, keepdims=keepdims)


def unique(native: Callable[[Array], Any], portable: Callable[..., Any], x: Array, /) -> Any:
    """A `unique_*` function."""
    return portable(xp, x) if x.is_complex() or x.is_floating_point() else native(x)
