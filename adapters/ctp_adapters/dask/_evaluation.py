"""Computing Dask arrays now, where their chunks live."""

from collections.abc import Sequence

import dask

from ctp._adapter_api import Array


def evaluate(arrays: list[Array]) -> Sequence[Array]:
    persisted = dask.persist(*arrays)
    if any(type(chunk).__name__ == "Future" for x in persisted for chunk in x.dask.values()):
        from distributed import futures_of, wait

        # On a cluster, `persist` only starts the work, and keeps an error to itself.
        for future in wait(futures_of(list(persisted))).done:
            if future.status != "finished":
                future.result()
    return persisted
