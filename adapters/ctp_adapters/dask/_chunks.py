"""Chunk layouts, and the limit on how much is gathered into one chunk."""

import math
import uuid
from collections.abc import Iterable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.utils import format_bytes, parse_bytes

from ctp._adapter_api import Array, DType, ShapeError, SizeError
from ctp._portable.arguments import is_known

LIMIT_KEY = "ctp.max-chunk-size"
#: A factorisation or a sort needs several times its input, on each of a worker's threads.
DEFAULT_LIMIT = "512 MiB"
#: Listing more chunks than this takes gigabytes, before anything is computed.
MOST_CHUNKS = 2**22


def limit() -> int:
    """Return how many bytes an operation may gather into one chunk."""
    return parse_bytes(dask.config.get(LIMIT_KEY, DEFAULT_LIMIT))


def usual_size() -> int:
    """Return the bytes of a chunk that Dask would choose."""
    return parse_bytes(dask.config.get("array.chunk-size"))


def blank(rank: int, dtype: DType) -> Any:
    """Return what Dask calls a meta: given one, it does not try a function out to find it."""
    return np.empty((0,) * rank, dtype)


def wide(dtype: DType) -> Any:
    """Return the dtype to add in. NumPy adds rows one by one, which float32 does not survive."""
    dtype = np.dtype(dtype)
    if dtype.name in ("bfloat16", "float16", "float32"):
        return np.dtype(np.float64)
    return np.dtype(np.complex128) if dtype == np.complex64 else dtype


def check_count(count: float) -> None:
    if count > MOST_CHUNKS:
        raise SizeError(
            f"This array would take {count:.3g} chunks, and at most {MOST_CHUNKS:,} are listed. "
            "Use a smaller array, or larger chunks."
        )


def automatic(shape: tuple[int, ...], dtype: DType, wanted: Any = "auto") -> Any:
    dtype = np.dtype(dtype)
    # Dask lists the chunks of each axis, of which the longest has the most.
    if all(shape) and max(shape, default=0) > MOST_CHUNKS:
        if isinstance(wanted, int) and wanted > 0:
            check_count(max(shape) / wanted)
        elif isinstance(wanted, str) and wanted == "auto":
            check_count(max(shape) / _longest_side(shape, dtype))
    # Dask's automatic choice divides by the size.
    return da.core.normalize_chunks(wanted if all(shape) else -1, shape, dtype=dtype)


def _longest_side(shape: tuple[int, ...], dtype: Any) -> float:
    """Return about how long Dask makes a chunk: as near a cube as the shorter axes allow."""
    room = usual_size() / max(1, dtype.itemsize)
    for i, n in enumerate(sorted(shape)[:-1]):
        room /= min(n, room ** (1 / (len(shape) - i)))
    return room


def from_host(host: Any, wanted: Any = "auto") -> Array:
    """Return an array whose chunks are views of a NumPy array."""
    # `da.from_array` would hash the data, and copy it once more.
    chunks = automatic(host.shape, host.dtype, wanted)
    name = f"array-{uuid.uuid4().hex}"
    indices = np.ndindex(*map(len, chunks))
    slices = da.core.slices_from_chunks(chunks)
    graph = {(name, *i): host[(*s, ...)] for i, s in zip(indices, slices, strict=True)}
    return da.Array(graph, name, chunks, meta=blank(host.ndim, host.dtype))


def has_empty(x: Array) -> bool:
    return any(len(sizes) > 1 and 0 in sizes for sizes in x.chunks)


def tidy(x: Array, axes: Iterable[int] | None = None) -> Array:
    """Drop the chunks that are known to be empty, which many of Dask's functions misread."""
    for axis in range(x.ndim) if axes is None else axes:
        if len(sizes := x.chunks[axis]) > 1 and 0 in sizes:
            kept = [i for i, n in enumerate(sizes) if n != 0] or [0]
            x = x.blocks[(*[slice(None)] * axis, kept)]
    return x


def check_size(function: str, size: float, allowed: int) -> None:
    if size > allowed:
        raise ShapeError(
            f"{function} needs {format_bytes(int(size))} in one chunk, and the limit is "
            f"{format_bytes(allowed)}. If each worker thread has several times that memory, "
            f'raise the limit: dask.config.set({{"{LIMIT_KEY}": "{math.ceil(size / 2**20)} MiB"}}).'
        )


def outgrows(x: Array, axis: int) -> bool:
    """Tell whether all sizes are known, and `whole` would refuse this axis."""
    is_cut = x.numblocks[axis] > 1 and is_known(*x.shape) and x.size > 0
    return is_cut and x.shape[axis] * x.itemsize > limit()


def whole(function: str, x: Array, axes: Iterable[int]) -> Array:
    """Return `x` with one chunk along each of `axes`, or refuse on behalf of `function`."""
    x, axes = tidy(x), tuple(axes)
    if all(x.numblocks[axis] == 1 for axis in axes):
        return x
    if not is_known(*x.shape):
        return _whole_when_computed(function, x, axes)
    if x.size == 0:
        return x.rechunk(-1)
    needed = math.prod(x.shape[axis] for axis in axes) * x.itemsize
    check_size(function, needed, limit())
    # The other axes are cut finer, so that chunks grow no more than they must.
    room = max(needed, min(math.prod(x.chunksize) * x.itemsize, limit()))
    sides = {axis: -1 if axis in axes else "auto" for axis in range(x.ndim)}
    return x.rechunk(sides, block_size_limit=room)


def _whole_when_computed(function: str, x: Array, axes: tuple[int, ...]) -> Array:
    # Joining waits for a task that sees only byte counts, so a refusal comes before data moves.
    check = partial(_total_bytes, function, limit())
    sizes = da.reduction(
        x, _bytes, check, axis=axes, dtype=np.int64, meta=blank(x.ndim - len(axes), np.int64)
    )
    labels = range(x.ndim)
    return da.blockwise(
        _first,
        tuple(x.ndim + axis if axis in axes else axis for axis in labels),
        *(x, tuple(labels)),
        *(sizes, tuple(axis for axis in labels if axis not in axes)),
        new_axes={x.ndim + axis: (x.shape[axis],) for axis in axes},
        align_arrays=False,
        concatenate=True,
        token="gather",
        meta=blank(x.ndim, x.dtype),
    )


def _bytes(block: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    return np.full((1,) * block.ndim, block.nbytes)


def _total_bytes(
    function: str, allowed: int, sizes: Any, axis: tuple[int, ...], keepdims: bool
) -> Any:
    total = np.sum(sizes, axis, keepdims=keepdims)
    check_size(function, np.max(total, initial=0), allowed)
    return total


def _first(block: Any, permission: Any) -> Any:
    return block
