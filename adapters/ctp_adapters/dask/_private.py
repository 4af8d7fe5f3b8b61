"""All that ctp uses of Dask that is private."""

from types import NoneType
from typing import Any

import dask.array as da
import numpy as np
from dask._task_spec import Alias, DataNode, Task, TaskRef, convert_legacy_graph
from dask.base import tokenize
from dask.core import flatten
from dask.graph_manipulation import checkpoint
from dask.highlevelgraph import HighLevelGraph

from ctp._adapter_api import Array


def meta_of(x: Array) -> Any:
    """Return an empty array like a chunk of `x`. If Dask cannot say, chunks count as NumPy's."""
    meta = getattr(x, "_meta", None)
    return np.empty((0,) * x.ndim, x.dtype) if meta is None else meta


def made_again(x: Array, after: Array) -> Array:
    """Return `x` with its own copy of the tasks that make it, which wait for `after`.

    `dask.graph_manipulation.bind` means to do this, but breaks the graph of a rechunking. Stored
    data is not copied, and nor is a peer-to-peer shuffle, whose parts can be fetched only once.
    """
    gate, token = checkpoint(after), tokenize(x, after)
    tasks = convert_legacy_graph(dict(x.__dask_graph__()))

    def is_repeatable(key: Any) -> bool:
        node = tasks.get(key)
        if type(node) not in (Task, Alias) or key in node.dependencies:
            return False
        return all(
            type(tasks.get(k)) in (Task, Alias, DataNode, NoneType) for k in node.dependencies
        )

    outputs = list(flatten(x.__dask_keys__()))
    names, pending = {}, list(outputs)
    while pending:
        if (key := pending.pop()) not in names and is_repeatable(key):
            own = key if isinstance(key, tuple) else (key,)
            names[key] = (f"{own[0]}-{token}", *own[1:])
            pending += tasks[key].dependencies
    name, graph = f"again-{token}", {}
    for key, new in names.items():
        node = tasks[key]
        renamed = {k: names[k] for k in node.dependencies if k in names}
        inner = node.substitute(renamed, key=new)
        graph[new] = inner if renamed else Task(new, _first, inner, TaskRef(gate.key))
    graph |= {(name, *key[1:]): Alias((name, *key[1:]), names.get(key, key)) for key in outputs}
    layers = HighLevelGraph.from_collections(name, graph, dependencies=[x, gate])
    return da.Array(layers, name, x.chunks, meta=meta_of(x))


def _first(value: Any, _: Any) -> Any:
    return value
