"""Manipulation, indexing, searching and inspection."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ctp._adapter_api import SCALARS, Array, Device, DType, DTypeError, Function
from ctp._portable import exact, keys, limits, mixed, nested
from ctp._portable.arguments import axes_of
from ctp._portable.toolkit import is_array
from ctp_adapters.jax._adapter import kit, xp
from ctp_adapters.jax._operands import as_array, has_kind, of_two_dtypes, readable, wide_indices

#: Up to this length, comparing with every element is quicker than a search.
_SHORT_TABLE = 64


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device = None) -> Array:
    result = jnp.astype(x, dtype, device=device)
    return jnp.copy(result) if copy and result is x else result


def reshape(x: Array, /, shape: Any, *args: Any, copy: bool | None = None, **kwargs: Any) -> Array:
    result = jnp.reshape(x, shape, *args, **kwargs)
    return jnp.copy(result) if copy and result is x else result


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    return tuple(jnp.broadcast_arrays(*arrays))


def join(native: Function, arrays: Any, /, *args: Any, **kwargs: Any) -> Array:
    """`concat` or `stack`."""
    if type(arrays) in (list, tuple) and (
        len({getattr(x, "dtype", None) for x in arrays}) > 1 or np.ndarray in map(type, arrays)
    ):
        of_two_dtypes("concat", *arrays)
    return native(arrays, *args, **kwargs)


def meshgrid(*arrays: Array, indexing: str = "xy", **kwargs: Any) -> tuple[Array, ...]:
    return tuple(jnp.meshgrid(*arrays, indexing=indexing, **kwargs))


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    return jnp.transpose(x, axes)


def expand_dims(x: Array, /, axis: int | Sequence[int]) -> Array:
    # NumPy's error is both a ValueError and an IndexError.
    normalize_axis_tuple(axis, np.ndim(x) + np.size(axis))
    return jnp.expand_dims(x, axis)


def repeat(a: Array, repeats: Any, *args: Any, **kwargs: Any) -> Array:
    if isinstance(repeats, jax.Array) and kit.fails(lambda counts: counts >= 0, repeats):
        raise ValueError("repeats cannot be negative.")
    return jnp.repeat(a, wide_indices(repeats), *args, **kwargs)


def take(a: Array, indices: Array, axis: int | None = None, *args: Any, **kwargs: Any) -> Array:
    _check(a, indices, axis, args or kwargs)
    return jnp.take(a, wide_indices(indices), axis, *args, **kwargs)


def take_along_axis(
    arr: Array, indices: Array, axis: int | None = -1, *args: Any, **kwargs: Any
) -> Array:
    _check(arr, indices, axis, args or kwargs)
    return jnp.take_along_axis(arr, indices, axis, *args, **kwargs)


def _check(x: Array, indices: Array, axis: int | None, options: Any) -> None:
    """JAX's own options, such as `mode`, say what an index out of range is to give."""
    indices = np.asarray(indices) if type(indices) is int else indices
    if not options and has_kind(indices, jnp.integer):
        length = x.size if axis is None else x.shape[axes_of(axis, x.ndim)[0]]
        if type(length) is int:
            keys.check_range(kit, indices, length, axis or 0)


def diff(
    a: Array, n: int = 1, axis: int = -1, prepend: Array = None, append: Array = None
) -> Array:
    for end in (prepend, append):
        limits.beyond_dtype(jnp, "diff", a, end)
    return jnp.diff(a, n, axis, readable(prepend, a), readable(append, a))


def where(condition: Array, x1: Array = None, x2: Array = None, /, **kwargs: Any) -> Array:
    if type(x1) is int or type(x2) is int:
        x1, x2 = readable(x1, x2), readable(x2, x1)
    elif hasattr(x1, "dtype") and hasattr(x2, "dtype") and x1.dtype is not x2.dtype:
        x1, x2 = of_two_dtypes("where", x1, x2)
    return jnp.where(condition, x1, x2, **kwargs)


def searchsorted(
    x1: Array, x2: Array, /, *, side: str = "left", sorter: Array = None, **kwargs: Any
) -> Array:
    if sorter is not None:
        _check(sorter, sorter, 0, None)

    def search(table: Array, values: Array, side: str) -> Array:
        # JAX returns int32 even when the index dtype is int64.
        return jnp.searchsorted(table, values, side, wide_indices(sorter), **kwargs).astype(int)

    return exact.searchsorted(kit, search, as_array(_operand(x1)), _operand(x2), side)


def isin(
    element: Array,
    test_elements: Array,
    assume_unique: bool = False,
    invert: bool = False,
    **kwargs: Any,
) -> Array:
    def find(x1: Array, x2: Array) -> Array:
        is_long = type(x2.size) is int and x2.size > _SHORT_TABLE
        options = {"method": "binary_search"} if is_long else {}
        return jnp.isin(x1, x2, assume_unique, **options | kwargs)

    x1, x2 = _operand(element), _operand(test_elements)
    return exact.isin(kit, find, x1, as_array(x2) if type(x1) in SCALARS else x2, invert=invert)


def _operand(x: Any) -> Any:
    x = x.item() if isinstance(x, np.generic) else x
    if type(x) in SCALARS or isinstance(x, jax.Array):
        return x
    converted = xp.asarray(x)
    if converted.dtype == np.float32 and not (is_array(x) or nested.holds(x, jax.Array)):
        given = np.asarray(x)
        # As Python's numbers do, those in a list take the precision of floats, unless large.
        x = given if hasattr(x, "dtype") else given[abs(given) > 2**22]
    if mixed.is_unheld(kit, x) and not np.array_equal(x, x.astype(np.float32), equal_nan=True):
        raise DTypeError(
            "jax would round these float64 values. Convert them with xp.asarray first."
        )
    return converted


class Info(type(jnp.__array_namespace_info__())):  # type: ignore[misc]
    # JAX's is a singleton, which a subclass would share.
    def __new__(cls) -> Any:
        return object.__new__(cls)

    def devices(self) -> tuple[Device, ...]:
        # JAX returns a list.
        return tuple(super().devices())
