"""Set functions, and others that sort or search. All take O(n log n) time."""

from ctp._base.types import XP, Array
from ctp._portable.arguments import only_axis
from ctp._portable.arrays import device_keyword, is_complex
from ctp._seam.standard import UniqueAllResult, UniqueCountsResult, UniqueInverseResult


def nonzero(xp: XP, x: Array, /) -> tuple[Array, ...]:
    """The indices of the elements that are not zero, one array for each axis."""
    if x.ndim == 0:
        raise ValueError("nonzero needs an array of rank 1 or more.")
    seen = xp.cumulative_sum(xp.astype(xp.reshape(xp.astype(x, xp.bool), (-1,)), xp.int8))
    return unravelled(_owners(xp, seen), x.shape)


def unravelled(flat: Array, shape: tuple[int, ...]) -> tuple[Array, ...]:
    """Return the indices along each axis, given row-major positions."""
    indices = []
    for n in shape[:0:-1]:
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


def find_by_sorting(xp: XP, x1: Array, x2: Array) -> Array:
    """`isin`, for arrays of one dtype."""
    table = xp.sort(xp.reshape(x2, (-1,)))
    if table.shape[0] == 0:
        return xp.zeros_like(x1, dtype=xp.bool)
    flat = xp.reshape(x1, (-1,))
    nearest = xp.take(table, xp.minimum(xp.searchsorted(table, flat), table.shape[0] - 1))
    return xp.reshape(nearest == flat, tuple(x1.shape))


def find_by_parts(xp: XP, x1: Array, x2: Array) -> Array:
    """`isin` for complex numbers. The places of their two parts in `x2` make one integer."""
    table, found = xp.reshape(x2, (-1,)), xp.ones_like(x1, dtype=xp.bool)
    keys, known = 0, 0
    for part in (xp.real, xp.imag):
        ranked = xp.sort(part(table))
        found = found & xp.isin(part(x1), ranked)
        keys = keys * (table.shape[0] + 1) + xp.searchsorted(ranked, part(x1))
        known = known * (table.shape[0] + 1) + xp.searchsorted(ranked, part(table))
    return found & xp.isin(keys, known)
