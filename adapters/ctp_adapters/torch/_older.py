"""Corrections that only an older PyTorch needs. Each fault is in 2.6, and gone by 2.13."""

from functools import partial
from typing import Any

import torch

from ctp._adapter_api import Array, Function
from ctp._portable.complex_limits import if_complex
from ctp._portable.elementwise import without_minus_one
from ctp._portable.nested import check_fits
from ctp_adapters.torch._adapter import IS_OLDER, kit, scalar
from ctp_adapters.torch._promotion import WIDE_UNSIGNED, result_type

#: The functions that then also stray at complex infinities.
STRAYING = ("asin", "atan", "exp") if IS_OLDER else ()
#: Those that then have no other fault than the one that `in_range` corrects.
OVERFLOWING = ("reciprocal",) if IS_OLDER else ()


def _rotated(hyperbolic: Function, z: Array) -> Array:
    w = hyperbolic(torch.complex(-z.imag, z.real))
    return torch.complex(w.imag, -w.real)


def _acos(z: Array) -> Array:
    w, sign = torch.acosh(z), torch.ones_like(z.imag).copysign(z.imag.detach())
    return torch.complex(sign * w.imag, -sign * w.real)


_IN_RANGE: dict[str, Function] = {
    "acos": _acos,
    "asin": partial(_rotated, torch.asinh),
    "atan": partial(_rotated, torch.atanh),
    "reciprocal": lambda z: torch.ones_like(z) / z,
}


def in_range(name: str) -> Function:
    """Return PyTorch's function, without the complex kernels that square their input."""
    native = getattr(torch, name)
    if not IS_OLDER or name not in _IN_RANGE:
        return native
    return if_complex(kit, lambda z: _IN_RANGE[name](z.resolve_conj()), native)


def dividing_safely(divide: Function) -> Function:
    def function(x1: Array, x2: Array, /, **kwargs: Any) -> Array:
        is_signed = isinstance(x1, torch.Tensor) and (
            not isinstance(x2, torch.Tensor) or x2.dtype.is_signed
        )
        if is_signed and (dtype := result_type(x1, x2)) in (torch.int32, torch.int64):
            x1, x2 = without_minus_one(kit.xp, x1.to(dtype), x2)
        return divide(x1, x2, **kwargs)

    return function if IS_OLDER else divide


def choosing_any_dtype(where: Function) -> Function:
    """`where` has no kernel for the wider unsigned dtypes, so choose among their signed views."""

    def function(condition: Array, x1: Array, x2: Array, /) -> Array:
        has_tensor = isinstance(x1, torch.Tensor) or isinstance(x2, torch.Tensor)
        if not has_tensor or (dtype := result_type(x1, x2)) not in WIDE_UNSIGNED:
            return where(condition, x1, x2)
        first, second = (_signed_view(x, dtype, condition) for x in (x1, x2))
        return where(condition, first, second).view(dtype)

    return function if IS_OLDER else where


def _signed_view(x: Any, dtype: Any, like: Array) -> Array:
    if not isinstance(x, torch.Tensor):
        check_fits(x, dtype)
        x = scalar(x, dtype, like.device)
    return x.to(dtype).view(WIDE_UNSIGNED[dtype])
