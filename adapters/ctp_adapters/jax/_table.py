"""What ctp replaces in `jax.numpy`."""

from functools import partial

import jax
import jax.numpy as jnp

from ctp._adapter_api import Row, build, native
from ctp_adapters.common import complex_limits, elementwise, limits, linalg
from ctp_adapters.jax import _creation as creation
from ctp_adapters.jax import _functions as functions
from ctp_adapters.jax._adapter import adapter, xp

_LIST = "It returns a list."
_IMAGINARY = "It overlooks an imaginary part."
_MISSES_NAN = "On the CPU it overlooks a NaN in a long array."


def _with_complex_limits(name: str) -> Row:
    function = complex_limits.corrected(
        xp, jax.lax.complex, functions.is_complex, name, getattr(jnp, name), jax.jit
    )
    return native(function, complex_limits.REASON)


def _nan_unless_finite(name: str) -> Row:
    return native(
        linalg.nan_unless_finite(xp, getattr(jnp.linalg, name), jax.jit), linalg.NOT_FINITE
    )


TABLE = {
    "__array_namespace_info__": native(functions.Info, "Its `devices` returns a list."),
    "arange": native(creation.arange, "It may leave out the last of a few large integers."),
    "asarray": native(
        creation.asarray, "It misreads some libraries, and copies later than it promises."
    ),
    "from_dlpack": native(
        creation.from_dlpack,
        "It narrows 64-bit values, refuses most layouts, and ignores copy=True.",
    ),
    "full": native(partial(limits.checked_fill, jnp.full), limits.WRAPS),
    "full_like": native(partial(limits.checked_fill, jnp.full_like), limits.WRAPS),
    "meshgrid": native(functions.meshgrid, _LIST),
    "astype": native(functions.astype, "It may return `x` itself, which donating it then deletes."),
    "finfo": native(partial(limits.finfo, xp, jnp.finfo), limits.FIELDS),
    **{name: _with_complex_limits(name) for name in complex_limits.FORMULAS},
    "clip": native(functions.clip, "It lets the bounds widen the result."),
    "floor_divide": native(functions.floor_divide, "It gives a zero the wrong sign."),
    "remainder": native(
        jax.jit(partial(elementwise.remainder, xp, jnp.remainder)), elementwise.ZERO_REMAINDER
    ),
    "sign": native(functions.sign, "It keeps the sign of a zero."),
    "broadcast_arrays": native(functions.broadcast_arrays, _LIST),
    "expand_dims": native(functions.expand_dims, "It raises ValueError for an IndexError."),
    "permute_dims": native(functions.permute_dims, "It takes no negative axes."),
    "reshape": native(functions.reshape, "It ignores copy=True."),
    "isin": native(
        functions.isin, "It compares every pair of elements, and may keep all the answers."
    ),
    "searchsorted": native(functions.searchsorted, "It returns int32 even if indices are int64."),
    "all": native(partial(functions.any_or_all, jnp.all), _IMAGINARY),
    "any": native(partial(functions.any_or_all, jnp.any), _IMAGINARY),
    "max": native(partial(functions.extreme, jnp.max), _MISSES_NAN),
    "min": native(partial(functions.extreme, jnp.min), _MISSES_NAN),
    "cumulative_prod": native(functions.cumulative_prod, "It keeps small integers small."),
    "linalg.det": native(
        jax.jit(partial(linalg.pivoted, xp, jnp.linalg.det)),
        "Up to 3 x 3 it expands by cofactors, which cancel.",
    ),
    "linalg.vector_norm": native(
        functions.vector_norm, "It squares float16, which overflows at once."
    ),
    **{f"linalg.{name}": _nan_unless_finite(name) for name in linalg.ITERATIVE},
}

build(adapter, TABLE)
