"""What all derivatives share: one call of a function, seen as a function of some of its arrays."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ctp._backends.lookup import lender_for
from ctp._backends.selection import resolve
from ctp._base import dtypes as _dtypes
from ctp._base import trees
from ctp._base.errors import ArgumentError, DTypeError
from ctp._base.types import Array
from ctp._portable.derivatives.floats import Outline
from ctp._portable.toolkit import toolkit_of
from ctp._seam.adapter import Adapter
from ctp._transforms.calling import calling
from ctp._transforms.carrying import SameDraws
from ctp._transforms.constants import is_constant
from ctp._transforms.engines import ANY, borrowing, check_engine
from ctp._transforms.operands import Operands, from_number, traced
from ctp._transforms.reads import Reads
from ctp._transforms.results import refuse_hidden_arrays
from ctp._transforms.transformed import Transformed


class Derivative(Transformed):
    """A function that differentiates another by the arguments that `argnums` names."""

    def __init__(self, function: Callable[..., Any], again: partial[Any]) -> None:
        super().__init__(function, again)
        argnums = again.keywords["argnums"]
        self._engine = check_engine(again.keywords["engine"]) or ANY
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
        variables = Variables(self._function, args, kwargs, numbers)
        if variables.adapter.transforms.tracer is None:
            return variables.borrowing(self._engine, self)
        return self._differentiate(variables)

    def _differentiate(self, variables: "Variables") -> Any:
        raise NotImplementedError

    def _by_argument(self, variables: "Variables", arrays: Sequence[Array]) -> Any:
        """Arrange one array for each variable as `argnums` asks."""
        each = variables.arranged(arrays)
        return each if self._several else each[0]


class Variables:
    """The floating arrays, and Python's floats, in the positional arguments of these numbers."""

    def __init__(
        self, function: Callable[..., Any], args: Any, kwargs: Any, numbers: Sequence[int]
    ) -> None:
        call = Operands((args, kwargs), None, is_constant)
        adapter, like = (
            (call.adapter, call.arrays) if call.adapter else _closed_over(function, call)
        )
        self.adapter, self.kit, self.given = adapter, toolkit_of(adapter), call.leaves
        self._function, self._numbers, self._draws = function, numbers, SameDraws()
        self._args, self._kwargs = call.with_arrays(call.arrays)
        self._variables = Operands([self._args[n] for n in numbers], adapter)
        _pick_floats(self._variables, adapter, like)
        self.arrays = self._variables.arrays
        #: Of the result, once `paired` has been called.
        self.outline: Outline

    def arguments(self, arrays: Sequence[Array]) -> tuple[list[Any], dict[str, Any]]:
        replaced = dict(zip(self._numbers, self._variables.with_arrays(arrays), strict=True))
        return [replaced.get(n, arg) for n, arg in enumerate(self._args)], self._kwargs

    def arranged(self, arrays: Sequence[Array]) -> tuple[Any, ...]:
        """Return trees like the arguments, with these arrays, and `None` for any other value."""
        pairs = zip(
            self._variables.leaves, trees.structural(self._variables.structure), strict=True
        )
        nothing = [leaf if is_kept else None for leaf, is_kept in pairs]
        return tuple(self._variables.with_arrays(self.copies(arrays), nothing))

    def copies(self, arrays: Sequence[Array]) -> list[Array]:
        return [self.adapter.transforms.copy(x) for x in arrays]

    def borrowing(self, engine: str, function: Callable[..., Any]) -> Any:
        """Call `function` on the same arguments, as an engine's arrays."""
        engine = engine if self.adapter.transforms.borrows else ANY
        return borrowing(engine, function, Operands(self.arguments(self.arrays), None, is_constant))

    def call(self, arrays: Sequence[Array]) -> Any:
        """Return the function's result. If it is called again, it draws the same numbers."""
        inside = Operands(self.arguments(arrays), self.adapter, is_constant)

        def apply(arrays: Sequence[Array]) -> Any:
            args, kwargs = inside.with_arrays(arrays)
            return traced("grad", self.adapter, self._function, *args, **kwargs)

        with self._draws.call(), calling(self.adapter) as caller:
            return caller.call(apply, inside.arrays)

    def paired(self, *arrays: Array) -> tuple[list[Array], list[Array]]:
        """Return the floating arrays of the result, and its other arrays."""
        result = Operands(self.call(arrays), self.adapter, is_constant)
        refuse_hidden_arrays(result.leaves, "The result", self.given)
        _convert_floats(result, self.adapter, arrays)
        self.outline, floats, others = Outline.split(self.kit, result.with_arrays(result.arrays))
        if not floats:
            raise DTypeError("A derivative needs a function that returns a floating array.")
        return floats, others


def _closed_over(function: Callable[..., Any], call: Operands) -> tuple[Adapter, Sequence[Array]]:
    """With no array among the arguments, find the backend by those that the function reads."""
    nodes = Reads((function, *call.leaves)).nodes
    found = {n.adapter for n in nodes if n.adapter and n.adapter.name != "numpy"}
    if len(found) != 1:
        return lender_for(resolve("numpy")._adapter), ()
    (adapter,) = found
    if lender_for(adapter) is not adapter:
        return lender_for(adapter), ()
    arrays = [n.value for n in nodes if n.adapter is adapter]
    return adapter, [x for x in arrays if _dtypes.spelling(x.dtype) in _dtypes.BITS]


def _pick_floats(variables: Operands, adapter: Adapter, like: Sequence[Array]) -> None:
    """Count Python's floats among the arrays, and refuse what has no gradient."""
    is_kept = trees.structural(variables.structure)
    variables.places = [place for place in variables.places if not is_kept[place]]
    for x in variables.arrays:
        if (dtype := adapter.dtypes.name(x.dtype)) not in _dtypes.FLOATING:
            raise DTypeError(
                f"An array of {dtype} has no gradient. Convert it with ctp.as_dtype, or pass it "
                "as another argument."
            )
    _convert_floats(variables, adapter, like)
    if not variables.places:
        raise DTypeError("There is nothing to differentiate by: pass a floating array or a float.")


def _convert_floats(tree: Operands, adapter: Adapter, like: Sequence[Array]) -> None:
    floats = [place for place, leaf in enumerate(tree.leaves) if type(leaf) in (float, complex)]
    for place in floats:
        tree.leaves[place] = from_number(adapter, tree.leaves[place], like)
    tree.places = sorted(tree.places + floats)
