"""`top_k`."""

import math

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ShapeError
from ctp._base.types import Array
from ctp._portable import arguments
from ctp._portable.dispatch import portable, public
from ctp._portable.toolkit import Toolkit, require_dtype

#: From so many elements in all, and so many for each that is wanted, a shortlist is quicker.
_LARGE, _SPARSE = 2**16, 2**11


@public
def top_k(
    kit: Toolkit, x: Array, k: int, /, *, axis: int = -1, mode: str = "largest"
) -> tuple[Array, Array]:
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
    (x,) = kit.together(x)
    require_dtype(kit.dtype(x), _dtypes.REAL)
    largest = arguments.choice(mode, "mode=", ("largest", "smallest")) == "largest"
    if axis is None or isinstance(axis, (tuple, list)):
        raise ShapeError(f"top_k needs one axis, not {axis}.")
    (axis,), k = arguments.axes_of(axis, len(x.shape)), arguments.count(k, "k")
    if k > arguments.known(kit.shape(x)[axis : axis + 1], "top_k")[0]:
        raise ShapeError(f"Axis {axis} of shape {kit.shape(x)} has fewer than {k} elements.")
    xp, is_last = kit.xp, axis == len(x.shape) - 1
    x = x if is_last else xp.moveaxis(x, axis, -1)
    if k == 0 or 0 in x.shape:
        values = xp.asarray(x[..., :k], copy=True)
        indices = kit.cast(xp.zeros_like(values), kit.default_dtype("integral", x))
    else:
        values, indices = _top_k(kit, x, k=k, largest=largest)
    if is_last:
        return values, indices
    return xp.moveaxis(values, -1, axis), xp.moveaxis(indices, -1, axis)


@portable("extra.top_k")
def _top_k(kit: Toolkit, x: Array, *, k: int, largest: bool) -> tuple[Array, Array]:
    xp = kit.xp
    keys = kit.widened(kit.stop_gradient(x))
    if x.shape[-1] >= _SPARSE * k and math.prod(x.shape) >= _LARGE:
        places = _shortlist(kit, keys, k, largest)
        best = _best(kit, xp.take_along_axis(keys, places, axis=-1), k, largest)
        indices = xp.take_along_axis(places, best, axis=-1)
    else:
        indices = _best(kit, keys, k, largest)
    return xp.take_along_axis(x, indices, axis=-1), indices


def _shortlist(kit: Toolkit, x: Array, k: int, largest: bool) -> Array:
    """Return ascending indices that include the best `k`, without a selection among all.

    The axis is cut into runs. Only the `k` runs with the best extremes can hold one of them, or
    the remainder that fills no run. An extreme takes a fraction of a selection's time.
    """
    xp = kit.xp
    *batch, n = x.shape
    width = 2 * math.isqrt(n // k)
    whole = n - n % width
    runs = xp.reshape(x[..., :whole], (*batch, n // width, width))
    extremes = xp.max(runs, axis=-1) if largest else xp.min(runs, axis=-1)
    may_hide = not largest and kit.dtype(x) in _dtypes.FLOATING
    if may_hide and (not kit.is_readable(x) or xp.any(xp.isnan(extremes))):
        # A NaN is a run's smallest only if there is nothing else. PyTorch's compiler works on whole
        # vectors for `!=` and `min`, which it does not for `isnan` and `all`.
        is_nan = runs != runs
        least = xp.min(xp.where(is_nan, math.inf, runs), axis=-1)
        only_nan = xp.min(kit.cast(is_nan, "float32"), axis=-1) > 0
        extremes = xp.where(only_nan, math.nan, least)
    starts = width * xp.sort(_best(kit, extremes, k, largest), axis=-1)
    within = kit.cast(kit.arange(width, x), kit.dtype(starts))
    places = xp.reshape(starts[..., None] + within, (*batch, k * width))
    remainder = xp.broadcast_to(whole + within[: n - whole], (*batch, n - whole))
    return xp.concat([places, remainder], axis=-1)


def _best(kit: Toolkit, x: Array, k: int, largest: bool) -> Array:
    """Return the indices of the best `k`, in order."""
    xp = kit.xp
    if x.shape[-1] <= 2 * k:
        return _argsort(kit, x, largest)[..., :k]
    # One more than is wanted shows whether a tie crosses the boundary.
    indices = _in_order(kit, x, _select(kit, x, k=k + 1, largest=largest), largest)
    boundary = xp.take_along_axis(x, indices[..., k - 1 :], axis=-1)
    last, following = boundary[..., :1], boundary[..., 1:]
    if kit.is_readable(x) and not xp.any(_ties(kit, last, following)):
        return indices[..., :k]
    return _in_order(kit, x, _break_ties(kit, x, last, k, largest), largest)


def _ties(kit: Toolkit, x: Array, y: Array) -> Array:
    return (x == y) | ((x != x) & (y != y)) if kit.dtype(x) in _dtypes.FLOATING else x == y


def _break_ties(kit: Toolkit, x: Array, last: Array, k: int, largest: bool) -> Array:
    """Select all elements that are beyond `last`, and the first of those that equal it."""
    xp = kit.xp
    high, low = (x, last) if largest else (last, x)
    beyond = high > low
    if kit.dtype(x) in _dtypes.FLOATING:
        beyond = beyond | (xp.isnan(high) & ~xp.isnan(low))
    n = x.shape[-1]
    positions = kit.cast(kit.arange(n, x), "int32" if n < 2**30 else "int64")
    # Distinct keys, since a selection may take quadratic time among equal ones.
    ranks = xp.where(beyond, positions - n, xp.where(_ties(kit, x, last), positions, positions + n))
    return _select(kit, ranks, k=k, largest=False)


def _in_order(kit: Toolkit, x: Array, indices: Array, largest: bool) -> Array:
    xp = kit.xp
    indices = xp.sort(indices, axis=-1)
    order = _argsort(kit, xp.take_along_axis(x, indices, axis=-1), largest)
    return xp.take_along_axis(indices, order, axis=-1)


def _argsort(kit: Toolkit, x: Array, descending: bool) -> Array:
    """Sort stably, with NaN as the largest. The standard leaves its place open."""
    xp = kit.xp
    if kit.dtype(x) not in _dtypes.FLOATING:
        return xp.argsort(x, axis=-1, descending=descending)
    is_nan = xp.isnan(x)
    order = xp.argsort(xp.where(is_nan, 0.0, x), axis=-1, descending=descending)
    is_nan = kit.cast(xp.take_along_axis(is_nan, order, axis=-1), "int8")
    return xp.take_along_axis(order, _argsort(kit, is_nan, descending), axis=-1)


@portable("extra.top_k.select")
def _select(kit: Toolkit, x: Array, *, k: int, largest: bool) -> Array:
    """Return the indices of `k` extreme elements of the last axis, in any order and of any ties."""
    return _argsort(kit, x, largest)[..., :k]
