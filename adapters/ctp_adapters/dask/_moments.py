"""Means, variances and norms, in double precision, and reading each chunk once.

The portable functions reduce each chunk, and then again the chunks' results, with their counts as
weights.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from ctp._adapter_api import Array, Axes, DType
from ctp._portable import exact, moments
from ctp._portable.arguments import count_along
from ctp_adapters.dask import _statistics as statistics
from ctp_adapters.dask._chunks import wide
from ctp_adapters.dask._creation import lazy
from ctp_adapters.dask._statistics import reduction
from ctp_adapters.numpy._adapter import kit as host

_Axes = tuple[int, ...]
# A chunk may be empty, or hold only NaNs. Its results are then left out.
_quietly = np.errstate(all="ignore")


def _floating(dtype: Any) -> Any:
    return np.dtype(np.float64) if dtype.kind in "biu" else dtype


def _real(dtype: Any) -> Any:
    return np.empty(0, _floating(dtype)).real.dtype


def _double(x: Any) -> Any:
    return wide(_floating(x.dtype))


def record(**fields: Any) -> Any:
    """Put several results in one array, which Dask joins as any other."""
    values = {name: np.asarray(value) for name, value in fields.items()}
    shape = np.broadcast_shapes(*[value.shape for value in values.values()])
    record = np.empty(shape, [(name, value.dtype) for name, value in values.items()])
    for name, value in values.items():
        record[name] = value
    return record


def mean(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DType = None,
    *,
    keepdims: bool = False,
    split_every: Any = None,
) -> Array:
    x = lazy(x)
    dtype = _floating(x.dtype) if dtype is None else dtype
    stages = _counted_mean, _merged_means, _finished_mean
    return reduction("mean", x, axis, dtype, keepdims, split_every, _mean, stages)


def _mean(block: Any, axis: _Axes) -> Any:
    return moments.mean(host, block, axis=axis, keepdims=True, dtype=_double(block).name)


def _counted_mean(block: Any, axis: _Axes) -> Any:
    return record(count=float(count_along(block.shape, axis)), mean=_mean(block, axis))


def _merged_means(parts: Any, axis: _Axes) -> Any:
    counts = parts["count"]
    return record(count=counts.sum(axis, keepdims=True), mean=_average(parts["mean"], counts, axis))


def _finished_mean(parts: Any, axis: _Axes) -> Any:
    return _average(parts["mean"], parts["count"], axis)


@_quietly
def _average(values: Any, counts: Any, axis: _Axes) -> Any:
    # Less than 1 in all, so that the sum cannot overflow; and exact, unlike shares.
    weights = np.ldexp(counts, -np.frexp(counts.sum(axis, keepdims=True))[1])
    total = np.sum(weights * values, axis, keepdims=True, where=counts > 0)
    return total / weights.sum(axis, keepdims=True)


def variance(
    root: bool,
    omit: bool,
    x: Array,
    /,
    axis: Axes = None,
    dtype: DType = None,
    *,
    correction: float = 0.0,
    keepdims: bool = False,
    split_every: Any = None,
) -> Array:
    """The variance or its root. With `omit`, NaNs do not count."""
    x = lazy(x)
    dtype = _real(x.dtype) if dtype is None else dtype
    whole = partial(_variance, root, omit, correction)
    stages = partial(_spread, omit), _merged_spreads, partial(_finished_spread, root, correction)
    return reduction("std" if root else "var", x, axis, dtype, keepdims, split_every, whole, stages)


def _present(omit: bool, block: Any) -> Any:
    return ~np.isnan(block) if omit and block.dtype.kind not in "biu" else None


@_quietly
def _variance(root: bool, omit: bool, correction: float, block: Any, axis: _Axes) -> Any:
    options = {"axis": axis, "keepdims": True, "where": _present(omit, block), "dtype": "float64"}
    return moments.variance(host, block, root=root, correction=correction, **options)


def _half_difference(x: Any, origin: Any) -> Any:
    """Return half of `x - origin`, in double precision. The whole could overflow."""
    if x.dtype.kind in "iu" and x.itemsize == 8:
        return exact.difference(host, x, origin, "float64") / 2
    result = np.multiply(x, 0.5, dtype=_double(x))
    result -= np.multiply(origin, 0.5, dtype=result.dtype)
    return result


def _is_in_range(squares: Any) -> Any:
    return (squares > 1e-200) & (squares < 1e300)


@_quietly
def _spread(omit: bool, block: Any, axis: _Axes) -> Any:
    """Return the count, an element, and the moments of the half differences from that element.

    Those are the mean, and the squared deviations from it: as a sum, which is the more exact, and
    as a standard deviation, which has the wider range.
    """
    where = _present(omit, block)
    count = 1.0 * (
        count_along(block.shape, axis) if where is None else where.sum(axis, keepdims=True)
    )
    origin = moments.origin(host, block, axis, where)
    halves = np.asarray(_half_difference(block, origin))
    over: dict[str, Any] = {"axis": axis, "keepdims": True, "where": where}
    over["centre"] = offset = moments.mean(host, halves, **over)
    squares = moments.variance(host, halves, correction=count - 1, **over)
    deviation = np.sqrt(squares / count)
    if not _is_in_range(squares).all():
        deviation = moments.variance(host, halves, root=True, **over)
    return record(count=count, origin=origin, offset=offset, squares=squares, deviation=deviation)


@_quietly
def _merged_spreads(parts: Any, axis: _Axes) -> Any:
    counts, count = parts["count"], parts["count"].sum(axis, keepdims=True)
    origin = moments.origin(host, parts["origin"], axis, used := counts > 0)
    offsets = _half_difference(parts["origin"], origin) + parts["offset"]
    offset = _average(offsets, counts, axis)
    distances = np.abs(offsets - offset)
    squares = np.sum(parts["squares"] + counts * distances**2, axis, keepdims=True, where=used)
    spreads = np.where(used, np.sqrt(counts / count) * np.hypot(parts["deviation"], distances), 0)
    deviation = moments.vector_norm(host, spreads, axis=axis, keepdims=True)
    return record(count=count, origin=origin, offset=offset, squares=squares, deviation=deviation)


@_quietly
def _finished_spread(root: bool, correction: float, parts: Any, axis: _Axes) -> Any:
    merged = _merged_spreads(parts, axis)
    count, is_exact = merged["count"], _is_in_range(merged["squares"])
    freedom = np.where((count > correction) & (count > 0), count - correction, math.nan)
    variance = 4 * merged["squares"] / freedom
    deviation = np.where(
        is_exact, np.sqrt(variance), merged["deviation"] * np.sqrt(4 * count / freedom)
    )
    return deviation if root else np.where(is_exact, variance, deviation**2)


def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    x = lazy(x)
    if ord == 0:
        return statistics.count_nonzero(x, axis, keepdims=keepdims).astype(_real(x.dtype))
    # The norm of the chunks' norms is that of the whole.
    return reduction("norm", x, axis, _real(x.dtype), keepdims, None, partial(_norm, float(ord)))


@_quietly
def _norm(ord: float, block: Any, axis: _Axes) -> Any:
    block = block.astype(_double(block), copy=False)
    return moments.vector_norm(host, block, axis=axis, keepdims=True, ord=ord)
