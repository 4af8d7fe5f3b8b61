"""`cond`."""

from collections.abc import Callable, Sequence
from typing import Any

from ctp._backends.lookup import find_adapter
from ctp._base import dtypes as _dtypes
from ctp._base import trees
from ctp._base.errors import DTypeError, RefusedError, ShapeError
from ctp._base.types import Array
from ctp._seam.adapter import Adapter
from ctp._seam.tracer import Flat, NeedsValues
from ctp._transforms.calling import Words, calling
from ctp._transforms.carrying import carried_among, exported, replaced
from ctp._transforms.compilation import call_plainly
from ctp._transforms.constants import is_constant
from ctp._transforms.operands import Operands, active, traced
from ctp._transforms.reads import Node, Reads
from ctp._transforms.results import refuse_hidden_arrays
from ctp._transforms.substituting import Substitution, replaceable

Branch = Callable[..., Any]


def one_truth_value(answer: Any) -> Any:
    if len(getattr(answer, "shape", ())) or isinstance(answer, (list, tuple)):
        shape = tuple(getattr(answer, "shape", None) or [len(answer)])
        raise ShapeError(
            f"A condition is one truth value, not shape {shape}. Use xp.any or xp.all."
        )
    if callable(answer):
        raise RefusedError("A condition is one truth value, not a function.")
    return answer


def truth_of(answer: Any) -> bool | None:
    """Read a condition, or return `None` if it is traced."""
    try:
        return bool(one_truth_value(answer))
    except Exception as error:
        tracer = (adapter := find_adapter(answer)) and adapter.transforms.tracer
        if tracer and tracer.reads_a_value(error):
            return None
        raise


def cond(predicate: Any, if_true: Branch, if_false: Branch, operands: Sequence[Any]) -> Any:
    for branch in (if_true, if_false):
        if not callable(branch):
            raise RefusedError(f"A branch is a function, not {branch!r:.60}.")
    given = Operands((predicate, operands), None, is_constant)
    if (truth := truth_of(predicate)) is None:
        assert given.adapter is not None
        return _Traced(given.adapter, predicate, operands).choose(if_true, if_false)
    branch = if_true if truth else if_false
    result = Operands(call_plainly(branch, Words(branch), operands, {}, None), None, is_constant)
    if (adapter := result.adapter or given.adapter) is not None:
        result.convert_numbers(adapter, given.arrays if adapter is given.adapter else ())
    return result.with_arrays(result.arrays)


class _Traced:
    """A choice whose condition has no value. Both branches are traced, and must agree."""

    def __init__(self, adapter: Adapter, predicate: Array, operands: Sequence[Any]) -> None:
        self._adapter, self._predicate = adapter, adapter.xp.astype(predicate, adapter.xp.bool)
        self._call = Operands(operands, adapter, is_constant)
        self._generators = carried_among(self._call.leaves)
        self._first: Operands | None = None
        self._layouts: list[tuple[Any, str]] = []

    def choose(self, if_true: Branch, if_false: Branch) -> Any:
        if not all(generator._is_stand_in() for generator in self._generators):
            raise NeedsValues("a branch of ctp.cond has a generator that is no argument of ctp.jit")
        with exported(self._generators) as (states, self._makers):
            arrays = [*self._call.arrays, *states]
            results = choose(self._adapter, self._predicate, self._flat, if_true, if_false, arrays)
        assert self._first is not None
        count = len(self._first.places)
        for generator, state in zip(self._generators, results[count:], strict=True):
            generator._catch_up(state)
        return self._first.with_arrays(results[:count])

    def _flat(self, branch: Branch, arrays: Sequence[Array]) -> list[Array]:
        return traced("cond", self._adapter, self._apply, branch, arrays)

    def _apply(self, branch: Branch, arrays: Sequence[Array]) -> list[Array]:
        count, generators = len(self._call.places), self._generators
        stand_ins = [make(state) for make, state in zip(self._makers, arrays[count:], strict=True)]

        def apply(arrays: Sequence[Array]) -> Any:
            return branch(*replaced(self._call.with_arrays(arrays), generators, stand_ins))

        with calling(self._adapter) as caller:
            result = replaced(caller.call(apply, arrays[:count]), stand_ins, generators)
        return [*self._arrays_of(result), *(x._export()[0] for x in stand_ins)]

    def _arrays_of(self, tree: Any) -> list[Array]:
        adapter, first = self._adapter, self._first
        if first is not None:
            leaves = trees.leaves_like(first.structure, tree, "One branch's result")
            tree = trees.unflatten(first.structure, leaves)
        result = Operands(tree, adapter)
        refuse_hidden_arrays(result.leaves, "A branch's result", self._call.leaves)
        result.convert_numbers(adapter, [*self._call.arrays, self._predicate])
        arrays = result.drop_arrays()
        layouts = [(adapter.arrays.shape(x), adapter.dtypes.name(x.dtype)) for x in arrays]
        if first is None:
            self._first, self._layouts = result, layouts
        elif (first.places, first.leaves) != (result.places, result.leaves):
            raise DTypeError("The results of two branches can differ only in arrays and numbers.")
        for ours, theirs in zip(self._layouts, layouts, strict=True):
            for error, a, b in zip((ShapeError, DTypeError), ours, theirs, strict=True):
                if a != b:
                    raise error(f"The branches must give like results, but one has {a}, one {b}.")
        return arrays


