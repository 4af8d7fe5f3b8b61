"""What `jax.numpy` gets wrong."""

from typing import Any

import jax
import jax.numpy as jnp

from ctp._dispatch import adapter_of, find_adapter
from ctp._transfer import is_foreign, receive
from ctp._types import Array, Device, DType

__all__ = ["asarray", "from_dlpack"]


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType = None,
    device: Device = None,
    copy: bool | None = None,
    **kwargs: Any,
) -> Array:
    if not hasattr(obj, "__jax_array__") and is_foreign(obj, "jax"):
        # JAX misreads some libraries, and copies later than it promises.
        if find_adapter(obj) is None:
            obj = receive("numpy", obj, None, None, False if copy is False else None)
        # Portable code relies on 64-bit input being narrowed while jax_enable_x64 is off.
        wanted = adapter_of(obj).dtype_name(obj.dtype) if dtype is None else dtype
        obj = receive("jax", obj, device, jax.dtypes.canonicalize_dtype(wanted), copy)
        dtype = device = copy = None
    return jnp.asarray(obj, dtype=dtype, device=device, copy=copy, **kwargs)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    # JAX's own narrows 64-bit values, refuses most layouts, and ignores copy=True.
    return receive("jax", x, device, None, copy)
