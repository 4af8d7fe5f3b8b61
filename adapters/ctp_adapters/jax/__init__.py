"""JAX."""

import jax.numpy as jnp
import numpy as np

from ctp._shortcuts import Shortcuts
from ctp_adapters.jax.adapter import NEED_X64, JaxAdapter
from ctp_adapters.jax.namespace import xp

adapter = JaxAdapter("jax", xp)
adapter.shortcuts = Shortcuts(
    dtypes={name: np.dtype(dtype) for name, dtype in adapter.dtypes.items()},
    add=jnp.add,
    mul=jnp.multiply,
    mm=jnp.matmul,
    reshape=lambda x, shape: x.reshape(shape),
    permute=jnp.transpose,
    reverse_axes=jnp.transpose,
    copy=jnp.copy,
    cast=lambda x, dtype: x.astype(dtype, copy=x.dtype == dtype),
    view=adapter.view,
    conditional=NEED_X64,
    any_weak=lambda x, y: x.weak_type or y.weak_type,
    same_device=adapter.same_device,
)
