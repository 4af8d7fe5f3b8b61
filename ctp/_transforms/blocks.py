"""`map_blocks` and `sum_blocks`."""

from collections.abc import Callable, Sequence
from typing import Any

from ctp._backends.lookup import adapter_of, find_adapter
from ctp._base import trees
from ctp._base.errors import DTypeError, RefusedError, ShapeError
from ctp._base.types import Array
from ctp._portable import arguments
from ctp._seam.adapter import Adapter
from ctp._transforms.calling import Words
from ctp._transforms.carrying import carried_among, without_draws
from ctp._transforms.compilation import call_plainly
from ctp._transforms.loops import evaluate, scan
from ctp._transforms.operands import SHORT, Operands, refuse_to_unroll

_RESULT = "The result for a block"
#: A result's structure, and its leaves with `None` for each array.
Form = tuple[trees.Structure, list[Any]]


def over_blocks(
    function: Callable[..., Any], data: Any, args: Sequence[Any], rows: Any, *, adds: bool
) -> Any:
    if not callable(function):
        raise RefusedError(f"Expected a function, not {function!r:.60}.")
    rows = None if rows is None else arguments.count(rows, "rows=", least=1)
    given = Operands(data)
    if (adapter := given.adapter) is None or not given.has_only_arrays():
        raise DTypeError("data is a tree of arrays. Pass any other value as a further argument.")
    arrays = given.drop_arrays()
    lengths = [adapter.arrays.shape(x)[:1] for x in arrays]
    if () in lengths or len(set(lengths) - {(None,)}) > 1:
        raise ShapeError(f"The first axes of data must have one length, but have {lengths}.")
    block = _Block(function, (given.structure, given.leaves), given.places, adds)
    if (chunks := adapter.transforms.chunks) is not None:
        if carried_among(trees.flatten(args)[0]):
            raise RefusedError("Each chunk would get the same random numbers. Draw them into data.")
        results, form = chunks.over_blocks(block, arrays, args, rows, adds=adds)
    else:
        results, form = _in_turn(adapter, block, arrays, args, rows)
    rest = iter(results)
    return trees.unflatten(form[0], [next(rest) if x is ... else x for x in form[1]])


class _Block:
    """Calls the function on one block. It pickles, so that it can travel to a worker."""

    def __init__(self, function: Any, form: Form, places: Sequence[int], adds: bool) -> None:
        self._function, self._form, self._places, self.adds = function, form, places, adds

    def __call__(self, arrays: Sequence[Array], args: Sequence[Any]) -> tuple[list[Array], Form]:
        """Return the arrays of the result, and the rest of it, with `...` for each array."""
        placed, adapter = dict(zip(self._places, arrays, strict=True)), adapter_of(arrays[0])
        data = trees.unflatten(self._form[0], map(placed.get, range(len(self._form[1]))))
        words = Words(self._function)
        tree = call_plainly(self._function, words, (data, *args), {}, None)
        leaves, structure = trees.flatten(tree)
        result = Operands([on_block(adapter, x) for x in leaves], adapter)
        result.convert_numbers(adapter, arrays)
        if not self.adds and any(x.ndim == 0 for x in result.arrays):
            raise ShapeError(f"{_RESULT} has no axis to join along. To add, use ctp.sum_blocks.")
        return result.arrays, (structure, result.with_arrays([...] * len(result.places)))

    def on_chunk(self, arrays: Sequence[Array], args: Sequence[Any]) -> tuple[list[Array], Form]:
        if len({x.shape[0] for x in arrays}) > 1:
            raise ShapeError("The arrays of data have chunks of unequal length.")
        with without_draws():
            return self(arrays, args)

    def check(self, first: tuple[Sequence[Any], Form], other: tuple[Sequence[Any], Form]) -> None:
        """Refuse two results that cannot be joined or added."""
        if first[1] != other[1]:
            raise ShapeError(f"{_RESULT} can vary only in its arrays and numbers.")
        for x, y in zip(first[0], other[0], strict=True):
            if x.shape[not self.adds :] != y.shape[not self.adds :] or x.ndim != y.ndim:
                shapes = f"{tuple(x.shape)} and {tuple(y.shape)}"
                raise ShapeError(f"{_RESULT} must keep its shape, but has {shapes}.")
            if x.dtype != y.dtype:
                raise DTypeError(f"{_RESULT} must keep its dtype, but has {x.dtype} and {y.dtype}.")


