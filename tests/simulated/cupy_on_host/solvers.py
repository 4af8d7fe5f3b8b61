"""The functions that rest on cuSOLVER and cuFFT.

CuPy's own function runs first, so its checks, shapes and dtypes are real. The libraries under it do
nothing, and NumPy's values then go into its results.
"""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import cupy as cp
import numpy as np

from cupy_on_host.bindings import skipping_libraries
from cupy_on_host.pointers import view

_LINALG = "cholesky eig eigh eigvals eigvalsh inv qr slogdet solve svd"
_FFT = "fft fftn hfft ifft ifftn ihfft irfft irfftn rfft rfftn"


def install() -> None:
    for ours, theirs, names in [(cp.linalg, np.linalg, _LINALG), (cp.fft, np.fft, _FFT)]:
        for name in names.split():
            own = getattr(ours, name)
            # Other functions of CuPy's, such as `pinv`, find it where it is defined.
            for module in (ours, sys.modules[own.__module__]):
                setattr(module, name, _filled(own, getattr(theirs, name)))


def _filled(own: Callable[..., Any], oracle: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(own)
    def function(*args: Any, **kwargs: Any) -> Any:
        operands = [_on_host(x) for x in args]
        with skipping_libraries():
            result = own(*args, **kwargs)
        try:
            with np.errstate(all="ignore"):
                values = _parts(oracle(*operands, **kwargs))
        except np.linalg.LinAlgError:  # A GPU raises nothing, and leaves what it had got to.
            values = [np.full(part.shape, np.nan) for part in _parts(result)]
        for part, value in zip(_parts(result), values, strict=True):
            # A wrong shape is CuPy's own, and is left for the caller to find.
            if part.shape == value.shape:
                steps = [stride // part.itemsize for stride in part.strides]
                view(part.data.ptr, part.dtype, part.shape, steps)[...] = value
        return result

    return function


def _on_host(x: Any) -> Any:
    if not isinstance(x, cp.ndarray):
        return x
    return x.get().astype("float32") if x.dtype == "float16" else x.get()


def _parts(result: Any) -> Any:
    return result if isinstance(result, tuple) else [result]
