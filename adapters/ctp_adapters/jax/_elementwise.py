"""Elementwise functions."""

import jax
import jax.numpy as jnp
import numpy as np

from ctp._adapter_api import Array
from ctp._portable import elementwise, limits
from ctp_adapters.jax._operands import has_kind, is_half, of_two_dtypes, readable, widened
from ctp_adapters.jax._tracing import if_any

_FLOATING = frozenset({np.dtype(np.float32), np.dtype(np.float64)})


def clip(x: Array, /, min: Array = None, max: Array = None) -> Array:
    if type(min) is float and type(max) is float and getattr(x, "dtype", None) in _FLOATING:
        return jnp.clip(x, min, max)
    return elementwise.clip(jnp, jnp.asarray(x), min, max)


def _with_varying_divisor(x1: Array, x2: Array) -> tuple[Array, Array]:
    """XLA multiplies by the reciprocal of a constant or broadcast divisor, so that 41 / 41 < 1.

    Here the divisor depends on `x1`, and so looks like neither.
    """
    dtype = jax.eval_shape(jnp.divide, x1, x2).dtype
    x1, x2 = (x if has_kind(x, jnp.inexact) else jnp.astype(x, dtype) for x in (x1, x2))
    return x1, jnp.where(jnp.isnan(x1), jax.lax.stop_gradient(x1), x2)


@jax.jit  # type: ignore[untyped-decorator]
def divide(x1: Array, x2: Array, /) -> Array:
    return jnp.divide(*_with_varying_divisor(x1, x2))


@jax.jit  # type: ignore[untyped-decorator]
def floor_divide(x1: Array, x2: Array, /) -> Array:
    if is_half(dtype := jnp.result_type(x1, x2)):
        return floor_divide(*(widened(x.astype(dtype)) for x in (x1, x2))).astype(dtype)
    if not jnp.issubdtype(dtype, jnp.floating):
        return jnp.floor_divide(x1, x2)
    result = jnp.floor_divide(*_with_varying_divisor(x1, x2))
    return jnp.copysign(result, jax.lax.stop_gradient(jnp.divide(x1, x2)))


def pow(x1: Array, x2: Array, /) -> Array:
    # A Python exponent needs no check: JAX multiplies as often as that takes.
    if type(x1) is int:
        limits.beyond_dtype(jnp, "pow", x1, x2)
    x1 = readable(x1, x2)
    if has_kind(x2, jnp.integer) and jnp.issubdtype(jnp.result_type(x1, x2), jnp.integer):
        return _integer_power(*of_two_dtypes("pow", x1, x2))
    return jnp.pow(x1, x2)


@jax.jit  # type: ignore[untyped-decorator]
def _integer_power(base: Array, exponent: Array) -> Array:
    """JAX reads only the lowest six bits of an exponent, so give it six at a time."""
    result, base = jnp.pow(base, exponent & 63), jnp.astype(base, jnp.result_type(base, exponent))
    result = jnp.where((exponent < 0) & (jnp.abs(base) != 1), 0, result)  # A trace cannot raise.

    def with_the_others() -> Array:
        product, factor = result, base
        for shift in range(6, 8 * exponent.dtype.itemsize, 6):
            factor = factor**64
            product *= jnp.pow(factor, (jnp.maximum(exponent, 0) >> shift) & 63)
        return product

    return if_any(exponent > 63, with_the_others, lambda: result)


@jax.jit  # type: ignore[untyped-decorator]
def sign(x: Array, /) -> Array:
    result = jnp.sign(x)
    if result.dtype.kind == "c":
        regular = jnp.isfinite(x) & (x != 0)
        z = jnp.where(regular, x, 1)
        z = jnp.where(jnp.isinf(jnp.abs(z)), z / 4, z)
        result = jnp.where(regular, jnp.sign(z), result)
    return jnp.where(x == 0, jnp.zeros_like(result), result)


def complex_sinh(x: Array) -> Array:
    """Return `sin`, with the parts swapped in and out. JAX's exponentials cancel near zero."""
    swapped = jnp.sin(jax.lax.complex(x.imag, x.real))
    return jax.lax.complex(swapped.imag, swapped.real)


def complex_cosh(x: Array) -> Array:
    """Return cos(ix), whose imaginary part and derivative do not cancel near zero."""
    return jnp.cos(jax.lax.complex(-x.imag, x.real))
