"""Host memory, seen as NumPy arrays: the meeting point of every move that is not GPU to GPU."""

import ctypes
import math
from typing import Any

import numpy as np

from ctp._base import dlpack as _dlpack
from ctp._base import dtypes as _dtypes
from ctp._base.errors import DTypeError, RangeError, RefusedError

#: JAX shares only buffers that start on such a boundary.
ALIGNMENT = 64
_PAGE = 4096


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError as error:
        message = "NumPy holds bfloat16 only through ml_dtypes. Run: pip install ml_dtypes"
        raise DTypeError(message) from error
    return np.dtype(ml_dtypes.bfloat16)


def address(array: Any) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # A quarter of the other's time.
    except (TypeError, ValueError):  # Read-only, strided, empty or bfloat16.
        return array.__array_interface__["data"][0]


def aligned_empty(shape: tuple[int, ...], dtype: str, *, near: int | None = None) -> Any:
    """Return an uninitialised, compact array that every library can share.

    Its offset within a page is that of the address `near`, rounded down to the alignment.
    """
    native = numpy_dtype(dtype)
    period, start = (ALIGNMENT, 0) if near is None else (_PAGE, near - near % ALIGNMENT)
    memory = np.empty(math.prod(shape) * native.itemsize + period, np.uint8)
    return np.ndarray(shape, native, memory, (start - address(memory)) % period)


def aligned_copy(array: Any, dtype: str) -> Any:
    """Convert, compact and align `array` in one pass."""
    # A large copy is three times as slow if the target's page offset is just above the source's.
    near = address(array) if array.nbytes > 16 * _PAGE else None
    result = aligned_empty(array.shape, dtype, near=near)
    np.copyto(result, array, casting="unsafe")
    return result


def view(obj: Any) -> tuple[Any, bool]:
    """Read an object with `__dlpack__`, a buffer or `__array__`; also tell whether that copied."""
    refuse_masked(obj)
    if not hasattr(obj, "__dlpack__"):
        try:
            return np.asarray(memoryview(obj)), False
        except TypeError:
            if not hasattr(obj, "__array__"):
                raise
        try:
            return np.asarray(obj, copy=False), False
        except (RuntimeError, TypeError, ValueError):  # Polars raises the first.
            # The owner may keep what it returns, so it is not ours to write to.
            array = np.asarray(obj).view()
            array.flags.writeable = False
            return array, True
    if obj.__dlpack_device__()[0] not in _dlpack.HOST_DEVICES:
        return _read(_dlpack.ForNumPy(obj, dl_device=(_dlpack.CPU, 0))), True
    try:
        return np.from_dlpack(obj), False
    except (BufferError, RuntimeError):
        return _read(_dlpack.ForNumPy(obj)), False


def _read(exporter: _dlpack.ForNumPy) -> Any:
    array = np.from_dlpack(exporter)
    return array.view(numpy_dtype("bfloat16")) if exporter.is_bfloat16 else array


def check_conversion(array: Any, dtype: str) -> None:
    """Refuse a conversion that would wrap an integer, or make a finite number infinite."""
    if not array.size or dtype == "bool" or _dtypes.holds(dtype, _dtypes.numpy_name(array.dtype)):
        return
    for part in (array.real, array.imag) if array.dtype.kind == "c" else (array,):
        if dtype in _dtypes.INTEGER:
            low, high = _dtypes.INTEGER_RANGE[dtype]
            low, high, ends = low - 1, high + 1, (part.min().item(), part.max().item())
        else:
            high = _dtypes.overflow_threshold(dtype)
            low = -high
            ends = (np.fmin.reduce(part, None).item(), np.fmax.reduce(part, None).item())
            if not all(map(math.isfinite, ends)):
                finite = part[np.isfinite(part)]
                ends = finite.min(initial=0).item(), finite.max(initial=0).item()
        for end in ends:
            if not low < end < high:
                raise RangeError(f"{end} does not fit {dtype}. Use a wider dtype, or xp.astype.")


def refuse_masked(obj: Any) -> None:
    """An array of the package marray, for one, hands out the values behind its mask."""
    mask = getattr(obj, "mask", None)
    if mask is not None and hasattr(mask, "any") and mask.any():
        raise RefusedError("This array has masked elements, and the mask would be lost. Fill them.")
