"""What PyTorch gets wrong, and array-api-compat gets wrong or makes slow."""

from typing import Any

import array_api_compat.torch as compat
import numpy as np
import torch

from ctp._adapter_api import SCALARS, Array, Axes, Device, DType, Function
from ctp._adapter_api import dtypes as _dtypes
from ctp_adapters.common import elementwise
from ctp_adapters.common.arguments import axes_of
from ctp_adapters.common.limits import clamp_query
from ctp_adapters.common.products import integer_matmul
from ctp_adapters.torch._adapter import NAMES

_SIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}
_IS_OF_KIND = {dtype: _dtypes.kinds_of(name) for dtype, name in NAMES.items()}


def binary(native: Function, *, takes_scalar: bool) -> Function:
    """Promote the operands as the standard does. `takes_scalar` is about the second one."""

    def function(x1: Array, x2: Array, /, **kwargs: Any) -> Array:
        if getattr(x1, "dtype", 1) is not getattr(x2, "dtype", 2):
            x1, x2 = (x.item() if isinstance(x, np.generic) else x for x in (x1, x2))
            if isinstance(x2, torch.Tensor):
                if type(x1) in SCALARS:
                    x1 = torch.asarray(x1, dtype=result_type(x1, x2), device=x2.device)
                elif isinstance(x1, torch.Tensor) and not (x1.ndim and x2.ndim):
                    dtype = result_type(x1, x2)
                    x1, x2 = x1.to(dtype), x2.to(dtype)
            elif not takes_scalar and isinstance(x1, torch.Tensor):
                x2 = torch.asarray(x2, dtype=result_type(x1, x2), device=x1.device)
        return native(x1, x2, **kwargs) if kwargs else native(x1, x2)

    return function


def matmul(x1: Array, x2: Array, /, **kwargs: Any) -> Array:
    dtype = x1.dtype
    if dtype is not x2.dtype:
        dtype = result_type(x1, x2)
        x1, x2 = x1.to(dtype), x2.to(dtype)
    if kwargs:
        return torch.matmul(x1, x2, **kwargs)
    # CUDA multiplies only floating-point matrices.
    if x1.is_cuda and isdtype(dtype, "integral"):
        return integer_matmul(compat, x1, x2, torch.float64)
    return torch.matmul(x1, x2)


def where(condition: Array, x1: Array, x2: Array, /) -> Array:
    if getattr(x1, "dtype", 1) is getattr(x2, "dtype", 2):
        return torch.where(condition, x1, x2)
    return compat.where(condition, x1, x2)


def clip(x: Array, /, min: Array = None, max: Array = None, **kwargs: Any) -> Array:
    if type(min) is float and type(max) is float and min <= max and x.is_floating_point():
        return torch.clamp(x, min, max, **kwargs) if kwargs else x.clamp(min, max)
    # array-api-compat lets a bound that is an array widen the result.
    if isinstance(min, torch.Tensor) or isinstance(max, torch.Tensor):
        return (
            compat.clip(x, min, max, **kwargs) if kwargs else elementwise.clip(compat, x, min, max)
        )
    return compat.clip(x, min, max, **kwargs)


def round(x: Array, /, **kwargs: Any) -> Array:
    if x.is_complex() and not kwargs:
        return torch.complex(torch.round(x.real), torch.round(x.imag))
    return compat.round(x, **kwargs)


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device = None) -> Array:
    if device is None and dtype is not x.dtype:
        return x.to(dtype=dtype)
    return x.to(device=device, dtype=dtype, copy=copy)


def reshape(x: Array, /, shape: Any, *, copy: bool | None = None) -> Array:
    return torch.reshape(x, shape) if copy is None else compat.reshape(x, shape, copy=copy)


def concat(arrays: Any, /, *, axis: int | None = 0, **kwargs: Any) -> Array:
    if axis is None or kwargs:
        return compat.concat(arrays, axis=axis, **kwargs)
    return torch.cat(arrays, axis) if axis else torch.cat(arrays)


def flip(x: Array, /, *, axis: Axes = None) -> Array:
    if x.dtype in _SIGNED:
        return compat.flip(x.view(_SIGNED[x.dtype]), axis=axis).view(x.dtype)
    return compat.flip(x, axis=axis)


def sort(
    x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True, **kwargs: Any
) -> Array:
    if axis == -1 and not (descending or kwargs):
        return x.sort(stable=stable)[0]
    return compat.sort(x, axis=axis, descending=descending, stable=stable, **kwargs)


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    (axis,) = axes_of(axis, x.ndim)
    pairs = enumerate(zip(x.shape, indices.shape, strict=True))
    sizes = [-1 if a == axis else n if m == 1 else m for a, (m, n) in pairs]
    indices = indices.to(torch.int64)
    indices = torch.where(indices < 0, indices + x.shape[axis], indices)
    return torch.gather(x.expand(sizes), axis, indices.expand(sizes))


def isin(x1: Array, x2: Array, /, *, invert: bool = False, **kwargs: Any) -> Array:
    return torch.isin(_contiguous(x1), _contiguous(x2), invert=invert, **kwargs)


def searchsorted(
    x1: Array, x2: Array, /, *, side: Any = None, sorter: Array = None, **kwargs: Any
) -> Array:
    x2, side = clamp_query(x1, x2, side)
    # PyTorch warns of a tensor that is not contiguous.
    x1, x2, sorter = _contiguous(x1), _contiguous(x2), _contiguous(sorter)
    if kwargs or not x1.is_floating_point() or x1.ndim != 1:
        return torch.searchsorted(x1, x2, side=side, sorter=sorter, **kwargs)
    # A NaN at the end of the table also leads its search astray, for any value.
    nan = x1.isnan()
    found = torch.searchsorted(x1.masked_fill(nan, torch.inf), x2, side=side, sorter=sorter)
    numbers = x1.shape[0] - nan.sum()
    is_nan = torch.as_tensor(x2 != x2, device=x1.device)
    return torch.where(is_nan, x1.shape[0] if side == "right" else numbers, found.minimum(numbers))


def _contiguous(x: Any) -> Any:
    return x.contiguous() if isinstance(x, torch.Tensor) else x


def isdtype(dtype: DType, kind: Any) -> bool:
    try:
        return _IS_OF_KIND[dtype][kind]
    except KeyError:
        return compat.isdtype(dtype, kind)


def result_type(*arrays_and_dtypes: Any) -> DType:
    result: DType = None
    widest = -1
    for x in arrays_and_dtypes:
        if type(x) is not torch.Tensor and isinstance(x, SCALARS):
            widest = max(widest, next(i for i, cls in enumerate(SCALARS) if isinstance(x, cls)))
        elif (dtype := getattr(x, "dtype", x)) is not result:
            result = dtype if result is None else torch.promote_types(result, dtype)
    if type(result) is not torch.dtype:
        raise ValueError("result_type needs at least one of PyTorch's tensors or dtypes.")
    if widest <= 0 or result.is_complex:
        return result
    if widest == 1:
        return torch.int64 if result is torch.bool else result
    real = result if result.is_floating_point else torch.get_default_dtype()
    return real if widest == 2 else torch.promote_types(real, torch.complex64)


def can_cast(from_: Any, to: DType, /) -> bool:
    source, target = NAMES.get(getattr(from_, "dtype", from_)), NAMES.get(to)
    for kind in (_dtypes.INTEGER, _dtypes.FLOATING):
        if source and target and source in kind and target in kind:
            mixed = "uint64" in (source, target) and _dtypes.KIND[source] != _dtypes.KIND[target]
            return not mixed and _dtypes.promote(source, target) == target
    return compat.can_cast(from_, to)
