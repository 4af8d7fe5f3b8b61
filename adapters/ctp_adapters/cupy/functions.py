"""What CuPy, or array-api-compat's layer over it, gets wrong."""

from collections.abc import Callable
from typing import Any

import array_api_compat.cupy as compat
import cupy as cp

from ctp._transfer import is_foreign, receive
from ctp._types import Array, Device, DType
from ctp_adapters.cupy.adapter import selected
from ctp_adapters.shared import ranges
from ctp_adapters.shared.results import EigResult

__all__ = ["arange", "asarray", "astype", "from_dlpack"]


def on_device(
    native: Callable[..., Array], *args: Any, device: Device = None, **kwargs: Any
) -> Array:
    """Call a creation function, which would ignore `device`, and that of an array to imitate."""
    if device is None and args and isinstance(args[0], cp.ndarray):
        device = args[0].device
    with selected(device):
        return native(*args, **kwargs)


def arange(
    start: Any, /, stop: Any = None, step: Any = 1, *, dtype: DType = None, device: Device = None
) -> Array:
    with selected(device):
        # CuPy counts in floating point.
        if ranges.needs_care(start, stop, step):
            dtype = cp.dtype(int if dtype is None else dtype)
            return ranges.exact_arange(compat, cp.arange, start, stop, step, dtype, None)
        return cp.arange(start, stop, step, dtype)


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType = None,
    device: Device = None,
    copy: bool | None = None,
    **kwargs: Any,
) -> Array:
    # CuPy takes another library's memory as writable, and misses PyTorch's lazy signs.
    only_cuda = hasattr(obj, "__cuda_array_interface__") and not hasattr(obj, "__dlpack__")
    if is_foreign(obj, "cupy") and not only_cuda:
        obj, copy = receive("cupy", obj, device, dtype, copy), None
    return on_device(compat.asarray, obj, dtype=dtype, device=device, copy=copy, **kwargs)


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device = None) -> Array:
    # The result would be on the current device, and not on that of `x`.
    with selected(x.device):
        return compat.astype(x, dtype, copy=copy, device=device)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    # CuPy's own refuses host memory and `device`, and ignores the read-only flag.
    return receive("cupy", x, device, None, copy)


def join(real: Array, imag: Array) -> Array:
    result = cp.empty(real.shape, cp.result_type(real.dtype, cp.complex64))
    result.real, result.imag = real, imag
    return result


def is_complex(x: Any) -> bool:
    return isinstance(x, cp.ndarray) and x.dtype.kind == "c"


def eig(x: Array, /) -> EigResult:
    # CuPy returns a plain tuple.
    return EigResult(*cp.linalg.eig(x))
