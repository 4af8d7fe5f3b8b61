"""`bincount` and `histogram`."""

import builtins
import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError, RangeError, ShapeError
from ctp._base.sizes import check_memory
from ctp._base.types import Array
from ctp._portable import arguments, exact, nested
from ctp._portable.dispatch import portable, public
from ctp._portable.keys import signed_index
from ctp._portable.toolkit import Toolkit, as_option, is_array, require_dtype
from ctp.extra._additions import add_to_rows


@public
def bincount(
    kit: Toolkit, x: Array, /, *, weights: Array | None = None, length: int | None = None
) -> Array:
    """Count how often each integer from 0 upwards occurs.

    Parameters
    ----------
    x : array
        A vector of integers.
    weights : array, optional
        What each element adds to its bin, in place of 1.
    length : int, optional
        The number of bins; elements outside them, negative ones too, are left out. Without it the
        largest element is read, so that the call neither traces nor stays lazy.

    Returns
    -------
    array
        Exact counts, or sums of weights. Floating weights keep their dtype; all else gives the
        default integer dtype.

    Examples
    --------
    >>> import ctp
    >>> ctp.extra.bincount(ctp.tensor("numpy", [1, 3, 1, 7]), length=4)
    array([0, 2, 0, 1])
    """
    x, weights = _with_weights(kit, x, weights)
    require_dtype(kit.dtype(x), (*_dtypes.BOOL, *_dtypes.INTEGER))
    if len(x.shape) != 1:
        raise ShapeError(f"bincount needs a vector, not shape {kit.shape(x)}. Use ctp.vmap.")
    x = signed_index(kit, kit.cast(x, "int8") if kit.dtype(x) == "bool" else x)
    if length is None:
        low, high = (0, -1) if kit.is_empty(x) else kit.extremes(x)
        if low < 0:
            raise ArgumentError(f"bincount cannot count {low}. Pass length= to leave it out.")
        length = high + 1
    length = _bin_count(length, "length=", 0)
    return _sums(kit, partial(_bincount, kit, x, length=length), weights)


def _with_weights(kit: Toolkit, x: Array, weights: Any) -> tuple[Array, Array | None]:
    """Return the operands, with weights that are floats or default integers."""
    x, weights = kit.together(*kit.together(x), weights)
    if weights is None:
        return x, None
    if not is_array(weights):
        weights = kit.promoted(weights, kit.full((), False, x, "bool"), within=_dtypes.ALL)[0]
    own, other = kit.shape(x), kit.shape(weights)
    if len(own) != len(other) or any(map(arguments.differ, own, other)):
        raise ShapeError(f"Weights of shape {other} do not fit shape {own}.")
    if kit.dtype(weights) in _dtypes.FLOATING:
        return x, weights
    return x, kit.cast(weights, _sum_dtype(kit, weights))


def _sum_dtype(kit: Toolkit, integers: Array) -> str:
    default, own = kit.default_dtype("integral", integers), kit.dtype(integers)
    return own if _dtypes.BITS[own] >= _dtypes.BITS[default] else default


def _bin_count(value: Any, name: str, least: int) -> int:
    count = arguments.count(value, name, least=least)
    check_memory(8 * count, f"A result of {count:,} bins")
    return count


def _sums(kit: Toolkit, add_up: Callable[[Any], Array], weights: Array | None) -> Array:
    """Return `add_up(weights)` in the dtype of the weights, unless 32-bit integers have wrapped."""
    totals = add_up(weights)
    if weights is None:
        return totals
    values = (
        kit.values_of(weights) if (dtype := kit.dtype(weights)) in ("int32", "uint32") else None
    )
    if values is not None and np.abs(values, dtype=float).sum() >= 2**31:
        error = add_up(kit.cast(weights, "float32")) - kit.cast(totals, "float32")
        if kit.fails(lambda error: abs(error) < 2**31, error):
            raise RangeError(f"A sum of the weights does not fit {dtype}. Use a wider dtype.")
    return kit.cast(totals, dtype)


