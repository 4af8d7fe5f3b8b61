"""The two steps that write: to slices, and to rows. The bodies need no mutable arrays."""

import math

from ctp._base.types import XP, Array
from ctp._portable.dispatch import portable
from ctp._portable.keys import WHOLE, signed_index
from ctp._portable.toolkit import Toolkit


def combine(xp: XP, operation: str, old: Array, new: Array) -> Array:
    return new if operation == "set" else getattr(xp, operation)(old, new)


def assign(
    kit: Toolkit, x: Array, values: Array, *, slices: tuple[slice, ...], operation: str
) -> Array:
    """Update the elements that `slices` select, with values that broadcast to them."""
    xp = kit.xp
    if operation != "set":
        values = _combined(kit, x[(*slices, ...)], values, operation=operation)
    if slices.count(WHOLE) == len(slices):
        return xp.where(xp.ones_like(x, dtype=xp.bool), values, x) if operation == "set" else values
    return _replace(kit, x, values, slices=slices)


@portable("extra.at.combine")
def _combined(kit: Toolkit, old: Array, new: Array, *, operation: str) -> Array:
    return combine(kit.xp, operation, old, new)


@portable("extra.at.slices", compiled=False)
def _replace(kit: Toolkit, x: Array, values: Array, *, slices: tuple[slice, ...]) -> Array:
    """Return a copy of `x` with values in the slices, whose steps are positive."""
    xp = kit.xp
    values = xp.broadcast_to(values, kit.shape(x[slices]))
    for axis, part in enumerate(slices):
        if part.step is not None:
            old = x[(*[slice(None)] * (axis + 1), *slices[axis + 1 :])]
            n, positions = x.shape[axis], kit.arange(x.shape[axis], x)
            offsets = positions - part.start
            inside = (offsets >= 0) & (positions < part.stop) & (offsets % part.step == 0)
            sources = xp.where(inside, n + offsets // part.step, positions)
            values = xp.take(xp.concat([old, values], axis=axis), sources, axis=axis)
    return values


@portable("extra.at.rows")
def flat_rows(
    kit: Toolkit, *indices: Array, lengths: tuple[int, ...], signs: tuple[bool | None, ...]
) -> Array:
    """Return a vector of row-major positions. Out of range, it is the position after the last."""
    xp = kit.xp
    rows = valid = None
    for index, length, has_negatives in zip(indices, lengths, signs, strict=True):
        index = signed_index(kit, index)
        if has_negatives is not False:
            index = xp.where(index < 0, index + length, index)
        if has_negatives is None:
            inside = (index >= 0) & (index < length)
            valid = inside if valid is None else xp.logical_and(valid, inside)
        rows = index if rows is None else xp.add(rows * length, index)
    if valid is not None:
        rows = xp.where(valid, rows, math.prod(lengths))
    return rows if len(kit.shape(rows)) == 1 else xp.reshape(rows, (-1,))


@portable("extra.at.scatter")
def scatter(
    kit: Toolkit, x: Array, rows: Array, values: Array, *, operation: str, drops: bool
) -> Array:
    """Update the rows of `x`, in the order given. Neither `x` nor `rows` is empty.

    `values` has the rank of `x`, and broadcasts to `x[rows]`. With `drops`, a row may be `len(x)`,
    and is then left out.
    """
    xp = kit.xp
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
    targets = kit.arange(x.shape[0], x)
    last = xp.maximum(xp.searchsorted(rows, targets, side="right") - 1, 0)
    is_updated = (xp.take(rows, last) == targets)[per_row]
    return xp.where(is_updated, combine(xp, operation, x, xp.take(values, last, axis=0)), x)
