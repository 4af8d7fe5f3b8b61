"""Reductions and running totals. Each reads a chunk once, so that none has to stay in memory."""

import math
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from ctp._adapter_api import Array, Axes, DType
from ctp_adapters.common.arguments import axes_of, only_axis
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask._creation import lazy
from ctp_adapters.dask._manipulation import flatten


def _wide(dtype: DType) -> Any:
    """Return the dtype to add in. NumPy adds rows one by one, which float32 does not survive."""
    dtype = np.dtype(dtype)
    if dtype.name in ("bfloat16", "float16", "float32"):
        return np.dtype(np.float64)
    return np.dtype(np.complex128) if dtype == np.complex64 else dtype


def _floating(dtype: Any) -> Any:
    return np.dtype(np.float64) if dtype.kind in "biu" else dtype


def _accumulated(x: Array, dtype: DType) -> tuple[Array, Any]:
    """Return `x` as the standard has it cast before a sum or product, and the result's dtype."""
    if dtype is None:
        return x, np.zeros(1, x.dtype).sum().dtype
    return x.astype(dtype), np.dtype(dtype)


def sum(x: Array, /, axis: Axes = None, dtype: DType = None, *, keepdims: bool = False) -> Array:
    x, dtype = _accumulated(lazy(x), dtype)
    axes, wide = axes_of(axis, x.ndim), _wide(dtype)
    partly, finally_ = partial(_total, wide, wide), partial(_total, wide, dtype)
    meta = chunks.blank(x.ndim if keepdims else x.ndim - len(axes), dtype)
    return da.reduction(
        x, partly, finally_, axes, keepdims, dtype, combine=partly, name="sum", meta=meta
    )


