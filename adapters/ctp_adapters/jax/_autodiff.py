"""JAX's autodiff. Its complex cotangents are the conjugates of ctp's."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero

from ctp import _adapter_api as api
from ctp._adapter_api import Array, Paired, Pullback, Rule
from ctp_adapters.jax._bounds import checked, flagged
from ctp_adapters.jax._private import mode_of


class _Thread(threading.local):
    #: Whether the innermost of ctp's derivatives is in forward mode.
    is_forward = False
    #: Whether any of those under way is in reverse mode.
    is_reverse = False


_thread = _Thread()


def _item(native: Any, x: Array, /, *index: int) -> Any:
    """JAX refuses `float(x)` under a gradient, but lets `x.item()` drop it."""
    if jnp.issubdtype(x.dtype, jnp.inexact):
        raise jax.errors.ConcretizationTypeError(x, "Its item() was asked for.")
    return native(x, *index)


_STRICT_ITEM = api.Hooks([jax.core.Tracer], {"item": _item})


def _with_aux(function: Paired, is_forward: bool, arrays: Sequence[Array]) -> tuple[Any, Any]:
    outer = _thread.is_forward, _thread.is_reverse
    _thread.is_forward, _thread.is_reverse = is_forward, _thread.is_reverse or not is_forward
    try:
        with _STRICT_ITEM:
            (values, others), flag = flagged(function)(*arrays)
    finally:
        _thread.is_forward, _thread.is_reverse = outer
    return list(values), (others, flag)


def is_reversing() -> bool:
    """Tell whether a reverse mode of ctp's is under way."""
    return _thread.is_reverse


def _conjugates(arrays: Sequence[Array]) -> list[Array]:
    return [jnp.conj(x) if x.dtype.kind == "c" else x for x in arrays]


class Autodiff(api.Tracer):
    def value_and_grad(
        self, function: Paired, arrays: Sequence[Array]
    ) -> tuple[Array, Sequence[Array], Sequence[Array]]:
        (value,), pullback, others = self.vjp(function, arrays)
        return value, pullback([jnp.ones_like(value)]), others

    def jvp(
        self, function: Paired, arrays: Sequence[Array], tangents: Sequence[Array]
    ) -> tuple[Sequence[Array], Sequence[Array], Sequence[Array]]:
        with_aux = partial(_with_aux, function, True)
        values, changes, aux = jax.jvp(with_aux, (list(arrays),), (list(tangents),), has_aux=True)
        return values, changes, checked(aux)

    def vjp(
        self, function: Paired, arrays: Sequence[Array]
    ) -> tuple[Sequence[Array], Pullback, Sequence[Array]]:
        with_aux = partial(_with_aux, function, False)
        values, transpose, aux = jax.vjp(with_aux, list(arrays), has_aux=True)

        def pullback(cotangents: Sequence[Array]) -> list[Array]:
            try:
                return _conjugates(*transpose(_conjugates(cotangents)))
            except ValueError as error:
                if "does not work for lax.while_loop" not in str(error):
                    raise
            reason = "its gradient goes through a while_loop that has no max_steps"
            raise api.NeedsValues(reason, is_for_gradient=True)

        return values, pullback, checked(aux)

    def may_differentiate(self, values: Sequence[Any]) -> bool:
        for x in values:  # noqa: SIM110, as a generator takes three times as long.
            if isinstance(x, jax.core.Tracer):
                return True
        return False

    wants_rules = may_differentiate

    def attach(
        self, rule: Rule, results: Sequence[Array], arrays: Sequence[Array], others: Sequence[Array]
    ) -> Sequence[Array]:
        return self._attach(rule, rule.is_users and not _thread.is_forward, results, arrays, others)

    def _attach(self, rule: Rule, expects_reverse: bool, *primals: Sequence[Array]) -> list[Array]:
        if not self.may_differentiate(primals[1]):
            return list(primals[0])
        # A function of JAX's has a rule for one mode. Inside `jit` or a loop, the mode is not yet
        # known. A rule for forward mode serves both, if it can be transposed.
        mode = mode_of(primals[1])
        is_reverse = mode == "reverse" or (expects_reverse and not mode)
        identity = self._reversible(rule) if rule.has_vjp and is_reverse else self._linear(rule)
        if not mode:
            # When JAX 0.10.2 differentiates a scan, it drops the rules that are left in its step,
            # and the next derivative is 0. It keeps those that are inside a checkpoint.
            # That must save nothing, or a complex value in the rule is an error.
            identity = jax.checkpoint(identity, prevent_cse=False)
        return identity(*map(list, primals))

    def _linear(self, rule: Rule) -> Any:
        def jvp(primals: Any, tangents: Any) -> tuple[Any, Any]:
            primals = jax.tree.map(jnp.asarray, primals)
            results = self._attach(rule, False, *primals)
            given = [None if type(t) is SymbolicZero else t for t in tangents[1]]

            def forward(given: Any) -> list[Array]:
                return rule.forward(given, results, *primals[1:])

            if all(t is None for t in given):
                return results, [jnp.zeros_like(x) for x in results]
            if rule.is_users:  # JAX transposes only linear steps, and `xp.mean` has others.
                zeros = jax.tree.map(jnp.zeros_like, given)
                return results, jax.jvp(forward, (zeros,), (given,))[1]
            return results, forward(given)

        identity = jax.custom_jvp(_first)
        identity.defjvp(jvp, symbolic_zeros=True)
        return identity

    def _reversible(self, rule: Rule) -> Any:
        def forward(*primals: Any) -> tuple[Any, Any]:
            primals = jax.tree.map(jnp.asarray, primals)
            results = self._attach(rule, False, *primals)
            return results, (results, *primals[1:])

        def backward(saved: Any, cotangents: Any) -> tuple[None, list[Array], None]:
            return None, _conjugates(rule.backward(_conjugates(cotangents), *saved)), None

        identity = jax.custom_vjp(_first)
        identity.defvjp(forward, backward)
        return identity

    def stop_gradient(self, x: Array) -> Array:
        return jnp.asarray(jax.lax.stop_gradient(x))  # A variable may have been Python's float.


def _first(results: Any, arrays: Any, others: Any) -> Any:
    return results
