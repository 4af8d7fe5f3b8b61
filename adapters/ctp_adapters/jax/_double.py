"""Double precision for one step, while `jax_enable_x64` is off.

To switch it on for a while is not enough in a trace. JAX goes over the traced program again later,
to differentiate, map and compile it, and narrows what it finds. So the step is a primitive, whose
operands and result are narrow, and each of whose rules calls it with double precision on.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ctp._adapter_api import Array, Flat
from ctp_adapters.jax._private import abstract_value, enable_x64

_STEP = Primitive("in_double")
_STEP.multiple_results = True


def in_double(function: Flat, *arrays: Array) -> list[Array]:
    """Call a function that returns a list of narrow arrays, and closes over none."""
    return _STEP.bind(*arrays, function=function)


def _evaluated(*arrays: Array, function: Flat) -> list[Array]:
    with enable_x64(True):
        return function(*arrays)


def _abstract(*values: Any, function: Flat) -> Any:
    with enable_x64(True):
        return jax.make_jaxpr(function)(*values).out_avals


def _lowered(context: Any, *operands: Any, function: Flat) -> Any:
    with enable_x64(True):
        return mlir.lower_fun(function, multiple_results=True)(context, *operands)


def _mapped(arrays: Sequence[Array], axes: Sequence[int | None], *, function: Flat) -> Any:
    results = in_double(jax.vmap(function, tuple(axes)), *arrays)
    return results, [0] * len(results)


def _replaced(items: Sequence[Any], places: Sequence[int], others: Sequence[Any]) -> list[Any]:
    by_place = dict(zip(places, others, strict=True))
    return [by_place.get(place, item) for place, item in enumerate(items)]


def _of_some(function: Flat, arrays: Sequence[Array], places: Sequence[int]) -> tuple[Flat, Any]:
    """Return the function of only the arrays at these places, and those arrays."""
    return lambda *some: function(*_replaced(arrays, places, some)), [arrays[i] for i in places]


def _jvp(primals: Sequence[Array], tangents: Sequence[Any], *, function: Flat) -> Any:
    count, places = len(primals), [i for i, t in enumerate(tangents) if type(t) is not ad.Zero]

    def changes(*arrays: Array) -> list[Array]:
        return jax.jvp(*_of_some(function, arrays[:count], places), list(arrays[count:]))[1]

    given = [tangents[i] for i in places]
    return in_double(function, *primals), in_double(changes, *primals, *given)


def _transposed(cotangents: Sequence[Any], *operands: Any, function: Flat) -> list[Any]:
    count, places = len(operands), [i for i, x in enumerate(operands) if ad.is_undefined_primal(x)]

    def slopes(*arrays: Array) -> list[Array]:
        linear, variables = _of_some(function, arrays[:count], places)
        return list(jax.vjp(linear, *variables)[1](list(arrays[count:])))

    unknown = [abstract_value(operands[i]) for i in places]
    known = _replaced(operands, places, [jnp.zeros(x.shape, x.dtype) for x in unknown])
    results = in_double(slopes, *known, *map(ad.instantiate_zeros, cotangents))
    return _replaced([None] * count, places, results)


_STEP.def_impl(_evaluated)
_STEP.def_abstract_eval(_abstract)
mlir.register_lowering(_STEP, _lowered)
batching.primitive_batchers[_STEP] = _mapped
ad.primitive_jvps[_STEP] = _jvp
ad.primitive_transposes[_STEP] = _transposed