def _total(inner: DType, outer: DType, block: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    return np.sum(block, axis, inner, keepdims=keepdims).astype(outer, copy=False)


def mean(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    x = lazy(x)
    dtype = _floating(x.dtype)
    return da.mean(x, axes_of(axis, x.ndim), _wide(dtype), keepdims).astype(dtype)


def var(
    x: Array, /, axis: Axes = None, *, correction: float = 0.0, keepdims: bool = False
) -> Array:
    x = lazy(x)
    return _variance(x, axis, correction, keepdims).astype(_real(x.dtype))


def std(
    x: Array, /, axis: Axes = None, *, correction: float = 0.0, keepdims: bool = False
) -> Array:
    x = lazy(x)
    return da.sqrt(_variance(x, axis, correction, keepdims)).astype(_real(x.dtype))


def _real(dtype: Any) -> Any:
    return np.empty(0, _floating(dtype)).real.dtype


def _variance(x: Array, axis: Axes, correction: float, keepdims: bool) -> Array:
    axes = axes_of(axis, x.ndim)
    return da.reduction(
        x,
        _moments,
        partial(_finish_variance, correction),
        combine=_merge_moments,
        axis=axes,
        keepdims=keepdims,
        dtype=_fields(_wide(_floating(x.dtype))),
        name="var",
        meta=chunks.blank(x.ndim if keepdims else x.ndim - len(axes), np.float64),
    )


def _squares(x: Any) -> Any:
    return np.square(x.real) + np.square(x.imag) if x.dtype.kind == "c" else np.square(x)


def _fields(dtype: DType) -> Any:
    """Counts, means and sums of squared deviations in one dtype, which Dask joins as any other."""
    return np.dtype([("count", np.float64), ("centre", dtype), ("spread", np.float64)])


def _record(count: Any, centre: Any, spread: Any) -> Any:
    record = np.empty(centre.shape, _fields(centre.dtype))
    record["count"], record["centre"], record["spread"] = count, centre, spread
    return record


def _moments(block: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    count = math.prod(block.shape[a] for a in axis)
    centre = np.sum(block, axis, _wide(_floating(block.dtype)), keepdims=True) / (count or 1)
    return _record(count, centre, np.sum(_squares(block - centre), axis, keepdims=True))


def _merge_moments(parts: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    total = partial(np.sum, axis=axis, keepdims=True)
    counts, centres = parts["count"], parts["centre"]
    count = total(counts)
    centre = total(counts * centres) / np.maximum(count, 1)
    between = counts * _squares(np.where(counts > 0, centres - centre, 0))
    return _record(count, centre, total(parts["spread"] + between))


def _finish_variance(correction: float, parts: Any, axis: tuple[int, ...], keepdims: bool) -> Any:
    merged = _merge_moments(parts, axis, True)
    freedom = merged["count"] - correction
    result = merged["spread"] / np.where(freedom > 0, freedom, np.nan)
    return result if keepdims else np.squeeze(result, axis)


def max(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _extreme("max", lazy(x), axis, keepdims)


def min(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _extreme("min", lazy(x), axis, keepdims)


def _extreme(name: str, x: Array, axis: Axes, keepdims: bool) -> Array:
    axes = axes_of(axis, x.ndim)
    if any(x.shape[a] == 0 for a in axes):
        raise ValueError(f"{name} of no elements: shape {x.shape}, axis={axis}.")
    # One axis at a time, in which an empty chunk stays empty and so drops out.
    partly, finally_ = partial(_partial_extreme, name), getattr(np, name)
    for a in sorted(axes, key=lambda a: not chunks.is_known(x.shape[a])):
        meta = chunks.blank(x.ndim, x.dtype)
        x = da.reduction(
            x, partly, finally_, a, True, x.dtype, combine=partly, name=name, meta=meta
        )
    return x.copy() if keepdims else da.squeeze(x, axes)


def _partial_extreme(name: str, block: Any, axis: tuple[int], keepdims: bool) -> Any:
    return getattr(np, name)(block, axis, keepdims=True) if block.shape[axis[0]] else block


def count_nonzero(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return sum(lazy(x).astype(bool), axis, keepdims=keepdims)


def cumulative_sum(
    x: Array, /, *, axis: int | None = None, dtype: DType = None, include_initial: bool = False
) -> Array:
    return _running(np.add, lazy(x), axis, dtype, include_initial)


def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: DType = None, include_initial: bool = False
) -> Array:
    return _running(np.multiply, lazy(x), axis, dtype, include_initial)


def _running(step: Any, x: Array, axis: int | None, dtype: DType, include_initial: bool) -> Array:
    x, dtype = _accumulated(flatten(x) if x.ndim == 0 else x, dtype)
    axis = only_axis(axis, x.ndim)
    inner = _wide(dtype) if step is np.add else dtype
    token = tokenize(step.__name__, x, axis, dtype, include_initial)
    name, carry = f"cumulative-{token}", f"carry-{token}"
    graph: dict[Any, Any] = {}
    for index in np.ndindex(*x.numblocks):
        inputs = [(x.name, *index)]
        if index[axis]:
            inputs.append((carry, *index[:axis], index[axis] - 1, *index[axis + 1 :]))
        initial = include_initial and not index[axis]
        graph[name, *index] = (partial(_scan, step, axis, inner, dtype, initial), *inputs)
        graph[carry, *index] = (partial(_carry, step, axis, inner), *inputs)
    sizes = list(x.chunks)
    sizes[axis] = (sizes[axis][0] + bool(include_initial), *sizes[axis][1:])
    layers = HighLevelGraph.from_collections(name, graph, dependencies=[x])
    return da.Array(layers, name, tuple(sizes), meta=chunks.blank(x.ndim, dtype))


def _carry(step: Any, axis: int, inner: DType, block: Any, before: Any = None) -> Any:
    total = step.reduce(block, axis, inner, keepdims=True)
    return total if before is None else step(before, total)


def _scan(
    step: Any, axis: int, inner: DType, dtype: DType, initial: bool, block: Any, before: Any = None
) -> Any:
    result = step.accumulate(block, axis, inner)
    if before is not None:
        step(before, result, out=result)
    if initial:
        result = np.insert(result, 0, step.identity, axis)
    return result.astype(dtype, copy=False)
