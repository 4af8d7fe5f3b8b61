"""What CuPy, or array-api-compat's layer over it, gets wrong."""

from collections.abc import Callable
from typing import Any

import array_api_compat.cupy as compat
import cupy as cp
import numpy as np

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
from ctp._portable import nested
from ctp._portable.numpy_like import deliver
from ctp_adapters.cupy._adapter import adapter, selected


def on_device(
    native: Callable[..., Array], *args: Any, device: Device = None, **kwargs: Any
) -> Array:
    """Call a creation function, which would ignore `device`, and that of an array to imitate."""
    if device is None and args and isinstance(args[0], cp.ndarray):
        device = args[0].device
    with selected(device):
        return native(*args, **kwargs)


def linspace(
    start: Any,
    stop: Any,
    /,
    num: int,
    *,
    dtype: DType = None,
    endpoint: bool = True,
    **options: Any,
) -> Array:
    if isinstance(start, complex) or isinstance(stop, complex):
        ends = (start.real, stop.real), (start.imag, stop.imag)
        result = adapter.arrays.join(
            *[linspace(*pair, num, endpoint=endpoint, **options) for pair in ends]
        )
        return result if dtype is None else result.astype(dtype, copy=False)
    result = cp.linspace(start, stop, num, endpoint, dtype=dtype, **options)
    if endpoint and num > 1 and isinstance(stop, float) and stop == 0 and not options:
        result[-1:] = cp.asarray([stop])  # It assigned a number, which loses the sign of a zero.
    return result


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
    nested.check_fits(obj, dtype)
    only_cuda = hasattr(obj, "__cuda_array_interface__") and not hasattr(obj, "__dlpack__")
    if is_foreign(obj, adapter) and not only_cuda:
        obj, copy = transfer(obj, adapter, device, dtype, copy), None
    if isinstance(obj, (float, complex)):
        # At rank 0, CuPy makes a zero of either sign by clearing memory.
        return asarray([obj], dtype=dtype, device=device, copy=copy, **kwargs).squeeze(0)
    return on_device(compat.asarray, obj, dtype=dtype, device=device, copy=copy, **kwargs)


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device = None) -> Array:
    with selected(x.device):
        return compat.astype(x, dtype, copy=copy, device=device)


def nextafter(x1: Any, x2: Any, /, out: Array = None, **options: Any) -> Array:
    if options or cp.result_type(x1, x2) != cp.float16:
        return cp.nextafter(x1, x2, out=out, **options)
    # From an infinity, a step leads to the largest number, unless the target is that infinity.
    step = cp.where(x1 == x2, x1, cp.copysign(cp.finfo(cp.float16).max, x1))
    result = cp.where(cp.isinf(x1) & ~cp.isnan(x2), step, cp.nextafter(x1, x2))
    return deliver(result, cp.float16, out)


def shift(native: Function, x1: Any, x2: Any, /, *args: Any, **options: Any) -> Array:
    """Shift to the left or the right. From 64 on, every count gives the same."""
    if type(x2) is int:
        x2 = min(x2, 64)
    elif getattr(x2, "itemsize", 0) == 8:
        x2 = cp.minimum(x2, 64)
    return native(x1, x2, *args, **options)


def transform_axes(name: str, x: Array, /, **options: Any) -> Array:
    """`fftn` or one of its like."""
    if x.size:
        return getattr(compat.fft, name)(x, **options)
    # The transform of nothing is zeros. NumPy's has the checks, the shape and the dtype.
    like = getattr(np.fft, name)(np.empty(x.shape, x.dtype), **options)
    return cp.zeros(like.shape, like.dtype)


def solve(x1: Array, x2: Array) -> Array:
    """Solve systems whose batches and dtypes agree. With no columns, CuPy divides by zero."""
    return cp.linalg.solve(x1, x2) if x2.size else cp.empty(x2.shape, cp.result_type(x2, 1.0))


def eig(x: Array, /) -> EigResult:
    return EigResult(*cp.linalg.eig(x))
