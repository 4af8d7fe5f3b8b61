"""Reductions and running totals. Each reads a chunk once, so that none has to stay in memory."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from ctp._adapter_api import Array, Axes, DType
from ctp._portable.arguments import axes_of, is_known, only_axis
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask._blocks import bare, blockwise
from ctp_adapters.dask._chunks import wide
from ctp_adapters.dask._creation import lazy
from ctp_adapters.dask._manipulation import flatten

#: Reduces some axes of a chunk, or of joined partial results, to size 1.
Step = Callable[[Any, tuple[int, ...]], Any]


def reduction(
    name: str,
    x: Array,
    axis: Axes,
    dtype: DType,
    keepdims: bool,
    split_every: Any,
    whole: Step,
    stages: tuple[Step, Step, Step] | None = None,
) -> Array:
    """Reduce by `whole`, or if the axes are in several chunks by three `stages`.

    These reduce a chunk, merge partial results, and finish. By default each is `whole`.
    """
    axes = axes_of(axis, x.ndim)
    labels = [a for a in range(x.ndim) if keepdims or a not in axes]
    if all(x.numblocks[a] == 1 for a in axes):
        step = partial(_last_step, whole, dtype, axis=axes, keepdims=keepdims)
        ones = dict.fromkeys(axes, 1)
        return blockwise(name, step, labels, dtype, (x, range(x.ndim)), adjust_chunks=ones)
    start, merge, finish = stages or (whole, whole, whole)
    start, merge = partial(_step, start), partial(_step, merge)
    finish, meta = partial(_last_step, finish, dtype), chunks.blank(len(labels), dtype)
    return da.reduction(
        x, start, finish, axes, keepdims, dtype, split_every, merge, name, meta=meta
    )


def _step(step: Step, block: Any, axis: Any, keepdims: bool, computing_meta: bool = False) -> Any:
    return block if computing_meta else step(block, axis)


def _last_step(step: Step, result_dtype: DType, block: Any, axis: Any, keepdims: bool) -> Any:
    result = step(np.asarray(bare(block)), axis).astype(result_dtype, copy=False)
    return result if keepdims else np.squeeze(result, axis)[()]


def accumulated(x: Array, dtype: DType) -> tuple[Array, Any]:
    """Return `x` as the standard has it cast before a sum or product, and the result's dtype."""
    if dtype is None:
        return x, np.zeros(1, x.dtype).sum().dtype
    return x.astype(dtype), np.dtype(dtype)


def sum(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DType = None,
    *,
    keepdims: bool = False,
    split_every: Any = None,
) -> Array:
    x, dtype = accumulated(lazy(x), dtype)
    add = partial(np.sum, dtype=wide(dtype), keepdims=True)
    return reduction("sum", x, axis, dtype, keepdims, split_every, add)


def extreme(
    name: str, x: Array, /, axis: Axes = None, *, keepdims: bool = False, split_every: Any = None
) -> Array:
    """`max` or `min`."""
    axes = axes_of(axis, (x := lazy(x)).ndim)
    if any(x.shape[a] == 0 for a in axes):
        raise ValueError(f"{name} of no elements: shape {x.shape}, axis={axis}.")
    # One axis at a time, in which an empty chunk stays empty and so drops out.
    partly, finally_ = partial(_partial_extreme, name), getattr(np, name)
    for a in sorted(axes, key=lambda a: not is_known(x.shape[a])):
        meta = chunks.blank(x.ndim, x.dtype)
        x = da.reduction(
            x, partly, finally_, a, True, x.dtype, split_every, partly, name, meta=meta
        )
    return x if keepdims else da.squeeze(x, axes)


def _partial_extreme(name: str, block: Any, axis: tuple[int], keepdims: bool) -> Any:
    return getattr(np, name)(block, axis, keepdims=True) if block.shape[axis[0]] else block


def count_nonzero(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return sum(lazy(x).astype(bool), axis, keepdims=keepdims)


def running(
    step: Any,
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType = None,
    include_initial: bool = False,
) -> Array:
    """Accumulate by one of NumPy's ufuncs."""
    x = lazy(x)
    x, dtype = accumulated(flatten(x) if x.ndim == 0 else x, dtype)
    axis = only_axis(axis, x.ndim)
    inner = wide(dtype) if step is np.add or dtype.itemsize == 2 else dtype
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
    if not block.shape[axis]:
        return before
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
