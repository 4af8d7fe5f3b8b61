"""Computing Dask arrays now, where their chunks live."""

import asyncio
import uuid
from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np

from ctp._adapter_api import Array
from ctp._portable.arguments import is_known
from ctp_adapters.dask._private import meta_of

#: The bytes of a result that may travel with every graph that uses it.
_SMALL = 2**20


def evaluate(arrays: list[Array]) -> Sequence[Array]:
    persisted = dask.persist(*arrays)
    if not any(type(chunk).__name__ == "Future" for x in persisted for chunk in x.dask.values()):
        return persisted
    client = _finish(persisted)
    persisted = [_fetch_if_small(x) for x in persisted]
    # The client's loop must pass on the release of those futures before it sends another graph.
    client.sync(asyncio.sleep, 0)
    return persisted


def _finish(arrays: Sequence[Array]) -> Any:
    """Wait, and return the client. `persist` only starts the work, and keeps an error to itself."""
    from distributed import futures_of, wait

    futures = futures_of(list(arrays))
    for future in wait(futures).done:
        if future.status != "finished":
            future.result()
    return futures[0].client


def _fetch_if_small(x: Array) -> Array:
    """Bring a small result to the client, so that the scheduler forgets how it was made.

    While the workers hold a result, the scheduler keeps all the tasks behind it, with their
    priorities. A later pass over the same data then reads it all before it uses any.
    """
    from distributed import futures_of

    futures = {future.key: future for future in futures_of(x)}
    if not futures or not isinstance(meta_of(x), np.ndarray):
        return x
    client = next(iter(futures.values())).client
    sizes = [x.nbytes] if is_known(x.size) else client.nbytes(list(futures)).values()
    if sum(sizes) > _SMALL:
        return x
    name = f"array-{uuid.uuid4().hex}"
    graph = {(name, *key[1:]): chunk for key, chunk in client.gather(futures).items()}
    return da.Array(graph, name, x.chunks, meta=meta_of(x))
