"""`jax.jit`, set up so that the compiled function gives what the eager one gives."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import ClosedJaxpr, Jaxpr, jaxpr_as_fun

from ctp._adapter_api import Array
from ctp_adapters.jax._private import abstract_value
from ctp_adapters.jax._tracing import behind_barrier

# XLA's pass "algsimp" rewrites by algebra that floats do not obey: (x + 1e8) - 1e8 and log(exp(x))
# become x, and a / b / c becomes a / (b * c), which overflows. Where it cannot be switched off,
# these steps get their operands through a barrier, which hides from the pass where they come from.
_REWRITTEN = {"add", "div", "exp", "integer_pow", "log", "mul", "pow", "rsqrt", "sqrt", "sub"}
_REWRITTEN |= {"ge", "gt", "le", "lt"}  # It takes a square for positive, even if that wrapped.


def jit(function: Callable[..., Any], static: int = 0) -> Callable[..., Any]:
    """Compile `function`, for fixed values of its first `static` arguments."""

    def rewritten(*args: Any) -> Any:
        trace = jax.make_jaxpr(partial(function, *args[:static]), return_shape=True)
        program, shapes = trace(*args[static:])
        results = jaxpr_as_fun(_protected(program))(*jax.tree.leaves(args[static:]))
        return jax.tree.unflatten(jax.tree.structure(shapes), results)

    return jax.jit(rewritten, static_argnums=tuple(range(static)), compiler_options=_options())


def _can_switch_off() -> bool:
    """A GPU's compiler relies on the pass, and JAX 0.5 has no switch for it."""
    return jax.default_backend() == "cpu" and jax.__version_info__ >= (0, 6)


@cache
def _options() -> dict[str, Any]:
    """Switch off the parts of XLA that change what a program gives."""
    # Half precision would not be rounded between two operations.
    options: dict[str, Any] = {"xla_allow_excess_precision": False}
    if _can_switch_off():
        options["xla_disable_hlo_passes"] = "algsimp"
    if jax.__version_info__ < (0, 12, 1):
        # In 0.10.2 these fusions give wrong sums of products on a CPU, or end the process.
        fusions = {"xla_cpu_experimental_ynn_fusion_type": ""}
        with suppress(jax.errors.JaxRuntimeError), jax.core.eval_context():  # It may lack them.
            jax.jit(lambda: 0, compiler_options=fusions).lower().compile()
            options |= fusions
    return options


def _protected(value: Any) -> Any:
    """Protect each step of a program, or of any that a parameter holds."""
    if isinstance(value, Jaxpr):  # First, since in JAX 0.12 a closed one is its own `jaxpr`.
        steps = list(map(_protected_step, value.eqns))
        return value.replace(eqns=steps) if _differ(steps, value.eqns) else value
    if isinstance(value, ClosedJaxpr):
        inner = _protected(value.jaxpr)
        return value if inner is value.jaxpr else ClosedJaxpr(inner, value.consts)
    if type(value) is tuple and _differ(items := tuple(map(_protected, value)), value):
        return items
    return value


def _differ(new: Any, old: Any) -> bool:
    return any(a is not b for a, b in zip(new, old, strict=True))


def _protected_step(step: Any) -> Any:
    if step.primitive.name in _REWRITTEN and not _can_switch_off():
        return _replaced(step, partial(_hidden, step))
    if step.primitive is jax.lax.dot_general_p:
        # Making a sum of a dot of two vectors is the one thing of "algsimp" that accuracy needs.
        # XLA's dot adds one by one, which is 0.6% off at 700,000 elements.
        (summed, _), (batched, _) = axes = step.params["dimension_numbers"]
        first, result = abstract_value(step.invars[0]), abstract_value(step.outvars[0])
        batch = math.prod(first.shape[axis] for axis in batched)
        if summed and 0 < result.size == batch and jnp.issubdtype(result.dtype, jnp.inexact):
            return _replaced(step, partial(_sum_of_products, axes, result))
    if step.primitive is jax.lax.top_k_p and _can_switch_off():
        # Without "algsimp", 0.10.2 no longer recognises its own top_k, and sorts the whole axis.
        x = abstract_value(step.invars[0])
        is_last = step.params.get("axis", -1) in (-1, x.ndim - 1)
        if is_last and x.dtype == jnp.float32 and x.size and step.params["k"]:
            return _replaced(step, partial(_top_k_kernel, step.params["k"]))
    if step.primitive.name.startswith("scatter"):
        return step  # Its program is one step, and XLA cannot fold a barrier there.
    params = {name: _protected(value) for name, value in step.params.items()}
    return step.replace(params=params) if _differ(params.values(), step.params.values()) else step


def _replaced(step: Any, function: Callable[..., Any]) -> Any:
    (call,) = jax.make_jaxpr(jax.jit(function))(*map(abstract_value, step.invars)).eqns
    return call.replace(invars=step.invars, outvars=step.outvars)


def _hidden(step: Any, *operands: Array) -> Array:
    return step.primitive.bind(*behind_barrier(*operands), **step.params)


def _sum_of_products(axes: Any, result: Any, *operands: Array) -> Array:
    rows = []
    for x, summed, batched in zip(operands, *axes, strict=True):
        x = jnp.moveaxis(x, (*batched, *summed), range(len(batched) + len(summed)))
        shape = result.size, math.prod(x.shape[len(batched) :])
        rows.append(x.reshape(shape).astype(jnp.promote_types(result.dtype, jnp.float32)))
    return jnp.sum(rows[0] * rows[1], axis=1).astype(result.dtype).reshape(result.shape)


def _top_k_kernel(k: int, x: Array) -> tuple[Array, Array]:
    """Call the kernel that XLA uses for float32 on a CPU."""
    rows = jax.lax.stop_gradient(x).reshape(-1, x.shape[-1])
    results = [jax.ShapeDtypeStruct((len(rows), k), dtype) for dtype in (x.dtype, jnp.int32)]
    indices = jax.ffi.ffi_call("TopK", results, vmap_method="sequential")(rows)[1]
    indices = indices.reshape(*x.shape[:-1], k)
    return jnp.take_along_axis(x, indices, -1), indices
