"""Manipulation functions."""

import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ctp._adapter_api import Array, Axes
from ctp._portable import manipulation
from ctp._portable.arguments import axes_of, differ, is_known, known
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask._adapter import xp
from ctp_adapters.dask._alignment import aligned
from ctp_adapters.dask._blocks import bare, blockwise, task
from ctp_adapters.dask._creation import empty, lazy
from ctp_adapters.dask._private import meta_of

_NO_BYTES = np.dtype([])


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    return tuple(da.broadcast_arrays(*map(lazy, arrays)))


def diff(
    x: Array, /, *, axis: int = -1, n: int = 1, prepend: Array = None, append: Array = None
) -> Array:
    x = lazy(x)
    (axis,) = axes_of(axis, x.ndim)
    ends = [end if end is None else lazy(end) for end in (prepend, append)]
    # Dask's own takes a scalar for either end.
    edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    prepend, append = (e if e is None or e.ndim else da.broadcast_to(e, edge) for e in ends)
    return manipulation.diff(xp, x, axis=axis, n=n, prepend=prepend, append=append)


def expand_dims(x: Array, /, axis: int | tuple[int, ...] = 0) -> Array:
    x = lazy(x)
    rank = x.ndim + np.size(axis)
    added = np.lib.array_utils.normalize_axis_tuple(axis, rank)
    return x[tuple(None if a in added else slice(None) for a in range(rank))]


def flatten(x: Array) -> Array:
    """Return the elements in row-major order, even if sizes are unknown."""
    if x.ndim == 1:
        return chunks.tidy(x)
    if is_known(*x.shape):
        return reshape(chunks.tidy(x), (x.size,))
    rows = chunks.whole("reshape", x, range(1, x.ndim))
    return blockwise(
        "flatten", _ravel, [0], x.dtype, (rows, range(x.ndim)), adjust_chunks={0: _unknown}
    )


def unflatten(flat: Array, like: Array) -> Array:
    """Give `flat`, which has the chunks of `flatten(like)`, the shape of `like`."""
    if like.ndim == 1:
        return flat
    if is_known(*like.shape):
        return reshape(flat, like.shape)
    rows, labels = chunks.whole("reshape", like, range(1, like.ndim)), range(like.ndim)
    operands = (rows, labels), (flat, [0])
    result = blockwise("unflatten", _shaped, labels, flat.dtype, *operands, align_arrays=False)
    return da.Array(result.dask, result.name, rows.chunks, meta=meta_of(result))


def _ravel(block: Any) -> Any:
    return np.ravel(bare(block))


def _shaped(like: Any, block: Any) -> Any:
    return np.reshape(block, like.shape)


def _unknown(size: float) -> float:
    return math.nan


def reshape(x: Array, /, shape: Any, *, copy: bool | None = None) -> Array:
    x = lazy(x)
    shape = tuple(shape) if np.iterable(shape) else (shape,)
    if shape == (-1,):
        return flatten(x)
    known(x.shape, "reshape")
    # NumPy checks the shape and fills in a -1, on an array that takes no memory.
    shape = np.empty(x.shape, _NO_BYTES).reshape(shape).shape
    if x.size == 0:
        return empty(shape, dtype=x.dtype)
    try:
        return da.reshape(x, shape)
    except NotImplementedError:
        return da.reshape(da.reshape(x, (x.size,)), shape)


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    parts = [lazy(x) for x in arrays]
    if axis is None:
        parts, axis = [flatten(x) for x in parts], 0
    if parts:
        (axis,) = axes_of(axis, parts[0].ndim)
        dtype = np.result_type(*[x.dtype for x in parts])
        parts = [x.astype(dtype) for x in parts]
    return da.concatenate(parts, axis)


def repeat(x: Array, repeats: Any, /, *, axis: int | None = None) -> Array:
    x = flatten(lazy(x)) if axis is None else lazy(x)
    (axis,) = axes_of(axis or 0, x.ndim)
    labels = range(x.ndim)
    if not isinstance(repeats, da.Array) and np.ndim(repeats) == 0:
        return _repeat_all(x, operator.index(repeats), axis)
    counts = lazy(repeats)
    if counts.dtype.kind not in "iu":
        raise TypeError(f"repeats must be integers, not {counts.dtype}.")
    counts = flatten(counts) if counts.ndim == 0 else counts
    if counts.ndim != 1 or (counts.size != 1 and differ(counts.size, x.shape[axis])):
        raise ValueError(f"repeats of shape {counts.shape} do not fit axis {axis} of {x.shape}.")
    x, counts = aligned((x, labels), (counts, [axis]))
    return blockwise(
        "repeat",
        partial(_repeat_each, axis, chunks.limit()),
        labels,
        x.dtype,
        *((x, labels), (counts, [axis])),
        adjust_chunks={axis: _unknown},
    )


