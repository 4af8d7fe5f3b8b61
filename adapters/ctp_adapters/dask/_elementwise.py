"""Elementwise functions."""

from typing import Any

import array_api_compat.dask.array as compat
import dask.array as da
import numpy as np

from ctp._adapter_api import Array, Device, DType, Function
from ctp_adapters.common import elementwise
from ctp_adapters.dask._blocks import task
from ctp_adapters.dask._creation import lazy


def with_complex_limits(name: str) -> Function:
    """Use ctp's NumPy function on complex chunks, and Dask's own on others."""
    native = getattr(compat, name)

    def function(x: Array, /) -> Array:
        x = lazy(x)
        return (
            x.map_blocks(task(name), token=name, meta=x._meta) if x.dtype.kind == "c" else native(x)
        )

    return function


def clip(x: Array, /, min: Array = None, max: Array = None) -> Array:
    x = lazy(x)
    if type(min) is float and type(max) is float and x.dtype.kind == "f":
        return da.clip(x, min, max)  # In one pass over each chunk, not two.
    bounds = (b if b is None or isinstance(b, int | float) else lazy(b) for b in (min, max))
    return elementwise.clip(compat, x, *bounds)


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device = None) -> Array:
    if device is None and isinstance(x, da.Array):
        result = x.astype(dtype)
        return result.copy() if copy and result is x else result
    return compat.astype(x, dtype, copy=copy, device=device)


def can_cast(from_: Any, to: DType, /) -> bool:
    return np.can_cast(from_.dtype if isinstance(from_, da.Array) else from_, to)
