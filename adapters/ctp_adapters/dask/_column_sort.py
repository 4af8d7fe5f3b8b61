"""Sorting an axis that fits no chunk, by a form of Leighton's columnsort (1985).

The axis is cut into `k` chunks of `k * q` elements.

1. Each chunk is sorted, and dealt out like cards to `k` columns.
2. Each column is sorted. It has every `k`th element of every chunk, so an element whose final place
   is `p` now lies within `k` of the place `p / k`.
3. Each chunk of the result takes from every column the places where its own elements can be, sorts
   those, and drops the margins.

All sizes are fixed in advance, so no data can skew them, and both exchanges are plain rechunkings.
"""

import math
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ctp._adapter_api import Array, DType
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask._keys import is_floating, keys_of, values_of

#: Into how many parts a round of an exchange cuts each chunk. With 20, small workers died.
_FAN_OUT = 8
_LAST = np.uint64(2**64 - 1)
#: The keys of float64 from infinity on are free, and serve to tell zeros apart, and NaNs.
_ROOM = np.uint64(2**51)
_ZERO, _INFINITY = keys_of(np.array([0, np.inf]))


def sort(x: Array, *, indices: bool, descending: bool) -> Array:
    """Sort the last axis stably, and return the values or their indices."""
    original, n, last = x.chunks, x.shape[-1], x.ndim - 1
    # The margins add 2 * k * k elements to a chunk, which should not outweigh it.
    k = math.ceil(n / max(x.chunksize[-1], (4 * n * n) ** (1 / 3)))
    q = math.ceil(n / k / k)
    room = max(math.prod(x.chunksize), k * q) * x.itemsize
    sizes = tuple(min(k * q, max(n - i * k * q, 0)) for i in range(k))
    x = x.rechunk({**dict.fromkeys(range(last), "auto"), last: sizes}, block_size_limit=room)
    batch, words, window = x.chunks[:-1], 1 + indices, min(q + 2 * k, k * q)

    def stage(function: Any, source: Array, rows: int) -> Array:
        """Make a row of `k` pieces in each task, and give each task a piece of every row."""
        layout = (*batch, (1,) * k, (k,), (rows,), (words,))
        pieces = source.map_blocks(function, chunks=layout, meta=chunks.blank(last + 4, np.uint64))
        return _exchanged(pieces, last)

    columns = stage(partial(_deal, k, q, n, indices, descending), x[..., None, None, None], q)
    windows = stage(partial(_cut_windows, k, q, window), columns, window)
    dtype = np.dtype(np.intp) if indices else x.dtype
    result = windows.map_blocks(
        partial(_finish, sizes, q, dtype, descending),
        chunks=(*batch, sizes, (1,), (1,), (1,)),
        meta=chunks.blank(last + 4, dtype),
    )
    return chunks.tidy(result[..., 0, 0, 0]).rechunk(original)


def _exchanged(pieces: Array, axis: int) -> Array:
    """Transpose a square of pieces, held as a row in each chunk, by a few rounds of plain tasks.

    One round would need a task for every piece. Dask's peer-to-peer rechunking is faster, but keeps
    the pieces in buffers that it cannot spill, so that small workers pause for ever.
    """
    k = pieces.shape[axis]
    rounds = max(math.ceil(math.log(k, _FAN_OUT)), 1)
    fan = math.ceil(k ** (1 / rounds))
    for done in range(1, rounds + 1):
        sizes = {axis: fan**done, axis + 1: fan ** (rounds - done)}
        pieces = pieces.rechunk(sizes, threshold=k * k, method="tasks")
    return da.swapaxes(pieces, axis, axis + 1)


