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
    Function,
    integers,
    is_foreign,
    tensor_from,
    transfer,
)
from ctp_adapters.common import ranges
from ctp_adapters.mlx._adapter import adapter, xp
from ctp_adapters.mlx._dtypes import INTEGERS, astype, result_type

_array = mx.array  # Looking it up in MLX each time shows in the timing of `asarray`.


def asarray(
    obj: Any, /, *, dtype: DType = None, device: Device = None, copy: bool | None = None
) -> Array:
    if type(obj) is _array and dtype is None and not copy:
        return obj
    if isinstance(obj, mx.array):
        dtype = obj.dtype if dtype is None else _native(dtype)
        if copy is False and dtype != obj.dtype:
            raise CopyError("copy=False, but the dtype changes. Pass copy=None.")
        return astype(obj, dtype, copy=bool(copy), device=device)
    if is_foreign(obj, adapter):
        return transfer(obj, adapter, device, _native(dtype), copy)
    if copy is False:
        raise CopyError("copy=False, but Python data is always copied. Pass copy=None.")
    if _holds_arrays(obj):
        # They may be tracers, which only MLX can put together.
        if dtype is None:
            dtype = result_type(*(x if type(x) in SCALARS else asarray(x) for x in obj))
        return mx.stack([asarray(item, dtype=dtype, device=device) for item in obj], stream=device)
    return tensor_from(adapter, obj, _native(dtype), device, allow_overflow=True)


def operand(x: Any) -> Any:
    """Convert what comes from NumPy, which MLX would cast to the other operand's dtype."""
    if isinstance(x, np.generic):
        return x.item()
    return asarray(x) if isinstance(x, np.ndarray) else x


def with_operands(native: Function) -> Function:
    def function(*args: Any, **kwargs: Any) -> Array:
        for x in args:
            if type(x) not in _NATIVE_OPERANDS:
                return native(*map(operand, args), **kwargs)
        return native(*args, **kwargs)

    return function


_NATIVE_OPERANDS = frozenset({mx.array, type(None), *SCALARS})


def _holds_arrays(obj: Any) -> bool:
    while isinstance(obj, list | tuple) and obj:
        if mx.array in set(map(type, obj)):
            return True
        obj = obj[0]
    return False


_PYTHON_DTYPES = {bool: mx.bool_, int: mx.int32, float: mx.float32, complex: mx.complex64}


def _native(dtype: Any) -> DType:
    """Accept `bool`, `int` and `float`, as NumPy and PyTorch do and much code assumes."""
    return _PYTHON_DTYPES.get(dtype, dtype) if isinstance(dtype, type) else dtype


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    return transfer(x, adapter, device, None, copy)


def zeros(shape: Any, *, dtype: DType = None, device: Device = None) -> Array:
    if type(shape) is tuple and dtype is None and device is None:
        return mx.zeros(shape)
    return mx.zeros(integers(shape, "shape"), _native(dtype), stream=device)


def ones(shape: Any, *, dtype: DType = None, device: Device = None) -> Array:
    return mx.ones(integers(shape, "shape"), _native(dtype), stream=device)


def empty(shape: Any, *, dtype: DType = None, device: Device = None) -> Array:
    return zeros(shape, dtype=dtype, device=device)


def full(shape: Any, fill_value: Any, *, dtype: DType = None, device: Device = None) -> Array:
    value = asarray(fill_value, dtype=dtype, device=device)
    return mx.full(integers(shape, "shape"), value, value.dtype, stream=device)


def zeros_like(x: Array, /, *, dtype: DType = None, device: Device = None) -> Array:
    return zeros(x.shape, dtype=x.dtype if dtype is None else dtype, device=device)


def ones_like(x: Array, /, *, dtype: DType = None, device: Device = None) -> Array:
    return ones(x.shape, dtype=x.dtype if dtype is None else dtype, device=device)


def empty_like(x: Array, /, *, dtype: DType = None, device: Device = None) -> Array:
    return zeros_like(x, dtype=dtype, device=device)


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
    rows, columns = (
        mx.arange(n_rows, stream=device),
        mx.arange(first, first + n_cols, stream=device),
    )
    diagonal = mx.equal(rows[:, None], columns, stream=device)
    return diagonal.astype(mx.float32 if dtype is None else _native(dtype), stream=device)


def arange(
    start: Any, /, stop: Any = None, step: Any = 1, *, dtype: DType = None, device: Device = None
) -> Array:
    start, stop = (0, start) if stop is None else (start, stop)
    start, stop, step = (n.item() if hasattr(n, "item") else n for n in (start, stop, step))
    whole = all(isinstance(n, int) for n in (start, stop, step))
    dtype = (mx.int32 if whole else mx.float32) if dtype is None else _native(dtype)
    if step == 0:
        raise ValueError("The step of a range cannot be zero.")
    if whole and dtype == mx.int32 and max(abs(start), abs(stop), abs(step)) < 2**30:
        return mx.arange(start, stop, step, stream=device)
    if whole and dtype in INTEGERS:
        count_to = partial(mx.arange, stream=device)
        return ranges.exact_arange(xp, count_to, start, stop, step, dtype, device)
    count = len(range(start, stop, step)) if whole else max(0, math.ceil((stop - start) / step))
    with mx.stream(mx.cpu):
        return (mx.arange(count).astype(mx.float64) * float(step) + float(start)).astype(dtype)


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
    if num < 0:
        raise ValueError(f"num cannot be negative, but is {num}.")
    start, stop = (n.item() if hasattr(n, "item") else n for n in (start, stop))
    if isinstance(start, complex) or isinstance(stop, complex):
        real = linspace(start.real, stop.real, num, endpoint=endpoint)
        imag = linspace(start.imag, stop.imag, num, endpoint=endpoint)
        return (real + 1j * imag).astype(mx.complex64 if dtype is None else dtype)
    with mx.stream(mx.cpu):
        steps, half = (
            mx.arange(num).astype(mx.float64),
            (stop / 2 - start / 2) / max(1, num - endpoint),
        )
        # In two halves, as the whole distance may overflow.
        values = (steps * half + start / 2) * 2
        if endpoint and num > 1:
            values = mx.where(steps == num - 1, float(stop), values)
        return values.astype(mx.float32 if dtype is None else _native(dtype))
