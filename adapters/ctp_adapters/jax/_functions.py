"""Manipulation, indexing, searching and inspection."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ctp._adapter_api import SCALARS, Array, Device, DType
from ctp._portable import exact, limits
from ctp_adapters.jax._adapter import kit, xp
from ctp_adapters.jax._operands import as_array, readable, wide_indices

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


def meshgrid(*arrays: Array, indexing: str = "xy", **kwargs: Any) -> tuple[Array, ...]:
    return tuple(jnp.meshgrid(*arrays, indexing=indexing, **kwargs))


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    return jnp.transpose(x, axes)


def expand_dims(x: Array, /, axis: int | Sequence[int]) -> Array:
    # NumPy's error is both a ValueError and an IndexError.
    normalize_axis_tuple(axis, np.ndim(x) + np.size(axis))
    return jnp.expand_dims(x, axis)


def repeat(a: Array, repeats: Any, *args: Any, **kwargs: Any) -> Array:
    return jnp.repeat(a, wide_indices(repeats), *args, **kwargs)


def take(a: Array, indices: Array, *args: Any, **kwargs: Any) -> Array:
    return jnp.take(a, wide_indices(indices), *args, **kwargs)


def diff(
    a: Array, n: int = 1, axis: int = -1, prepend: Array = None, append: Array = None
) -> Array:
    for end in (prepend, append):
        limits.beyond_dtype(jnp, "diff", a, end)
    return jnp.diff(a, n, axis, readable(prepend, a), readable(append, a))


def where(condition: Array, x1: Array = None, x2: Array = None, /, **kwargs: Any) -> Array:
    if type(x1) is int or type(x2) is int:
        limits.beyond_dtype(jnp, "where", x1, x2)
        x1, x2 = readable(x1, x2), readable(x2, x1)
    return jnp.where(condition, x1, x2, **kwargs)


def searchsorted(
    x1: Array, x2: Array, /, *, side: str = "left", sorter: Array = None, **kwargs: Any
) -> Array:
    def search(table: Array, values: Array, side: str) -> Array:
        # JAX returns int32 even when the index dtype is int64.
        return jnp.searchsorted(table, values, side, wide_indices(sorter), **kwargs).astype(int)

    return exact.searchsorted(kit, search, as_array(x1), _operand(x2), side)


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
    return x if type(x) in SCALARS or isinstance(x, jax.Array) else xp.asarray(x)


class Info(type(jnp.__array_namespace_info__())):  # type: ignore[misc]
    # JAX's is a singleton, which a subclass would share.
    def __new__(cls) -> Any:
        return object.__new__(cls)

    def devices(self) -> tuple[Device, ...]:
        # JAX returns a list.
        return tuple(super().devices())
