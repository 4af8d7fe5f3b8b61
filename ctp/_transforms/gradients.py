"""`grad`, `value_and_grad` and `stop_gradient`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from ctp._backends.lookup import find_adapter
from ctp._backends.selection import resolve
from ctp._base import dtypes as _dtypes
from ctp._base import trees
from ctp._base.errors import ArgumentError, DTypeError, ShapeError
from ctp._base.types import Array
from ctp._seam.adapter import Adapter
from ctp._transforms.compiling import Transformed
from ctp._transforms.engines import ANY, borrowing, check_engine
from ctp._transforms.operands import Operands, from_number, traced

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
        call = Operands((args, kwargs))
        adapter = call.adapter or resolve("numpy")._adapter
        variables = Operands([args[n] for n in numbers], adapter)
        _pick_floats(variables, adapter, call.arrays)

        def with_variables(arrays: Sequence[Array]) -> list[Any]:
            replaced = dict(zip(numbers, variables.with_arrays(arrays), strict=True))
            return [replaced.get(n, arg) for n, arg in enumerate(args)]

        tracer = adapter.transforms.tracer
        if tracer is None:
            engine = self._engine if adapter.transforms.borrows else ANY
            return borrowing(engine, self, Operands((with_variables(variables.arrays), kwargs)))

        def scalar(*arrays: Array) -> Array:
            value = traced("grad", adapter, self._function, *with_variables(arrays), **kwargs)
            return _checked(adapter, value, arrays)

        value, slopes = tracer.value_and_grad(scalar, variables.arrays)
        variables.leaves = [None] * len(variables.leaves)
        gradients = variables.with_arrays(slopes)
        gradient = tuple(gradients) if self._several else gradients[0]
        return (value, gradient) if self._with_value else gradient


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
                f"{type(value).__name__}."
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
