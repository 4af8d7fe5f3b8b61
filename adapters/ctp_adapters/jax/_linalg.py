"""Linear algebra."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from ctp._adapter_api import Array, EigResult
from ctp._portable import linalg, products
from ctp._portable.moments import safe_scale
from ctp_adapters.jax._adapter import xp
from ctp_adapters.jax._operands import as_array, is_half, of_two_dtypes, widened
from ctp_adapters.jax._precision import with_precision
from ctp_adapters.jax._tracing import if_any


@jax.jit  # type: ignore[untyped-decorator]
def det(x: Array, /) -> Array:
    linalg.check_square(x)
    result = linalg.pivoted(jnp, jnp.linalg.det, widened(x))
    return result.astype(x.dtype) if is_half(x.dtype) else result


@partial(jax.jit, static_argnames="method")
def slogdet(x: Array, /, *, method: str | None = None) -> Any:
    linalg.check_square(x)
    own, wide = partial(jnp.linalg.slogdet, method=method), widened(x)
    result = own(wide)
    if x.shape[-1] == 2:
        extreme = safe_scale(jnp, jnp.abs(jax.lax.stop_gradient(wide))) != 1
        result = if_any(extreme, lambda: linalg.pivoted(jnp, own, wide), lambda: own(wide))
    return result._make(part.astype(x.dtype) for part in result) if is_half(x.dtype) else result


@jax.jit  # type: ignore[untyped-decorator]
def eig(x: Array, /) -> Any:
    scale = _moderating_scale(x)
    result = jnp.linalg.eig(x * scale[..., None])
    # An older JAX returns a plain tuple.
    return getattr(result, "_make", EigResult._make)((result[0] * (1 / scale), result[1]))


@jax.jit  # type: ignore[untyped-decorator]
def eigvals(x: Array, /) -> Array:
    scale = _moderating_scale(x)
    return jnp.linalg.eigvals(x * scale[..., None]) * (1 / scale)


def _moderating_scale(x: Array) -> Array:
    """Return a power of two for each matrix that LAPACK would scale, and then not scale back."""
    linalg.check_square(x)
    largest = jnp.abs(widened(jax.lax.stop_gradient(x))).max((-2, -1), initial=0)[..., None]
    exponent, limit = jnp.frexp(largest)[1], jnp.finfo(largest.dtype).maxexp - 4
    exponent = jnp.where(jnp.abs(exponent) < 30, 0, exponent.clip(-limit, limit))
    return jnp.ldexp(jnp.ones_like(largest), -exponent)


def svdvals(x: Array, /) -> Array:
    return jnp.linalg.svd(x, full_matrices=False, compute_uv=False)


def matrix_rank(x: Array, /, *args: Any, **kwargs: Any) -> Array:
    if x.ndim >= 2 and 0 in x.shape[-2:]:
        return jnp.zeros_like(x, int, shape=x.shape[:-2])
    return jnp.linalg.matrix_rank(x, *args, **kwargs)


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    return _matrix_norm(as_array(x), keepdims, ord)


@partial(jax.jit, static_argnums=(1, 2))
def _matrix_norm(x: Array, keepdims: bool, order: Any) -> Array:
    return linalg.matrix_norm(xp, x, keepdims=keepdims, ord=order)


_matmul = with_precision(jnp.matmul)


def matmul(x1: Array, x2: Array, /, **kwargs: Any) -> Array:
    dtype, shape = getattr(x1, "dtype", None), getattr(x1, "shape", ())
    if getattr(x2, "dtype", dtype) is not dtype:
        of_two_dtypes("matmul", x1, x2)
    if shape and type(shape[-1]) is int and shape[-1] > products.LONG and not kwargs:
        return _long_matmul(x1, x2)
    return _matmul(x1, x2, **kwargs)


_long_matmul = jax.jit(partial(products.long_matmul, xp, _matmul))

_tensordot = with_precision(jnp.tensordot)


def tensordot(x1: Array, x2: Array, /, axes: Any = 2, **kwargs: Any) -> Array:
    if not kwargs and products.is_long(x1, x2, axes):
        return products.tensordot(xp, x1, x2, axes=axes)
    return _tensordot(x1, x2, axes=axes, **kwargs)


def pinv(x: Array, /, rtol: Any = None, *args: Any, **kwargs: Any) -> Array:
    if rtol is None and kwargs.get("rcond") is None and x.ndim >= 2:
        rtol = max(x.shape[-2:]) * float(jnp.finfo(widened(x[..., :0]).dtype).eps)
    return jnp.linalg.pinv(x, rtol, *args, **kwargs)
