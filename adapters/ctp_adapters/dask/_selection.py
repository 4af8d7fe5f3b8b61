"""Finding the elements of given ranks along an axis that fits no chunk, with no sort of the whole.

Each pass over the data counts the elements below some candidate keys, and so settles the next bits
of each wanted key. A pass has its own copy of the tasks that make the data, which waits for the
pass before it. With one copy, Dask would keep every chunk from the first pass to the last.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ctp._adapter_api import Array
from ctp._portable.arguments import is_known
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask._alignment import aligned
from ctp_adapters.dask._blocks import bare, blockwise
from ctp_adapters.dask._keys import keys_of, values_of, width
from ctp_adapters.dask._private import made_again

#: `is_short(reached, total, targets)` tells whether a running count or weight is short of a target.
Test = Callable[[Any, Any, Any], Any]
#: The most candidates in one table of counts.
_TABLE = 2**18


def is_needed(x: Array) -> bool:
    """Tell whether the last axis is in several chunks, and may be too long to gather."""
    return x.numblocks[-1] > 1 and not x.shape[-1] * x.itemsize <= chunks.limit()


def select(x: Array, weights: Array | None, targets: Array, *, is_short: Test) -> Array:
    """Return for each target the first element, in order, whose running weight reaches it."""
    last, count = x.ndim - 1, targets.shape[-1]
    x, labels = chunks.tidy(x), range(x.ndim)
    if weights is not None:
        x, weights = aligned((x, labels), (chunks.tidy(weights), labels), summed=[last])
        weights = weights.rechunk(x.chunks) if is_known(*x.shape) else weights
    layout = (*x.chunks[:-1], (count,))
    targets = da.broadcast_to(targets, (*x.shape[:-1], count)).rechunk(layout)
    most = min(16, max(4, int(math.log2(max(1, _TABLE // (math.prod(x.chunksize[:-1]) * count))))))
    left = width(x.dtype)
    bits, found = math.ceil(left / math.ceil(left / most)), da.zeros_like(targets, dtype=np.uint64)
    target, digit = x.ndim, x.ndim + 1
    rows, table = [*range(last), target], [*labels, target, digit]
    dtype, before = np.dtype(np.int64 if weights is None else np.float64), targets
    while left:
        bits = min(bits, left)
        left -= bits
        data, own = (a if a is None else made_again(a, before) for a in (x, weights))
        operands = (data, labels), (own, None if own is None else labels), (found, rows)
        options = {"adjust_chunks": {last: 1}, "new_axes": {digit: 2**bits + 1}}
        counts = blockwise("count", partial(_count, bits, left), table, dtype, *operands, **options)
        settled = (counts.sum(axis=last), [*rows, digit]), (targets, rows), (found, rows)
        before = found = blockwise(
            "narrow", partial(_narrow, is_short, left), rows, np.uint64, *settled
        )
    return found.map_blocks(partial(values_of, dtype=x.dtype), meta=chunks.blank(x.ndim, x.dtype))


def _count(bits: int, left: int, block: Any, weights: Any, found: Any) -> Any:
    """For each next digit, count the elements up to the last key that has it; and then all."""
    keys, digits = keys_of(block), np.arange(2**bits, dtype=np.uint64)
    ends = (found[..., None] | digits << left | (1 << left) - 1).astype(keys.dtype)
    counts = np.empty((*found.shape, 2**bits + 1), np.int64 if weights is None else np.float64)
    for row in np.ndindex(keys.shape[:-1]):
        if weights is None:
            counts[row][:, :-1] = np.searchsorted(np.sort(keys[row]), ends[row], "right")
            counts[row][:, -1] = keys.shape[-1]
        else:
            order = np.argsort(keys[row], stable=True)
            sums = np.cumulative_sum(weights[row][order], dtype=np.float64, include_initial=True)
            counts[row][:, :-1] = sums[np.searchsorted(keys[row][order], ends[row], "right")]
            counts[row][:, -1] = sums[-1]
    return counts[..., None, :, :]


@np.errstate(all="ignore")
def _narrow(is_short: Test, left: int, counts: Any, targets: Any, found: Any) -> Any:
    counts = bare(counts)
    reached, total = counts[..., :-1], counts[..., -1:]
    goes_on = is_short(reached, total, targets[..., None]) & (reached < reached[..., -1:])
    return found | np.argmin(goes_on, axis=-1).astype(np.uint64) << left