def _repeat_all(x: Array, count: int, axis: int) -> Array:
    if count < 0:
        raise ValueError(f"repeats cannot be negative, but is {count}.")
    # Cut first, so that the chunks do not grow beyond their usual size.
    excess = math.prod(x.chunksize) * x.itemsize * count / chunks.usual_size()
    if excess > 1:
        side = max(1, int(x.chunksize[axis] / excess))
        chunks.check_count(x.shape[axis] / side)
        x = x.rechunk({axis: side})
    labels = range(x.ndim)
    grown = {axis: tuple(n * count for n in x.chunks[axis])}
    operands = (x, labels), (count, None)
    function = task("repeat", axis=axis)
    return chunks.tidy(
        blockwise("repeat", function, labels, x.dtype, *operands, adjust_chunks=grown)
    )


def _repeat_each(axis: int, allowed: int, block: Any, counts: Any) -> Any:
    counts = np.broadcast_to(counts.astype(np.intp), block.shape[axis])
    if block.size and (mean := counts.mean()) > 1:
        chunks.check_size("repeat", block.nbytes * mean, allowed)
    return np.repeat(block, counts, axis)


def roll(x: Array, /, shift: Any, *, axis: Axes = None) -> Array:
    x = lazy(x)
    if axis is None:
        rolled = roll(flatten(x), shift, axis=0)
        return rolled if x.ndim == 1 else reshape(rolled, x.shape)
    for steps, one in np.broadcast(np.asarray(shift, object), np.asarray(axis, object)):
        steps, (one,) = operator.index(steps), axes_of(one, x.ndim)
        if not is_known(x.shape[one]):
            x = chunks.whole("roll", x, [one])
            x = x.map_blocks(np.roll, steps, one, meta=meta_of(x))
        elif x.size != 0 and (cut := -steps % x.shape[one]):
            before = (slice(None),) * one
            parts = [x[(*before, slice(cut, None))], x[(*before, slice(cut))]]
            x = da.concatenate(parts, one, allow_unknown_chunksizes=True)
    return x


def tile(x: Array, repetitions: Sequence[int], /) -> Array:
    x = lazy(x)
    counts = _counts(repetitions)
    x = x[(None,) * (len(counts) - x.ndim)]
    counts = (1,) * (x.ndim - len(counts)) + counts
    shape = tuple(n * count for n, count in zip(x.shape, counts, strict=True))
    if 0 in shape and is_known(*shape):
        return empty(shape, dtype=x.dtype)
    for axis in reversed(range(x.ndim)):
        if counts[axis] != 1:
            x = _tile_axis(x, counts[axis], axis)
    return x


def _counts(repetitions: Any) -> tuple[int, ...]:
    counts = tuple(map(operator.index, repetitions if np.iterable(repetitions) else [repetitions]))
    if any(count < 0 for count in counts):
        raise ValueError(f"repetitions cannot be negative, but are {counts}.")
    return counts


def _tile_axis(x: Array, count: int, axis: int) -> Array:
    def within_chunks(times: int) -> Array:
        counts = tuple(times if a == axis else 1 for a in range(x.ndim))
        sizes = tuple(tuple(n * c for n in s) for s, c in zip(x.chunks, counts, strict=True))
        return x.map_blocks(partial(np.tile, reps=counts), chunks=sizes, meta=meta_of(x))

    if count == 0:
        return within_chunks(0)
    if x.numblocks[axis] > 1 or not is_known(*x.shape):
        chunks.check_count(count * x.npartitions)
        parts = [x] * count
    else:
        times = min(count, max(1, chunks.usual_size() // (math.prod(x.chunksize) * x.itemsize)))
        full, rest = divmod(count, times)
        chunks.check_count(full * x.npartitions)
        parts = [within_chunks(times)] * full + ([within_chunks(rest)] if rest else [])
    return da.concatenate(parts, axis, allow_unknown_chunksizes=True)
