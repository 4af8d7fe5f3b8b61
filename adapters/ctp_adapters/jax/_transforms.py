"""JAX's transformations."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache

import jax

from ctp import _adapter_api as api
from ctp._adapter_api import Array


@cache
def _jit(function: Callable[..., Array], static: int) -> Callable[..., Array]:
    return jax.jit(function, static_argnums=tuple(range(static)))


class JaxTransforms(api.Transforms):
    grad = staticmethod(jax.grad)
    piece_size = 2**24

    def eagerly(self) -> AbstractContextManager[object]:
        return jax.core.eval_context()

    def compiled(self, function: Callable[..., Array], static: int) -> Callable[..., Array]:
        return _jit(function, static)
