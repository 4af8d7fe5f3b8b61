"""JAX's transformations."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from operator import attrgetter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ctp import _adapter_api as api
from ctp._adapter_api import Array, Device, Flat, Function
from ctp._portable.derivatives.attaching import following
from ctp_adapters.jax._autodiff import Autodiff, is_reversing
from ctp_adapters.jax._bounds import checked, flagged, require
from ctp_adapters.jax._compiler import jit
from ctp_adapters.jax._double import in_double
from ctp_adapters.jax._precision import full_precision, in_full_precision
from ctp_adapters.jax._private import (
    KNOWS_ITS_TRACE,
    abstract_value,
    enable_x64,
    has_x64,
    is_outermost,
    matmul_precision,
)
from ctp_adapters.jax._tracing import if_any

_TRACED_PARTS = attrgetter("shape", "dtype", "weak_type")
_READS_A_VALUE = (
    jax.errors.ConcretizationTypeError,
    jax.errors.NonConcreteBooleanIndexError,
    jax.errors.TracerArrayConversionError,
    jax.errors.TracerIntegerConversionError,
)


def _is_being_compiled() -> bool:
    # Under autodiff or `vmap` alone, constants stay concrete.
    return isinstance(jax.lax.neg(np.int32(0)), jax.core.Tracer)


def _safely(loop: Callable[..., Any], *arguments: Any) -> Any:
    """Run a loop, which XLA compiles; or return `None` if Python must run it."""
    if _is_being_compiled():
        return checked(loop(*arguments))
    compiled: Any = jit(loop)
    if is_reversing() and "while[" in str(compiled.trace(*arguments).jaxpr):
        return None  # JAX cannot reverse it, but can follow a Python loop.
    try:
        return checked(compiled(*arguments))
    except ValueError as error:
        if "compiler_options" not in str(error):
            raise
        return None  # Under autodiff, JAX 0.10 refuses the compiler's options.


class _Loops:
    def while_loop(
        self,
        condition: Callable[..., Array],
        body: Flat,
        state: Sequence[Array],
        max_steps: int | None,
    ) -> Sequence[Array] | None:
        has_checks: list[bool] = []

        def tested(state: Sequence[Array]) -> tuple[Array, Sequence[Array]]:
            return jnp.asarray(condition(*state), bool), state

        def step(now: Any) -> Any:
            # The condition is computed here, where the checks of its indices can be passed on.
            (_, state), before, count = now
            after, flag = flagged(lambda: tested(body(*state)))()
            has_checks.append(flag is not None)
            return after, before if flag is None else before & flag, count + 1

        def goes_on(now: Any) -> Array:
            (holds, _), is_in_range, count = now
            return holds & is_in_range & (max_steps is None or count < min(max_steps, 2**31 - 1))

        def loop(state: Sequence[Array]) -> Any:
            first, flag = flagged(tested)(state)
            has_checks.append(flag is not None)
            start = first, jnp.asarray(True) if flag is None else flag, 0
            (_, last), flag, _ = jax.lax.while_loop(goes_on, step, start)
            return last, flag if any(has_checks) else None

        if not (is_outermost() or _is_being_compiled()) and not isinstance(
            condition(*state), jax.core.Tracer
        ):
            return None  # Autodiff is under way, which can follow only a Python loop.
        return _safely(loop, list(state))

    def scan(
        self,
        step: Callable[[Any, Any], Any],
        state: Sequence[Array],
        xs: Sequence[Array],
        length: int,
        reverse: bool,
    ) -> tuple[Sequence[Array], Sequence[Array]] | None:
        def with_flag(state: Any, x: Any) -> Any:
            (state, y), flag = flagged(step)(state, x)
            return state, (y, flag)

        def loop(state: Sequence[Array], xs: Sequence[Array]) -> Any:
            last, (ys, flags) = jax.lax.scan(with_flag, state, xs, length, reverse)
            return (last, ys), flags

        return _safely(loop, list(state), list(xs))

    def cond(
        self, predicate: Array, if_true: Flat, if_false: Flat, arrays: Sequence[Array]
    ) -> Sequence[Array]:
        has_checks: list[bool] = []

        def branch(function: Flat, *arrays: Array) -> Any:
            results, flag = flagged(function)(*arrays)
            has_checks.append(flag is not None)
            return results, jnp.asarray(True) if flag is None else flag

        branches = partial(branch, if_true), partial(branch, if_false)
        results, flag = jax.lax.cond(predicate, *branches, *arrays)
        return checked((results, flag if any(has_checks) else None))

    def associative_scan(self, combine: Flat, arrays: Sequence[Array]) -> Sequence[Array]:
        scan = partial(jax.lax.associative_scan, combine)
        # Compiled, since it has many small steps. Under autodiff alone, it cannot be.
        return _safely(flagged(scan), list(arrays)) or scan(list(arrays))


class _Tracer(Autodiff, api.Engine):
    loops = _Loops()
    sees_writes = True  # There are none.

    def is_tracing(self, arrays: Sequence[Array]) -> bool:
        return KNOWS_ITS_TRACE and not is_outermost()

    def settings(self) -> Hashable:
        return has_x64(), matmul_precision()

    def layouts(self, arrays: Sequence[Array]) -> Hashable:
        # Comparing the abstract values themselves takes several times as long.
        return tuple(map(_TRACED_PARTS, map(abstract_value, arrays)))

    def compile(self, function: Flat, arguments: int) -> Flat:
        if not KNOWS_ITS_TRACE:
            raise api.CannotCompile(f"JAX {jax.__version__} has no find_top_trace that works.")
        compiled = jit(flagged(in_full_precision(function)))
        return lambda *arrays: checked(compiled(*arrays))

    def reads_a_value(self, error: Exception) -> bool:
        return isinstance(error, _READS_A_VALUE)

    def vmap(self, function: Flat, arrays: Sequence[Array]) -> Sequence[Array] | None:
        return checked(jax.vmap(flagged(function))(*arrays))

    @contextmanager
    def lending(self, device: Device) -> Iterator[None]:
        with enable_x64(True), jax.default_device(device), full_precision():
            yield

    def array_classes(self) -> Sequence[type]:
        return [jax.core.Tracer, _concrete_class()]

    def checked_index(self, index: Array, length: int) -> Array:
        wide = index.astype(int)
        require((wide >= -length) & (wide < length))
        return index


def _concrete_class() -> type:
    with jax.core.eval_context():
        return type(jnp.zeros(()))


_jit = cache(jit)


class JaxTransforms(api.Transforms):
    tracer = _Tracer()
    piece_size = 2**24

    # Its arrays are immutable.

    def protection(self, words: api.Words) -> api.Protection:
        return api.Protection(self.adapter, lambda test: False)

    def copy(self, x: Array) -> Array:
        return x

    def values_of(self, x: Array) -> Any:
        devices = self.adapter.devices
        is_at_hand = not isinstance(x, jax.core.Tracer) and devices.is_host(devices.of(x))
        return np.asarray(x) if is_at_hand else None

    def unless_doubtful(self, quick: Function, careful: Function, x: Array, least: float) -> Array:
        result = quick(fixed := jax.lax.stop_gradient(x))
        doubts = ~(jnp.isfinite(result) & (jnp.abs(result) >= least))
        value = if_any(doubts, lambda: careful(fixed), lambda: result)
        # The derivatives of a root leave the range with its value. Those of a mere sum do not.
        return following(api.toolkit_of(self.adapter), value, careful(x) if least else quick(x))

    def in_double(self, function: Callable[..., Array], *arrays: Array) -> Array:
        devices = self.adapter.devices
        if has_x64() or devices.place(devices.of(arrays[0]))[0] not in ("cpu", "cuda", "rocm"):
            return function(*arrays)
        return in_double(lambda *arrays: [function(*arrays)], *arrays)[0]

    def is_compiling(self) -> bool:
        return not is_outermost() and _is_being_compiled()

    def eagerly(self) -> AbstractContextManager[object]:
        return jax.core.eval_context()

    def evaluate(self, arrays: list[Array]) -> Sequence[Array]:
        jax.block_until_ready([x for x in arrays if not isinstance(x, jax.core.Tracer)])
        return arrays

    def compiled(self, function: Callable[..., Array], static: int) -> Callable[..., Array]:
        # Only the outermost compilation can be given the options that keep it right.
        return _jit(function, static) if is_outermost() else function

    def is_readable(self, x: Array) -> bool:
        devices = self.adapter.devices
        return is_outermost() and devices.is_host(devices.of(x))
