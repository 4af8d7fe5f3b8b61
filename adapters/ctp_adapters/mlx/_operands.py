"""Operands that MLX would misread: NumPy's, large Python integers, and misspelt constants."""

from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np

from ctp._adapter_api import SCALARS, Array, Function, host_memory
from ctp_adapters.mlx import _fusion as fusion
from ctp_adapters.mlx._adapter import kit
from ctp_adapters.mlx._creation import asarray
from ctp_adapters.mlx._dtypes import INTEGERS

_array, _complex64 = mx.array, mx.complex64
_NATIVE = frozenset({mx.array, type(None), *SCALARS})


def with_numpy_operands(native: Function) -> Function:
    """For a function that sees to Python scalars itself."""

    def function(*args: Any, **kwargs: Any) -> Array:
        for x in args:
            if type(x) not in _NATIVE:
                return native(*map(_from_numpy, args), **kwargs)
        return native(*args, **kwargs)

    return function


def with_operands(native: Function) -> Function:
    """For a function that combines its last two arguments."""

    def function(*args: Any, **kwargs: Any) -> Array:
        result = combined(*args, **kwargs)
        if result.dtype == _complex64:
            for x in args:
                check_single(_from_numpy(x))
        return result

    def combined(*args: Any, **kwargs: Any) -> Array:
        for x in args:
            cls = type(x)
            if cls is _array or (cls is int and 0 <= x < 2**31) or (cls is float and x):
                continue
            if cls not in _NATIVE:
                args = tuple(map(_from_numpy, args))
            if len(args) > 1:
                x1, x2 = args[-2:]
                if type(x1) is _array:
                    return native(*args[:-1], _beside(x1, x2), **kwargs)
                if type(x2) is _array:
                    return native(*args[:-2], _beside(x2, x1), x2, **kwargs)
            return native(*[asarray(x) if fusion.is_misspelt(x) else x for x in args], **kwargs)
        return native(*args, **kwargs)

    return function


def check_single(x: Any) -> None:
    """MLX has no complex128, so it narrows float64. Refuse a number that this makes infinite."""
    if type(x) is _array and x.dtype == mx.float64:
        kit.adapter.transforms.checked(x, partial(host_memory.check_conversion, dtype="float32"))


def _from_numpy(x: Any) -> Any:
    """Convert what comes from NumPy, which MLX would cast to the other operand's dtype."""
    if isinstance(x, np.generic):
        return x.item()
    return asarray(x) if isinstance(x, np.ndarray) else x


def _beside(x: Array, value: Any) -> Any:
    """Return an operand in a form that MLX combines rightly with `x`, or refuse it."""
    cls, dtype = type(value), x.dtype
    if cls is int:
        # MLX reads it as int64, which it then wraps to uint64, or beside a bool to int32.
        if dtype == mx.uint64:
            return asarray(value, dtype=dtype)
        if -(2**31) <= value < 2**31 or dtype in INTEGERS:
            return value
        return asarray(value) if dtype == mx.bool_ else float(value)
    return fusion.beside(x, _from_numpy(value))
