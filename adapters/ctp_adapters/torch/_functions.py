"""What PyTorch gets wrong, and array-api-compat gets wrong or makes slow."""

from functools import partial
from typing import Any

import array_api_compat.torch as compat
import torch

from ctp._adapter_api import Array, Axes, Device, DType, Function
from ctp._adapter_api import dtypes as _dtypes
from ctp._portable import elementwise, products
from ctp._portable.derivatives.rules import ruled
from ctp._portable.nested import check_fits
from ctp_adapters.torch._adapter import IS_OLDER, NAMES, into, kit, xp
from ctp_adapters.torch._indexing import rearrange
from ctp_adapters.torch._precision import can_widen
from ctp_adapters.torch._private import has_dispatch_mode, have_dynamo_trace
from ctp_adapters.torch._promotion import (
    RANGES,
    WIDE_UNSIGNED,
    is_beyond,
    promoted,
    result_type,
)
from ctp_adapters.torch._reading import is_in_range, is_readable

_IS_OF_KIND = {dtype: _dtypes.kinds_of(name) for dtype, name in NAMES.items()}
_HALF = (torch.float16, torch.bfloat16)


def with_out(function: Function, /, *args: Any, out: Array = None, **kwargs: Any) -> Array:
    """Take `out=` for a function that would skip its correction if it were given that."""
    return into(out, function(*args, **kwargs))


def floor_divide(x1: Array, x2: Array, /, **kwargs: Any) -> Array:
    has_half = getattr(x1, "dtype", None) in _HALF or getattr(x2, "dtype", None) in _HALF
    if has_half and (dtype := result_type(x1, x2)) in _HALF:
        # Its steps in half precision can be off by one. A scalar is rounded, as in `remainder`.
        x2 = x2 if isinstance(x2, torch.Tensor) else torch.asarray(x2, dtype=dtype, device="cpu")
        quotient = floor_divide(x1.to(dtype).float(), x2.to(dtype).float()).to(dtype)
        return into(kwargs.get("out"), quotient)
    # The same kernel as `torch.floor_divide`, which has no derivative.
    return torch.div(x1, x2, rounding_mode="floor", **kwargs)


def pow(x1: Array, x2: Array, /, **kwargs: Any) -> Array:
    if isinstance(x2, torch.Tensor) and (x2.is_complex() or x1.is_complex()):
        # It computes exp(x2 * log(x1)), which is NaN for 0 ** 0.
        x1 = torch.where((x1 == 0) & (x2 == 0), 1, x1)
    elif type(x2) is float and abs(x2) == 0.5 and x1.is_floating_point():
        return with_out(elementwise.power_of_a_half, kit, torch.pow, x1, x2, **kwargs)
    return torch.pow(x1, x2, **kwargs) if kwargs else torch.pow(x1, x2)


def remainder(x1: Array, x2: Array, /) -> Array:
    def in_steps(x1: Array) -> Array:
        """The kernel gives NaN if the quotient overflows. Multiples of `x2` lessen it first."""
        divisor = torch.as_tensor(x2, dtype=dtype, device=x1.device)
        factor = 2.0 ** (800 if dtype is torch.float64 else 100)
        for multiple in (divisor * factor * factor, divisor * factor):
            x1 = torch.fmod(x1, multiple.detach())
        return torch.remainder(x1, x2)

    dtype = result_type(x1, x2)
    is_safe = not isinstance(x2, torch.Tensor) and abs(x2) >= 1
    if is_safe or not dtype.is_floating_point or dtype is torch.float16:
        return torch.remainder(x1, x2)
    quick = partial(torch.remainder, other=x2)
    return kit.adapter.transforms.unless_doubtful(quick, in_steps, x1.to(dtype), 0)


def hyperbolic(native: Function, x: Array, /) -> Array:
    """`sinh` or `cosh`. In 2.13 they overflow as soon as `exp` does, though they are half that."""

    def careful(x: Array) -> Array:
        is_large = x.abs() > 40
        root = torch.exp(torch.where(is_large, x, 0).abs() / 2)
        large = root * (root / 2) * (x.sign() if native is torch.sinh else 1)
        return torch.where(is_large, large, native(torch.where(is_large, 0, x)))

    if x.dtype is not torch.float32 and x.dtype is not torch.float64:
        return native(x)
    return kit.adapter.transforms.unless_doubtful(native, careful, x, 0)


def det(x: Array, /) -> Array:
    """The product of the pivots may leave the range on the way, and their logarithms do not."""
    result = torch.linalg.det(x)
    if is_readable(result) and is_in_range(result.abs(), 1e-37):
        return result
    lu, swaps, _ = torch.linalg.lu_factor_ex(x.detach())
    pivots = lu.diagonal(0, -2, -1)
    flips = (swaps != torch.arange(1, x.shape[-1] + 1, device=x.device)).sum(-1) % 2
    sizes = pivots.abs().double() if can_widen(x) else pivots.abs()
    redone = (1 - 2 * flips) * pivots.sgn().prod(-1) * sizes.log().sum(-1).exp().to(x.dtype)
    is_lost = (~result.isfinite() | (result == 0)) & redone.isfinite() & (redone != 0)
    return torch.where(is_lost, redone, result)


