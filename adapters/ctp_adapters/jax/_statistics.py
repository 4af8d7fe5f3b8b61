"""Reductions. Each takes JAX's own result, and works it out again only if that is in doubt."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import stop_gradient

from ctp._adapter_api import Array, Axes, DType, Function
from ctp_adapters.common.reductions import root, safe_scale
from ctp_adapters.jax._elementwise import divide, is_complex
from ctp_adapters.jax._operands import as_array, has_kind, is_half, widened
from ctp_adapters.jax._tracing import if_any, with_derivatives_of


def _static(axis: Any) -> Axes:
    if axis is None or type(axis) is int:
        return axis
    return tuple(map(operator.index, axis)) if np.ndim(axis) else operator.index(axis)


def _scale(x: Array, axis: Axes, where: Array = None) -> Array:
    """Return powers of two that bring the squares of `x` into range, with the axes kept."""
    size = jnp.maximum(jnp.abs(x.real), jnp.abs(x.imag))
    return safe_scale(jnp, jnp.max(size, axis, keepdims=True, initial=0, where=where))


def _times(x: Array, factor: Array) -> Array:
    return jax.lax.complex(x.real * factor, x.imag * factor) if is_complex(x) else x * factor


def _out_of_range(length: Array) -> Array:
    """Tell where the squares under a root may have overflowed or underflowed."""
    info = jnp.finfo(length.dtype)
    return ~((length > float(info.smallest_normal) ** 0.25) & (length <= info.max))


def _if_doubtful(flags: Array, x: Array, axis: Axes, careful: Function, quick: Function) -> Any:
    """Choose as `if_any` does, but spare rows of zeros, which are common, the careful way."""

    def look_closer() -> Any:
        return if_any(flags & (jnp.sum(jnp.abs(x), axis, keepdims=True) != 0), careful, quick)

    return if_any(flags, look_closer, quick)


def _above_least(x: Array, axis: Axes, where: Array) -> Array:
    """Return the differences from the least integer, which floats hold better than the integers."""
    least = jnp.min(x, axis, keepdims=True, initial=jnp.iinfo(x.dtype).max, where=where)
    return (x - least).astype(f"uint{8 * x.dtype.itemsize}")


def _like(native_result: Array, result: Array, axis: Axes) -> Array:
    """Give a result whose axes were kept the shape and dtype of JAX's own."""
    if result.ndim != native_result.ndim:
        result = jnp.squeeze(result, axis)
    return result if result.dtype == native_result.dtype else result.astype(native_result.dtype)


def any_or_all(native: Callable[..., Array], x: Array, /, *args: Any, **kwargs: Any) -> Array:
    return native(x != 0 if is_complex(x) else x, *args, **kwargs)


def extreme(
    native: Function,
    x: Array,
    /,
    axis: Axes = None,
    out: None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Array = None,
) -> Array:
    """`max` or `min`."""
    return _extreme(native, x, _static(axis), out, keepdims, initial, where)


@partial(jax.jit, static_argnums=(0, 2, 4))
def _extreme(
    native: Function, x: Array, axis: Axes, out: None, keepdims: bool, initial: Any, where: Array
) -> Array:
    result = native(x, axis, out, keepdims, initial, where)
    if not jnp.issubdtype(result.dtype, jnp.floating):
        return result

    def with_nans() -> Array:
        found = jnp.any(jnp.isnan(x), axis, keepdims=keepdims, where=where)
        return jnp.where(found if initial is None else found | jnp.isnan(initial), jnp.nan, result)

    # A sum rules NaNs out in a fifth of the time that looking for them takes.
    return if_any(jnp.isnan(jnp.sum(x, initial=initial)), with_nans, lambda: result)


def total(native: Function) -> Function:
    """Make `sum` or `prod` work in single precision even if `dtype=` names half precision."""

    def function(a: Array, axis: Axes = None, dtype: DType = None, *args: Any, **kw: Any) -> Array:
        if dtype is not None and is_half(dtype):
            a, dtype = jnp.astype(a, dtype), None
        return native(a, axis, dtype, *args, **kw)

    return function


def cumulative(
    native: Function,
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType = None,
    include_initial: bool = False,
) -> Array:
    """`cumulative_sum` or `cumulative_prod`."""
    return _cumulative(native, as_array(x), _static(axis), dtype, include_initial)


@partial(jax.jit, static_argnums=(0, 2, 3, 4))
def _cumulative(native: Function, x: Array, axis: int, dtype: DType, initial: bool) -> Array:
    scan = partial(native, axis=axis, include_initial=initial)
    if dtype is None and has_kind(x, jnp.integer):
        signed = has_kind(x, jnp.signedinteger)
        dtype = jax.dtypes.canonicalize_dtype(jnp.int64 if signed else jnp.uint64)
    if is_half(wanted := x.dtype if dtype is None else dtype):
        return scan(widened(x.astype(wanted))).astype(wanted)
    return scan(x, dtype=dtype)


def mean(
    a: Array,
    axis: Axes = None,
    dtype: DType = None,
    out: None = None,
    keepdims: bool = False,
    *,
    where: Array = None,
) -> Array:
    return _mean(as_array(a), _static(axis), dtype, out, keepdims, where)


