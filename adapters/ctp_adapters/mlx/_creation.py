"""Creation functions."""

import math
from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np

from ctp._adapter_api import (
    SCALARS,
    Array,
    CopyError,
    Device,
    DType,
    check_memory,
    is_foreign,
    transfer,
)
from ctp._portable import creation, nested
from ctp._portable.arguments import integers
from ctp_adapters.mlx._adapter import adapter, xp
from ctp_adapters.mlx._dtypes import FLOATS, HALVES, INTEGERS, native_dtype, result_type
from ctp_adapters.mlx._streams import CPU, DEVICES, GPU_TYPE, using
from ctp_adapters.mlx.patch.aliases import loans, safe_from_numpy

_SURELY_FITS = 2**24
_array = mx.array  # Looking it up in MLX each time shows in the timing of `asarray`.


def asarray(
    obj: Any, /, *, dtype: DType = None, device: Device = None, copy: bool | None = None
) -> Array:
    if type(obj) is _array and dtype is None and not copy:
        return obj
    if isinstance(obj, mx.array):
        dtype = obj.dtype if dtype is None else native_dtype(dtype)
        if copy is False and dtype != obj.dtype:
            raise CopyError("copy=False, but the dtype changes. Pass copy=None.")
        return astype(obj, dtype, copy=bool(copy), device=device)
    if is_foreign(obj, adapter):
        return transfer(obj, adapter, device, native_dtype(dtype), copy)
    if copy is False:
        raise CopyError("copy=False, but Python data is always copied. Pass copy=None.")
    samples = nested.samples(obj) if isinstance(obj, list | tuple) else []
    if any(type(x) not in SCALARS for x in samples):
        if _array in map(type, samples):  # They may be tracers, which cannot be read.
            if dtype is None:
                dtype = result_type(*(x if type(x) in SCALARS else asarray(x) for x in samples))
            return nested.joined(adapter, obj, native_dtype(dtype), device)
        if dtype is None:
            dtype = _common_dtype(samples)
    return nested.tensor_from(adapter, obj, native_dtype(dtype), device)


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device = None) -> Array:
    if x.dtype != dtype:
        # MLX fails if it is asked for the gradient of an index.
        result = x if dtype in FLOATS or x.dtype in INTEGERS else mx.stop_gradient(x)
        if device is not None and x.dtype == mx.float64:
            device = CPU  # The one that can read it. Memory is unified.
        result = result.astype(dtype) if device is None else result.astype(dtype, stream=device)
    elif copy:
        # A new array object is a copy: an update rebinds only the one that it is made on.
        result = mx.array(x)
    else:
        return x
    return safe_from_numpy(result, x) if loans else result


def _common_dtype(samples: list[Any]) -> DType:
    """Return the dtype for elements from NumPy and Python. Python's count as the default dtypes."""
    dtypes = {asarray(x).dtype for x in samples}
    if dtypes == {mx.uint64, mx.int32}:  # MLX would round both to float32.
        return mx.uint64
    dtype = result_type(*dtypes)
    return mx.float32 if dtype in HALVES and len(dtypes) > 1 else dtype


def fitting(x: Array) -> Array:
    """Return `x` if it fits in memory. MLX allocates late, and a failure ends the process."""
    if x.size > _SURELY_FITS:
        on_host = len(DEVICES) == 1 or GPU_TYPE == "metal"
        check_memory(math.prod(x.shape) * x.itemsize, f"Shape {x.shape}", on_host=on_host)
    return x


def zeros(shape: Any, *, dtype: DType = None, device: Device = None) -> Array:
    if type(shape) is tuple and dtype is None and device is None:
        x = mx.zeros(shape)
        return x if x.size <= _SURELY_FITS else fitting(x)
    return fitting(mx.zeros(integers(shape, "shape"), native_dtype(dtype), stream=device))