def matmul(x1: Array, x2: Array, /, **kwargs: Any) -> Array:
    if x1.dtype is not x2.dtype:
        x1, x2 = promoted((x1, x2))
    # CUDA multiplies only floating-point matrices.
    if x1.is_cuda and x1.dtype in RANGES:
        return with_out(products.integer_matmul, compat, x1, x2, torch.float64, **kwargs)
    if x1.numel() > products.LONG and x1.is_cpu:
        return with_out(products.long_matmul, xp, torch.matmul, x1, x2, **kwargs)
    return torch.matmul(x1, x2, **kwargs) if kwargs else torch.matmul(x1, x2)


def tensordot(x1: Array, x2: Array, /, *, axes: Any = 2, **kwargs: Any) -> Array:
    if (x1.is_cuda and x1.dtype in RANGES) or products.is_long(x1, x2, axes):
        return with_out(products.tensordot, xp, x1, x2, axes=axes, **kwargs)
    return compat.tensordot(x1, x2, axes=axes, **kwargs)


def clip(x: Array, /, min: Array = None, max: Array = None, **kwargs: Any) -> Array:
    if type(min) is float and type(max) is float and min <= max and x.is_floating_point():
        return torch.clamp(x, min, max, **kwargs) if kwargs else x.clamp(min, max)
    min, max = _bound(min, x, is_upper=False), _bound(max, x, is_upper=True)
    # array-api-compat lets a bound that is an array widen the result.
    if isinstance(min, torch.Tensor) or isinstance(max, torch.Tensor):
        return with_out(_clip_to_arrays, x, min, max, **kwargs)
    if min is None and max is None:
        return with_out(torch.clone, x, **kwargs)
    # array-api-compat's rounds integers beside floats, and an older compiler cannot trace it.
    is_rounded = x.dtype in RANGES and not {type(min), type(max)} <= {int, type(None)}
    if is_rounded or (IS_OLDER and torch.compiler.is_compiling()):
        return with_out(elementwise.clip, xp, x, min, max, **kwargs)
    return compat.clip(x, min, max, **kwargs)


# At a bound, `maximum` and `minimum` would halve the slope.
_clip_to_arrays = ruled(kit, "clip", partial(elementwise.clip, compat))


def _bound(bound: Any, x: Array, *, is_upper: bool) -> Any:
    if isinstance(bound, torch.Tensor):
        # PyTorch cannot compare these.
        return bound.to(torch.int64) if bound.dtype in (torch.uint16, torch.uint32) else bound
    if not is_beyond(bound, x):
        return bound
    if x.dtype not in RANGES:
        return float(bound)
    if (bound > 0) != is_upper:  # Every element would have to become the bound.
        check_fits(bound, x.dtype)
    return None


def round(x: Array, /, **kwargs: Any) -> Array:
    if not x.is_complex():
        return torch.round(x, **kwargs)
    out = kwargs.pop("out", None)
    return into(out, torch.complex(torch.round(x.real, **kwargs), torch.round(x.imag, **kwargs)))


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device = None) -> Array:
    if device is None and dtype is not x.dtype:
        return x.to(dtype=dtype)
    return x.to(device=device, dtype=dtype, copy=copy)


def reshape(x: Array, /, shape: Any, *, copy: bool | None = None) -> Array:
    return torch.reshape(x, shape) if copy is None else compat.reshape(x, shape, copy=copy)


def _joinable(arrays: Any) -> Any:
    return promoted(arrays) if any(x.dtype in WIDE_UNSIGNED for x in arrays) else arrays


def _promoting_concat(arrays: Any, /, *, axis: int | None = 0, **kwargs: Any) -> Array:
    return compat.concat(_joinable(arrays), axis=axis, **kwargs)


def concat(arrays: Any, /, *, axis: int | None = 0, **kwargs: Any) -> Array:
    # Fake tensors do not refuse what real ones do.
    if axis is not None and not (kwargs or has_dispatch_mode()):
        # To look at the dtypes first would make a small call a quarter slower.
        try:
            return torch.cat(arrays, axis) if axis else torch.cat(arrays)
        except RuntimeError:
            pass
    return _promoting_concat(arrays, axis=axis, **kwargs)


# `torch.compile` cannot catch an operator's error.
have_dynamo_trace(_promoting_concat, in_place_of=concat)


def stack(arrays: Any, /, *args: Any, **kwargs: Any) -> Array:
    return torch.stack(_joinable(arrays), *args, **kwargs)


def diff(
    x: Array, /, *, axis: int = -1, n: int = 1, prepend: Array = None, append: Array = None
) -> Array:
    if n > 0 and (prepend is not None or append is not None):
        x = concat([part for part in (prepend, x, append) if part is not None], axis=axis)
    return torch.diff(x, n, axis)


def flip(x: Array, /, *, axis: Axes = None) -> Array:
    return rearrange(compat.flip, x, axis=axis)


def roll(x: Array, /, shift: Any, *, axis: Axes = None) -> Array:
    if isinstance(axis, (tuple, list)):
        if not isinstance(shift, (tuple, list)):
            shift = (shift,) * len(axis)
        if not (shift or axis):
            return x.clone()
    return torch.roll(x, shift, axis)


def sort(
    x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True, **kwargs: Any
) -> Array:
    if axis == -1 and not (descending or kwargs):
        return x.sort(stable=stable)[0]
    return compat.sort(x, axis=axis, descending=descending, stable=stable, **kwargs)


def isdtype(dtype: DType, kind: Any) -> bool:
    try:
        return _IS_OF_KIND[dtype][kind]
    except KeyError:
        return compat.isdtype(dtype, kind)
