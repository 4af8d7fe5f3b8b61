"""JAX's namespace: `jax.numpy`, with what it gets wrong corrected."""

import jax
import jax.numpy as jnp

from ctp._namespace import API_VERSION, NamespaceModule
from ctp_adapters.jax import creation, functions
from ctp_adapters.shared import bind, complex_limits, elementwise, install, limits, linalg

xp = NamespaceModule("jax.numpy", jnp, "jax")
xp.extend("linalg", jnp.linalg)
xp.extend("fft", jnp.fft)

install(xp, creation, functions)
vars(xp).update(
    __array_api_version__=API_VERSION,
    all=bind(functions.truth, jnp.all, like=jnp.all),
    any=bind(functions.truth, jnp.any, like=jnp.any),
    isin=bind(functions.isin, like=jnp.isin),
    max=bind(functions.extreme, jnp.max, like=jnp.max),
    min=bind(functions.extreme, jnp.min, like=jnp.min),
    finfo=bind(limits.finfo, xp, jnp.finfo),
    remainder=jax.jit(bind(elementwise.remainder, xp, jnp.remainder)),
)
complex_limits.correct(
    xp, jax.lax.complex, functions.is_complex, *complex_limits.FORMULAS, fuse=jax.jit
)
vars(xp.linalg).update(
    det=jax.jit(bind(linalg.pivoted, xp, jnp.linalg.det, like=jnp.linalg.det)),
    vector_norm=bind(functions.vector_norm, xp, like=jnp.linalg.vector_norm),
)
linalg.guard(xp, *linalg.ITERATIVE, fuse=jax.jit)
