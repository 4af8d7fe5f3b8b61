"""Creation functions."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ctp._adapter_api import (
    Array,
    Device,
    DType,
    Function,
    adapter_of,
    find_adapter,
    host_memory,
    is_foreign,
    transfer,
)
from ctp._portable import creation, nested
from ctp_adapters.jax._adapter import adapter, kit
from ctp_adapters.jax._operands import is_half
from ctp_adapters.numpy import adapter as numpy_adapter

_canonical = jax.dtypes.canonicalize_dtype


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType = None,
    device: Device = None,
    copy: bool | None = None,
    **kwargs: Any,
) -> Array:
    if not hasattr(obj, "shape"):
        # After a list that holds itself, JAX would leave Python unable to make a call.
        _, types, others = nested.contents(obj)
        if types & {float, complex} or (types and isinstance(obj, range)):
            default = adapter.dtypes.default(nested.kind_of(types))
            nested.check_fits(obj, default if dtype is None else _canonical(dtype))
        for x in others:
            if isinstance(x, np.ndarray | np.generic) and numpy_adapter.dtypes.knows(x.dtype):
                wanted = _canonical(x.dtype if dtype is None else dtype)
                host_memory.check_conversion(np.asarray(x), wanted.name)
    if is_foreign(obj, adapter) and not hasattr(obj, "__jax_array__"):
        if find_adapter(obj) is None:
            obj = transfer(obj, numpy_adapter, None, None, False if copy is False else None)
        # Portable code relies on 64-bit input being narrowed while jax_enable_x64 is off. The
        # move refuses a value that does not fit.
        wanted = adapter_of(obj).dtypes.name(obj.dtype) if dtype is None else dtype
        obj = transfer(obj, adapter, device, _canonical(wanted), copy)
        dtype = device = copy = None
    return jnp.asarray(obj, dtype=dtype, device=device, copy=copy, **kwargs)


def arange(
    start: Any, /, stop: Any = None, step: Any = 1, *, dtype: DType = None, **kwargs: Any
) -> Array:
    # JAX would drop the gradient of a bound. `float` refuses to.
    start, step = (float(x) if _is_traced_float(x) else x for x in (start, step))
    dtype = dtype if dtype is None else _canonical(dtype)
    return creation.arange(kit, _native_arange, start, stop, step, dtype=dtype, **kwargs)


def _native_arange(
    start: Any, stop: Any = None, step: Any = 1, *, device: Device = None, **kwargs: Any
) -> Array:
    step = None if type(step) is int and step == 1 else step
    if isinstance(device, jax.Device) and kwargs.keys() <= {"dtype"}:
        # JAX goes by way of a sharding, which takes half as long again, and only a trace needs.
        x = jnp.arange(start, stop, step, **kwargs)
        if not isinstance(x, jax.core.Tracer):
            return jax.device_put(x, device)
    return jnp.arange(start, stop, step, device=device, **kwargs)


def _is_traced_float(x: Any) -> bool:
    return isinstance(x, jax.core.Tracer) and jnp.issubdtype(x.dtype, jnp.inexact)


def spaced(native: Function, *args: Any, dtype: DType = None, **kwargs: Any) -> Any:
    """`linspace`, `fftfreq` or `rfftfreq`."""
    if is_half(dtype):
        return jax.tree.map(lambda x: x.astype(dtype), native(*args, dtype=jnp.float32, **kwargs))
    return native(*args, **kwargs) if dtype is None else native(*args, dtype=dtype, **kwargs)
