"""Means, variances and norms, in double precision, and safe from overflow and underflow.

Each chunk is first reduced as it is. Only if NumPy reports that a step left the range of float64
is the chunk reduced again, in a unit near its largest value.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ctp._adapter_api import Array, Axes, DType
from ctp_adapters.common.arguments import axes_of
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask import _statistics as statistics
from ctp_adapters.dask._creation import lazy
from ctp_adapters.dask._statistics import reduction, wide

_Axes = tuple[int, ...]


def _floating(dtype: Any) -> Any:
    return np.dtype(np.float64) if dtype.kind in "biu" else dtype


def _real(dtype: Any) -> Any:
    return np.empty(0, _floating(dtype)).real.dtype


def _double(x: Any) -> Any:
    return wide(_floating(x.dtype))


def _count(block: Any, axis: _Axes) -> int:
    return math.prod(block.shape[a] for a in axis)


def _total(x: Any, axis: _Axes, dtype: DType = None) -> Any:
    return np.sum(x, axis, dtype, keepdims=True)


def _squared(x: Any) -> Any:
    """Return the squared magnitudes of `x`, which may be overwritten."""
    if x.dtype.kind == "c":
        return np.square(x.real) + np.square(x.imag)
    x *= x
    return x


def _sizes(x: Any) -> Any:
    """Return about the magnitudes of `x`, which for complex numbers could overflow."""
    return np.maximum(np.abs(x.real), np.abs(x.imag))


def _unit(sizes: Any, axis: _Axes) -> Any:
    """Return a power of two near the largest finite size. Its reciprocal is finite too."""
    largest = np.max(sizes, axis, keepdims=True, initial=0, where=np.isfinite(sizes))
    return np.ldexp(1.0, np.clip(np.frexp(largest)[1], -1000, 1000))


def _in_range(plain: Callable[[], Any], scaled: Callable[[], Any]) -> Any:
    try:
        with np.errstate(over="raise", under="raise"):
            return plain()
    except FloatingPointError:
        with np.errstate(under="ignore"):
            return scaled()


def record(**fields: Any) -> Any:
    """Put several results in one array, which Dask joins as any other."""
    values = {name: np.asarray(value) for name, value in fields.items()}
    shape = np.broadcast_shapes(*[value.shape for value in values.values()])
    record = np.empty(shape, [(name, value.dtype) for name, value in values.items()])
    for name, value in values.items():
        record[name] = value
    return record


def _counts(parts: Any, axis: _Axes) -> Any:
    """Return how many elements each of the joined records stands for, along `axis` only."""
    return parts["count"][tuple(slice(None if a in axis else 1) for a in range(parts.ndim))]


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
    count = math.prod(x.shape[a] for a in axes_of(axis, x.ndim))
    stages: Any = _counted_share, _merge_shares, _finish_mean
    if chunks.is_known(count):
        stages = partial(_share, _weight(count)), _total, partial(_divided_total, count)
    return reduction("mean", x, axis, dtype, keepdims, split_every, _whole_mean, stages)


def _weight(count: Any) -> Any:
    """Return a power of two below 1 / `count`: a sum times that cannot overflow, and is exact."""
    return np.ldexp(1.0, -np.frexp(count * 1.0)[1])


@np.errstate(under="ignore")
def _times(x: Any, factor: Any) -> Any:
    """Multiply by a real number. NumPy would make it complex, and so NaN of an infinite `x`."""
    if x.dtype.kind != "c":
        return x * factor
    result = np.empty(np.broadcast_shapes(x.shape, np.shape(factor)), np.complex128)
    result.real, result.imag = x.real * factor, x.imag * factor
    return result


def _share(weight: float, block: Any, axis: _Axes) -> Any:
    """Return the sum times `weight`."""
    return _in_range(
        lambda: _times(_total(block, axis, _double(block)), weight),
        lambda: _total(_times(block, weight), axis),
    )


def _divided_total(count: Any, shares: Any, axis: _Axes) -> Any:
    return _total(shares, axis) / (count * _weight(count))


def _whole_mean(block: Any, axis: _Axes) -> Any:
    count = _count(block, axis)
    return _share(_weight(count), block, axis) / (count * _weight(count))


def _counted_share(block: Any, axis: _Axes) -> Any:
    count = _count(block, axis)
    return record(count=float(count), share=_share(_weight(count), block, axis))


def _merge_shares(parts: Any, axis: _Axes) -> Any:
    counts = _counts(parts, axis)
    ratio = _weight(counts.sum()) / _weight(counts)
    return record(count=counts.sum(), share=_total(_times(parts["share"], ratio), axis))


def _finish_mean(parts: Any, axis: _Axes) -> Any:
    return _divided_total(_counts(parts, axis).sum(), _merge_shares(parts, axis)["share"], axis)


def var(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DType = None,
    *,
    correction: float = 0.0,
    keepdims: bool = False,
    split_every: Any = None,
) -> Array:
    return _spread("var", lazy(x), axis, dtype, correction, keepdims, split_every)


def std(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DType = None,
    *,
    correction: float = 0.0,
    keepdims: bool = False,
    split_every: Any = None,
) -> Array:
    return _spread("std", lazy(x), axis, dtype, correction, keepdims, split_every)


def _spread(
    name: str, x: Array, axis: Axes, dtype: DType, correction: float, keepdims: bool, split: Any
) -> Array:
    dtype = _real(x.dtype) if dtype is None else dtype
    finish, whole = (partial(_finish_spread, name, correction, f) for f in (_merged, _moments))
    stages = partial(_recorded, _moments), partial(_recorded, _merged), finish
    return reduction(name, x, axis, dtype, keepdims, split, whole, stages)


def _recorded(step: Callable[..., dict[str, Any]], block: Any, axis: _Axes) -> Any:
    return record(**step(block, axis))


def _moments(block: Any, axis: _Axes) -> dict[str, Any]:
    """Return the mean, as `origin + offset`, and the sum of squared deviations, in a `unit`.

    The origin is an element. Measured from there, data far from zero keeps all its digits.
    """
    count = _count(block, axis)

    def measured(x: Any, unit: Any) -> dict[str, Any]:
        first = tuple(slice(1 if a in axis else None) for a in range(x.ndim))
        origin = _total(x[first], axis, _double(x))
        deviations = x - origin
        offset = _total(deviations, axis) / (count or 1)
        deviations -= offset
        spread = _total(_squared(deviations), axis)
        return {"origin": origin, "offset": offset, "spread": spread, "unit": unit}

    def scaled() -> dict[str, Any]:
        unit = _unit(_sizes(block), axis)
        return measured(block * (1 / unit), unit)

    return {"count": float(count), **_in_range(lambda: measured(block, 1.0), scaled)}


def _merged(parts: Any, axis: _Axes) -> dict[str, Any]:
    """Return the moments of all the chunks whose own are in `parts`."""
    counts = _counts(parts, axis)
    if not (count := counts.sum()):
        zeros = _total(parts["origin"], axis)
        return {"count": count, "origin": zeros, "offset": zeros, "spread": zeros.real, "unit": 1.0}
    place = np.unravel_index(counts.argmax(), counts.shape)
    fullest = tuple(slice(i, i + 1) if a in axis else slice(None) for a, i in enumerate(place))

    def measured(origins: Any, offsets: Any, spreads: Any, unit: Any) -> dict[str, Any]:
        offsets = origins - origins[fullest] + offsets
        offset = _total(counts * offsets, axis) / count
        spread = _total(spreads + counts * _squared(offsets - offset), axis)
        return {"origin": origins[fullest], "offset": offset, "spread": spread, "unit": unit}

    def plain() -> dict[str, Any]:
        return measured(parts["origin"], parts["offset"], parts["spread"], 1.0)

    def scaled() -> dict[str, Any]:
        deviations = np.sqrt(parts["spread"] / (counts + 1))
        unit = _unit(np.maximum(_sizes(parts["origin"]), deviations) * parts["unit"], axis)
        ratio = parts["unit"] / unit
        spreads = parts["spread"] * ratio * ratio
        return measured(parts["origin"] * ratio, parts["offset"] * ratio, spreads, unit)

    return {"count": count, **_in_range(plain if (parts["unit"] == 1).all() else scaled, scaled)}


def _finish_spread(
    name: str, correction: float, step: Callable[..., dict[str, Any]], block: Any, axis: _Axes
) -> Any:
    moments = step(block, axis)
    freedom, unit = moments["count"] - correction, moments["unit"]
    variance = moments["spread"] / (freedom if freedom > 0 else math.nan)
    return np.sqrt(variance) * unit if name == "std" else variance * unit * unit


def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    x = lazy(x)
    dtype = _real(x.dtype)
    if ord == 0:
        return statistics.count_nonzero(x, axis, keepdims=keepdims).astype(dtype)
    if ord == -math.inf:
        return statistics.min(abs(x.astype(_floating(x.dtype))), axis, keepdims=keepdims)
    # The norm of the chunks' norms is that of the whole.
    return reduction("norm", x, axis, dtype, keepdims, None, partial(_norm, float(ord)))


def _norm(ord: float, block: Any, axis: _Axes) -> Any:
    block = block.astype(_floating(block.dtype), copy=False)
    if ord == math.inf:
        return np.max(np.abs(block), axis, keepdims=True, initial=0)
    if ord == 1:
        return _total(np.abs(block), axis, np.float64)

    def plain(x: Any) -> Any:
        if ord == 2:
            return np.sqrt(_total(_squared(x.astype(_double(x))), axis))
        return _total(np.abs(x).astype(np.float64, copy=False) ** ord, axis) ** (1 / ord)

    def scaled() -> Any:
        # Exactly the dominant value, since a high power of anything else could still overflow.
        sizes = np.abs(block).astype(np.float64, copy=False)
        extreme, initial = (np.max, 0) if ord > 0 else (np.min, math.inf)
        unit = extreme(sizes, axis, keepdims=True, initial=initial)
        unit = np.where(np.isfinite(unit) & (unit > 0), unit, 1)
        with np.errstate(over="ignore"):
            norm = plain(sizes / unit)
        return norm * unit

    # Below 0, the norm of an empty chunk is infinite, and so drops out.
    with np.errstate(divide="ignore"):
        return _in_range(lambda: plain(block), scaled)
