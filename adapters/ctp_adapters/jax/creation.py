"""Creation functions."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from ctp._dispatch import adapter_of, find_adapter
from ctp._transfer import is_foreign, receive
from ctp._types import Array, Device, DType
from ctp_adapters.shared import bind, ranges
from ctp_adapters.shared.limits import checked_fill

__all__ = ["arange", "asarray", "from_dlpack", "full", "full_like"]


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType = None,
    device: Device = None,
    copy: bool | None = None,
    **kwargs: Any,
) -> Array:
    if is_foreign(obj, "jax") and not hasattr(obj, "__jax_array__"):
        # JAX misreads some libraries, and copies later than it promises.
        if find_adapter(obj) is None:
            obj = receive("numpy", obj, None, None, False if copy is False else None)
        # Portable code relies on 64-bit input being narrowed while jax_enable_x64 is off.
        wanted = adapter_of(obj).dtype_name(obj.dtype) if dtype is None else dtype
        obj = receive("jax", obj, device, jax.dtypes.canonicalize_dtype(wanted), copy)
        dtype = device = copy = None
    return jnp.asarray(obj, dtype=dtype, device=device, copy=copy, **kwargs)


def arange(
    start: Any,
    /,
    stop: Any = None,
    step: Any = 1,
    *,
    dtype: DType = None,
    device: Device = None,
    **kwargs: Any,
) -> Array:
    # JAX may leave out the last of a few large integers.
    if ranges.needs_care(start, stop, step):
        dtype = jax.dtypes.canonicalize_dtype(int if dtype is None else dtype)
        count_to = partial(jnp.arange, device=device)
        return ranges.exact_arange(jnp, count_to, start, stop, step, dtype, device)
    step = None if type(step) is int and step == 1 else step
    if isinstance(device, jax.Device) and not kwargs:
        # JAX goes by way of a sharding, which takes half as long again, and only a trace needs.
        x = jnp.arange(start, stop, step, dtype)
        if not isinstance(x, jax.core.Tracer):
            return jax.device_put(x, device)
    return jnp.arange(start, stop, step, dtype, device=device, **kwargs)


full = bind(checked_fill, jnp.full, like=jnp.full)
full_like = bind(checked_fill, jnp.full_like, like=jnp.full_like)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    # JAX's own narrows 64-bit values, refuses most layouts, and ignores copy=True.
    return receive("jax", x, device, None, copy)
