"""Host memory, seen as NumPy arrays: the meeting point of every move that is not GPU to GPU."""

import ctypes
import math
from typing import Any

import numpy as np

from ctp import _dlpack
from ctp._adapter import Host
from ctp._errors import DTypeError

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


def aligned_empty(shape: tuple[int, ...], dtype: str, *, beside: int | None = None) -> Any:
    """Return an uninitialised, compact array that every library can share.

    It starts at the same place in its page as the address `beside`, or just before.
    """
    native = numpy_dtype(dtype)
    period, start = (ALIGNMENT, 0) if beside is None else (_PAGE, beside - beside % ALIGNMENT)
    memory = np.empty(math.prod(shape) * native.itemsize + period, np.uint8)
    return np.ndarray(shape, native, memory, (start - address(memory)) % period)


def aligned_copy(array: Any, dtype: str) -> Any:
    """Convert, compact and align `array` in one pass."""
    # A large copy takes three times as long if it lands a little later in its page than it began.
    beside = address(array) if array.nbytes > 16 * _PAGE else None
    result = aligned_empty(array.shape, dtype, beside=beside)
    np.copyto(result, array, casting="unsafe")
    return result


def view(obj: Any) -> Host:
    """Read an object that has `__dlpack__`, the buffer protocol or `__array__`."""
    if not hasattr(obj, "__dlpack__"):
        try:
            return Host(np.asarray(memoryview(obj)))
        except TypeError:
            if not hasattr(obj, "__array__"):
                raise
        try:
            return Host(np.asarray(obj, copy=False))
        except (TypeError, ValueError):
            # The owner may keep what it returns, so it is not ours to write to.
            array = np.asarray(obj).view()
            array.flags.writeable = False
            return Host(array, copied=True)
    if obj.__dlpack_device__()[0] not in _dlpack.HOST_DEVICES:
        return Host(_read(_dlpack.ForNumPy(obj, dl_device=(_dlpack.CPU, 0))), copied=True)
    try:
        return Host(np.from_dlpack(obj))
    except (BufferError, RuntimeError):
        return Host(_read(_dlpack.ForNumPy(obj)))


def _read(exporter: _dlpack.ForNumPy) -> Any:
    array = np.from_dlpack(exporter)
    return array.view(numpy_dtype("bfloat16")) if exporter.is_bfloat16 else array
