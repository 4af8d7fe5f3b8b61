"""MLX's autodiff."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

import mlx.core as mx

import ctp
from ctp import _adapter_api as api
from ctp._adapter_api import Array, Flat, Paired, Pullback, Rule
from ctp._portable.derivatives.attaching import by_reverse_mode
from ctp_adapters.mlx import _values as values
from ctp_adapters.mlx._batching import vmap
from ctp_adapters.mlx._streams import routed
from ctp_adapters.mlx._tracing import evaluate, has_tracer, is_shapeless, keeping_graphs

_stop_gradient = routed(mx.stop_gradient)


def _watched(function: Paired, others: list[Array], *arrays: Array) -> list[Array]:
    """Return the floating results. The others go around MLX, which would stop an outer gradient."""
    with values.noting_reads() as read:
        results, others[:] = function(*arrays)
    for x in read:
        results = [y - values.zero_unless_differentiated(x).astype(y.dtype) for y in results]
    # MLX would add up the cotangents of an array that is returned twice only once.
    return list(map(routed(mx.array), results))


class Autodiff(api.Tracer):
    @keeping_graphs
    def value_and_grad(
        self, function: Paired, arrays: Sequence[Array]
    ) -> tuple[Array, Sequence[Array], Sequence[Array]]:
        others: list[Array] = []
        both = mx.value_and_grad(lambda xs: _watched(function, others, *xs)[0])
        value, slopes = both(list(arrays))
        return value, slopes, others

    @keeping_graphs
    def jvp(
        self, function: Paired, arrays: Sequence[Array], tangents: Sequence[Array]
    ) -> tuple[Sequence[Array], Sequence[Array], Sequence[Array]]:
        others: list[Array] = []
        watched = partial(_watched, function, others)
        try:
            results, changes = mx.jvp(watched, list(arrays), list(tangents))
            return results, changes, others
        except (RuntimeError, ValueError) as error:
            if "jvp" not in str(error).lower() or isinstance(error, ctp.Error):
                raise
        # MLX 0.32.5 has no forward mode for some operations, such as a scatter.
        results = watched(*arrays)
        ones = [routed(mx.ones_like)(x) for x in results]
        return results, by_reverse_mode(self.pull_back, function, arrays, tangents, ones), others

    def vjp(
        self, function: Paired, arrays: Sequence[Array]
    ) -> tuple[Sequence[Array], Pullback, Sequence[Array]]:
        """MLX keeps no tape, so each pullback calls the function again."""
        arrays = list(map(copy.copy, arrays))
        results, others = function(*arrays)
        first = list(map(copy.copy, results))

        @keeping_graphs
        def pullback(cotangents: Sequence[Array]) -> Sequence[Array]:
            again, slopes = mx.vjp(partial(_watched, function, []), arrays, list(cotangents))
            pairs = zip(first, again, strict=True)
            same = [routed(mx.array_equal)(x, y, equal_nan=True) for x, y in pairs]
            if evaluate(*same) and not all(same):
                raise api.TraceError(
                    "On MLX a pullback calls the function again, which now gave another result. "
                    "Call the pullback before you change what the function reads."
                )
            return slopes

        return results, pullback, others

    def pull_back(
        self, function: Paired, arrays: Sequence[Array], cotangents: Sequence[Array]
    ) -> list[Array]:
        return mx.vjp(partial(_watched, function, []), list(arrays), list(cotangents))[1]

    def may_differentiate(self, values: Sequence[Any]) -> bool:
        return has_tracer([x for x in values if isinstance(x, mx.array)])

    def wants_rules(self, values: Sequence[Any]) -> bool:
        # `mx.compile(shapeless=True)` cannot follow a function that has a rule.
        return self.may_differentiate(values) and not is_shapeless()

    def attach(
        self, rule: Rule, results: Sequence[Array], arrays: Sequence[Array], others: Sequence[Array]
    ) -> Sequence[Array]:
        return _attach(rule, list(results), list(arrays), list(others))

    def stop_gradient(self, x: Array) -> Array:
        return _stop_gradient(x)

    def note_move(self, x: Array) -> None:
        values.note_read(x)


def _attach(rule: Rule, *primals: list[Array]) -> list[Array]:
    # The results that MLX passes to a rule have no derivative, so they are attached again.
    @keeping_graphs
    def jvp(primals: Any, tangents: Any) -> list[Array]:
        return rule.forward(tangents[1], _attach(rule, *primals), *primals[1:])

    def vjp(primals: Any, cotangents: Any, _: Any) -> tuple[list[Array], ...]:
        slopes = rule.backward(cotangents, _attach(rule, *primals), *primals[1:])
        results, others = ([mx.zeros(x.shape, x.dtype) for x in primals[i]] for i in (0, 2))
        return results, slopes, others

    def batch(primals: Any, axes: Any) -> tuple[list[Array], list[int]]:
        pairs = [list(zip(*part, strict=True)) for part in zip(primals, axes, strict=True)]
        count = next(x.shape[axis] for part in pairs for x, axis in part if axis is not None)
        moved = [[_batch_first(x, axis, count) for x, axis in part] for part in pairs]
        return _attach(_mapped(rule) if rule.is_users else rule, *moved), [0] * len(moved[0])

    identity = mx.custom_function(lambda results, arrays, others: results)
    identity.jvp(routed(jvp))
    identity.vjp(routed(vjp))
    identity.vmap(routed(batch))
    return routed(identity)(*primals)


def _batch_first(x: Array, axis: int | None, count: int) -> Array:
    return mx.broadcast_to(x, (count, *x.shape)) if axis is None else mx.moveaxis(x, axis, 0)


def _mapped(rule: Rule) -> Rule:
    """Return the rule for arrays that have one more axis in front."""

    def mapped(step: Flat, *parts: Sequence[Any]) -> list[Array]:
        arrays = [x for part in parts for x in part if x is not None]

        def flat(*slices: Array) -> list[Array]:
            rest = iter(slices)
            return step(*[[x if x is None else next(rest) for x in part] for part in parts])

        try:
            if (results := vmap(flat, arrays)) is not None:
                return list(results)
        except api.NeedsValues:
            pass
        rows = [flat(*slices) for slices in zip(*arrays, strict=True)]
        return [mx.stack(column) for column in zip(*rows, strict=True)]

    forward, backward = partial(mapped, rule.forward), partial(mapped, rule.backward)
    return Rule(forward, backward, has_vjp=rule.has_vjp, is_users=True)
