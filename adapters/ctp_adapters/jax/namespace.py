"""JAX's namespace: `jax.numpy`, with what it gets wrong corrected."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ctp._namespace import API_VERSION, NamespaceModule
from ctp_adapters.jax import creation, functions
from ctp_adapters.shared import bind, complex_limits, elementwise, install, limits, linalg

_COMPLEX = frozenset({np.dtype(np.complex64), np.dtype(np.complex128)})


def _is_complex(x: Any) -> bool:
    return getattr(x, "dtype", None) in _COMPLEX


xp = NamespaceModule("jax.numpy", jnp, "jax")
xp.extend("linalg", jnp.linalg)
xp.extend("fft", jnp.fft)

install(xp, creation, functions)
vars(xp).update(
    __array_api_version__=API_VERSION,
    finfo=bind(limits.finfo, xp, jnp.finfo),
    remainder=jax.jit(bind(elementwise.remainder, xp, jnp.remainder)),
)
complex_limits.correct(xp, jax.lax.complex, _is_complex, *complex_limits.FORMULAS, fuse=jax.jit)
linalg.guard(xp, *linalg.ITERATIVE)
