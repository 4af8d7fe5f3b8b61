"""Tools for corrections that must hold, and stay cheap, under `grad` and `vmap`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from ctp._adapter_api import Array


@jax.custom_jvp  # type: ignore[untyped-decorator]
def behind_barrier(*arrays: Array) -> Any:
    """Return the arrays, and hide from XLA's rewrites where they come from."""
    return jax.lax.optimization_barrier(arrays)


# In JAX 0.5 the barrier has no derivative of its own.
behind_barrier.defjvp(lambda primals, tangents: (behind_barrier(*primals), tangents))


@jax.custom_batching.custom_vmap  # type: ignore[untyped-decorator]
def _any_in_batch(flags: Array) -> Array:
    return jnp.any(flags)


_any_in_batch.def_vmap(lambda size, batched, flags: (_any_in_batch(flags), False))


def if_any(flags: Array, careful: Callable[[], Any], quick: Callable[[], Any]) -> Any:
    """Call `careful`, which is right for all input, if any flag is set, and otherwise `quick`."""
    # Under `vmap`, a choice for each member of the batch would always run both.
    return jax.lax.cond(_any_in_batch(flags), careful, quick)
