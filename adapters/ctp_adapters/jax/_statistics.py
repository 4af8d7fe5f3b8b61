"""Reductions. Each takes JAX's own result, and works it out again only if that is in doubt."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ctp._adapter_api import Array, Axes, DType, Function
from ctp._portable import moments, numpy_like
from ctp_adapters.jax._adapter import kit
from ctp_adapters.jax._operands import as_array, has_kind, is_half, widened
from ctp_adapters.jax._tracing import if_any


def _static(axis: Any) -> Axes:
    if axis is None or type(axis) is int:
        return axis
    return tuple(map(operator.index, axis)) if np.ndim(axis) else operator.index(axis)


def any_or_all(native: Callable[..., Array], x: Array, /, *args: Any, **kwargs: Any) -> Array:
    return native(x != 0 if kit.adapter.arrays.is_complex(x) else x, *args, **kwargs)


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


def _compiled(portable: Function, static: tuple[str, ...]) -> Function:
    """Compile a portable reduction for each set of options. Integers give JAX's own dtype."""

    @partial(jax.jit, static_argnames=("axis", "keepdims", *static))
    def compiled(x: Array, **options: Any) -> Array:
        if not has_kind(x, jnp.inexact) and options.get("dtype") is None:
            return portable(x, **options).astype(widened(x).dtype)
        return portable(x, **options)

    def function(x: Array, /, axis: Axes = None, *args: Any, **options: Any) -> Array:
        options |= zip(("dtype", "out", *static[1:], "keepdims"), args, strict=False)
        if options.pop("out", None) is not None:
            raise NotImplementedError("JAX's arrays are immutable, so it has no out=.")
        return compiled(as_array(x), axis=_static(axis), **options)

    return function


def _variance(root: bool, x: Array, where: Array = None, **options: Any) -> Array:
    # Without a mask the variance slices off a first element, which explicit sharding forbids.
    sharding = getattr(x.aval, "sharding", None)
    if where is None and sharding is not None and any(sharding.spec):
        where = jnp.ones_like(x, dtype=bool)
    return numpy_like.variance(kit, root, x, where=where, **options)


mean = _compiled(partial(numpy_like.mean, kit), ("dtype",))
std = _compiled(partial(_variance, True), ("dtype", "ddof"))
var = _compiled(partial(_variance, False), ("dtype", "ddof"))
_norm = _compiled(partial(moments.vector_norm, kit), ("ord",))


def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: Any = 2) -> Array:
    return _norm(x, axis=axis, keepdims=keepdims, ord=2 if ord is None else float(ord))
