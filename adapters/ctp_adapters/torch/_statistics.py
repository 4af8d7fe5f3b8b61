"""Reductions and set functions."""

from collections.abc import Callable
from typing import Any

import array_api_compat.torch as compat
import numpy as np
import torch

from ctp._adapter_api import Array, Axes, DType
from ctp_adapters.common import reductions
from ctp_adapters.torch._adapter import xp

_WIDER = {torch.float32: torch.float64, torch.complex64: torch.complex128}


def sum(
    x: Array, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False, **kwargs: Any
) -> Array:
    # PyTorch is slower for each keyword that it is given, even if that is None.
    if dtype is None and not (keepdims or kwargs):
        if axis is None:
            return x.sum()
        if type(axis) is int:
            return x.sum(axis)
    if isinstance(axis, np.integer):
        axis = int(axis)
    return compat.sum(x, axis=axis, dtype=dtype, keepdims=keepdims, **kwargs)


def cumsum(x: Array, axis: int, dtype: DType) -> Array:
    return torch.cumsum(x, axis, dtype=dtype)


def cumprod(x: Array, axis: int, dtype: DType) -> Array:
    return torch.cumprod(x, axis, dtype=dtype)


def spread(
    native: Callable[..., Array],
    portable: Callable[..., Array],
    x: Array,
    /,
    *,
    axis: Axes = None,
    correction: float = 0.0,
    keepdims: bool = False,
) -> Array:
    """`std` or `var`."""
    if axis == () or x.ndim == 0:
        return portable(xp, x, axis=axis, correction=correction, keepdims=keepdims)
    return native(x, axis, correction=correction, keepdim=keepdims)


def norm(native: Callable[..., Array], x: Array, /, **kwargs: Any) -> Array:
    """`vector_norm` or `matrix_norm`."""
    is_long = x.numel() > reductions.LONGEST_RUN and x.is_cpu and x.dtype in _WIDER
    is_sum = kwargs.get("ord", 2) != "nuc" and kwargs.keys() <= {"axis", "keepdims", "ord"}
    if is_long and is_sum:
        return native(x.to(_WIDER[x.dtype]), **kwargs).to(torch.float32)
    return native(x, **kwargs)


def unique(native: Callable[[Array], Any], portable: Callable[..., Any], x: Array, /) -> Any:
    """A `unique_*` function."""
    return portable(xp, x) if x.is_complex() or x.is_floating_point() else native(x)
