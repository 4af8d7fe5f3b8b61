"""`grad`, `value_and_grad` and `stop_gradient`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from ctp._backends.lookup import find_adapter
from ctp._base import dtypes as _dtypes
from ctp._base import trees
from ctp._base.errors import DTypeError, ShapeError
from ctp._base.types import Array
from ctp._seam.adapter import Adapter
from ctp._transforms.constants import is_constant
from ctp._transforms.operands import Operands, explaining_reads, from_number
from ctp._transforms.results import refuse_hidden_arrays
from ctp._transforms.variables import Derivative, Variables

T = TypeVar("T")


def stop_gradient(tree: T, /) -> T:
    leaves, structure = trees.flatten(tree)
    for place, adapter in enumerate(map(find_adapter, leaves)):
        if adapter is not None and adapter.transforms.tracer is not None:
            leaves[place] = adapter.transforms.tracer.stop_gradient(leaves[place])
    return trees.unflatten(structure, leaves)


class Gradient(Derivative):
    def __init__(
        self, function: Callable[..., Any], again: partial[Any], *, with_value: bool
    ) -> None:
        super().__init__(function, again)
        self._with_value, self._has_aux = with_value, bool(again.keywords.get("has_aux"))

    def _differentiate(self, variables: Variables) -> Any:
        adapter, tracer = variables.adapter, variables.adapter.transforms.tracer
        extras: list[Operands] = []
        assert tracer is not None

        def paired(*arrays: Array) -> tuple[list[Array], list[Array]]:
            value, aux = self._split(variables.call(arrays))
            extras.append(Operands(aux, adapter, is_constant))
            refuse_hidden_arrays(extras[-1].leaves, "The auxiliary result", variables.given)
            return [_checked(adapter, value, arrays)], extras[-1].arrays

        # Some libraries learn only in the backward pass that a variable's value was read.
        with explaining_reads("grad", adapter):
            value, slopes, others = tracer.value_and_grad(paired, variables.arrays)
        value, *aux_arrays = variables.copies([value, *others])
        gradient = self._by_argument(variables, slopes)
        if self._has_aux:
            aux = extras[-1].with_arrays(aux_arrays)
            return ((value, aux), gradient) if self._with_value else (gradient, aux)
        return (value, gradient) if self._with_value else gradient

    def _split(self, result: Any) -> tuple[Any, Any]:
        if not self._has_aux:
            return result, None
        if not (isinstance(result, (tuple, list)) and len(result) == 2):
            raise ShapeError(
                "With has_aux=True, the function returns the pair (value, aux), not a "
                f"{type(result).__name__}."
            )
        return result[0], result[1]


def _checked(adapter: Adapter, value: Any, like: Sequence[Array]) -> Array:
    if find_adapter(value) is not adapter:
        if not isinstance(value, float):
            raise DTypeError(
                "A gradient needs a function that returns one floating array, not a "
                f"{type(value).__name__}. To return more, pass has_aux=True."
            )
        return from_number(adapter, float(value), like)
    if len(value.shape):
        raise ShapeError(
            "A gradient needs a function that returns one number, not shape "
            f"{tuple(value.shape)}. Take its sum, or use ctp.vmap."
        )
    if (dtype := adapter.dtypes.name(value.dtype)) not in _dtypes.REAL_FLOATING:
        raise DTypeError(f"A gradient needs a function with a real, floating result, not {dtype}.")
    return value