def _deal(
    k: int, q: int, n: int, indices: bool, descending: bool, block: Any, block_id: Any = ()
) -> Any:
    block, start = block[..., 0, 0, 0], block_id[-4] * k * q
    places, count = np.arange(start, start + k * q, dtype=np.uint64), block.shape[-1]
    if indices or not is_floating(block.dtype):
        keys = keys_of(block).astype(np.uint64, copy=False)
    else:
        keys = _distinct_keys(block, n - places[:count] if descending else places[:count])
    records = np.full((*block.shape[:-1], k * q, 1 + indices), _LAST)
    records[..., :count, 0] = ~keys if descending else keys
    if indices:
        records[..., 1] = places
    dealt = _sorted(records).reshape(*block.shape[:-1], 1, q, k, 1 + indices)
    return np.ascontiguousarray(dealt.swapaxes(-2, -3))


def _window_starts(k: int, q: int, window: int) -> Any:
    return np.clip(np.arange(k) * q - k, 0, k * q - window)


def _cut_windows(k: int, q: int, window: int, pieces: Any) -> Any:
    column = _sorted(pieces.reshape(*pieces.shape[:-4], k * q, pieces.shape[-1]))
    windows = [column[..., start : start + window, :] for start in _window_starts(k, q, window)]
    return np.stack(windows, axis=-3)[..., None, :, :, :]


def _finish(
    sizes: tuple[int, ...], q: int, dtype: DType, descending: bool, pieces: Any, block_id: Any = ()
) -> Any:
    *batch, _, k, window, words = pieces.shape
    chunk = block_id[-4]
    start = k * (chunk * q - _window_starts(k, q, window)[chunk])
    own = _sorted(pieces.reshape(*batch, k * window, words))[..., start : start + sizes[chunk], -1]
    if words == 2:
        return own.astype(dtype)[..., None, None, None]
    keys = ~own if descending else own
    values = _from_distinct_keys(keys, dtype) if is_floating(dtype) else values_of(keys, dtype)
    return values[..., None, None, None]


def _sorted(records: Any) -> Any:
    """Sort records by their first word, and then by their second if they have one."""
    if records.shape[-1] == 1:
        return np.sort(records[..., 0])[..., None]
    order = np.argsort(records[..., 0])
    keys, places = (np.take_along_axis(records[..., i], order, -1) for i in (0, 1))
    is_new = keys[..., 1:] != keys[..., :-1]
    if not is_new.all():
        # With the rank of its key above it, each index is sorted among those of equal keys.
        bits, ranks = int(places.max()).bit_length(), np.zeros(keys.shape, np.uint64)
        np.cumsum(is_new, axis=-1, out=ranks[..., 1:])
        if bits + keys.shape[-1].bit_length() > 64:
            places = np.take_along_axis(places, np.lexsort((places, ranks)), -1)
        else:
            places = np.sort(ranks << bits | places) & (1 << bits) - 1
    return np.stack([keys, places], axis=-1)


def _distinct_keys(block: Any, places: Any) -> Any:
    """Return keys in which each zero and each NaN has its own place and sign."""
    with np.errstate(invalid="ignore"):
        keys = keys_of(block.astype(np.float64))
    is_special = (keys == _ZERO) | (keys == _LAST)
    if is_special.any():
        tags = 2 * np.broadcast_to(places, block.shape)[is_special] + np.signbit(block[is_special])
        tags += np.where(keys[is_special] == _ZERO, _ZERO - _ROOM, _INFINITY + 1)
    keys -= (keys < _ZERO) * _ROOM
    if is_special.any():
        keys[is_special] = tags
    return keys


def _from_distinct_keys(keys: Any, dtype: DType) -> Any:
    is_zero, is_nan = (keys >= _ZERO - _ROOM - 1) & (keys <= _ZERO), keys > _INFINITY
    values = values_of(keys + (keys < _ZERO) * _ROOM, np.dtype(np.float64))
    values[is_zero] = np.where(keys[is_zero] & 1, -0.0, 0.0)
    values[is_nan] = np.where((keys[is_nan] - _INFINITY - 1) & 1, -np.nan, np.nan)
    return values.astype(dtype, copy=False)
