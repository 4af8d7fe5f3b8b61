"""`grad`, `value_and_grad` and `stop_gradient`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from ctp._backends.lookup import find_adapter, lender_for
from ctp._backends.selection import resolve
from ctp._base import dtypes as _dtypes
from ctp._base import trees
from ctp._base.errors import ArgumentError, DTypeError, ShapeError
from ctp._base.types import Array
from ctp._seam.adapter import Adapter
from ctp._transforms.calling import calling
from ctp._transforms.constants import is_constant
from ctp._transforms.engines import ANY, borrowing, check_engine
from ctp._transforms.operands import Operands, explaining_reads, from_number, traced
from ctp._transforms.reads import Reads
from ctp._transforms.results import refuse_hidden_arrays
from ctp._transforms.transformed import Transformed

T = TypeVar("T")


def stop_gradient(tree: T, /) -> T:
    leaves, structure = trees.flatten(tree)
    for place, adapter in enumerate(map(find_adapter, leaves)):
        if adapter is not None and adapter.transforms.tracer is not None:
            leaves[place] = adapter.transforms.tracer.stop_gradient(leaves[place])
    return trees.unflatten(structure, leaves)


class Gradient(Transformed):
    def __init__(
        self, function: Callable[..., Any], again: partial[Any], *, with_value: bool
    ) -> None:
        super().__init__(function, again)
        argnums = again.keywords["argnums"]
        self._with_value, self._engine = with_value, check_engine(again.keywords["engine"]) or ANY
        self._has_aux = bool(again.keywords.get("has_aux"))
        self._several = isinstance(argnums, tuple | list)
        self._argnums = tuple(argnums) if self._several else (argnums,)
        if not self._argnums or any(type(n) is not int for n in self._argnums):
            raise ArgumentError(f"argnums= is an integer or a tuple of them, not {argnums!r}.")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        numbers = [n + len(args) if n < 0 else n for n in self._argnums]
        if len(set(numbers)) < len(numbers) or not all(0 <= n < len(args) for n in numbers):
            raise ArgumentError(
                f"argnums={self._argnums} does not name distinct ones of {len(args)} positional "
                "arguments."
            )
        call = Operands((args, kwargs), None, is_constant)
        adapter, like = (call.adapter, call.arrays) if call.adapter else self._closed_over(call)
        args, kwargs = call.with_arrays(call.arrays)
        variables = Operands([args[n] for n in numbers], adapter)
        _pick_floats(variables, adapter, like)

        def with_variables(arrays: Sequence[Array]) -> list[Any]:
            replaced = dict(zip(numbers, variables.with_arrays(arrays), strict=True))
            return [replaced.get(n, arg) for n, arg in enumerate(args)]

        tracer = adapter.transforms.tracer
        if tracer is None:
            engine = self._engine if adapter.transforms.borrows else ANY
            whole = Operands((with_variables(variables.arrays), kwargs), None, is_constant)
            return borrowing(engine, self, whole)
        extras: list[Operands] = []

        def flat(*arrays: Array) -> list[Array]:
            inside = Operands((with_variables(arrays), kwargs), adapter, is_constant)

            def apply(arrays: Sequence[Array]) -> Any:
                args, kwargs = inside.with_arrays(arrays)
                return traced("grad", adapter, self._function, *args, **kwargs)

            with calling(adapter) as caller:
                value, aux = self._split(caller.call(apply, inside.arrays))
            extras.append(Operands(aux, adapter, is_constant))
            refuse_hidden_arrays(extras[-1].leaves, "The auxiliary result", call.leaves)
            return [_checked(adapter, value, arrays), *extras[-1].arrays]

        # Some libraries learn only in the backward pass that a variable's value was read.
        with explaining_reads("grad", adapter):
            results, slopes = tracer.value_and_grad(flat, variables.arrays)
        value, *aux_arrays = [adapter.transforms.copy(x) for x in results]
        variables.leaves = [None] * len(variables.leaves)
        gradients = variables.with_arrays([adapter.transforms.copy(x) for x in slopes])
        gradient = tuple(gradients) if self._several else gradients[0]
        if self._has_aux:
            aux = extras[-1].with_arrays(aux_arrays)
            return ((value, aux), gradient) if self._with_value else (gradient, aux)
        return (value, gradient) if self._with_value else gradient

    def _closed_over(self, call: Operands) -> tuple[Adapter, Sequence[Array]]:
        """With no array among the arguments, find the backend by those that the function reads."""
        nodes = Reads((self._function, *call.leaves)).nodes
        found = {n.adapter for n in nodes if n.adapter and n.adapter.name != "numpy"}
        if len(found) != 1:
            return lender_for(resolve("numpy")._adapter), ()
        (adapter,) = found
        if lender_for(adapter) is not adapter:
            return lender_for(adapter), ()
        arrays = [n.value for n in nodes if n.adapter is adapter]
        return adapter, [x for x in arrays if _dtypes.spelling(x.dtype) in _dtypes.BITS]

    def _split(self, result: Any) -> tuple[Any, Any]:
        if not self._has_aux:
            return result, None
        if not (isinstance(result, (tuple, list)) and len(result) == 2):
            raise ShapeError(
                "With has_aux=True, the function returns the pair (value, aux), not a "
                f"{type(result).__name__}."
            )
        return result[0], result[1]


def _pick_floats(variables: Operands, adapter: Adapter, like: Sequence[Array]) -> None:
    """Count Python's floats among the arrays, and refuse what has no gradient."""
    for x in variables.arrays:
        if (dtype := adapter.dtypes.name(x.dtype)) not in _dtypes.FLOATING:
            raise DTypeError(
                f"An array of {dtype} has no gradient. Convert it with ctp.as_dtype, or pass it "
                "as another argument."
            )
    floats = [
        place for place, leaf in enumerate(variables.leaves) if type(leaf) in (float, complex)
    ]
    for place in floats:
        variables.leaves[place] = from_number(adapter, variables.leaves[place], like)
    variables.places = sorted(variables.places + floats)
    if not variables.places:
        raise DTypeError("There is nothing to differentiate by: pass a floating array or a float.")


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