@portable("extra.bincount", compiled=False)
def _bincount(kit: Toolkit, x: Array, weights: Array | None, *, length: int) -> Array:
    """Sums of floating weights may come in a wider dtype."""
    if weights is None:
        weights = kit.full((1,), 1, x)
    elif kit.dtype(weights) in _dtypes.FLOATING:
        weights = kit.cast(weights, kit.widest(kit.dtype(weights), weights))
    if not (x.shape[0] and length):
        return kit.full((length,), 0, weights)
    rows, zeros = _empty_bins(kit, x, weights, length=length)
    return add_to_rows(kit, zeros, rows, weights, drops=False)[:length]


@portable("extra.bincount.bins")
def _empty_bins(kit: Toolkit, x: Array, weights: Array, *, length: int) -> tuple[Array, Array]:
    """Return each element's bin, and zeros to add to. One more bin takes what is left out."""
    return kit.xp.where((x >= 0) & (x < length), x, length), kit.full((length + 1,), 0, weights)


@public
def histogram(
    kit: Toolkit,
    x: Array,
    /,
    *,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    weights: Array | None = None,
) -> tuple[Array, Array]:
    """Count the elements of an array in intervals.

    Parameters
    ----------
    x : array
        Real numbers, of any shape. NaN, and all outside the edges, is left out.
    bins : int or array
        A number of equal bins, or their ascending edges. Each bin holds its left edge, and the last
        one its right edge too.
    range : (float, float), optional
        The outer edges of equal bins. Without it the least and greatest elements are read, so that
        the call neither traces nor stays lazy.
    weights : array, optional
        What each element adds to its bin, in place of 1.

    Returns
    -------
    counts : array
        As from `bincount`.
    edges : array
        One more than there are bins.

    Examples
    --------
    >>> import ctp
    >>> ctp.extra.histogram(ctp.tensor("numpy", [0.0, 0.5, 1.0, 2.0]), bins=2, range=(0, 1))
    (array([1, 2]), array([0. , 0.5, 1. ]))
    """
    x, weights = _with_weights(kit, x, weights)
    require_dtype(kit.dtype(x), (*_dtypes.BOOL, *_dtypes.REAL))
    x, bins = kit.together(x, as_option(bins))
    floating = kit.dtype(x) in _dtypes.FLOATING
    dtype = kit.dtype(x) if floating else kit.default_dtype("real floating", x)
    data, x = x, kit.stop_gradient(kit.cast(x, "int8") if kit.dtype(x) == "bool" else x)
    if is_array(bins):
        places = edges = _checked_edges(kit, bins, bins)
    elif isinstance(bins, (list, tuple, builtins.range)):
        places = nested.flatten(bins)[0]
        edges = _checked_edges(kit, _as_edges(kit, bins, dtype, x), bins)
    else:
        places = _equal_edges(kit, x, _bin_count(bins, "bins=", 1), range)
        edges = _as_edges(kit, list(map(float, places)), dtype, x)
        places = edges if floating else places
        if range is None and floating and kit.adapter.transforms.tracer and not kit.is_empty(x):
            edges = _moving_with(kit, data, edges)
    if len(x.shape) != 1:
        x, weights = (a if a is None else kit.xp.reshape(a, (-1,)) for a in (x, weights))
    return _sums(kit, partial(_counted, kit, kit.widened(x), places), weights), edges


def _as_edges(kit: Toolkit, numbers: Any, dtype: str, x: Array) -> Array:
    """Make an array of edges. For integers it is wider than `dtype`, if that is too coarse."""
    flat, _, shape = nested.flatten(numbers)
    size = max(map(abs, flat), default=0)
    if kit.dtype(x) not in _dtypes.INTEGER or not size * _dtypes.epsilon(dtype) > 1 / 64:
        return kit.constant(numbers, dtype, x)
    dtype, (low, high) = kit.widest(dtype, x), _dtypes.INTEGER_RANGE[kit.dtype(x)]
    if dtype == "float32" and len(shape) == 1 and all(low <= n <= high for n in flat):
        gaps = np.diff(np.array(flat, float))
        error = max(n - exact.floor_in(n, dtype) for n in flat)
        if size > 2**24 and error > gaps[gaps > 0].min(initial=math.inf) / 1000:
            # Whole numbers that divide integers just as these edges do.
            starts = list(map(math.ceil, flat[:-1]))
            return kit.constant([*starts, max(math.floor(flat[-1]), starts[-1])], kit.dtype(x), x)
    return kit.constant(numbers, dtype, x)


