"""Means, variances and norms, whose intermediate values must stay in range."""

import math
from typing import Any

import torch

from ctp._adapter_api import Array, Axes, DType, Function
from ctp_adapters.common import reductions
from ctp_adapters.common.arguments import axes_of
from ctp_adapters.common.reductions import LONGEST_RUN
from ctp_adapters.torch._adapter import xp
from ctp_adapters.torch._metal import factorise
from ctp_adapters.torch._promotion import into
from ctp_adapters.torch._reading import is_readable, seems_to_overflow
from ctp_adapters.torch._statistics import standard_keywords

#: The squares of these, and sums of such, are within the range of double precision.
_DOUBLE = {
    **dict.fromkeys((torch.float16, torch.bfloat16, torch.float32), torch.float64),
    torch.complex64: torch.complex128,
}
_REAL = {dtype: dtype.to_real() for dtype in (*_DOUBLE, *_DOUBLE.values())}
#: This many deviations from zero, the rounding of the mean begins to show in a variance.
_FAR = 1024
#: Half precision is added in float32, which is accurate enough for this many terms.
_LONGEST_HALF_RUN = 2**17


def _axes(x: Array, axis: Axes) -> tuple[int, ...]:
    # PyTorch lets axis 0 stand for the one element of rank 0.
    return () if x.ndim == 0 and axis in (0, -1, (0,), (-1,)) else axes_of(axis, x.ndim)


def _count(x: Array, axes: tuple[int, ...]) -> int:
    return x.numel() if len(axes) == x.ndim else math.prod([x.shape[a] for a in axes])


def _scaled(x: Array, axes: tuple[int, ...]) -> tuple[Array, Array]:
    """Return `x` times a power of two that keeps its squares in range, and that power."""
    if x.element_size() == 2:
        x = x.float()
    if x.is_complex():
        scale = reductions.safe_scale(xp, x.detach().abs().amax(axes, True))
        # By parts: a complex product makes NaN of an infinity.
        return torch.complex(x.real * scale, x.imag * scale), scale
    values = x.detach()
    largest = torch.maximum(values.amax(axes, True), -values.amin(axes, True))
    scale = reductions.safe_scale(xp, largest)
    return x * scale, scale


def _is_in_range(result: Array, power: float) -> bool:
    """Tell whether this power of each element is well inside the range it was computed in."""
    if result.ndim:
        low, high = (end.item() for end in result.aminmax())
    else:
        low = high = result.item()
    limit = (700 if result.dtype is torch.float64 else 80) / abs(power)
    return low > 0 and -limit < math.log2(low) and math.log2(high) < limit


def mean(x: Array, /, *, axis: Axes = None, keepdims: bool = False, **kwargs: Any) -> Array:
    if kwargs or not (axis is None or type(axis) is int):
        if "out" in kwargs:
            out = kwargs.pop("out")
            if out is not None:
                kwargs.setdefault("dtype", out.dtype)
            return into(out, mean(x, axis=axis, keepdims=keepdims, **kwargs))
        axis, keepdims = standard_keywords(axis, keepdims, kwargs)
        if axis == ():
            x, axis, keepdims = x[None], 0, False
    result = x.mean(axis, keepdims, **kwargs) if kwargs or keepdims else x.mean(axis)
    # To scale without a look at the result would take three times as long. float16 is added in
    # float32, and cannot overflow.
    if result.dtype is torch.float16 or not seems_to_overflow(result):
        return result
    return reductions.mended_mean(xp, lambda x: x.mean(axis, keepdims), x.to(result.dtype), result)


