"""Functions of the user's on blocks of rows, with one task for each chunk."""

import math
import pickle
import uuid
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from ctp._adapter_api import Array, ShapeError, trees
from ctp._portable.arguments import is_known
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask._blocks import merged_in_tree
from ctp_adapters.dask._shipping import packed, unpacked

Arrays = Sequence[Array]
Graph = dict[Any, Any]
#: How many partial sums a task adds.
_FAN_IN = 16


@dataclass
class _Tree:
    """A tree whose classes stay pickled as it travels, so that a worker unpickles them only once.

    To unpickle a class of a script sets all its members anew, and compiled code would see a change.
    """

    form: bytes
    leaves: Sequence[Any]

    def whole(self) -> Any:
        return trees.unflatten(unpacked(self.form), self.leaves)


class Rows:
    def computed(self, x: Array) -> Array:
        return np.asarray(x.compute(scheduler="synchronous"))

    def over_blocks(
        self, block: Any, arrays: Arrays, args: Sequence[Any], rows: int | None, *, adds: bool
    ) -> tuple[Arrays, Any]:
        name, arrays = f"blocks-{uuid.uuid4().hex}", _in_rows("A function of blocks", arrays, rows)
        leaves, structure = trees.flatten(tuple(args))
        lazy = {i: x for i, x in enumerate(leaves) if isinstance(x, da.Array)}
        lazy = {i: chunks.whole("An argument", x, range(x.ndim)) for i, x in lazy.items()}
        values = packed([None if i in lazy else x for i, x in enumerate(leaves)])
        fill, code = partial(_filled, packed(structure), values, list(lazy)), packed(block)
        count, sample = _try_out(unpacked(code), arrays, fill, list(lazy.values()))
        keeps_rows = [not adds and len(x) == count for x in sample[0]]
        expected = _Tree(packed(sample[1]), [x if adds else x[:0] for x in sample[0]])
        # As tasks of their own, these reach each worker once.
        shared = [(f"{part}-{name}", 0) for part in ("function", "arguments", "form")]
        graph: Graph = {
            shared[0]: (bytes, code),
            shared[1]: (fill, *[_key(x, 0) for x in lazy.values()]),
            shared[2]: (partial(_Tree, expected.form, expected.leaves),),
        }
        keys = [(name, i) for i in range(arrays[0].numblocks[0])]
        for i, key in enumerate(keys):
            graph[key] = partial(_apply, tuple(keeps_rows)), *shared, *[_key(x, i) for x in arrays]
        if adds:
            dtypes = [np.zeros(1, x.dtype).sum().dtype for x in sample[0]]
            sums = merged_in_tree(graph, (f"sum-{name}",), keys, partial(_added, None), _FAN_IN)
            keys, layouts = [(f"total-{name}", 0)], [x.shape for x in sample[0]]
            graph[keys[0]] = partial(_added, tuple(dtypes)), *sums
        else:
            dtypes, sizes = [x.dtype for x in sample[0]], arrays[0].chunks[0]
            pairs = zip(sample[0], keeps_rows, strict=True)
            layouts = [
                (sizes if same else (math.nan,) * len(keys), *x.shape[1:]) for x, same in pairs
            ]
        layers = HighLevelGraph.from_collections(name, graph, [*arrays, *lazy.values()])
        return _parts(layers, name, keys, layouts, dtypes), sample[1]

    def scan(
        self,
        within: Callable[[Arrays], Arrays],
        join: Callable[[Arrays, Arrays], Arrays],
        arrays: Arrays,
    ) -> Arrays:
        name, arrays = f"scan-{uuid.uuid4().hex}", _in_rows("associative_scan", arrays, None)
        code, graph = (f"function-{name}", 0), Graph()
        graph[code], carry = (bytes, packed((within, join))), None
        for i in range(arrays[0].numblocks[0]):
            own = f"within-{name}", i
            graph[own] = _scan_within, code, *[_key(x, i) for x in arrays]
            graph[name, i] = _scan_joined, code, carry, own
            graph[f"carry-{name}", i], carry = (_carry, code, carry, own), (f"carry-{name}", i)
        layers = HighLevelGraph.from_collections(name, graph, arrays)
        keys = [(name, i) for i in range(arrays[0].numblocks[0])]
        layouts = [(x.chunks[0], *x.shape[1:]) for x in arrays]
        return _parts(layers, name, keys, layouts, [x.dtype for x in arrays])


