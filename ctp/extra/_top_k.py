"""`top_k`."""

import math

from ctp._backends.lookup import adapter_of
from ctp._base import dtypes as _dtypes
from ctp._base.errors import ShapeError
from ctp._base.types import XP, Array
from ctp._extensions import arguments
from ctp._extensions.dispatch import on_its_device, portable
from ctp._extensions.operands import (
    arange,
    cast,
    default_dtype,
    dtype_of,
    is_readable,
    require_dtype,
    shape_of,
    together,
    widened,
)
from ctp._transforms.gradients import stop_gradient

#: From so many elements in all, and so many for each that is wanted, a shortlist is quicker.
_LARGE, _SPARSE = 2**16, 2**11


@on_its_device
def top_k(x: Array, k: int, /, *, axis: int = -1, mode: str = "largest") -> tuple[Array, Array]:
    """Find the `k` largest or smallest elements along an axis.

    Parameters
    ----------
    x : array
        Real numbers. NaN counts as the largest.
    k : int
        From 0 to the size of the axis.
    axis : int
    mode : {"largest", "smallest"}

    Returns
    -------
    values : array
        Sorted, with the most extreme first. Of equal elements, that of the lower index comes first.
    indices : array
        Their places along the axis.

    Examples
    --------
    >>> import ctp
    >>> ctp.extra.top_k(ctp.tensor("numpy", [3, 9, 3, 1]), 2)
    (array([9, 3]), array([1, 0]))
    """
    (x,) = together(x)
    require_dtype(dtype_of(x), _dtypes.REAL)
    largest = arguments.choice(mode, "mode=", ("largest", "smallest")) == "largest"
    if axis is None or isinstance(axis, (tuple, list)):
        raise ShapeError(f"top_k needs one axis, not {axis}.")
    (axis,), k = arguments.axes_of(axis, x), arguments.count(k, "k")
    if k > arguments.known(shape_of(x)[axis : axis + 1], "top_k")[0]:
        raise ShapeError(f"Axis {axis} of shape {shape_of(x)} has fewer than {k} elements.")
    xp, is_last = adapter_of(x).xp, axis == len(x.shape) - 1
    x = x if is_last else xp.moveaxis(x, axis, -1)
    if k == 0 or 0 in x.shape:
        values = xp.asarray(x[..., :k], copy=True)
        indices = cast(xp.zeros_like(values), default_dtype("integral", x))
    else:
        values, indices = _top_k(x, k=k, largest=largest)
    if is_last:
        return values, indices
    return xp.moveaxis(values, -1, axis), xp.moveaxis(indices, -1, axis)


@portable("extra.top_k")
def _top_k(xp: XP, x: Array, *, k: int, largest: bool) -> tuple[Array, Array]:
    keys = widened(stop_gradient(x))
    if x.shape[-1] >= _SPARSE * k and math.prod(x.shape) >= _LARGE:
        places = _shortlist(xp, keys, k, largest)
        best = _best(xp, xp.take_along_axis(keys, places, axis=-1), k, largest)
        indices = xp.take_along_axis(places, best, axis=-1)
    else:
        indices = _best(xp, keys, k, largest)
    return xp.take_along_axis(x, indices, axis=-1), indices


def _shortlist(xp: XP, x: Array, k: int, largest: bool) -> Array:
    """Return ascending indices that include the best `k`, without a selection among all.

    The axis is cut into runs. Only the `k` runs with the best extremes can hold one of them, or
    the remainder that fills no run. An extreme takes a fraction of a selection's time.
    """
    *batch, n = x.shape
    width = 2 * math.isqrt(n // k)
    whole = n - n % width
    runs = xp.reshape(x[..., :whole], (*batch, n // width, width))
    extremes = xp.max(runs, axis=-1) if largest else xp.min(runs, axis=-1)
    may_hide = not largest and dtype_of(x) in _dtypes.FLOATING
    if may_hide and (not is_readable(x) or xp.any(xp.isnan(extremes))):
        is_nan = xp.isnan(runs)  # A NaN is a run's smallest only if there is nothing else.
        least = xp.min(xp.where(is_nan, math.inf, runs), axis=-1)
        extremes = xp.where(xp.all(is_nan, axis=-1), math.nan, least)
    starts = width * xp.sort(_best(xp, extremes, k, largest), axis=-1)
    within = cast(arange(width, x), dtype_of(starts))
    places = xp.reshape(starts[..., None] + within, (*batch, k * width))
    remainder = xp.broadcast_to(whole + within[: n - whole], (*batch, n - whole))
    return xp.concat([places, remainder], axis=-1)


def _best(xp: XP, x: Array, k: int, largest: bool) -> Array:
    """Return the indices of the best `k`, in order."""
    if x.shape[-1] <= 2 * k:
        return _argsort(xp, x, largest)[..., :k]
    # One more than is wanted shows whether a tie crosses the boundary.
    indices = _in_order(xp, x, _select(x, k=k + 1, largest=largest), largest)
    boundary = xp.take_along_axis(x, indices[..., k - 1 :], axis=-1)
    last, following = boundary[..., :1], boundary[..., 1:]
    if is_readable(x) and not xp.any(_ties(xp, last, following)):
        return indices[..., :k]
    return _in_order(xp, x, _break_ties(xp, x, last, k, largest), largest)


def _ties(xp: XP, x: Array, y: Array) -> Array:
    return (x == y) | ((x != x) & (y != y)) if dtype_of(x) in _dtypes.FLOATING else x == y


def _break_ties(xp: XP, x: Array, last: Array, k: int, largest: bool) -> Array:
    """Select all elements that are beyond `last`, and the first of those that equal it."""
    high, low = (x, last) if largest else (last, x)
    beyond = high > low
    if dtype_of(x) in _dtypes.FLOATING:
        beyond = beyond | (xp.isnan(high) & ~xp.isnan(low))
    n = x.shape[-1]
    positions = cast(arange(n, x), "int32" if n < 2**30 else "int64")
    # Distinct keys, since a selection may take quadratic time among equal ones.
    ranks = xp.where(beyond, positions - n, xp.where(_ties(xp, x, last), positions, positions + n))
    return _select(ranks, k=k, largest=False)


def _in_order(xp: XP, x: Array, indices: Array, largest: bool) -> Array:
    indices = xp.sort(indices, axis=-1)
    order = _argsort(xp, xp.take_along_axis(x, indices, axis=-1), largest)
    return xp.take_along_axis(indices, order, axis=-1)


def _argsort(xp: XP, x: Array, descending: bool) -> Array:
    """Sort stably, with NaN as the largest. The standard leaves its place open."""
    if dtype_of(x) not in _dtypes.FLOATING:
        return xp.argsort(x, axis=-1, descending=descending)
    is_nan = xp.isnan(x)
    order = xp.argsort(xp.where(is_nan, 0.0, x), axis=-1, descending=descending)
    is_nan = cast(xp.take_along_axis(is_nan, order, axis=-1), "int8")
    return xp.take_along_axis(order, _argsort(xp, is_nan, descending), axis=-1)


@portable("extra.top_k.select")
def _select(xp: XP, x: Array, *, k: int, largest: bool) -> Array:
    """Return the indices of `k` extreme elements of the last axis, in any order and of any ties."""
    return _argsort(xp, x, largest)[..., :k]
