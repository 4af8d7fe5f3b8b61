"""Elementwise functions."""

from typing import Any

import array_api_compat.dask.array as compat
import dask.array as da
import numpy as np

from ctp._adapter_api import Array, DType, Function
from ctp._portable import elementwise
from ctp_adapters.dask._creation import lazy
from ctp_adapters.numpy._adapter import xp as host


def numpys_if_complex(name: str) -> Function:
    """Use ctp's NumPy function on complex chunks, and Dask's own on others."""
    native = getattr(compat, name)

    def function(x: Array, /, **options: Any) -> Array:
        x = lazy(x)
        if x.dtype.kind == "c":
            return da.core.elemwise(getattr(host, name), x, **options)
        return native(x, **options)

    return function


def numpys_binary(name: str, x1: Array, x2: Array, /, **options: Any) -> Array:
    """Use ctp's NumPy function on each chunk."""
    return da.core.elemwise(getattr(host, name), x1, x2, **options)


def clip(x: Array, /, min: Array = None, max: Array = None) -> Array:
    x = lazy(x)
    if type(min) is float and type(max) is float and x.dtype.kind == "f":
        return da.clip(x, min, max)  # In one pass over each chunk, not two.
    bounds = (b if b is None or isinstance(b, int | float) else lazy(b) for b in (min, max))
    # With an older ml_dtypes, a Python float widens bfloat16.
    return elementwise.clip(compat, x, *bounds).astype(x.dtype)


def astype(x: Array, dtype: DType, /, *, copy: bool = True) -> Array:
    if not isinstance(x, da.Array):
        return compat.astype(x, dtype, copy=copy)
    result = x.astype(dtype)
    return result.copy() if copy and result is x else result


def can_cast(from_: Any, to: DType, /) -> bool:
    return np.can_cast(from_.dtype if isinstance(from_, da.Array) else from_, to)