def _in_rows(function: str, arrays: Arrays, rows: int | None) -> list[Array]:
    """Give the arrays the same chunks along the first axis, and one chunk along each other."""
    arrays = [chunks.whole(function, x, range(1, x.ndim)) for x in arrays]
    if not all(is_known(x.shape[0]) for x in arrays):
        if rows is not None or len({x.numblocks[0] for x in arrays}) > 1:
            raise ShapeError(f"{function} needs the sizes here. Call compute_chunk_sizes() first.")
        return arrays
    ends = np.unique([0, *(end for x in arrays for end in np.cumsum(x.chunks[0]))])
    most = rows or max(ends[-1], 1)
    sizes = [min(most, n - start) for n in np.diff(ends) for start in range(0, n, most)]
    return [x.rechunk({0: tuple(map(int, sizes or [0]))}) for x in arrays]


def _key(x: Array, row: int) -> tuple[Any, ...]:
    return (x.name, row, *[0] * (x.ndim - 1)) if x.ndim else (x.name,)


def _filled(form: bytes, values: bytes, places: Sequence[int], *arrays: Any) -> _Tree:
    placed = dict(zip(places, map(np.asarray, arrays), strict=True))
    return _Tree(form, [placed.get(i, x) for i, x in enumerate(pickle.loads(values))])


def _try_out(
    block: Any, arrays: Arrays, fill: Callable[..., _Tree], lazy: Arrays
) -> tuple[int, Any]:
    """Return a number of rows, and the result for so many, to learn its shapes and dtypes.

    Ones will do for most functions, and keep the result lazy. Any other gets the first chunk.
    """
    first = arrays[0].chunks[0][0]
    try:
        count = min(first, 3) if is_known(first) else 3
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            data = [np.ones((count, *x.shape[1:]), x.dtype) for x in arrays]
            args = fill(*[np.ones(x.shape, x.dtype) for x in lazy]).whole()
            return count, block.on_chunk(data, args)
    except Exception:
        data, shared = dask.compute([x.blocks[0] for x in arrays], lazy)
    return len(data[0]), block.on_chunk(data, fill(*shared).whole())


def _apply(
    keeps_rows: Sequence[bool], code: bytes, args: _Tree, expected: _Tree, *data: Any
) -> Arrays:
    block = unpacked(code)
    result = block.on_chunk(data, args.whole())
    block.check((expected.leaves, unpacked(expected.form)), result)
    for x, same in zip(result[0], keeps_rows, strict=True):
        if same and len(x) != len(data[0]):
            raise ShapeError(
                f"The function gave {len(x)} rows for a block of {len(data[0])}, though in a trial "
                "it kept their number. On Dask, filter with a mask outside it."
            )
    return result[0]


def _added(dtypes: Sequence[Any] | None, *results: Arrays) -> Arrays:
    """Add in double precision. The last task converts back."""
    totals = []
    for terms in zip(*results, strict=True):
        is_floating = terms[0].dtype.kind in "fcV"
        totals.append(np.sum(terms, 0, chunks.wide(terms[0].dtype) if is_floating else None))
    return totals if dtypes is None else list(map(np.asarray, totals, dtypes))


def _parts(layers: Any, source: str, keys: Sequence[Any], layouts: Any, dtypes: Any) -> list[Array]:
    """Make an array of each place in the lists that these tasks return."""
    arrays = []
    for place, (layout, dtype) in enumerate(zip(layouts, dtypes, strict=True)):
        name, sizes = f"part-{place}-{source}", [n if type(n) is tuple else (n,) for n in layout]
        own = zip(np.ndindex(*map(len, sizes)), keys, strict=True)
        layer = {(name, *index): (itemgetter(place), key) for index, key in own}
        graph = HighLevelGraph(
            {**layers.layers, name: layer}, {**layers.dependencies, name: {source}}
        )
        arrays.append(da.Array(graph, name, tuple(sizes), meta=chunks.blank(len(sizes), dtype)))
    return arrays


def _scan_within(code: bytes, *data: Any) -> Arrays:
    if len(set(map(len, data))) > 1:
        raise ShapeError("The arrays of xs have chunks of unequal length.")
    return unpacked(code)[0](data)


def _scan_joined(code: bytes, before: Arrays | None, own: Arrays) -> Arrays:
    return own if before is None else unpacked(code)[1](before, own)


def _carry(code: bytes, before: Arrays | None, own: Arrays) -> Arrays | None:
    return _scan_joined(code, before, [x[-1:].copy() for x in own]) if len(own[0]) else before
