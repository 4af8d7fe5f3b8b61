"""What all transformations need: the arrays in a tree, and which transformations are under way."""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from ctp._backends.lookup import (
    ADAPTERS,
    borrower_of,
    find_adapter,
    lender_for,
    mixed,
    redirections,
)
from ctp._base import dtypes as _dtypes
from ctp._base import trees
from ctp._base.errors import TraceError, TracerMoveError
from ctp._base.types import Array
from ctp._portable import nested
from ctp._seam.adapter import Adapter
from ctp._seam.tracer import NeedsValues
from ctp._transfer.moves import transfer

#: So many steps of a loop may be unrolled in a compilation, or stay unevaluated.
SHORT = 16


class Operands:
    """A tree, taken apart into the arrays of one backend and all the rest."""

    def __init__(
        self,
        tree: Any,
        adapter: Adapter | None = None,
        is_leaf: Callable[[Any], bool] | None = None,
    ) -> None:
        self.leaves, self.structure = trees.flatten(tree, is_leaf)
        places, scalars = [], []
        for place, leaf in enumerate(self.leaves):
            owner = ADAPTERS.get(type(leaf)) or find_adapter(leaf)
            if owner is None:
                continue
            if isinstance(leaf, owner.library.scalar_types):
                scalars.append((place, owner))
                continue
            if redirections and lender_for(owner) is not owner:
                # Inside an engine, NumPy's arrays join the engine's.
                owner = lender_for(owner)
                self.leaves[place] = transfer(leaf, owner, owner.devices.default())
            if adapter is None:
                adapter = owner
            elif owner is not adapter:
                raise mixed(adapter.name, owner.name)
            places.append(place)
        # One of NumPy's scalars is an array among NumPy's arrays, and a number among others.
        for place, owner in scalars:
            if (adapter is None or adapter is owner) and self.leaves[
                place
            ].dtype.name in _dtypes.BITS:
                adapter, places = owner, sorted([*places, place])
        self.adapter = adapter
        #: Which leaves are arrays.
        self.places = places

    @property
    def arrays(self) -> list[Array]:
        if len(self.places) == len(self.leaves):
            return self.leaves.copy()
        return [self.leaves[place] for place in self.places]

    def has_only_arrays(self) -> bool:
        """Tell whether each leaf is an array or `None`."""
        return sum(leaf is not None for leaf in self.leaves) == len(self.places)

    def with_arrays(self, arrays: Sequence[Array], leaves: Sequence[Any] | None = None) -> Any:
        """Return the tree with other arrays, among its own leaves or among those given."""
        if len(arrays) == len(self.leaves):
            return arrays[0] if self.structure is None else trees.unflatten(self.structure, arrays)
        leaves = list(self.leaves if leaves is None else leaves)
        for place, x in zip(self.places, arrays, strict=True):
            leaves[place] = x
        return trees.unflatten(self.structure, leaves)

    def drop_arrays(self) -> list[Array]:
        """Return the arrays, and keep only the rest, so that a cache holds no tracer or memory."""
        arrays = self.arrays
        for place in self.places:
            self.leaves[place] = None
        return arrays

    def convert_numbers(self, adapter: Adapter, like: Sequence[Array]) -> None:
        """Make an array of each Python number."""
        numbers = [place for place, leaf in enumerate(self.leaves) if type(leaf) in nested.SCALARS]
        for place in numbers:
            self.leaves[place] = from_number(adapter, self.leaves[place], like)
        self.adapter, self.places = adapter, sorted(self.places + numbers)


def tree_map(function: Callable[..., Any], tree: Any, others: Sequence[Any]) -> Any:
    leaves, structure = trees.flatten(tree)
    columns = [trees.leaves_like(structure, other, "Another tree") for other in others]
    rows = zip(trees.structural(structure), leaves, *columns, strict=True)
    mapped = [
        x if is_kept or not find_adapter(x) else function(x, *rest) for is_kept, x, *rest in rows
    ]
    return trees.unflatten(structure, mapped)


