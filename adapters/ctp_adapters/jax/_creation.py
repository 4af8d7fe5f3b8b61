"""Creation functions."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from ctp._adapter_api import Array, Device, DType, adapter_of, find_adapter, is_foreign, transfer
from ctp_adapters.common import ranges
from ctp_adapters.jax._adapter import adapter
from ctp_adapters.numpy import adapter as numpy_adapter


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType = None,
    device: Device = None,
    copy: bool | None = None,
    **kwargs: Any,
) -> Array:
    if is_foreign(obj, adapter) and not hasattr(obj, "__jax_array__"):
        if find_adapter(obj) is None:
            obj = transfer(obj, numpy_adapter, None, None, False if copy is False else None)
        # Portable code relies on 64-bit input being narrowed while jax_enable_x64 is off.
        wanted = adapter_of(obj).dtypes.name(obj.dtype) if dtype is None else dtype
        obj = transfer(obj, adapter, device, jax.dtypes.canonicalize_dtype(wanted), copy)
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
    if ranges.are_large(start, stop, step):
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


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    return transfer(x, adapter, device, None, copy)
