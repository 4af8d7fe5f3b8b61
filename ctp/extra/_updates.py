"""The two steps that write: to slices, and to rows. The bodies need no mutable arrays."""

import math
from functools import partial

import numpy as np

from ctp._base.types import XP, Array
from ctp._portable.dispatch import BODIES, portable
from ctp._portable.keys import WHOLE, signed_index
from ctp._portable.toolkit import Toolkit

#: So many additions to one float32, one by one, are within about 1e-5.
_LONGEST_RUN = 1024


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


def add_to_rows(kit: Toolkit, x: Array, rows: Array, values: Array, *, drops: bool) -> Array:
    """Add as `scatter` does, and stay accurate if many values go to one row.

    Kernels add one by one, so that a million times 0.1 is 100,958 in float32.
    """
    dtype, count, length = kit.dtype(x), rows.shape[0], x.shape[0]
    add = partial(scatter, kit, operation="add", drops=drops)
    is_chunked = kit.adapter.transforms.chunks is not None  # NumPy sees to each chunk.
    if dtype not in ("float32", "complex64") or is_chunked or count <= _LONGEST_RUN:
        return add(x, rows, values)
    wide = kit.widest(dtype, x)
    # Unless `x` is long, to take care is quicker than to find out whether that is needed.
    is_costly = length > (_LONGEST_RUN if wide == dtype else count)
    known = kit.values_of(rows) if is_costly else None
    if known is not None and (longest := np.bincount(known).max()) <= _LONGEST_RUN:
        return add(x, rows, values)
    if wide != dtype:
        return kit.cast(add(kit.cast(x, wide), rows, kit.cast(values, wide)), dtype)
    if known is not None and longest > _LONGEST_RUN * (count // length):
        return BODIES["extra.at.scatter"](kit, x, rows, values, operation="add", drops=drops)
    return in_tables(kit, x, rows, values)


@portable("extra.at.tables")
def in_tables(kit: Toolkit, x: Array, rows: Array, values: Array) -> Array:
    """Add to several tables in turn, which together are no larger than the values, and sum those.

    A row may be `len(x)`, and is then left out.
    """
    count, (length, *rest) = rows.shape[0], x.shape
    if (tables := count // max(length, 256)) < 2:
        return scatter(kit, x, rows, values, operation="add", drops=True)
    rows = rows + kit.arange(count, x) % tables * (length + 1)
    totals = kit.full((tables * (length + 1), *rest), 0, x)
    totals = scatter(kit, totals, rows, values, operation="add", drops=False)
    return x + kit.xp.sum(kit.xp.reshape(totals, (tables, length + 1, *rest)), axis=0)[:length, ...]
