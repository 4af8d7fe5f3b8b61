"""Where `jax.numpy` departs from the standard."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ctp._adapter_api import Array, Axes, Device, DType
from ctp_adapters.common import elementwise, reductions
from ctp_adapters.common.limits import clamp_query
from ctp_adapters.jax._adapter import xp

_FLOATING = frozenset({np.dtype(np.float32), np.dtype(np.float64)})
_COMPLEX = frozenset({np.dtype(np.complex64), np.dtype(np.complex128)})
#: Up to this length, comparing with every element is quicker than a search.
_SHORT_TABLE = 64


def is_complex(x: Any) -> bool:
    return getattr(x, "dtype", None) in _COMPLEX


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device = None) -> Array:
    result = jnp.astype(x, dtype, device=device)
    return jnp.copy(result) if copy and result is x else result


def reshape(x: Array, /, shape: Any, *args: Any, copy: bool | None = None, **kwargs: Any) -> Array:
    result = jnp.reshape(x, shape, *args, **kwargs)
    return jnp.copy(result) if copy and result is x else result


def vector_norm(x: Array, /, **kwargs: Any) -> Array:
    if getattr(x, "dtype", None) == jnp.float16:
        return reductions.vector_norm(xp, x, **kwargs)
    return jnp.linalg.vector_norm(x, **kwargs)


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


def searchsorted(
    x1: Array, x2: Array, /, *, side: str = "left", sorter: Array = None, **kwargs: Any
) -> Array:
    x2, side = clamp_query(x1, x2, side)
    if type(x2) is int and jnp.issubdtype(x1.dtype, jnp.integer):
        x2 = np.asarray(x2, x1.dtype)
    # JAX returns int32 even when the index dtype is int64.
    return jnp.searchsorted(x1, x2, side=side, sorter=sorter, **kwargs).astype(int)


def isin(*args: Any, **kwargs: Any) -> Array:
    size = getattr(args[1], "size", 0) if len(args) > 1 else 0
    if type(size) is int and size > _SHORT_TABLE:
        kwargs.setdefault("method", "binary_search")
    return jnp.isin(*args, **kwargs)


def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: DType = None, include_initial: bool = False
) -> Array:
    if dtype is None and jnp.issubdtype(x.dtype, jnp.integer):
        signed = jnp.issubdtype(x.dtype, jnp.signedinteger)
        dtype = jax.dtypes.canonicalize_dtype(jnp.int64 if signed else jnp.uint64)
    return jnp.cumulative_prod(x, axis=axis, dtype=dtype, include_initial=include_initial)


def any_or_all(native: Callable[..., Array], x: Array, /, *args: Any, **kwargs: Any) -> Array:
    return native(x != 0 if is_complex(x) else x, *args, **kwargs)


def extreme(
    native: Callable[..., Array],
    x: Array,
    /,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    **kwargs: Any,
) -> Array:
    """`max` or `min`."""
    if kwargs:
        return native(x, axis, keepdims=keepdims, **kwargs)
    return _extreme(native, x, tuple(axis) if isinstance(axis, list) else axis, keepdims)


@partial(jax.jit, static_argnums=(0, 2, 3))
def _extreme(native: Callable[..., Array], x: Array, axis: Axes, keepdims: bool) -> Array:
    result = native(x, axis, keepdims=keepdims)
    if not jnp.issubdtype(result.dtype, jnp.floating):
        return result

    def with_nans() -> Array:
        return jnp.where(jnp.any(jnp.isnan(x), axis, keepdims=keepdims), jnp.nan, result)

    # A sum rules NaNs out in a fifth of the time that looking for them takes.
    return jax.lax.cond(jnp.isnan(jnp.sum(x)), with_nans, lambda: result)


def clip(x: Array, /, min: Array = None, max: Array = None) -> Array:
    if type(min) is float and type(max) is float and getattr(x, "dtype", None) in _FLOATING:
        return jnp.clip(x, min, max)
    return elementwise.clip(jnp, jnp.asarray(x), min, max)


@jax.jit  # type: ignore[untyped-decorator]
def floor_divide(x1: Array, x2: Array, /) -> Array:
    result = jnp.floor_divide(x1, x2)
    if jnp.issubdtype(result.dtype, jnp.floating):
        return jnp.copysign(result, jax.lax.stop_gradient(jnp.divide(x1, x2)))
    return result


@jax.jit  # type: ignore[untyped-decorator]
def sign(x: Array, /) -> Array:
    result = jnp.sign(x)
    return jnp.where(x == 0, jnp.zeros_like(result), result)


class Info(type(jnp.__array_namespace_info__())):  # type: ignore[misc]
    # JAX's is a singleton, which a subclass would share.
    def __new__(cls) -> Any:
        return object.__new__(cls)

    def devices(self) -> tuple[Device, ...]:
        # JAX returns a list.
        return tuple(super().devices())
