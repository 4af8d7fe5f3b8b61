"""Keys for Dask's `[]`, which misreads empty chunks and a backward slice from before the start."""

from typing import Any

import dask.array as da
import numpy as np

from ctp._adapter_api import Array
from ctp_adapters.dask import _chunks as chunks

_ALL = slice(None)


def normalised(x: Array, key: Any) -> tuple[Array, Any]:
    """Return an equal array and key that Dask reads rightly."""
    entries = list(key) if isinstance(key, tuple) else [key]
    ranks = list(map(_rank, entries))
    if isinstance(key, str) or sum(ranks) > x.ndim or sum(e is ... for e in entries) > 1:
        return x, key
    axis, indexed = 0, list[int]()
    for i, (entry, rank) in enumerate(zip(entries, ranks, strict=True)):
        if isinstance(entry, slice):
            entries[i] = _in_range(entry, x.shape[axis])
        elif isinstance(entry, da.Array):
            entries[i] = chunks.tidy(entry)
            # Dask would broadcast such an axis to each of its chunks.
            indexed += [a for a, length in enumerate(x.shape) if length <= 1]
        # Whole axes keep their chunks, which other arrays may share.
        if not (isinstance(entry, slice) and entry == _ALL):
            indexed += range(axis, axis + rank)
        axis += x.ndim - sum(ranks) if entry is ... else rank
    return chunks.tidy(x, indexed), tuple(entries) if isinstance(key, tuple) else entries[0]


def _rank(entry: Any) -> int:
    """Return how many axes an entry of a key stands for, not counting those of an ellipsis."""
    if isinstance(entry, da.Array | np.ndarray) and entry.dtype == bool:
        return entry.ndim
    return 0 if entry is None or entry is ... else 1


def _in_range(entry: slice, length: Any) -> slice:
    start, step = entry.start, entry.step
    are_integers = isinstance(start, int | np.integer) and isinstance(step, int | np.integer)
    return slice(0, 0) if are_integers and step < 0 and start < -length else entry
