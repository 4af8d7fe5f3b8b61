"""Elementwise functions."""

from typing import Any

import array_api_compat.dask.array as compat
import dask.array as da
import numpy as np

from ctp._adapter_api import Array, DType, Function
from ctp._portable import elementwise, ranges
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


def may_lose(x1: Any, x2: Any) -> bool:
    """Tell whether NumPy's own function might round one of two operands, or make it infinite."""
    kinds = {"f" if type(x) is float else "i" if type(x) is int else _kind(x) for x in (x1, x2)}
    if None in kinds or not kinds & {"f", "V"}:
        return kinds == {"i", "u"} and int not in (type(x1), type(x2))
    for x in (x1, x2):
        if type(x) in (int, float):
            if not (abs(x) <= 256 if type(x) is int else ranges.is_moderate(x)):
                return True
        elif x.dtype.kind in "iu" and x.dtype.itemsize == 8:
            return True
    return False


def _kind(x: Any) -> str | None:
    is_numbers = isinstance(x, da.Array | np.generic) or type(x) is np.ndarray
    return x.dtype.kind.replace("c", "f") if is_numbers and x.dtype.kind in "biufcV" else None


def of_two_dtypes(name: str, native: Function) -> Function:
    """A chunk has its values at hand, so NumPy's namespace takes care only where it must."""

    def function(x1: Any, x2: Any, /, *args: Any, **options: Any) -> Array:
        if not args and may_lose(x1, x2):
            return numpys_binary(name, x1, x2, **options)
        return native(x1, x2, *args, **options)

    return function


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
