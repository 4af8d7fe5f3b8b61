"""JAX's transformations."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from operator import attrgetter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ctp import _adapter_api as api
from ctp._adapter_api import Array, Device, Flat
from ctp_adapters.jax._precision import full_precision, in_full_precision
from ctp_adapters.jax._private import enable_x64, has_x64, is_outermost, matmul_precision

_ABSTRACT, _TRACED_PARTS = attrgetter("aval"), attrgetter("shape", "dtype", "weak_type")
_READS_A_VALUE = (
    jax.errors.ConcretizationTypeError,
    jax.errors.NonConcreteBooleanIndexError,
    jax.errors.TracerArrayConversionError,
    jax.errors.TracerIntegerConversionError,
)


@cache
def _compiler_options() -> dict[str, str] | None:
    """Switch off the fusions that, on a CPU, give wrong sums of products or end the process."""
    options = {"xla_cpu_experimental_ynn_fusion_type": ""}
    if jax.__version_info__ >= (0, 12, 1):
        return None
    try:
        with jax.core.eval_context():
            jax.jit(lambda: 0, compiler_options=options).lower().compile()
    except jax.errors.JaxRuntimeError:
        return None  # This XLA does not have them.
    return options


def _is_being_compiled() -> bool:
    # Under autodiff or `vmap` alone, constants stay concrete.
    return isinstance(jax.lax.neg(np.int32(0)), jax.core.Tracer)


def _safely(loop: Callable[..., Any], *arguments: Any) -> Any:
    """Run a loop, which XLA compiles; or return `None` if it cannot be given the options."""
    if _is_being_compiled():
        return loop(*arguments)
    try:
        return jax.jit(loop, compiler_options=_compiler_options())(*arguments)
    except ValueError as error:
        if "compiler_options" not in str(error):
            raise
        return None  # Autodiff is under way.


class _Loops:
    def weak_scalar(self, x: Array) -> Array:
        return x if x.dtype == bool else jax.lax.full_like(jnp.asarray(x.dtype.type(0).item()), x)

    def while_loop(
        self, condition: Callable[..., Array], body: Flat, state: Sequence[Array]
    ) -> Sequence[Array] | None:
        def loop(state: Sequence[Array]) -> Sequence[Array]:
            return jax.lax.while_loop(
                lambda now: jnp.asarray(condition(*now), bool), lambda now: body(*now), state
            )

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
    ) -> tuple[Sequence[Array], Sequence[Array]] | None:
        return _safely(
            lambda state, xs: jax.lax.scan(step, state, xs, length), list(state), list(xs)
        )


class _Tracer:
    loops = _Loops()

    def is_tracing(self, arrays: Sequence[Array]) -> bool:
        return not is_outermost()

    def signature(self, arrays: Sequence[Array]) -> Hashable:
        # Comparing the abstract values themselves takes several times as long.
        settings = has_x64(), matmul_precision()
        return settings, *map(_TRACED_PARTS, map(_ABSTRACT, arrays))

    def compile(self, function: Flat) -> Flat:
        return jax.jit(in_full_precision(function), compiler_options=_compiler_options())

    def reads_a_value(self, error: Exception) -> bool:
        return isinstance(error, _READS_A_VALUE)

    def value_and_grad(
        self, function: Callable[..., Array], arrays: Sequence[Array]
    ) -> tuple[Array, Sequence[Array]]:
        value, slopes = jax.value_and_grad(lambda arrays: function(*arrays))(list(arrays))
        return value, [jnp.conj(x) if x.dtype.kind == "c" else x for x in slopes]

    def stop_gradient(self, x: Array) -> Array:
        return jax.lax.stop_gradient(x)

    def note_move(self, x: Array) -> None:
        """Moving any tracer is refused."""

    def vmap(self, function: Flat, arrays: Sequence[Array]) -> Sequence[Array] | None:
        return jax.vmap(function)(*arrays)

    @contextmanager
    def lending(self, device: Device) -> Iterator[None]:
        with enable_x64(True), jax.default_device(device), full_precision():
            yield


@cache
def _jit(function: Callable[..., Array], static: int) -> Callable[..., Array]:
    return jax.jit(
        function, static_argnums=tuple(range(static)), compiler_options=_compiler_options()
    )


class JaxTransforms(api.Transforms):
    tracer = _Tracer()
    piece_size = 2**24

    def eagerly(self) -> AbstractContextManager[object]:
        return jax.core.eval_context()

    def evaluate(self, arrays: list[Array]) -> Sequence[Array]:
        jax.block_until_ready([x for x in arrays if not isinstance(x, jax.core.Tracer)])
        return arrays

    def compiled(self, function: Callable[..., Array], static: int) -> Callable[..., Array]:
        # Only the outermost compilation can be given the options that keep it right.
        return _jit(function, static) if is_outermost() or not _compiler_options() else function

    def is_readable(self, x: Array) -> bool:
        devices = self.adapter.devices
        return is_outermost() and devices.is_host(devices.of(x))
