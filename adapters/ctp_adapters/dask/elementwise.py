"""Elementwise functions."""

from collections.abc import Callable
from typing import Any

import array_api_compat.dask.array as compat
import dask.array as da
import numpy as np

from ctp._routes import composed
from ctp._types import Array, Device, DType
from ctp_adapters.dask.blocks import task
from ctp_adapters.dask.creation import lazy
from ctp_adapters.numpy.namespace import ACOSH_STRAYS
from ctp_adapters.shared import elementwise

__all__ = ["astype", "can_cast", "clip", "expm1", "sign", "tan", "tanh"]
if ACOSH_STRAYS:
    __all__ += ["acosh"]


def _on_chunks(name: str, native: Callable[[Array], Array], x: Array) -> Array:
    x = lazy(x)
    if x.dtype.kind != "c":
        return native(x)
    # NumPy's own, which Dask calls, departs from the standard at complex infinities and NaNs.
    return x.map_blocks(task(name), token=name, meta=x._meta)


def acosh(x: Array, /) -> Array:
    return _on_chunks("acosh", da.arccosh, x)


def expm1(x: Array, /) -> Array:
    return _on_chunks("expm1", da.expm1, x)


def sign(x: Array, /) -> Array:
    return _on_chunks("sign", da.sign, x)


def tan(x: Array, /) -> Array:
    return _on_chunks("tan", da.tan, x)


def tanh(x: Array, /) -> Array:
    return _on_chunks("tanh", da.tanh, x)


@composed
def clip(x: Array, /, min: Array = None, max: Array = None) -> Array:
    # array-api-compat's rounds large integers, and needs known sizes.
    x = lazy(x)
    if type(min) is float and type(max) is float and x.dtype.kind == "f":
        return da.clip(x, min, max)  # In one pass over each chunk, not two.
    bounds = (b if b is None or isinstance(b, int | float) else lazy(b) for b in (min, max))
    return elementwise.clip(compat, x, *bounds)


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device = None) -> Array:
    # array-api-compat's builds the array twice.
    if device is None and isinstance(x, da.Array):
        result = x.astype(dtype)
        return result.copy() if copy and result is x else result
    return compat.astype(x, dtype, copy=copy, device=device)


def can_cast(from_: Any, to: DType, /) -> bool:
    # NumPy's computes an array to read its dtype.
    return np.can_cast(from_.dtype if isinstance(from_, da.Array) else from_, to)