def on_block(adapter: Adapter, x: Any) -> Any:
    """On a chunk, a function of the lazy library's own namespace gives a lazy array again."""
    owner = find_adapter(x)
    chunks = None if owner in (None, adapter) else owner.transforms.chunks
    return x if chunks is None else chunks.computed(x)


def _in_turn(
    adapter: Adapter, block: _Block, arrays: Sequence[Array], args: Sequence[Any], rows: int | None
) -> tuple[Sequence[Array], Form]:
    xp, n, tracer = adapter.xp, arrays[0].shape[0], adapter.transforms.tracer
    rows = max(1, n if rows is None else min(rows, n))
    starts: Sequence[int] = range(0, max(n, 1), rows)
    #: Results that are yet to be joined or added, each with the number of blocks that it is for.
    pending: list[tuple[int, Sequence[Array]]] = []
    first = None
    if tracer and tracer.loops and tracer.is_tracing(arrays) and n // rows > 1:
        first, starts = _scanned(adapter, block, arrays, args, rows), starts[n // rows :]
        pending.append((n, first[0]))
    refuse_to_unroll(len(starts), "blocks")
    for start in starts:
        result = block([x[start : min(start + rows, n), ...] for x in arrays], args)
        block.check(first := first or result, result)
        pending.append((1, evaluate(result[0]) if len(starts) > 1 else result[0]))
        # Sums are added as a tree, so that they stay accurate and few are kept.
        while block.adds and len(pending) >= SHORT and pending[-SHORT][0] == pending[-1][0]:
            pending[-SHORT:] = [
                (SHORT * pending[-1][0], evaluate(_merged(xp, pending[-SHORT:], True)))
            ]
    assert first is not None
    dtypes = [x.dtype for x in first[0]]
    results = _merged(xp, pending, block.adds)
    pairs = zip(results, dtypes, strict=True)
    return [
        xp.astype(x, d, copy=False) if xp.isdtype(d, "real floating") else x for x, d in pairs
    ], first[1]


def _total(xp: Any, x: Array) -> Array:
    return xp.count_nonzero(x, axis=0) if x.dtype == xp.bool else xp.sum(x, axis=0)


def _merged(xp: Any, pending: Sequence[tuple[int, Sequence[Array]]], adds: bool) -> list[Array]:
    columns = list(zip(*[arrays for _, arrays in pending], strict=True))
    if adds:
        return [_total(xp, xp.stack(column)) for column in columns]
    return [xp.concat(column) if len(column) > 1 else column[0] for column in columns]


def _scanned(
    adapter: Adapter, block: _Block, arrays: Sequence[Array], args: Sequence[Any], rows: int
) -> tuple[list[Array], Form]:
    """Do the whole blocks in a loop of the library's, so that the function is traced once."""
    xp, count, forms = adapter.xp, arrays[0].shape[0] // rows, []

    def step(_: None, arrays: Sequence[Array]) -> tuple[None, list[Array]]:
        results, form = block(arrays, args)
        forms.append(form)
        return None, results

    stacks = [xp.reshape(x[: count * rows, ...], (count, rows, *x.shape[1:])) for x in arrays]
    results = scan(step, None, stacks)[1]
    if block.adds:
        return [_total(xp, x) for x in results], forms[-1]
    return [xp.reshape(x, (count * x.shape[1], *x.shape[2:])) for x in results], forms[-1]
