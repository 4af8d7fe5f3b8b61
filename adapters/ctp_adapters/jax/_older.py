"""The rows that only an older JAX needs. Each fault is in 0.5, and gone by 0.10.2."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from ctp._adapter_api import Array, composed
from ctp._portable import sums
from ctp_adapters.jax._adapter import xp
from ctp_adapters.jax._operands import as_array
from ctp_adapters.jax._precision import with_precision

_native_vecdot = with_precision(jnp.vecdot)
_summed_vecdot = jax.jit(partial(sums.vecdot, xp), static_argnames="axis")


def _vecdot(x1: Array, x2: Array, /, *, axis: int = -1, **options: Any) -> Array:
    if options:
        return _native_vecdot(x1, x2, axis=axis, **options)
    return _summed_vecdot(as_array(x1), as_array(x2), axis=axis)


_VECDOT = composed(_vecdot, "It adds one by one: 2% off at 20 million elements.")
_ROWS = {"vecdot": _VECDOT, "linalg.vecdot": _VECDOT}
ROWS = _ROWS if jax.__version_info__ < (0, 10, 2) else {}
