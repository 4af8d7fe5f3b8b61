"""Sorting, searching and indexing."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import dask.array as da
import numpy as np

from ctp._adapter_api import SCALARS, Array
from ctp._portable import exact, keys
from ctp._portable.arguments import axes_of, differ, is_known, known, only_axis
from ctp._portable.sets import unravelled
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask import _column_sort as column_sort
from ctp_adapters.dask._adapter import kit
from ctp_adapters.dask._alignment import aligned
from ctp_adapters.dask._blocks import along_axis, blockwise, on_last_axes, task
from ctp_adapters.dask._creation import arange, empty, lazy
from ctp_adapters.dask._manipulation import flatten, reshape
from ctp_adapters.dask._statistics import running


def sort(
    name: str, x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> Array:
    """`sort` or `argsort`."""
    (axis,) = axes_of(axis, (x := lazy(x)).ndim)
    if chunks.outgrows(x := chunks.tidy(x), axis) and x.dtype.kind != "c":
        rows = da.moveaxis(x, axis, -1)
        result = column_sort.sort(rows, indices=name == "argsort", descending=descending)
        return da.moveaxis(result, -1, axis)
    return along_axis(name, x, axis, x.shape[axis], descending=descending, stable=stable)


def arg_extreme(
    name: str,
    x: Array,
    /,
    axis: int | None = None,
    *,
    keepdims: bool = False,
    split_every: Any = None,
) -> Array:
    """`argmax` or `argmin`."""
    x = lazy(x)
    if axis is None:
        # Dask's dictionary is by axis, and flattening leaves only one.
        split = None if isinstance(split_every, dict) else split_every
        result = arg_extreme(name, flatten(x), 0, split_every=split)
        return reshape(result, (1,) * x.ndim) if keepdims else result
    (axis,) = axes_of(axis, x.ndim)
    if x.shape[axis] == 0:
        raise ValueError(f"{name} of no elements: shape {x.shape}, axis={axis}.")
    x = chunks.tidy(x)
    if x.numblocks[axis] > 1 and is_known(*x.shape) and x.size:
        return getattr(da, name)(x, axis, keepdims=keepdims, split_every=split_every)
    (result,) = on_last_axes(name, da.moveaxis(x, axis, -1), 1, [()], axis=-1)
    return result[(*[slice(None)] * axis, None)] if keepdims else result


def positions(flat: Array) -> Array:
    """Return the index of each element of a vector, in the same chunks."""
    if is_known(flat.size):
        return arange(flat.size, chunks=flat.chunks)
    return running(np.add, da.ones_like(flat, dtype=np.int64)) - 1


def nonzero(x: Array, /) -> tuple[Array, ...]:
    x = lazy(x)
    if x.ndim == 0:
        raise ValueError("nonzero needs an array of rank 1 or more.")
    known(x.shape[1:], "nonzero")
    flat = flatten(x.astype(bool))
    return unravelled(positions(flat)[flat], x.shape)


def searchsorted(
    x1: Array, x2: Any, /, *, side: Literal["left", "right"] = "left", sorter: Array = None
) -> Array:
    x1 = lazy(x1)
    if x1.ndim != 1:
        raise ValueError(f"searchsorted needs a vector to search, not shape {x1.shape}.")
    if sorter is not None:
        x1 = take(x1, sorter)
    return exact.searchsorted(kit, _search, x1, x2 if type(x2) in SCALARS else lazy(x2), side)


def _search(x1: Array, x2: Array, side: Any) -> Array:
    # The place of a value is the number of elements before it, which adds up over chunks.
    labels = range(x2.ndim + 1)
    operands = (x1, [0]), (x2, labels[1:])
    count = partial(_count_before, side)
    counts = blockwise(
        "searchsorted", count, labels, np.intp, *operands, adjust_chunks={0: 1}, align_arrays=False
    )
    return counts.sum(axis=0)


def _count_before(side: Literal["left", "right"], table: Any, values: Any) -> Any:
    return np.asarray(np.searchsorted(table, values, side))[None]


def isin(x1: Any, x2: Any, /, *, invert: bool = False, assume_unique: bool = False) -> Array:
    x1, x2 = x1 if type(x1) in SCALARS else lazy(x1), x2 if type(x2) in SCALARS else lazy(x2)
    return exact.isin(kit, partial(da.isin, assume_unique=assume_unique), x1, x2, invert=invert)


def _indices(indices: Any) -> Array:
    indices = lazy(indices)
    if indices.dtype.kind not in "iu" and indices.size != 0:
        raise TypeError(f"Indices must be integers, not {indices.dtype}.")
    return indices


def _in_bounds(length: int, axis: int, indices: Any) -> Any:
    # Before the cast, which would wrap a large unsigned index into a negative one.
    keys.check_range(kit, np.asarray(indices), length, axis)
    return indices.astype(np.intp)


def checked(indices: Array, x: Array, axis: int) -> Array:
    """Return indices for an axis of `x`, which raise when they are computed if out of range."""
    check = partial(_in_bounds, x.shape[axis] if is_known(x.shape[axis]) else 2**63, axis)
    return indices.map_blocks(check, meta=chunks.blank(indices.ndim, np.intp))


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    x, indices = lazy(x), _indices(indices)
    axis = only_axis(axis, x.ndim)
    if indices.ndim != 1:
        flat = take(x, flatten(indices), axis=axis)
        if indices.ndim == 0:
            return da.squeeze(flat, axis)
        return reshape(flat, (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))
    shape = (*x.shape[:axis], indices.size, *x.shape[axis + 1 :])
    if indices.size == 0 and is_known(*shape):
        return empty(shape, dtype=x.dtype)
    indices = checked(indices, x, axis)
    if x.numblocks[axis] > 1 and is_known(*x.shape, indices.size) and x.size:
        return _take_between_chunks(x, _cut_to_fit(indices, x, axis), axis)
    x, labels = chunks.whole("take", x, [axis]), range(x.ndim)
    operands = (x, _dropping(axis, labels)), (_cut_to_fit(indices, x, axis), [axis])
    return blockwise("take", task("take", axis=axis), labels, x.dtype, *operands)


def _take_between_chunks(x: Array, indices: Array, axis: int) -> Array:
    """Dask's `take` has a task for each pair of chunks, so join chunks until pairs are few."""
    m, n = x.numblocks[axis], indices.npartitions
    wanted = math.ceil(math.sqrt(m * n / (2 * (m + n))))
    room = min(chunks.usual_size(), chunks.limit())
    row = math.prod(x.chunksize) // x.chunksize[axis] * x.itemsize

    def joined(y: Array, along: int, each: int) -> Array:
        sizes, count = y.chunks[along], max(1, min(wanted, room // (each * y.chunksize[along])))
        return y.rechunk(
            {along: tuple(sum(sizes[i : i + count]) for i in range(0, len(sizes), count))}
        )

    result = da.take(joined(x, axis, row), joined(indices, 0, max(row, indices.itemsize)), axis)
    return result.rechunk({axis: indices.chunks[0]})


def _cut_to_fit(indices: Array, x: Array, axis: int) -> Array:
    """Cut `indices` so that what a chunk of them selects from `x` is no larger than usual."""
    each = math.prod(x.chunksize[:axis] + x.chunksize[axis + 1 :]) * x.itemsize
    if not (is_known(each, indices.size) and each):
        return indices
    most = max(1, x.chunksize[axis], chunks.usual_size() // each)
    return indices.rechunk(most) if indices.chunksize[0] > most else indices


def _dropping(axis: int, labels: range) -> list[int]:
    return [len(labels) if label == axis else label for label in labels]


def take_points(x: Array, indices: Sequence[Any]) -> Array:
    """Return `x[tuple(indices)]`, for an integer array for each of the first axes."""
    known(x.shape, "An index of several arrays")
    flat: Any = 0
    for axis, index in enumerate(indices):
        flat = flat * x.shape[axis] + checked(_indices(index), x, axis) % (x.shape[axis] or 1)
    count = len(indices)
    return take(reshape(x, (math.prod(x.shape[:count]), *x.shape[count:])), flat, axis=0)


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    x, indices = lazy(x), _indices(indices)
    if x.ndim != indices.ndim:
        raise ValueError(f"Indices of shape {indices.shape} need the rank of shape {x.shape}.")
    (axis,) = axes_of(axis, x.ndim)
    for other, (m, n) in enumerate(zip(x.shape, indices.shape, strict=True)):
        if other != axis and differ(m, n) and 1 not in (m, n):
            raise ValueError(f"Indices of shape {indices.shape} do not fit shape {x.shape}.")
    if chunks.outgrows(x := chunks.tidy(x), axis) and is_known(*indices.shape):
        # With the long axis first, the flat array has the same chunks.
        order = [axis, *(a for a in range(x.ndim) if a != axis)]
        places = [arange(n)[(..., *[None] * (x.ndim - a - 1))] for a, n in enumerate(x.shape)]
        return take_points(da.transpose(x, order), [indices, *[places[a] for a in order[1:]]])
    x, labels = chunks.whole("take_along_axis", x, [axis]), range(x.ndim)
    x, indices = aligned((x, _dropping(axis, labels)), (indices, labels))
    operands = (x, _dropping(axis, labels)), (checked(indices, x, axis), labels)
    function = task("take_along_axis", axis=axis)
    return blockwise("take_along_axis", function, labels, x.dtype, *operands)
