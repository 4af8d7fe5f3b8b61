"""Device memory as NumPy's arrays. It is the host's, so nothing is copied."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

#: Longer than any array, since only an address is known.
_Memory = ctypes.c_char * 2**40


def view(address: int, dtype: Any, shape: Sequence[int], steps: Sequence[int] = ()) -> Any:
    """Return the array at `address`. `steps` are its strides in elements, if it is not compact."""
    if 0 in shape:  # It may have no address.
        return np.empty(shape, dtype)
    strides = [step * np.dtype(dtype).itemsize for step in steps] or None
    return np.ndarray(shape, dtype, _Memory.from_address(address), 0, strides)
