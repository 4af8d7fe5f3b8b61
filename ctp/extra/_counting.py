"""`bincount` and `histogram`."""

import builtins
import math
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError, ShapeError
from ctp._base.sizes import check_memory
from ctp._base.types import Array
from ctp._portable import arguments
from ctp._portable.dispatch import portable, public
from ctp._portable.keys import signed_index
from ctp._portable.toolkit import Toolkit, as_option, is_array, require_dtype
from ctp.extra._updates import scatter

#: Without double precision, about so many weights are added one by one.
_LONGEST_RUN = 256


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
    return _sums(kit, _bincount(kit, x, weights, length=length), weights)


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


def _sums(kit: Toolkit, totals: Array, weights: Array | None) -> Array:
    return totals if weights is None else kit.cast(totals, kit.dtype(weights))


@portable("extra.bincount")
def _bincount(kit: Toolkit, x: Array, weights: Array | None, *, length: int) -> Array:
    """Sums of floating weights may come in a wider dtype."""
    xp = kit.xp
    count, tables = x.shape[0], 1
    if weights is None:
        weights = kit.full((1,), 1, x)
    elif (dtype := kit.dtype(weights)) in _dtypes.FLOATING:
        weights = kit.cast(weights, dtype := kit.widest(dtype, weights))
        if _dtypes.REAL_PART[dtype] == "float32":
            # Several tables take turns. Together they are no larger than the input.
            tables = max(1, count // max(length, _LONGEST_RUN))
    if not (count and length):
        return kit.full((length,), 0, weights)
    # One more bin takes what is left out.
    rows = xp.where((x >= 0) & (x < length), x, length)
    if tables > 1:
        rows = rows + kit.arange(count, x) % tables * (length + 1)
    totals = kit.full((tables * (length + 1),), 0, weights)
    totals = scatter(kit, totals, rows, weights, operation="add", drops=False)
    return (xp.sum(xp.reshape(totals, (tables, -1)), axis=0) if tables > 1 else totals)[:length]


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
    if is_array(bins) or isinstance(bins, (list, tuple, builtins.range)):
        edges = _checked_edges(kit, bins, dtype, x)
    else:
        edges = _equal_edges(kit, x, _bin_count(bins, "bins=", 1), range, dtype)
        if range is None and floating and kit.adapter.transforms.tracer and not kit.is_empty(x):
            edges = _moving_with(kit, data, edges)
    xp = kit.xp
    if len(x.shape) != 1:
        x, weights = (a if a is None else xp.reshape(a, (-1,)) for a in (x, weights))
    common = dtype if kit.dtype(x) == kit.dtype(edges) == dtype else _exact_dtype(kit, x, edges)
    x, table = (kit.widened(kit.cast(a, common)) for a in (x, kit.stop_gradient(edges)))
    return _sums(kit, _histogram(kit, x, table, weights), weights), edges


def _exact_dtype(kit: Toolkit, x: Array, edges: Array) -> str:
    names = kit.dtype(x), kit.dtype(edges)
    if all(name in _dtypes.INTEGER for name in names):
        return _dtypes.promote(*names)
    return kit.widest("float32", x)


def _checked_edges(kit: Toolkit, given: Any, dtype: str, x: Array) -> Array:
    edges = given if is_array(given) else kit.constant(given, dtype, x)
    require_dtype(kit.dtype(edges), _dtypes.REAL, "The edges")
    if len(edges.shape) != 1 or arguments.known(kit.shape(edges), "histogram")[0] < 2:
        raise ShapeError(f"The edges are a vector of two or more, not shape {kit.shape(edges)}.")
    if kit.fails(lambda edges: edges[:-1] <= edges[1:], given):
        raise ArgumentError("The edges of a histogram must ascend.")
    return edges


def _equal_edges(kit: Toolkit, x: Array, count: int, limits: Any, dtype: str) -> Array:
    exact: type = float
    if limits is None:
        limits = (0, 1) if kit.is_empty(x) else kit.extremes(x)
        # NumPy spaces such edges in the precision of the data.
        exact = np.float32 if kit.dtype(x) == "float32" else float
    elif not (isinstance(limits, (tuple, list)) and len(limits) == 2):
        raise ArgumentError(f"range= is a pair of numbers, not {limits!r}.")
    else:
        limits = [arguments.number(as_option(end), "An end of range=") for end in limits]
    low, high = limits
    if not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise ArgumentError(f"A histogram needs a finite, ascending range=, not {(low, high)}.")
    low, high = (low - 0.5, high + 0.5) if low == high else (low, high)
    if high - low > 1e38:
        exact = float
    return kit.constant(np.linspace(exact(low), exact(high), count + 1).tolist(), dtype, x)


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
    return _bincount(kit, xp.where(x <= edges[-1], places, length), weights, length=length)
