"""Giving a function a derivative rule.

The function runs on constants, as ordinary code. Its results then pass through an identity that has
the rule. So a compiler sees all of the function, and autodiff sees none of it.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ctp._base.errors import TraceError
from ctp._base.types import Array
from ctp._portable.derivatives.floats import Outline
from ctp._portable.toolkit import Toolkit
from ctp._seam.table import Function
from ctp._seam.tracer import Paired, Rule, Tracer


def may_differentiate(kit: Toolkit, *values: Any) -> bool:
    tracer = kit.adapter.transforms.tracer
    return tracer is not None and tracer.may_differentiate(values)


def wants_rules(kit: Toolkit, *values: Any) -> bool:
    tracer = kit.adapter.transforms.tracer
    return tracer is not None and tracer.wants_rules(values)


def call_with_rule(
    kit: Toolkit,
    function: Function,
    args: Sequence[Any],
    *,
    jvp: Function | None = None,
    vjp: Function | None = None,
    is_users: bool = False,
) -> Any:
    """Return `function(*args)`, with rules as `ctp.custom_derivative` takes them.

    A rule of ctp's own gets `None` for the tangent of a constant. It can then leave that term out,
    where a product with zeros might be NaN.
    """
    tracer = kit.adapter.transforms.tracer
    inputs, arrays, indices = Outline.split(kit, tuple(args))
    if tracer is None or not (arrays and (is_users or tracer.may_differentiate(arrays))):
        return function(*args)
    result = function(*inputs.filled([tracer.stop_gradient(x) for x in arrays], indices))
    outputs, values, other_values = Outline.split(kit, result)
    if not values:
        return result
    count, alarms = len(arrays), [_alarm(kit, tracer, values)] if is_users else []
    first_output = len(indices)

    def call(rule: Function, first: Any, values: Any, arrays: Any, others: Any) -> Any:
        result = outputs.filled(values, others[first_output:])
        return rule(first, result, *inputs.filled(arrays[:count], others[:first_output]))

    def forward(tangents: Any, values: Any, arrays: Any, others: Any) -> list[Array]:
        assert jvp is not None
        given = _or_zeros(kit, tangents, arrays) if is_users else tangents
        tangent = call(jvp, inputs.derivatives(given[:count]), values, arrays, others)
        return outputs.read(tangent, values, "The result of the jvp rule")

    def backward(cotangents: Any, values: Any, arrays: Any, others: Any) -> list[Array]:
        assert vjp is not None
        cotangent = outputs.derivatives(_or_zeros(kit, cotangents, values))
        slopes = call(vjp, cotangent, values, arrays, others)
        read = inputs.read(slopes, arrays[:count], "The result of the vjp rule")
        return [*read, *map(kit.xp.zeros_like, arrays[count:])]

    rule = Rule(
        forward if jvp else _transposed(kit, tracer, backward, is_forward=False),
        backward if vjp else _transposed(kit, tracer, forward, is_forward=True),
        has_vjp=vjp is not None,
        is_users=is_users,
    )
    constants = [tracer.stop_gradient(x) for x in values]
    attached = tracer.attach(rule, constants, [*arrays, *alarms], [*indices, *other_values])
    return outputs.filled(attached, other_values)


def _or_zeros(kit: Toolkit, tangents: Sequence[Any], like: Sequence[Array]) -> list[Array]:
    pairs = zip(tangents, like, strict=True)
    return [kit.xp.zeros_like(x) if tangent is None else tangent for tangent, x in pairs]


def _transposed(
    kit: Toolkit, tracer: Tracer, rule: Function, *, is_forward: bool
) -> Callable[..., list[Array]]:
    """Return the rule for the other mode. A linear function's pullback is its transpose."""

    def other(given: Any, values: Any, arrays: Any, others: Any) -> list[Array]:
        domain, image = (arrays, values) if is_forward else (values, arrays)
        # Not `zeros_like`, which under `vmap` would be mapped.
        zeros = [kit.full(kit.shape(x), 0, x) for x in domain]
        return tracer.pull_back(
            lambda *tangents: (rule(tangents, values, arrays, others), []),
            zeros,
            _or_zeros(kit, given, image),
        )

    return other


def _alarm(kit: Toolkit, tracer: Tracer, values: Sequence[Array]) -> Array:
    """Return a zero whose derivative is an error, if `values` still depend on a variable."""

    def refuse(tangents: Any, zeros: list[Array], *_: Any) -> list[Array]:
        if any(tangent is not None for tangent in tangents):
            raise TraceError(
                "A function with a custom derivative reads a variable that is not one of its "
                "positional arguments, so its rule cannot give that derivative. Pass the variable "
                "as an argument, or make it a constant with ctp.stop_gradient."
            )
        return zeros

    rule = Rule(refuse, lambda _, *rest: refuse(rest[0], *rest), has_vjp=False, is_users=False)
    return tracer.attach(rule, [kit.full((), 0, values[0])], values, [])[0]


def following(kit: Toolkit, value: Array, formula: Array) -> Array:
    """Return `value`, with every derivative of `formula`, which is the same but for rounding."""
    return call_with_rule(
        kit,
        lambda _: value,
        (formula,),
        jvp=lambda tangents, *_: tangents[0],
        vjp=lambda cotangent, *_: (cotangent,),
    )


def slope_of(kit: Toolkit, function: Callable[[Array], Array], x: Array) -> Array:
    """Return the derivative of a function that acts on each element alone, by autodiff."""
    tracer = kit.adapter.transforms.tracer
    assert tracer is not None
    return tracer.pull_back(lambda x: ([function(x)], []), [x], [kit.xp.ones_like(x)])[0]


def by_reverse_mode(
    pull_back: Function, function: Paired, arrays: Sequence[Array], tangents: Any, like: Any
) -> list[Array]:
    """Return what forward mode would. A pullback is linear, so its own pullback is its transpose.

    `like` holds any cotangents that the function's pullback takes.
    """
    return pull_back(lambda *given: (pull_back(function, arrays, given), []), like, tangents)
