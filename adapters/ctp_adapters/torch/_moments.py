"""Means, variances and norms: the portable ones, in PyTorch's spellings too."""

from typing import Any

import torch

from ctp._adapter_api import Array, Axes, DType
from ctp._portable import linalg, moments
from ctp_adapters.torch._adapter import NAMES, into, kit, xp
from ctp_adapters.torch._metal import factorise
from ctp_adapters.torch._reading import is_in_range, is_readable
from ctp_adapters.torch._statistics import standard_keywords


def _axes(x: Array, axis: Axes) -> Axes:
    # PyTorch lets axis 0 stand for the one element of rank 0.
    return () if x.ndim == 0 and axis in (0, -1, (0,), (-1,)) else axis


def mean(
    x: Array,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    dtype: DType = None,
    out: Array = None,
    **kwargs: Any,
) -> Array:
    axis, keepdims = standard_keywords(axis, keepdims, kwargs)
    dtype = out.dtype if dtype is None and out is not None else dtype
    is_plain = dtype is None and axis != () and x.is_floating_point()
    if kwargs or (is_plain and is_readable(x)):
        result = x.mean(axis, keepdims, **kwargs)
        if is_in_range(result, 0):
            return result
    name = NAMES.get(dtype)
    return into(out, moments.mean(kit, x, axis=_axes(x, axis), keepdims=keepdims, dtype=name))


def variance(
    root: bool, x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    axes = _axes(x, axis)
    return moments.variance(kit, x, root=root, axis=axes, correction=correction, keepdims=keepdims)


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
    return into(out, moments.vector_norm(kit, x, axis=_axes(x, axis), keepdims=keepdims, ord=ord))


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: Any = "fro", **kwargs: Any) -> Array:
    axes, keepdims = standard_keywords(kwargs.pop("axis", None), keepdims, kwargs)
    axes = (-2, -1) if axes is None else axes
    if ord in (2, -2, "nuc"):
        return factorise("matrix_norm", x, ord=ord, dim=axes, keepdim=keepdims, **kwargs)
    out, x = kwargs.pop("out", None), x.to(**kwargs)
    norm = linalg.matrix_norm(xp, x.movedim(axes, (-2, -1)), keepdims=keepdims, ord=ord)
    return into(out, norm.movedim((-2, -1), axes) if keepdims else norm)
