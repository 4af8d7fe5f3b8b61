"""Fourier transforms of empty batches, which MKL and cuFFT refuse."""

from typing import Any

import torch

from ctp._adapter_api import Array, Function
from ctp_adapters.torch._adapter import into

TRANSFORMS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft", "fftn", "ifftn", "rfftn", "irfftn")


def transform(native: Function) -> Function:
    def function(x: Array, /, *args: Any, **kwargs: Any) -> Array:
        if x.numel():
            return native(x, *args, **kwargs)
        # A meta tensor gets the checks, the shape and the dtype, and no kernel.
        out = kwargs.pop("out", None)
        like = native(torch.empty(x.shape, dtype=x.dtype, device="meta"), *args, **kwargs)
        # The sum of nothing is a zero that autograd can follow.
        zero = (x if like.is_complex() else x.real).sum().to(like.dtype)
        return into(out, zero.expand(like.shape).clone())

    return function


def shift(native: Function, x: Array, /, *, axes: Any = None, **kwargs: Any) -> Array:
    """`fftshift` or `ifftshift`."""
    if axes in ((), []) or (axes is None and x.ndim == 0):
        return x.clone()
    return native(x, axes=axes, **kwargs)