def precision_of(adapter: Adapter, arrays: Sequence[Array]) -> str | None:
    """Name the real dtype with the precision of the floats among the arrays, if there are any."""
    dtype = None
    for name in filter(None, [_dtypes.REAL_PART.get(adapter.dtypes.name(x.dtype)) for x in arrays]):
        dtype = _dtypes.promote(dtype or name, name)
    return dtype


def from_number(
    adapter: Adapter, value: complex, like: Sequence[Array], dtype: str | None = None
) -> Array:
    """Make an array on the device of `like`. A float takes the precision of the floats there."""
    if dtype is None and type(value) in (float, complex):
        dtype = precision_of(adapter, like)
        dtype = _dtypes.complex_of(dtype) if dtype and type(value) is complex else dtype
    device = adapter.devices.beside(like[0]) if like else None
    return nested.tensor_from(adapter, value, dtype, device)


#: Tells which of two things came first.
clock = itertools.count().__next__


class Scope(NamedTuple):
    """A transformed function that is under way, as a random generator sees it."""

    kind: str
    began: int
    #: The generators that it may draw from, beside those that were made after it began.
    received: Sequence[Any] = ()


class _Active(threading.local):
    def __init__(self) -> None:
        #: The transformations of ctp's that are tracing in this thread, outermost first.
        self.kinds: tuple[str, ...] = ()
        self.scopes: tuple[Scope, ...] = ()
        #: The calls that may be started again, each with the random numbers that it has used.
        self.draws: tuple[Any, ...] = ()


active = _Active()


@contextmanager
def outside_transformations() -> Iterator[None]:
    outer, active.kinds = active.kinds, ()
    try:
        yield
    finally:
        active.kinds = outer


def hides_values() -> bool:
    """Tell whether one of ctp's transformations is under way in which arrays have no values."""
    return any(kind != "grad" for kind in active.kinds)


def refuse_to_unroll(steps: int, what: str) -> None:
    """Before a Python loop: if it is long, have a compiled function around it run uncompiled."""
    if steps > SHORT and "jit" in active.kinds:
        raise NeedsValues(f"it would unroll a loop over {steps} {what}")


def traced(
    kind: str, adapter: Adapter, function: Callable[..., Any], *args: Any, **kwargs: Any
) -> Any:
    """Call the user's function on behalf of a transformation that traces it."""
    outer, scopes = active.kinds, active.scopes
    active.kinds, active.scopes = (*outer, kind), (*scopes, Scope(kind, clock()))
    try:
        with explaining_reads(kind, adapter):
            return function(*args, **kwargs)
    finally:
        active.kinds, active.scopes = outer, scopes


@contextmanager
def explaining_reads(kind: str, adapter: Adapter) -> Iterator[None]:
    """Replace a library's error for reading a tracer's value by one that says what to do."""
    try:
        yield
    except NeedsValues as need:
        if kind == "grad" and not hides_values() and need.is_for_gradient:
            raise TraceError(f"This gradient cannot be traced, as {need}.") from None
        raise
    except Exception as error:
        tracer = adapter.transforms.tracer
        if isinstance(error, TracerMoveError) or (tracer and tracer.reads_a_value(error)):
            raise no_value(f"ctp.{kind}", adapter) from error
        raise


def no_value(where: str, adapter: Adapter) -> TraceError:
    if where == "ctp.grad":
        message = (
            "An array that depends on the variables was turned into a Python float or a NumPy "
            "array, or moved, inside ctp.grad or another derivative. That would drop its gradient. "
            "Compute with the "
            "functions of ctp.namespace, use ctp.stop_gradient(x) to make it a constant, or return "
            "it with has_aux=True."
        )
    else:
        message = (
            f"An array's value was read inside {where}, which traces arrays without their values. "
            "`if`, `float`, a mask as an index and `ctp.to_array` all read values. Use xp.where or "
            "ctp.while_loop, pass a Python number, or read it outside. CTP_JIT=off helps to debug."
        )
    if where == "ctp.grad" and hides_values():
        message += " Inside ctp.jit, ctp.vmap or a loop, no array's value can be read at all."
    if (owner := borrower_of(adapter)) is not adapter:
        message += (
            f" Here {adapter.name} computes for {owner.name}, whose own functions cannot take its "
            "arrays, and neither can a function that was taken from a namespace beforehand."
        )
    return TraceError(message)
