"""JAX's namespace: `jax.numpy`, with the functions of this package."""

import jax.numpy as jnp

from ctp._namespace import API_VERSION, NamespaceModule
from ctp_adapters.jax import functions
from ctp_adapters.shared import install

xp = NamespaceModule("jax.numpy", jnp, "jax")
xp.extend("linalg", jnp.linalg)
xp.extend("fft", jnp.fft)
vars(xp)["__array_api_version__"] = API_VERSION
install(xp, functions)