def _counted(kit: Toolkit, x: Array, edges: Any, weights: Array | None) -> Array:
    if is_array(edges):
        return _histogram(kit, x, kit.widened(kit.stop_gradient(edges)), weights)
    # Values of the dtype of `x` that divide it just as these Python numbers do.
    dtype = kit.dtype(x)
    last = exact.floor_in(edges[-1], dtype)
    starts = [exact.ceil_in(edge, dtype) for edge in edges[:-1]]
    starts = [start for start in starts if None not in (start, last) and start <= last]
    table = kit.constant([*starts, last] if starts else [0, 0], dtype, x)
    counts = _histogram(kit, x, table, weights)[: len(starts)]
    empty = len(edges) - 1 - len(starts)
    return kit.xp.concat([counts, kit.full((empty,), 0, counts)]) if empty else counts


def _checked_edges(kit: Toolkit, edges: Array, given: Any) -> Array:
    require_dtype(kit.dtype(edges), _dtypes.REAL, "The edges")
    if len(edges.shape) != 1 or arguments.known(kit.shape(edges), "histogram")[0] < 2:
        raise ShapeError(f"The edges are a vector of two or more, not shape {kit.shape(edges)}.")
    if kit.fails(lambda edges: edges[:-1] <= edges[1:], given):
        raise ArgumentError("The edges of a histogram must ascend.")
    return edges


def _equal_edges(kit: Toolkit, x: Array, count: int, limits: Any) -> list[Any]:
    precision: type = float
    if limits is None:
        limits = (0, 1) if kit.is_empty(x) else kit.extremes(x)
        # NumPy spaces such edges in the precision of the data.
        precision = np.float32 if kit.dtype(x) == "float32" else float
    elif not (isinstance(limits, (tuple, list)) and len(limits) == 2):
        raise ArgumentError(f"range= is a pair of numbers, not {limits!r}.")
    else:
        ends = map(as_option, limits)
        limits = [n if type(n) is int else arguments.number(n, "An end of range=") for n in ends]
    low, high = limits
    if not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise ArgumentError(f"A histogram needs a finite, ascending range=, not {(low, high)}.")
    if kit.dtype(x) in _dtypes.INTEGER and max(-low, high) > 2**52:  # No float is so precise.
        width = Fraction(high) - Fraction(low) or Fraction(1)
        start = Fraction(low) - Fraction(low == high, 2)
        return [start + width * k / count for k in builtins.range(count + 1)]
    low, high = (low - 0.5, high + 0.5) if low == high else (low, high)
    if high - low > 1e38:
        precision = float
    return np.linspace(precision(low), precision(high), count + 1).tolist()


def _moving_with(kit: Toolkit, x: Array, edges: Array) -> Array:
    """Return the same edges, with the gradient that they have from the ends of `x`."""
    xp = kit.xp
    low, high = (end - kit.stop_gradient(end) for end in (xp.min(x), xp.max(x)))
    shares = kit.constant(np.linspace(0, 1, edges.shape[0]).tolist(), kit.dtype(edges), x)
    return edges + (low + (high - low) * shares)


@portable("extra.histogram")
def _histogram(kit: Toolkit, x: Array, edges: Array, weights: Array | None) -> Array:
    xp = kit.xp
    length = edges.shape[0] - 1
    places = xp.searchsorted(edges[:-1], x, side="right") - 1
    places = xp.where(xp.less_equal(x, edges[-1]), places, length)
    totals = _bincount(kit, places, weights, length=length)
    if kit.dtype(totals) not in _dtypes.FLOATING:
        return totals
    return xp.where(xp.all(edges[:-1] <= edges[1:]), totals, math.nan)
