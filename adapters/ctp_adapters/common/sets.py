"""Set functions, and others that sort or search. All take O(n log n) time."""

import math
from collections.abc import Callable
from functools import partial

from ctp._adapter_api import (
    XP,
    Array,
    DType,
    UniqueAllResult,
    UniqueCountsResult,
    UniqueInverseResult,
)
from ctp_adapters.common.arguments import device_keyword, is_complex, only_axis, promoted


def nonzero(xp: XP, x: Array, /) -> tuple[Array, ...]:
    """The indices of the elements that are not zero, one array for each axis."""
    if x.ndim == 0:
        raise ValueError("nonzero needs an array of rank 1 or more.")
    seen = xp.cumulative_sum(xp.astype(xp.reshape(xp.astype(x, xp.bool), (-1,)), xp.int8))
    flat = _owners(xp, seen)
    indices = []
    for n in x.shape[:0:-1]:
        indices.append(flat % max(n, 1))
        flat = flat // max(n, 1)
    return (flat, *indices[::-1])


def _owners(xp: XP, ends: Array) -> Array:
    """Given where each run ends, return the run of every position. This reads the last end."""
    if ends.shape[0] == 0:
        return xp.argsort(ends)
    positions = xp.arange(int(ends[-1]), dtype=ends.dtype, **device_keyword(ends))
    return xp.searchsorted(ends, positions, side="right")


def repeat_each(xp: XP, x: Array, repeats: Array, axis: int | None) -> Array:
    """`repeat`, with a count for each element."""
    if axis is None:
        x = xp.reshape(x, (-1,))
    axis = only_axis(axis, x.ndim)
    counts = xp.astype(xp.broadcast_to(repeats, (x.shape[axis],)), xp.int64)
    if xp.any(counts < 0):
        raise ValueError("repeats cannot be negative.")
    return xp.take(x, _owners(xp, xp.cumulative_sum(counts)), axis=axis)


def _order(xp: XP, flat: Array) -> Array:
    if is_complex(xp, flat):
        order = xp.argsort(xp.imag(flat), stable=True)
        return xp.take(order, xp.argsort(xp.take(xp.real(flat), order), stable=True))
    return xp.argsort(flat, stable=True)


def _runs(xp: XP, x: Array) -> tuple[Array, Array, Array, Array]:
    """Return the sorting order, whether each sorted element starts a run, where, and its value."""
    flat = xp.reshape(x, (-1,))
    order = _order(xp, flat)
    ranked = xp.take(flat, order)
    # Each NaN differs from its neighbour, as the standard wants.
    starts = xp.concat([xp.ones_like(ranked[:1], dtype=xp.bool), ranked[1:] != ranked[:-1]])
    (first,) = xp.nonzero(starts)
    return order, starts, first, xp.take(ranked, first)


def _counts(xp: XP, order: Array, first: Array) -> Array:
    return xp.concat([first[1:], xp.full_like(first[:1], order.shape[0])]) - first


def _inverse(xp: XP, x: Array, order: Array, starts: Array) -> Array:
    run = xp.cumulative_sum(xp.astype(starts, order.dtype)) - 1
    return xp.reshape(xp.take(run, xp.argsort(order)), tuple(x.shape))


def unique_all(xp: XP, x: Array, /) -> UniqueAllResult:
    """The distinct values, sorted, with their first indices, the inverse indices and counts."""
    order, starts, first, values = _runs(xp, x)
    inverse = _inverse(xp, x, order, starts)
    return UniqueAllResult(values, xp.take(order, first), inverse, _counts(xp, order, first))


def unique_counts(xp: XP, x: Array, /) -> UniqueCountsResult:
    """The distinct values, sorted, and how often each occurs."""
    order, _, first, values = _runs(xp, x)
    return UniqueCountsResult(values, _counts(xp, order, first))


def unique_inverse(xp: XP, x: Array, /) -> UniqueInverseResult:
    """The distinct values, sorted, and which of them each element is."""
    order, starts, _, values = _runs(xp, x)
    return UniqueInverseResult(values, _inverse(xp, x, order, starts))


def unique_values(xp: XP, x: Array, /) -> Array:
    """The distinct values, sorted."""
    return _runs(xp, x)[-1]