def ones(shape: Any, *, dtype: DType = None, device: Device = None) -> Array:
    return fitting(mx.ones(integers(shape, "shape"), native_dtype(dtype), stream=device))


def full(shape: Any, fill_value: Any, *, dtype: DType = None, device: Device = None) -> Array:
    value = asarray(fill_value, dtype=dtype, device=device)
    if isinstance(fill_value, _array):  # MLX's own multiplies the gradient by the value.
        return fitting(mx.contiguous(mx.broadcast_to(value, integers(shape, "shape"))))
    return fitting(mx.full(integers(shape, "shape"), value, value.dtype, stream=device))


def zeros_like(x: Array, /, *, dtype: DType = None, device: Device = None) -> Array:
    return zeros(x.shape, dtype=x.dtype if dtype is None else dtype, device=device)


def ones_like(x: Array, /, *, dtype: DType = None, device: Device = None) -> Array:
    return ones(x.shape, dtype=x.dtype if dtype is None else dtype, device=device)


def full_like(x: Array, /, fill_value: Any, *, dtype: DType = None, device: Device = None) -> Array:
    return full(x.shape, fill_value, dtype=x.dtype if dtype is None else dtype, device=device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType = None,
    device: Device = None,
) -> Array:
    n_rows, n_cols, k = integers((n_rows, n_rows if n_cols is None else n_cols, k), "eye")
    if min(n_rows, n_cols) < 0:
        raise ValueError(f"A matrix cannot have shape ({n_rows}, {n_cols}).")
    first = -max(-n_rows, min(k, n_cols))
    dtype = mx.float32 if dtype is None else native_dtype(dtype)
    with adapter.devices.computing_on(device):
        diagonal = mx.equal(mx.arange(n_rows)[:, None], mx.arange(first, first + n_cols))
        return fitting(diagonal.astype(dtype))


def arange(
    start: Any, /, stop: Any = None, step: Any = 1, *, dtype: DType = None, device: Device = None
) -> Array:
    start, stop = (0, start) if stop is None else (start, stop)
    first, spacing = start, step
    start, stop, step = (n.item() if hasattr(n, "item") else n for n in (start, stop, step))
    whole = all(isinstance(n, int) for n in (start, stop, step))
    dtype = (mx.int32 if whole else mx.float32) if dtype is None else native_dtype(dtype)
    count = creation.length_of_range(start, stop, step, dtype)
    if whole and dtype == mx.int32 and max(abs(start), abs(stop), abs(step)) < 2**30:
        return mx.arange(start, stop, step, stream=device)
    if whole and dtype in INTEGERS:
        count_to = partial(mx.arange, stream=device)
        return creation.exact_arange(xp, count_to, start, stop, step, dtype, device)
    with using(CPU):
        return (_count_in_double(count) * _double(spacing) + _double(first)).astype(dtype)


def _count_in_double(n: int) -> Array:
    return fitting(mx.arange(n).astype(mx.float64))


def _double(number: Any) -> Any:
    """Return a real number in double precision. An array stays one, and keeps its gradient."""
    if type(number) is _array:
        return number.reshape(()).astype(mx.float64)
    return float(number.item() if hasattr(number, "item") else number)


def linspace(
    start: Any,
    stop: Any,
    /,
    num: int,
    *,
    dtype: DType = None,
    device: Device = None,
    endpoint: bool = True,
) -> Array:
    if any(
        isinstance(n, complex | np.complexfloating) or adapter.arrays.is_complex(n)
        for n in (start, stop)
    ):
        real = linspace(start.real, stop.real, num, endpoint=endpoint)
        imag = linspace(start.imag, stop.imag, num, endpoint=endpoint)
        return (real + 1j * imag).astype(mx.complex64 if dtype is None else dtype)
    dtype = mx.float32 if dtype is None else native_dtype(dtype)
    with using(CPU):
        ends = _double(start), _double(stop)
        return creation.linspace(xp, _count_in_double, *ends, num, dtype, endpoint=endpoint)