@partial(jax.jit, static_argnums=(1, 2, 4))
def _mean(x: Array, axis: Axes, dtype: DType, out: None, keepdims: bool, where: Array) -> Array:
    average = partial(jnp.mean, axis=axis, out=out, keepdims=keepdims, where=where)
    if is_half(dtype):
        return _mean(x, axis, jnp.float32, out, keepdims, where).astype(dtype)
    result = average(x, dtype=dtype)
    if not (has_kind(x, jnp.inexact) and has_kind(result, jnp.inexact)):
        return result
    fixed, quick = stop_gradient((x, result))

    def careful() -> Array:
        scaled = average(widened(fixed) * 2.0**-48, dtype=dtype) * 2.0**48
        return jnp.where(jnp.isfinite(quick), quick, scaled.astype(quick.dtype))

    return with_derivatives_of(result, if_any(~jnp.isfinite(quick.sum()), careful, lambda: quick))


def spread(
    native: Function,
    a: Array,
    axis: Axes = None,
    dtype: DType = None,
    out: None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Array = None,
    mean: Array = None,
    correction: float | None = None,
) -> Array:
    """`var` or `std`."""
    if correction is None:
        correction = ddof
    elif not isinstance(ddof, int) or ddof != 0:
        raise ValueError("Give ddof or correction, but not both.")
    return _spread(
        native, as_array(a), _static(axis), dtype, out, keepdims, where, mean, correction
    )


@partial(jax.jit, static_argnums=(0, 2, 3, 5))
def _spread(
    native: Function,
    x: Array,
    axis: Axes,
    dtype: DType,
    out: None,
    keepdims: bool,
    where: Array,
    mean: Array,
    correction: Array,
) -> Array:
    options = {"axis": axis, "where": where, "correction": correction}
    given = {} if mean is None else {"mean": mean}  # An older JAX does not have the keyword.
    own = native(x, dtype=dtype, out=out, keepdims=keepdims, **given, **options)
    if x.size == 0 or not has_kind(own, jnp.inexact):
        return own
    integers = x if mean is None and has_kind(x, jnp.integer) else None
    x = widened(x)
    x = x if dtype is None else x.astype(np.promote_types(x.dtype, widened(own).dtype))
    if mean is not None:
        x, options["mean"] = x - mean.astype(x.dtype), jnp.zeros_like(x, shape=(1,) * x.ndim)

    def centre(x: Array) -> Array:
        average = jnp.mean(x, axis, keepdims=True, where=where)
        return average if mean is None else jnp.zeros_like(average)

    def from_centre(x: Array, scale: Array, shift: Array) -> Array:
        variance = jnp.var(_times(x, scale) - shift, keepdims=True, **options)
        return (root(jnp, variance) if native is jnp.std else variance * (1 / scale)) * (1 / scale)

    def careful() -> tuple[Array, Array, Array]:
        data = fixed if integers is None else _above_least(integers, axis, where).astype(x.dtype)
        scale = _scale(data, axis, where)
        shift = centre(_times(data, scale))
        return from_centre(data, scale, shift), scale, shift

    fixed = stop_gradient(x)
    quick, middle = native(fixed, keepdims=True, **options), centre(fixed)
    deviation = quick if native is jnp.std else jnp.sqrt(quick)
    # The square of the error in the mean adds to the variance.
    doubtful = jnp.abs(middle) * math.sqrt(8 * jnp.finfo(x.dtype).eps) > deviation
    doubtful |= _out_of_range(deviation) if native is jnp.std else ~jnp.isfinite(quick)
    value, scale, shift = _if_doubtful(
        doubtful,
        fixed,
        axis,
        careful,
        lambda: (quick, jnp.ones_like(quick), jnp.zeros_like(middle)),
    )
    if native is jnp.var:  # Its derivatives need no scale, whose square is out of range.
        scale, shift = jnp.ones_like(scale), _times(shift, 1 / scale)
    return _like(own, with_derivatives_of(from_centre(x, scale, shift), value), axis)


def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: Any = 2) -> Array:
    order = 2 if ord is None else ord if isinstance(ord, str) else float(ord)
    return _vector_norm(as_array(x), _static(axis), keepdims, order)


@partial(jax.jit, static_argnums=(1, 2, 3))
def _vector_norm(x: Array, axis: Axes, keepdims: bool, order: float) -> Array:
    x = x if has_kind(x, jnp.inexact) else widened(x)
    own = jnp.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=order)
    if x.size == 0:
        return own
    x, norm = widened(x), partial(jnp.linalg.vector_norm, axis=axis, keepdims=True, ord=order)
    fixed = stop_gradient(x)
    dominant = partial(extreme, jnp.max if order > 0 else jnp.min, axis=axis, keepdims=True)
    if order == 2:

        def careful() -> tuple[Array, Array]:
            scale = _scale(fixed, axis)
            return norm(_times(fixed, scale)) * (1 / scale), scale

        quick = norm(fixed)
        value, scale = _if_doubtful(
            _out_of_range(quick), fixed, axis, careful, lambda: (quick, jnp.ones_like(quick))
        )
        result = with_derivatives_of(norm(_times(x, scale)) * (1 / scale), value)
    elif math.isinf(order):
        result = dominant(jnp.abs(x))
    elif order > 1 or order < 0:
        # Relative to the element that dominates, no power leaves the range.
        unit = dominant(jnp.abs(fixed))
        unit = jnp.where(jnp.isfinite(unit) & (unit > 0), unit, 1)
        result = norm(divide(jnp.abs(x), unit)) * unit
    else:
        result = norm(x)
    return _like(own, result, axis)