def promotion_rounds(xp: XP, first: DType, second: DType) -> bool:
    """Tell whether the common dtype of two real dtypes may make different numbers equal."""
    if first == second or not all(
        xp.isdtype(d, ("integral", "real floating")) for d in (first, second)
    ):
        return False
    integers = [xp.iinfo(d) for d in (first, second) if xp.isdtype(d, "integral")]
    if len(integers) == 2:
        return min(i.min for i in integers) < 0 and max(i.max for i in integers) >= 2**63
    floating = second if xp.isdtype(first, "integral") else first
    return bool(integers) and integers[0].max * float(xp.finfo(floating).eps) > 2


def nearest_in(xp: XP, x: Array, dtype: DType) -> tuple[Array, Array, Array]:
    """Return neighbours of `x` in `dtype`, and which are above `x`, and which below.

    One of the two dtypes is an integer. A NaN counts as larger than every integer.
    """
    if not xp.isdtype(dtype, "integral"):
        nearest = xp.astype(x, dtype)
        back, too_low, too_high = nearest_in(xp, nearest, x.dtype)
        return nearest, too_high | (back > x), too_low | (back < x)
    info = xp.iinfo(dtype)
    if xp.isdtype(x.dtype, "integral"):
        own = xp.iinfo(x.dtype)
        inside = xp.clip(x, max(info.min, own.min), min(info.max, own.max))
        return xp.astype(inside, dtype), inside > x, inside < x
    x = xp.astype(x, xp.float32) if xp.finfo(x.dtype).bits < 32 else x
    under, over = x < float(info.min), ~(x < float(info.max + 1))
    whole = xp.trunc(xp.where(under | over, 0.0, x))
    nearest = xp.astype(whole, dtype)
    nearest = xp.where(under, xp.full_like(nearest, info.min), nearest)
    nearest = xp.where(over, xp.full_like(nearest, info.max), nearest)
    return nearest, whole > x, over | (whole < x)


def search_exactly(
    xp: XP, search: Callable[[Array, str], Array], dtype: DType, values: Array, side: str
) -> Array:
    """Place `values` in a table of `dtype`, given a `search(values, side)` for that dtype."""
    nearest, raised, lowered = nearest_in(xp, values, dtype)
    places = {end: search(nearest, end) for end in {"left", "right", side}}
    return xp.where(raised, places["left"], xp.where(lowered, places["right"], places[side]))


def isin_exactly(xp: XP, find: Callable[[Array, Array], Array], x1: Array, x2: Array) -> Array:
    """Tell which of `x1` are in `x2`, given a `find` that does so for arrays of one dtype."""
    x1, x2 = _beside_integers(xp, x1, x2), _beside_integers(xp, x2, x1)
    if hasattr(x1, "dtype") and hasattr(x2, "dtype") and promotion_rounds(xp, x1.dtype, x2.dtype):
        x1, raised, lowered = nearest_in(xp, x1, x2.dtype)
        return find(x1, x2) & ~(raised | lowered)
    return find(*promoted(xp, x1, x2))


def isin(xp: XP, x1: Array, x2: Array, /, *, invert: bool = False) -> Array:
    """Whether each element of `x1` is in `x2`."""
    found = isin_exactly(xp, partial(_find_by_sorting, xp), x1, x2)
    return ~found if invert else found


def _find_by_sorting(xp: XP, x1: Array, x2: Array) -> Array:
    table = xp.sort(xp.reshape(x2, (-1,)))
    if table.shape[0] == 0:
        return xp.zeros_like(x1, dtype=xp.bool)
    flat = xp.reshape(x1, (-1,))
    nearest = xp.take(table, xp.minimum(xp.searchsorted(table, flat), table.shape[0] - 1))
    return xp.reshape(nearest == flat, tuple(x1.shape))


def _beside_integers(xp: XP, value: Array, other: Array) -> Array:
    """Beside integers, simplify a Python float or a complex array. NaN is what equals none."""
    if not (hasattr(other, "dtype") and xp.isdtype(other.dtype, "integral")):
        return value
    if type(value) is float:
        info = xp.iinfo(other.dtype)
        return int(value) if value.is_integer() and info.min <= value <= info.max else math.nan
    if hasattr(value, "dtype") and is_complex(xp, value):
        return xp.where(xp.imag(value) == 0, xp.real(value), math.nan)
    return value
