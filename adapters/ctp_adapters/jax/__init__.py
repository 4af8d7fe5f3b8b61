"""JAX."""

import jax.numpy as jnp
import numpy as np

from ctp._adapter import Shortcuts
from ctp._dtypes import EVERYWHERE
from ctp_adapters.jax.adapter import JaxAdapter
from ctp_adapters.jax.namespace import xp

adapter = JaxAdapter("jax", xp)
adapter.shortcuts = Shortcuts(
    dtypes={name: np.dtype(name) for name in EVERYWHERE},
    add=jnp.add,
    mul=jnp.multiply,
    mm=jnp.matmul,
    reverse_axes=jnp.transpose,
    copy=jnp.copy,
    cast=lambda x, dtype: x.astype(dtype, copy=x.dtype == dtype),
    view=adapter.view,
    same_device=adapter.same_device,
)
