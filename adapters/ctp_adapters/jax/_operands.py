"""Operands that JAX would wrap or round: Python integers, and small dtypes."""

from functools import wraps
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ctp._adapter_api import Array, DType, Function, host_memory
from ctp._portable import limits, mixed
from ctp_adapters.jax._adapter import kit, xp
from ctp_adapters.jax._private import enable_x64, has_x64

_NUMPY = (np.ndarray, np.generic)
_HALF = frozenset({np.dtype(jnp.float16), np.dtype(jnp.bfloat16)})
#: They convert integers to floats before anything can wrap.
_IN_FLOATS = ("divide", "hypot", "logaddexp")
#: Their results depend on small differences between the elements.
_RELATIVE = ("argmax", "argmin", "argsort", "diff", "std", "var")
#: They read no values, or see to NumPy's themselves.
_CHECKED_OTHERWISE = (
    *("__array_namespace_info__", "asarray", "astype", "broadcast_shapes", "can_cast", "finfo"),
    *("from_dlpack", "iinfo", "isdtype", "result_type"),
)
_SEEING_ALL_BITS = (
    "bitwise_left_shift",
    "bitwise_right_shift",
    "floor_divide",
    "maximum",
    "minimum",
    "remainder",
    "where",
)


def as_array(x: Any) -> Array:
    return x if isinstance(x, jax.Array) else jnp.asarray(x)


def has_kind(x: Any, kind: DType) -> bool:
    return hasattr(x, "dtype") and jnp.issubdtype(x.dtype, kind)


def is_half(dtype: DType) -> bool:
    return dtype is not None and np.dtype(dtype) in _HALF


def widened(x: Array) -> Array:
    """Return `x` as floats of at least single precision."""
    if jnp.issubdtype(x.dtype, jnp.inexact):
        return x if x.dtype.itemsize >= 4 else x.astype(jnp.float32)
    return x.astype(jnp.float64 if x.dtype.itemsize == 8 else jnp.float32)


def wide_indices(indices: Any) -> Any:
    """Return indices or counts in a dtype to which the length of an axis can be added."""
    if has_kind(indices, jnp.integer) and indices.dtype.itemsize < 4:
        return indices.astype(np.int32)
    return indices


def readable(value: Any, other: Any) -> Any:
    """Return `value` in a form that JAX takes beside `other`. It reads an integer as int32."""
    if type(value) is not int or -(2**31) <= value < 2**31:
        return value
    if has_kind(other, jnp.inexact):
        return float(value)
    return np.asarray(value, other.dtype) if has_kind(other, jnp.unsignedinteger) else value


def _with_integer(name: str, native: Function, x1: Any, x2: Any, **kwargs: Any) -> Array:
    x = x2 if type(x1) is int else x1
    if name.startswith("logical"):
        x1, x2 = (bool(v) if type(v) is int else v for v in (x1, x2))
    elif name == "bitwise_and" and has_kind(x, jnp.unsignedinteger):
        # The bits that are cut off, as in `x & ~1`, would meet only zeros.
        x1, x2 = (v & jnp.iinfo(x.dtype).max if type(v) is int else v for v in (x1, x2))
    elif name in _IN_FLOATS:
        if has_kind(x, jnp.integer):
            x1, x2 = (v if type(v) is int else widened(v) for v in (x1, x2))
    elif (settled := limits.beyond_dtype(jnp, name, x1, x2)) is not None:
        return settled
    return native(readable(x1, x2), readable(x2, x1), **kwargs)


def of_two_dtypes(name: str, *arrays: Array) -> tuple[Array, ...]:
    """Keep JAX from wrapping an array into the dtype of another, or NumPy's into 32 bits."""
    for x in arrays:
        if isinstance(x, _NUMPY):
            _check_narrowing(x)
    if name not in _IN_FLOATS and not name.startswith("logical"):
        mixed.refuse_lossy_promotion(kit, *arrays)
    # A traced Python integer is "weak", and would take the other dtype. A sum wraps anyway.
    if name in _SEEING_ALL_BITS and all(has_kind(x, jnp.integer) for x in arrays):
        is_narrow = any(x.dtype.itemsize < 4 for x in arrays)
        return tuple(jax.lax.convert_element_type(x, x.dtype) if is_narrow else x for x in arrays)
    return arrays


def binary(name: str, native: Function) -> Function:
    """Make a function of two operands take any Python integer at its value, or refuse it."""

    def function(x1: Array, x2: Array, /, **kwargs: Any) -> Array:
        if (type(x1) is int and not 0 <= x1 < 128) or (type(x2) is int and not 0 <= x2 < 128):
            return _with_integer(name, native, x1, x2, **kwargs)
        dtype = getattr(x1, "dtype", None)
        if dtype is not None and getattr(x2, "dtype", dtype) is not dtype:
            x1, x2 = of_two_dtypes(name, x1, x2)
        return native(x1, x2, **kwargs)

    if isinstance(native, jnp.ufunc):
        vars(function).update({m: getattr(native, m) for m in dir(native) if m[0] != "_"})
    return function


def checking_numpys(name: str, native: Function) -> Function:
    """JAX narrows NumPy's arrays to 32 bits. Keep that from changing what they mean."""
    if name in _CHECKED_OTHERWISE or name.endswith("_like"):
        return native

    @wraps(native)
    def function(*args: Any, **kwargs: Any) -> Any:
        for x in args:
            if type(x) is np.ndarray and x.itemsize > 4 and not has_x64():
                if name in _RELATIVE and not _has_own(*args, *kwargs.values()):
                    with jax.core.eval_context(), enable_x64(True):
                        result = np.asarray(native(*args, **kwargs))
                    return xp.asarray(result)
                if not (name in mixed.COMPARISONS and x.dtype.kind == "f"):
                    _check_narrowing(x)
        return native(*args, **kwargs)

    return function


def _has_own(*values: Any) -> bool:
    return any(isinstance(x, jax.Array) for x in values)


def _check_narrowing(x: Any) -> None:
    if x.itemsize > 4 and kit.adapter.dtypes.knows(x.dtype):
        host_memory.check_conversion(np.asarray(x), jax.dtypes.canonicalize_dtype(x.dtype).name)


def product(native: Function) -> Function:
    def function(x1: Array, x2: Array, /, *args: Any, **kwargs: Any) -> Array:
        mixed.refuse_lossy_promotion(kit, x1, x2)
        return native(x1, x2, *args, **kwargs)

    return function