def spread(
    native: Function,
    portable: Function,
    x: Array,
    /,
    *,
    axis: Axes = None,
    correction: float = 0.0,
    keepdims: bool = False,
) -> Array:
    """`std` or `var`."""
    axes = _axes(x, axis)
    if not axes or x.numel() == 0 or _count(x, axes) <= correction:
        return portable(xp, x, axis=axes, correction=correction, keepdims=keepdims)
    if x.dtype not in _REAL:
        return native(x, axes, correction=correction, keepdim=keepdims)
    dtype, degree = _REAL[x.dtype], 2 if native is torch.var else 1
    readable = is_readable(x)
    # Over all axes it is so quick that the copy below would show.
    if readable and len(axes) == x.ndim:
        result = native(x, axes, correction=correction, keepdim=keepdims)
        deviation, first = result.item() ** (1 / degree), x[(0,) * x.ndim].item()
        if (
            _is_in_range(result, 2 / degree)
            and math.hypot(first.real, first.imag) < _FAR * deviation
        ):
            return result
    if x.is_cpu and x.dtype in _DOUBLE:
        wide = x.to(_DOUBLE[x.dtype])
        return native(wide, axes, correction=correction, keepdim=keepdims).to(dtype)
    if readable:
        result = native(_centred(x, axes), axes, correction=correction, keepdim=keepdims)
        if _is_in_range(result, 2 / degree):
            return result
    x, scale = _scaled(x, axes)
    result = native(_centred(x, axes), axes, correction=correction, keepdim=True)
    for _ in range(degree):
        result = result / scale
    return (result if keepdims else result.squeeze(axes)).to(dtype)


def _centred(x: Array, axes: tuple[int, ...]) -> Array:
    return x - reductions.first_along(x.detach(), axes)


def vector_norm(
    x: Array,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    ord: float = 2,
    dtype: DType = None,
    out: Array = None,
) -> Array:
    if dtype is not None:
        torch.linalg.vector_norm(x.new_empty(0), dtype=dtype)  # It refuses to narrow.
        x = x.to(dtype)
    axes = _axes(x, axis)
    if not axes:
        return into(out, (x != 0).to(x.dtype.to_real()) if ord == 0 else x.abs())
    if x.dtype not in _REAL:
        return torch.linalg.vector_norm(x, ord, axes, keepdims, out=out)
    if x.numel() == 0:
        return into(out, reductions.vector_norm(xp, x, axis=axes, keepdims=keepdims, ord=ord))
    result, dtype = _norm(x, ord, axes, keepdims), _REAL[x.dtype]
    return into(out, result if result.dtype is dtype else result.to(dtype))


def _norm(x: Array, ord: float, axes: tuple[int, ...], keepdims: bool) -> Array:
    native = torch.linalg.vector_norm
    if abs(ord) == math.inf:
        return native(x, ord, axes, keepdims)
    readable = is_readable(x)
    # On the CPU it adds one by one, which on a long axis only double precision bears.
    is_short = _count(x, axes) <= (_LONGEST_HALF_RUN if x.element_size() == 2 else LONGEST_RUN)
    if x.is_cpu and x.dtype in _DOUBLE and not (readable and is_short):
        x = x.to(_DOUBLE[x.dtype])
        if abs(ord) <= 6:
            return native(x, ord, axes, keepdims)
    if 0 <= ord <= 1:
        return native(x, ord, axes, keepdims)
    if readable and _is_in_range(result := native(x, ord, axes, keepdims), ord):
        return result
    if ord == 2:
        x, scale = _scaled(x, axes)
        result = native(x, 2, axes, True) / scale
    else:
        # Relative to the element that dominates, no power leaves the range.
        x = x.abs()
        unit = (torch.amax if ord > 0 else torch.amin)(x.detach(), axes, True)
        unit = torch.where((unit > 0) & unit.isfinite(), unit, 1)
        result = native(x / unit, ord, axes, True) * unit
    return result if keepdims else result.squeeze(axes)


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: Any = "fro", **kwargs: Any) -> Array:
    axes, keepdims = standard_keywords(kwargs.pop("axis", None), keepdims, kwargs)
    axes = (-2, -1) if axes is None else axes
    if ord == "fro" and x.ndim >= 2 and isinstance(axes, tuple) and len(axes) == 2:
        return vector_norm(x, axis=axes, keepdims=keepdims, **kwargs)
    if ord in (2, -2, "nuc") and x.is_mps:
        return factorise("matrix_norm", x, ord=ord, dim=axes, keepdim=keepdims, **kwargs)
    if (
        x.is_cpu
        and x.dtype in (torch.float32, torch.complex64)
        and x.numel() > LONGEST_RUN
        and ord != "nuc"
    ):
        out, dtype = kwargs.pop("out", None), kwargs.pop("dtype", None) or x.dtype
        result = torch.linalg.matrix_norm(x.to(_DOUBLE[x.dtype]), ord, axes, keepdims, **kwargs)
        return into(out, result.to(_REAL[dtype]))
    return torch.linalg.matrix_norm(x, ord, axes, keepdims, **kwargs)
