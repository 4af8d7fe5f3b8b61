"""The two steps that write: to slices, and to rows. The bodies need no mutable arrays."""

from ctp._backends.lookup import adapter_of
from ctp._base.types import XP, Array
from ctp._extensions.dispatch import portable
from ctp._extensions.operands import arange, shape_of
from ctp.extra._keys import Range


def combine(xp: XP, operation: str, old: Array, new: Array) -> Array:
    return new if operation == "set" else getattr(xp, operation)(old, new)


def assign(x: Array, values: Array, *, ranges: tuple[Range, ...], operation: str) -> Array:
    """Update the elements that `ranges` select, with values that broadcast to them."""
    xp = adapter_of(x).xp
    slices = tuple(slice(None) if r is None else slice(*r) for r in ranges)
    if operation != "set":
        values = _combined(x[(*slices, ...)], values, operation=operation)
    if all(r is None for r in ranges):
        return xp.where(xp.ones_like(x, dtype=xp.bool), values, x) if operation == "set" else values
    return _replace(x, values, slices=slices)


_combined = portable("extra.at.combine")(
    lambda xp, old, new, operation: combine(xp, operation, old, new)
)


@portable("extra.at.slices", compiled=False)
def _replace(xp: XP, x: Array, values: Array, *, slices: tuple[slice, ...]) -> Array:
    """Return a copy of `x` with values in the slices, whose steps are positive."""
    values = xp.broadcast_to(values, shape_of(x[slices]))
    for axis, part in enumerate(slices):
        if part.step is not None:
            old = x[(*[slice(None)] * (axis + 1), *slices[axis + 1 :])]
            n, positions = x.shape[axis], arange(x.shape[axis], x)
            offsets = positions - part.start
            inside = (offsets >= 0) & (positions < part.stop) & (offsets % part.step == 0)
            sources = xp.where(inside, n + offsets // part.step, positions)
            values = xp.take(xp.concat([old, values], axis=axis), sources, axis=axis)
    return values


@portable("extra.at.scatter")
def scatter(xp: XP, x: Array, rows: Array, values: Array, *, operation: str, drops: bool) -> Array:
    """Update the rows of `x`, in the order given. Neither `x` nor `rows` is empty.

    `values` has the rank of `x`, and broadcasts to `x[rows]`. With `drops`, a row may be `len(x)`,
    and is then left out.
    """
    count, per_row = rows.shape[0], (..., *[None] * (x.ndim - 1))
    order = xp.argsort(rows, stable=True)
    rows = xp.take(rows, order)
    values = xp.take(xp.broadcast_to(values, (count, *values.shape[1:])), order, axis=0)
    # Each pass doubles how far back a value has combined those of its own row.
    reach = 1
    while operation != "set" and reach < count:
        later, same = values[reach:, ...], (rows[reach:] == rows[:-reach])[per_row]
        later = xp.where(same, combine(xp, operation, values[:-reach, ...], later), later)
        values, reach = xp.concat([values[:reach, ...], later]), 2 * reach
    targets = arange(x.shape[0], x)
    last = xp.maximum(xp.searchsorted(rows, targets, side="right") - 1, 0)
    is_updated = (xp.take(rows, last) == targets)[per_row]
    return xp.where(is_updated, combine(xp, operation, x, xp.take(values, last, axis=0)), x)
