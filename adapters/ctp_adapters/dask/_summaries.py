"""The functions of `ctp.extra` and `ctp.special` that reduce each chunk, and merge the results."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

import ctp
from ctp._adapter_api import Array
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask._alignment import aligned
from ctp_adapters.dask._blocks import blockwise, step
from ctp_adapters.dask._chunks import wide
from ctp_adapters.dask._creation import arange
from ctp_adapters.dask._moments import record
from ctp_adapters.dask._statistics import reduction

_Axes = tuple[int, ...]


def bincount(x: Array, weights: Array | None, *, length: int) -> Array:
    return _counted("bincount", step("extra.bincount", length=length), length, x, weights)


def histogram(x: Array, edges: Array, weights: Array | None) -> Array:
    return _counted("histogram", _histogram_chunk, edges.size - 1, x, weights, edges.rechunk(-1))


def _histogram_chunk(x: Any, weights: Any, edges: Any) -> Any:
    wider = weights if weights is None else weights.astype(wide(weights.dtype))
    return ctp.extra.histogram(x, bins=edges[0], weights=wider)[0]


def _counted(
    name: str, count: Callable[..., Any], length: int, x: Array, weights: Array, *tables: Array
) -> Array:
    if weights is not None:
        x, weights = aligned((chunks.tidy(x), [0]), (chunks.tidy(weights), [0]), summed=[0])
    dtype = np.dtype(int) if weights is None else wide(weights.dtype)
    operands = (x, [0]), (weights, None if weights is None else [0]), *[(t, [2]) for t in tables]
    layout = {"adjust_chunks": {0: 1}, "new_axes": {1: length}}
    return blockwise(name, partial(_as_row, count), [0, 1], dtype, *operands, **layout).sum(axis=0)


def _as_row(function: Callable[..., Any], *blocks: Any) -> Any:
    return function(*blocks)[None]


def logsumexp(x: Array, *, axes: _Axes, keepdims: bool) -> Array:
    return reduction("logsumexp", x, axes, x.dtype, keepdims, None, _logsumexp)


def _logsumexp(block: Any, axes: _Axes) -> Any:
    return ctp.special.logsumexp(block, axis=axes, keepdims=True)


def top_k(x: Array, *, k: int, largest: bool) -> tuple[Array, Array]:
    x, last = chunks.tidy(x), x.ndim - 1
    dtype = np.dtype([("value", x.dtype), ("index", int)])
    options: dict[str, Any] = {"k": k, "mode": "largest" if largest else "smallest"}
    operands = (x, range(x.ndim)), (arange(x.shape[-1], chunks=x.chunks[-1:]), [last])
    sizes = {last: lambda n: min(n, k)}
    best = blockwise(
        "top_k", partial(_best, **options), range(x.ndim), dtype, *operands, adjust_chunks=sizes
    )
    # Neighbours are joined in order, so that the lower index still wins a tie.
    merge, meta = partial(_best_of_records, **options), chunks.blank(x.ndim, dtype)
    best = da.reduction(
        best, _unchanged, merge, last, True, dtype, name="top_k", output_size=k, meta=meta
    )
    return best["value"], best["index"]


def _best(values: Any, indices: Any, *, k: int, mode: str) -> Any:
    best, places = ctp.extra.top_k(values, min(k, values.shape[-1]), mode=mode)
    return record(
        value=best, index=np.take_along_axis(np.broadcast_to(indices, values.shape), places, -1)
    )


def _best_of_records(records: Any, axis: _Axes, keepdims: bool, **options: Any) -> Any:
    return _best(records["value"], records["index"], **options)


def _unchanged(block: Any, axis: _Axes, keepdims: bool, computing_meta: bool = False) -> Any:
    return block


def triangular_factor(x: Array) -> Array:
    """Return R of a tall matrix. Dask's own QR keeps each chunk's Q, which is as large as `x`."""
    width = x.shape[1]
    chunks.check_size("lstsq", 2 * width * width * wide(x.dtype).itemsize, chunks.limit())
    x, meta = chunks.whole("lstsq", x, [1]), chunks.blank(2, x.dtype)
    return da.reduction(
        x, _factor, _factor, 0, True, x.dtype, 2, name="qr", output_size=width, meta=meta
    )


def _factor(block: Any, axis: _Axes, keepdims: bool, computing_meta: bool = False) -> Any:
    if computing_meta:
        return block
    factor: Any = np.linalg.qr(block, "r")
    return np.pad(factor, [(0, block.shape[1] - factor.shape[0]), (0, 0)])
