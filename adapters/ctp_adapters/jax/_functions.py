"""Manipulation, indexing, searching and inspection."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ctp._adapter_api import Array, Device, DType
from ctp_adapters.common import limits
from ctp_adapters.jax._operands import as_array, has_kind, readable, wide_indices, widened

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
    x2, side = limits.clamp_query(x1, x2, side)
    if _are_integers_and_floats(x1, x2) or _are_integers_and_floats(x2, x1):
        x1, x2 = (x.astype(jax.dtypes.canonicalize_dtype(float)) for x in (x1, x2))
    found = jnp.searchsorted(x1, readable(x2, x1), side, wide_indices(sorter), **kwargs)
    # JAX returns int32 even when the index dtype is int64.
    return found.astype(int)


def _are_integers_and_floats(x1: Any, x2: Any) -> bool:
    return has_kind(x1, jnp.integer) and has_kind(x2, jnp.floating)


def isin(
    element: Array,
    test_elements: Array,
    assume_unique: bool = False,
    invert: bool = False,
    **kwargs: Any,
) -> Array:
    x1, x2 = element, test_elements
    if limits.beyond_dtype(jnp, "equal", x1, x2) is not None:
        return jnp.full(np.shape(x1), invert, bool)
    x1, x2 = as_array(readable(x1, x2)), as_array(readable(x2, x1))
    if type(element) is not int and _are_integers_and_floats(x1, x2):
        x1, x2 = _exact_or_nan(x1, widened(x2).dtype), widened(x2)
    elif type(test_elements) is not int and _are_integers_and_floats(x2, x1):
        x1, x2 = widened(x1), _exact_or_nan(x2, widened(x1).dtype)
    if type(x2.size) is int and x2.size > _SHORT_TABLE:
        kwargs.setdefault("method", "binary_search")
    return jnp.isin(x1, x2, assume_unique, invert, **kwargs)


@partial(jax.jit, static_argnums=1)
def _exact_or_nan(x: Array, dtype: DType) -> Array:
    """Convert integers to floats. One that would be rounded equals no float, as NaN does."""
    rounded = x.astype(dtype)
    # The way back saturates, which would hide that the largest integer was rounded up.
    exact = (rounded.astype(x.dtype) == x) & (rounded < float(jnp.iinfo(x.dtype).max + 1))
    return jnp.where(exact, rounded, jnp.nan)


class Info(type(jnp.__array_namespace_info__())):  # type: ignore[misc]
    # JAX's is a singleton, which a subclass would share.
    def __new__(cls) -> Any:
        return object.__new__(cls)

    def devices(self) -> tuple[Device, ...]:
        # JAX returns a list.
        return tuple(super().devices())
