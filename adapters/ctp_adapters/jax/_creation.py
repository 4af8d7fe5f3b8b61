"""Creation functions."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from ctp._adapter_api import (
    MAX_RANK,
    Array,
    Device,
    DType,
    Function,
    adapter_of,
    check_python_data,
    find_adapter,
    is_foreign,
    too_deep,
    transfer,
    transfer_by_dlpack,
)
from ctp_adapters.common import limits, ranges
from ctp_adapters.jax._adapter import adapter
from ctp_adapters.jax._operands import is_half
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
    if not hasattr(obj, "shape"):
        _check_nesting(obj, MAX_RANK)
    if is_foreign(obj, adapter) and not hasattr(obj, "__jax_array__"):
        if find_adapter(obj) is None:
            obj = transfer(obj, numpy_adapter, None, None, False if copy is False else None)
        # Portable code relies on 64-bit input being narrowed while jax_enable_x64 is off.
        wanted = adapter_of(obj).dtypes.name(obj.dtype) if dtype is None else dtype
        obj = transfer(obj, adapter, device, jax.dtypes.canonicalize_dtype(wanted), copy)
        dtype = device = copy = None
    return jnp.asarray(obj, dtype=dtype, device=device, copy=copy, **kwargs)


def _check_nesting(data: Any, depth: int) -> None:
    """Look at every list. After one that holds itself, JAX leaves Python unable to make a call."""
    if depth == 0:
        raise too_deep()
    check_python_data(data)
    if isinstance(data, list | tuple):
        for item in data:
            if type(item) is list or type(item) is tuple:
                _check_nesting(item, depth - 1)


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
    # JAX would drop the gradient of a bound. `float` refuses to.
    start, step = (float(x) if _is_traced_float(x) else x for x in (start, step))
    if ranges.are_large(start, stop, step):
        dtype = jax.dtypes.canonicalize_dtype(int if dtype is None else dtype)
        count_to = partial(jnp.arange, device=device)
        return ranges.exact_arange(jnp, count_to, start, stop, step, dtype, device)
    if type(start) is type(step) is int and (stop is None or type(stop) is int):
        values = range(0, start, step) if stop is None else range(start, stop, step)
        if values and (dtype is not None or max(abs(values[0]), abs(values[-1])) >= 2**31):
            wanted = jax.dtypes.canonicalize_dtype(int if dtype is None else dtype)
            limits.check_fits([values[0], values[-1]], wanted)
    step = None if type(step) is int and step == 1 else step
    if isinstance(device, jax.Device) and not kwargs:
        # JAX goes by way of a sharding, which takes half as long again, and only a trace needs.
        x = jnp.arange(start, stop, step, dtype)
        if not isinstance(x, jax.core.Tracer):
            return jax.device_put(x, device)
    return jnp.arange(start, stop, step, dtype, device=device, **kwargs)


def _is_traced_float(x: Any) -> bool:
    return isinstance(x, jax.core.Tracer) and jnp.issubdtype(x.dtype, jnp.inexact)


def spaced(native: Function, *args: Any, dtype: DType = None, **kwargs: Any) -> Any:
    """`linspace`, `fftfreq` or `rfftfreq`."""
    if is_half(dtype):
        return jax.tree.map(lambda x: x.astype(dtype), native(*args, dtype=jnp.float32, **kwargs))
    return native(*args, **kwargs) if dtype is None else native(*args, dtype=dtype, **kwargs)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    return transfer_by_dlpack(x, adapter, device, copy)
