"""The rows of `ctp.extra` and `ctp.special`. Each chunk is left to the function on NumPy."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

import ctp
from ctp._adapter_api import Array, Function, composed
from ctp._portable import kernels
from ctp._portable.arguments import is_known
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask import _selection as selection
from ctp_adapters.dask import _summaries as summaries
from ctp_adapters.dask._adapter import xp
from ctp_adapters.dask._alignment import aligned, broadcastable
from ctp_adapters.dask._blocks import bare, blockwise, step
from ctp_adapters.dask._chunks import wide
from ctp_adapters.dask._moments import variance
from ctp_adapters.dask._private import meta_of
from ctp_adapters.dask._scatter import scatter
from ctp_adapters.dask._statistics import running
from ctp_adapters.numpy._special import ELEMENTWISE


def _elementwise(name: str, function: Callable[..., Any], *arrays: Array) -> Array:
    arrays = tuple(broadcastable(*map(chunks.tidy, arrays) if len(arrays) > 1 else arrays))
    operands = [(x, range(-x.ndim, 0)) for x in arrays]
    labels = range(-max(x.ndim for x in arrays), 0)
    return blockwise(name, function, labels, arrays[0].dtype, *operands)


def _by_element(name: str, *arrays: Array, **options: Any) -> Array:
    return _elementwise(name.rpartition(".")[2], step(name, **options), *arrays)


@np.errstate(all="ignore")
def _quietly(function: Callable[..., Any], *blocks: Any) -> Any:
    return function(*blocks)


def _softmax(is_log: bool, x: Array, *, axes: tuple[int, ...]) -> Array:
    name = "log_softmax" if is_log else "softmax"
    if 0 in x.shape or all(x.numblocks[a] == 1 for a in axes):
        return _elementwise(name, step(f"special.{name}", axes=axes), x)
    largest = xp.max(x, axis=axes, keepdims=True)
    largest = xp.where(xp.isfinite(largest), largest, 0.0) if is_log else largest
    subtract = partial(_elementwise, name, partial(_quietly, np.subtract))
    shifted = subtract(x, largest)
    logs = subtract(shifted, summaries.logsumexp(shifted, axes=axes, keepdims=True))
    return logs if is_log else _elementwise(name, partial(_quietly, np.exp), logs)


def _gathering(
    name: str,
    function: Callable[..., Any],
    shape: Sequence[Any],
    *operands: tuple[Array | None, int],
    dtype: Any = None,
) -> Array:
    """Apply a function that needs some last axes of each operand whole; the others are a batch.

    `shape` is that of its result, without the batch.
    """
    pairs: list[tuple[Any, Any]] = []
    for i, (x, rank) in enumerate(operands):
        if x is None:
            pairs.append((None, None))
            continue
        # The batch has the negative labels, the result 0 and 1, and each operand two of its own.
        labels = [*range(rank - x.ndim, 0), *range(2 * i + 2, 2 * i + 2 + rank)]
        pairs.append((chunks.whole(name, x, range(x.ndim - rank, x.ndim)), labels))
    arrays = iter(aligned(*[pair for pair in pairs if pair[0] is not None]))
    pairs = [(x if x is None else next(arrays), labels) for x, labels in pairs]
    batch = range(min(rank - x.ndim for x, rank in operands if x is not None), 0)
    added = {a: (n,) for a, n in enumerate(shape)}
    dtype = pairs[0][0].dtype if dtype is None else dtype
    return blockwise(name, function, [*batch, *added], dtype, *pairs, new_axes=added)


def _quantile(x: Array, weights: Array | None, shares: Array | None, **options: Any) -> Array:
    if selection.is_needed(x) and is_known(*x.shape[:-1]):
        return NotImplemented  # The body leaves the search to `_ranked` or `selection.select`.
    count = len(options["q"]) if shares is None else shares.size
    function = step("extra.quantile", **options)
    result = _gathering("quantile", function, [count], (x, 1), (weights, 1), (shares, 1))
    if not (is_known(*x.shape) and 0 < count <= x.chunksize[-1] and x.size):
        return result
    # Gathering cuts the other axes finer. Left so, the result would cut up all that it meets.
    return result.rechunk((*chunks.tidy(x).chunks[:-1], -1))


def _cdist(x: Array, y: Array, *, metric: str) -> Array:
    """Each chunk of `x` meets each chunk of `y`, both cut so that their result is no larger."""
    x, y = (chunks.whole("cdist", chunks.tidy(a), [a.ndim - 1]) for a in (x, y))
    if is_known(*x.shape, *y.shape):
        batch = math.prod(np.broadcast_shapes(x.chunksize[:-2], y.chunksize[:-2]))
        room = max(1, chunks.usual_size() // (x.itemsize * batch))
        y = _at_most(y, max(math.isqrt(room), room // x.chunksize[-2]))
        x = _at_most(x, max(1, room // y.chunksize[-2]))
    pairs = [(a, [*range(2 - a.ndim, 0), i, 2 + i]) for i, a in enumerate((x, y))]
    pairs = list(zip(aligned(*pairs), [labels for _, labels in pairs], strict=True))
    labels = [*range(2 - max(x.ndim, y.ndim), 0), 0, 1]
    function = partial(ctp.extra.cdist, metric=metric)
    return blockwise("cdist", function, labels, x.dtype, *pairs, concatenate=True)


def _at_most(x: Array, rows: int) -> Array:
    return x.rechunk({x.ndim - 2: rows}) if x.chunksize[-2] > rows else x


def _windows(x: Array, *, axis: int, size: int, step: int) -> Array:
    if 0 in x.shape:
        return NotImplemented
    windows = da.lib.stride_tricks.sliding_window_view(chunks.tidy(x), size, axis)
    return windows[(*[slice(None)] * axis, slice(None, None, step))]


def _take_rows(values: Array, rows: Array, columns: Array, indices: Array) -> Any:
    arrays = aligned(*[(chunks.tidy(x), [0]) for x in (values, rows, columns)])
    operands = [*[(x, [0]) for x in arrays], (chunks.whole("take_rows", indices, [0]), [1])]
    function = step("sparse.take_rows")
    parts = blockwise("take_rows", function, [0], object, *operands, concatenate=True)
    unknown = ((np.nan,) * parts.npartitions,)
    return tuple(
        parts.map_blocks(operator.itemgetter(i), chunks=unknown, meta=chunks.blank(1, dtype))
        for i, dtype in enumerate((values.dtype, np.int32, columns.dtype))
    )


def _ranked(x: Array, places: Array) -> Array:
    return selection.select(x, None, places, is_short=_is_before)


def _is_before(reached: Any, total: Any, places: Any) -> Any:
    return reached <= places


def _interp(x: Array, points: Array, values: Array, left: Array, right: Array) -> Array:
    operands = (x, 0), (points, 1), (values, 1), (left, 0), (right, 0)
    return _gathering("interp", _interp_chunk, [], *operands, dtype=values.dtype)


def _interp_chunk(x: Any, *others: Any) -> Any:
    points, values, left, right = map(bare, others)
    return ctp.extra.interp(x, points, values, left=left, right=right).astype(
        values.dtype, copy=False
    )


def _solving(name: str, a: Array, *others: Array, **options: Any) -> Array:
    """Solve systems whose last operand is the right-hand side. Its columns stay in their chunks."""
    *pivots, b = others
    # With the columns as a batch of vectors, each operand gains an axis for them.
    operands = [(a[..., None, :, :], 2), *[(p[..., None, :], 1) for p in pivots]]
    function = partial(_solve_columns, step(f"extra.{name}", **options))
    solutions = _gathering(
        name.partition(".")[0], function, a.shape[-1:], *operands, (xp.matrix_transpose(b), 1)
    )
    return xp.matrix_transpose(solutions)


def _solve_columns(solve: Callable[..., Any], *blocks: Any) -> Any:
    a, *pivots, columns = map(bare, blocks)
    return solve(a[..., 0, :, :], *[p[..., 0, :] for p in pivots], columns.mT).mT


def _lu_factor(a: Array) -> tuple[Array, Array]:
    n = a.shape[-1]
    both = _gathering("lu_factor", _factors_in_one, [n + 1, n], (a, 2), dtype=wide(a.dtype))
    return both[..., :-1, :].astype(a.dtype), da.real(both[..., -1, :]).astype(int)


def _factors_in_one(block: Any) -> Any:
    lu, pivots = ctp.extra.lu_factor(bare(block))
    return np.concat([lu, pivots[..., None, :]], axis=-2)


def _lstsq(name: str, a: Array, *others: Array, **options: Any) -> Array:
    *tolerances, b = others
    (m, n), width = a.shape[-2:], a.shape[-1] + b.shape[-1]
    if a.ndim == b.ndim == 2 and is_known(width) and not m <= 2 * width:
        # The triangular factor of [a, b] poses the same problem, in a few rows.
        a, b = aligned((a, "ij"), (b, "ik"), summed="i")
        factor = summaries.triangular_factor(
            da.concatenate([a, b], 1, allow_unknown_chunksizes=True)
        )
        a, b = factor[:, :n], factor[:, n:]
    return _solving(name, a, *tolerances, b, **options)


def _convolve(x: Array, kernel: Array, *, margins: tuple[tuple[int, int], ...]) -> Array:
    cuts = [slice(max(-before, 0), after if after < 0 else None) for before, after in margins]
    x, depths = chunks.tidy(x[tuple(cuts)]), [k - 1 for k in kernel.shape]
    margins = tuple((max(before, 0), max(after, 0)) for before, after in margins)
    # Each chunk borrows the start of the next, which must be so long. The outer ones get zeros.
    least = [min(depth + 1, n) for depth, n in zip(depths, x.shape, strict=True)]
    x = x.rechunk(list(map(da.overlap.ensure_minimum_chunksize, least, x.chunks)))
    x = da.overlap.overlap_internal(x, {a: (0, depth) for a, depth in enumerate(depths)})
    sizes = {}
    for a, (own, (before, after)) in enumerate(zip(x.chunks, margins, strict=True)):
        padding = [before * (i == 0) + after * (i == len(own) - 1) for i in range(len(own))]
        sizes[a] = tuple(n + zeros - depths[a] for n, zeros in zip(own, padding, strict=True))
    kernel = chunks.whole("convolve", kernel, range(x.ndim))
    function = partial(_convolve_chunk, margins, x.numblocks)
    return x.map_blocks(function, kernel, chunks=tuple(sizes.values()), meta=meta_of(x))


def _convolve_chunk(margins: Any, counts: Any, block: Any, kernel: Any, block_id: Any = ()) -> Any:
    places = zip(margins, block_id, counts, strict=True)
    own = tuple((before * (i == 0), after * (i == n - 1)) for (before, after), i, n in places)
    return step("extra.convolve.pad", margins=own)(block, kernel)


def _contract(*operands: Array, terms: tuple[str, ...], output: str) -> Array:
    summed = sorted(set("".join(terms)) - set(output))
    arrays = aligned(
        *zip(map(chunks.tidy, operands), terms, strict=True), summed=set("".join(terms))
    )
    function = partial(_contract_chunks, f"{','.join(terms)}->{output}", len(summed))
    dtype, pairs = operands[0].dtype, zip(arrays, terms, strict=True)
    parts = blockwise(
        "einsum",
        function,
        [*output, *summed],
        dtype,
        *pairs,
        adjust_chunks=dict.fromkeys(summed, 1),
    )
    return (
        xp.sum(parts, axis=tuple(range(len(output), parts.ndim)), dtype=dtype) if summed else parts
    )


def _contract_chunks(subscripts: str, summed: int, *blocks: Any) -> Any:
    return ctp.extra.einsum(subscripts, *blocks)[(..., *[None] * summed)]


_BY_CHUNKS: dict[str, Function] = {
    "extra.at.scatter": scatter,
    "extra.at.slices": partial(kernels.replace_slices, xp),
    "extra.bincount": summaries.bincount,
    "extra.cdist": _cdist,
    "extra.sliding_windows": _windows,
    "extra.convolve.pad": _convolve,
    "extra.cumulative_max": lambda x, axis: running(np.maximum, x, axis=axis, dtype=x.dtype),
    "extra.cumulative_min": lambda x, axis: running(np.minimum, x, axis=axis, dtype=x.dtype),
    "extra.einsum": _contract,
    "extra.quantile.ranked": _ranked,
    "extra.quantile.reaching": selection.select,
    "extra.histogram": summaries.histogram,
    "extra.nanvar": lambda x, root, **options: variance(root, True, x, **options),
    "extra.top_k": summaries.top_k,
    "random.counts.attempt": partial(_by_element, "random.counts.attempt"),
    "random.counts.inverted": partial(_by_element, "random.counts.inverted"),
    "sparse.in_range": partial(_by_element, "sparse.in_range"),
    "sparse.take_rows": _take_rows,
    "special.log_softmax": partial(_softmax, True),
    "special.logsumexp": summaries.logsumexp,
    "special.softmax": partial(_softmax, False),
    **{f"special.{name}": partial(_by_element, f"special.{name}") for name in ELEMENTWISE},
}
_GATHERING: dict[str, Function] = {
    "extra.expm": lambda a, most: _gathering(
        "expm", step("extra.expm", most=most), a.shape[-2:], (a, 2)
    ),
    "extra.interp": _interp,
    "extra.lu_factor": _lu_factor,
    "extra.lu_solve": partial(_solving, "lu_solve"),
    "extra.quantile": _quantile,
    "extra.solve_triangular": partial(_solving, "solve_triangular"),
}
ROWS = {
    **{name: composed(f, "It works chunk by chunk.") for name, f in _BY_CHUNKS.items()},
    **{name: composed(f, "It gathers what it needs whole.") for name, f in _GATHERING.items()},
    **{
        f"extra.{name}": composed(
            partial(_lstsq, name), "Its own is far off for a matrix that lacks full rank."
        )
        for name in ("lstsq", "lstsq.balance")
    },
}
