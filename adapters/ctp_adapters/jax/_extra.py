"""The rows of `ctp.extra` and `ctp.special`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy import linalg, special

from ctp._adapter_api import BODIES, Array, composed
from ctp._portable import kernels
from ctp._portable.derivatives.attaching import following
from ctp._portable.linalg import is_well_conditioned
from ctp_adapters.jax._adapter import kit, xp
from ctp_adapters.jax._devices import has_one_cpu
from ctp_adapters.jax._tracing import behind_barrier, if_any

_METHODS = {"minimum": "min", "maximum": "max"}


def _replace_slices(x: Array, values: Array, *, slices: tuple[slice, ...]) -> Array:
    # XLA would update `x` in place while it still reads the values from it.
    if isinstance(values, jax.core.Tracer):
        if jax.__version_info__ < (0, 6):  # It drops the barrier too soon. A scatter is safe.
            indices = (jnp.arange(size)[part] for size, part in zip(x.shape, slices, strict=False))
            return x.at[jnp.ix_(*indices)].set(values)
        x, values = behind_barrier(x, values)
    return x.at[slices].set(values)


def _update(x: Array, rows: Array, values: Array, operation: str) -> Array:
    return getattr(x.at[rows], _METHODS.get(operation, operation))(values, mode="drop")


def _scatter(x: Array, rows: Array, values: Array, *, operation: str, drops: bool) -> Array:
    if operation == "set" and not has_one_cpu():  # Only a CPU goes in order.
        return kernels.scatter(xp, _update, x, rows, values, operation=operation, drops=drops)
    if operation != "multiply" or not jnp.issubdtype(x.dtype, jnp.inexact):
        return _update(x, rows, values, operation)
    # JAX has no derivative of a product with repeated indices.
    value = _update(jax.lax.stop_gradient(x), rows, jax.lax.stop_gradient(values), operation)
    formula = BODIES["extra.at.scatter"](kit, x, rows, values, operation=operation, drops=drops)
    return following(kit, value, formula)


def _top_k(x: Array, *, k: int, largest: bool) -> tuple[Array, Array]:
    keys = jax.lax.stop_gradient(x)
    if jnp.issubdtype(x.dtype, jnp.floating):
        # Its order is total: it tells the zeros apart, and NaNs by their signs.
        keys = jnp.where(keys == 0, 0, keys if largest else -keys)
        keys = jnp.where(jnp.isnan(keys), jnp.nan if largest else -jnp.nan, keys)
    elif not largest:
        keys = ~keys
    indices = jax.lax.top_k(keys, k)[1].astype(int)
    return jnp.take_along_axis(x, indices, -1), indices


def _convolve(x: Array, kernel: Array) -> Array:
    if x.ndim > 3 or not jnp.issubdtype(x.dtype, jnp.floating):
        return NotImplemented  # A GPU has no kernel for these.
    operands = x[None, None], jnp.flip(kernel)[None, None]
    result = jax.lax.conv_general_dilated(*operands, (1,) * x.ndim, "VALID", precision="highest")
    return result[0, 0]


def _solve_triangular(a: Array, b: Array, *, upper: bool, unit_diagonal: bool) -> Array:
    solve = partial(linalg.solve_triangular, lower=not upper, unit_diagonal=unit_diagonal)
    return jnp.vectorize(solve, signature="(n,n),(n,k)->(n,k)")(a, b)


def _repeat_squaring(*state: Array, square: Callable[[Any], Any], most: int) -> Any:
    def step(state: Any, _: None) -> tuple[Any, None]:
        return if_any(state[-1] > 0, lambda: square(state), lambda: state), None

    return jax.lax.scan(step, state, length=most)[0]


def _lu_factor(a: Array) -> Any:
    return tuple(jax.lax.linalg.lu(a)[:2])


def _lu_solve(lu: Array, pivots: Array, b: Array) -> Array:
    def solve(lu: Array, pivots: Array, b: Array) -> Array:
        return linalg.lu_solve((lu, pivots.astype(jnp.int32)), b)

    return jnp.vectorize(solve, signature="(n,n),(n),(n,k)->(n,k)")(lu, pivots, b)


def _set_aside(
    rows: Array, values: Array, *, size: int, shape: tuple[int, ...], longest: int
) -> Any:
    """Judge by one position in 16 whether any run is long. Rows are counted in groups."""
    blocks = jnp.arange(len(rows) // 16, dtype=jnp.uint32)
    # Multiples of the golden ratio keep the sample out of step with any pattern.
    sample = rows[16 * blocks + (blocks * jnp.uint32(0x9E3779B9) >> 28)]
    groups = len(rows) // 64 | 1
    counts = jnp.zeros(groups, jnp.int32).at[sample % groups].add((sample < shape[0]).astype("i4"))

    def careful() -> Any:
        return BODIES["extra.at.aside"](kit, rows, values, size=size, shape=shape, longest=longest)

    def quick() -> Any:
        return (
            rows,
            jnp.full(size, shape[0], rows.dtype),
            jnp.zeros((size, *shape[1:]), values.dtype),
        )

    return if_any(counts > longest // 24, careful, quick)


def _in_double(step: str, x: Array, *others: Array | None, **options: Any) -> Array:
    """Run a body whose result has the dtype of `x`."""

    def body(x: Array, *others: Array | None) -> Array:
        return BODIES[step](kit, x, *others, **options).astype(x.dtype)

    is_floating = jnp.issubdtype(x.dtype, jnp.inexact)
    return kit.in_double(body, x, *(others if is_floating else jax.lax.stop_gradient(others)))


def _lstsq(a: Array, b: Array) -> Array:
    if isinstance(a, jax.core.Tracer) and a.shape[-2] >= a.shape[-1]:
        return _traced_lstsq(a, b)
    return _in_double("extra.lstsq.default", a, b)


@jax.jit  # type: ignore[untyped-decorator]
def _traced_lstsq(a: Array, b: Array) -> Array:
    return if_any(
        ~is_well_conditioned(xp, jax.lax.stop_gradient(a)),
        lambda: _in_double("extra.lstsq.default", a, b),
        lambda: BODIES["extra.lstsq"](kit, a, b, rtol=float(jnp.finfo(a.dtype).eps)),
    )


def _quantile(x: Array, weights: Array | None, shares: Array | None, **options: Any) -> Array:
    if weights is None and shares is None and not options["omit"]:
        return NotImplemented  # The places are worked out on the host.
    return _in_double("extra.quantile", x, weights, shares, **options)


# Its other special functions are further off than ctp promises, or no quicker than the bodies.
ROWS = kernels.rows_for(
    {
        "extra.at.scatter": _scatter,
        "extra.at.slices": _replace_slices,
        "extra.convolve": _convolve,
        "extra.expm.square": _repeat_squaring,
        "extra.cumulative_max": lambda x, axis: jax.lax.cummax(x, axis),
        "extra.cumulative_min": lambda x, axis: jax.lax.cummin(x, axis),
        "extra.lu_factor": _lu_factor,
        "extra.lu_solve": _lu_solve,
        "extra.solve_triangular": _solve_triangular,
        "extra.top_k": _top_k,
        "special.erf": special.erf,
        "special.erfc": special.erfc,
        "special.expit": special.expit,
    }
) | {
    "extra.at.aside": composed(_set_aside, "A branch skips it unless a run is long."),
    "extra.at.double": composed(
        lambda *arrays, drops: BODIES["extra.at.runs"](kit, *arrays),
        "To widen the arrays would keep XLA from updating in place.",
    ),
    "extra.lstsq.default": composed(_lstsq, "Single precision would drop some columns."),
    "extra.quantile": composed(_quantile, "Single precision would misplace a share."),
}
