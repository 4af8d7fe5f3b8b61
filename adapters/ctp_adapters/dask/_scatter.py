"""Updating rows by lazy indices, when both the array and the indices may be larger than a worker.

Each chunk of the indices gives each chunk of the array its share of the updates. Shares are joined
in a tree, in their order, and are combined whenever they outgrow the chunk that they are for.
"""

from functools import partial
from itertools import accumulate
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

import ctp
from ctp._adapter_api import Array, BoundsError
from ctp._portable.arguments import is_known
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask._alignment import aligned
from ctp_adapters.dask._blocks import merged_in_tree
from ctp_adapters.dask._private import meta_of

_FAN_IN = 4
#: Rows within a chunk, and a value for each.
Share = tuple[Any, Any]


def scatter(x: Array, rows: Array, values: Array, *, operation: str, drops: bool) -> Array:
    x, rows, values = map(chunks.tidy, (x, rows, values))
    rows, values = aligned((rows, [0]), (values, range(x.ndim)))
    wanted = (rows.chunks[0], *x.chunks[1:])
    values = values.rechunk(
        {a: sizes for a, sizes in enumerate(wanted) if values.shape[a] != 1 and is_known(*sizes)}
    )
    token = tokenize(x, rows, values, operation)
    name, graph = f"at-{token}", dict[Any, Any]()
    starts = [0, *accumulate(x.chunks[0])]
    for index in np.ndindex(*x.numblocks):
        start, stop = starts[index[0] : index[0] + 2]
        keys = []
        for j in range(rows.npartitions):
            own = [
                i if n > 1 else 0 for i, n in zip((j, *index[1:]), values.numblocks, strict=True)
            ]
            keys.append((f"share-{token}", *index, j))
            task = partial(_share, operation, start, stop, x.shape[0])
            graph[keys[-1]] = task, (rows.name, j), (values.name, *own)
        join = partial(_joined, operation, stop - start)
        shares = merged_in_tree(graph, (f"join-{token}", *index), keys, join, _FAN_IN)
        graph[name, *index] = partial(_apply, operation), (x.name, *index), *shares
    layers = HighLevelGraph.from_collections(name, graph, dependencies=[x, rows, values])
    return da.Array(layers, name, x.chunks, meta=meta_of(x))


def _share(operation: str, start: int, stop: int, length: int, rows: Any, values: Any) -> Share:
    if rows.size and rows.max() == length:
        raise BoundsError("An index of `at` is out of range.")
    values = np.broadcast_to(values, (rows.size, *values.shape[1:]))
    if stop - start < length:
        mine = (rows >= start) & (rows < stop)
        rows, values = rows[mine] - start, values[mine]
    return _combined(operation, stop - start, rows, values)


def _joined(operation: str, length: int, *shares: Share) -> Share:
    return _combined(operation, length, *map(np.concat, zip(*shares, strict=True)))


def _combined(operation: str, length: int, rows: Any, values: Any) -> Share:
    """Return updates that do the same, and are at most `length` in number."""
    if rows.size <= length:
        return rows, values
    table = np.zeros((length, *values.shape[1:]), values.dtype)
    if operation == "multiply":
        table += 1
    elif operation != "add":
        table[rows] = values  # For an extreme, it does no harm to count a value twice.
    table = table if operation == "set" else _apply(operation, table, (rows, values))
    used = np.flatnonzero(np.bincount(rows))
    return used, table[used]


def _apply(operation: str, block: Any, *shares: Share) -> Any:
    rows, values = map(np.concat, zip(*shares, strict=True))
    method = {"minimum": "min", "maximum": "max"}.get(operation, operation)
    return getattr(ctp.extra.at(block)[rows], method)(values)
