"""What CuPy, or array-api-compat's layer over it, gets wrong."""

from collections.abc import Callable
from typing import Any

import array_api_compat.cupy as compat
import cupy as cp

from ctp._adapter_api import (
    Array,
    Device,
    DType,
    EigResult,
    Function,
    check_python_data,
    is_foreign,
    transfer,
)
from ctp_adapters.common import elementwise, ranges
from ctp_adapters.cupy._adapter import adapter, selected, xp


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
        if ranges.are_large(start, stop, step):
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
    check_python_data(obj)
    only_cuda = hasattr(obj, "__cuda_array_interface__") and not hasattr(obj, "__dlpack__")
    if is_foreign(obj, adapter) and not only_cuda:
        obj, copy = transfer(obj, adapter, device, dtype, copy), None
    return on_device(compat.asarray, obj, dtype=dtype, device=device, copy=copy, **kwargs)


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device = None) -> Array:
    with selected(x.device):
        return compat.astype(x, dtype, copy=copy, device=device)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    return transfer(x, adapter, device, None, copy)


def unless_extended(portable: Function, native: Function) -> Function:
    """Use the portable reduction, unless the call has arguments that only CuPy's takes."""

    def function(x: Array, /, **kwargs: Any) -> Array:
        if isinstance(x, cp.ndarray) and kwargs.keys() <= {"axis", "correction", "keepdims", "ord"}:
            return portable(xp, x, **kwargs)
        return native(x, **kwargs)

    return function


def log1p(x: Array, /, *args: Any, **kwargs: Any) -> Array:
    if is_complex(x) and not (args or kwargs):
        return elementwise.complex_log1p(xp, join, x)
    return cp.log1p(x, *args, **kwargs)


def join(real: Array, imag: Array) -> Array:
    result = cp.empty(real.shape, cp.result_type(real.dtype, cp.complex64))
    result.real, result.imag = real, imag
    return result


def is_complex(x: Any) -> bool:
    return isinstance(x, cp.ndarray) and x.dtype.kind == "c"


def eig(x: Array, /) -> EigResult:
    return EigResult(*cp.linalg.eig(x))