def choose(
    adapter: Adapter,
    predicate: Array,
    flat: Callable[[Branch, Sequence[Array]], list[Array]],
    if_true: Branch,
    if_false: Branch,
    arrays: Sequence[Array],
) -> Sequence[Array]:
    """Return `flat(branch, arrays)`, for the branch that a traced predicate picks."""
    tracer, xp = adapter.transforms.tracer, adapter.xp
    assert tracer is not None
    if tracer.loops is not None:
        first, second = (_bound(flat, branch) for branch in (if_true, if_false))
        return tracer.loops.cond(predicate, first, second, arrays)
    results = [
        flat(_gated_reads(adapter, taken, branch), [_gated(adapter, taken, x) for x in arrays])
        for taken, branch in ((predicate, if_true), (xp.logical_not(predicate), if_false))
    ]
    where = adapter.devices.routed(xp.where)
    return [where(predicate, x, y) for x, y in zip(*results, strict=True)]


def _bound(flat: Callable[[Branch, Sequence[Array]], list[Array]], branch: Branch) -> Flat:
    return lambda *arrays: flat(branch, arrays)


def _may_vary(adapter: Adapter, x: Array) -> bool:
    tracer = adapter.transforms.tracer
    is_floating = _dtypes.spelling(x.dtype) in _dtypes.FLOATING
    return is_floating and tracer is not None and tracer.may_differentiate([x])


def _gated(adapter: Adapter, is_taken: Array, x: Array) -> Array:
    """Return `x`, with no gradient from a branch that is not taken, which may be NaN."""
    tracer = adapter.transforms.tracer
    assert tracer is not None
    return adapter.xp.where(is_taken, x, tracer.stop_gradient(x)) if _may_vary(adapter, x) else x


def _gated_reads(adapter: Adapter, is_taken: Array, branch: Branch) -> Branch:
    """Do the same for the arrays that the branch reads by name."""

    def is_wanted(node: Node) -> bool:
        return node.adapter is adapter and _may_vary(adapter, node.value)

    reads = Reads((branch,))
    inputs = replaceable(reads, is_wanted)
    if "grad" in active.kinds and len(inputs) < sum(map(is_wanted, reads.nodes)):
        raise NeedsValues("a branch of ctp.cond reads an array through a class")
    if not inputs:
        return branch

    def gated(*args: Any) -> Any:
        arrays = [_gated(adapter, is_taken, node.value) for node in inputs]
        substitution = Substitution(reads, inputs, arrays)
        result = substitution.roots[0](*args)
        substitution.write_back()
        return result

    return gated
