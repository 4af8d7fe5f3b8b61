"""JAX."""

from ctp_adapters.jax.adapter import JaxAdapter
from ctp_adapters.jax.namespace import xp

adapter = JaxAdapter("jax", xp)
