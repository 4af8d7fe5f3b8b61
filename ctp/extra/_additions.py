"""Adding to rows, and staying accurate if many values go to one.

Kernels add one by one, so that a million times 0.1 is 100,958 in float32. So the values that go to
one row, which are called its run, are added in double precision, or in several short runs.
"""

import numpy as np

from ctp._base.types import Array
from ctp._portable.dispatch import portable
from ctp._portable.toolkit import Toolkit
from ctp.extra._updates import scatter

#: So many additions to one float32, one by one, are within about 1e-5.
_LONGEST_RUN = 1024
#: The largest prime whose square fits int32.
_PRIME = 46_337


def add_to_rows(kit: Toolkit, x: Array, rows: Array, values: Array, *, drops: bool) -> Array:
    """Add as `scatter` does."""
    dtype, count, length = kit.dtype(x), rows.shape[0], x.shape[0]
    is_chunked = kit.adapter.transforms.chunks is not None  # NumPy sees to each chunk.
    if dtype not in ("float32", "complex64") or is_chunked or count <= _LONGEST_RUN:
        return _add(kit, x, rows, values, drops=drops)
    has_double = kit.widest(dtype, x) != dtype
    # For a short vector, to take care is quicker than to find out whether that is needed.
    is_short = x.ndim == 1 and length <= (count if has_double else _LONGEST_RUN)
    known = None if is_short else kit.values_of(rows)
    if known is not None and np.bincount(known).max() <= _LONGEST_RUN:
        return _add(kit, x, rows, values, drops=drops)
    if has_double:
        return _in_double(kit, x, rows, values, drops=drops)
    return _in_short_runs(kit, x, rows, values)


def _add(kit: Toolkit, x: Array, rows: Array, values: Array, *, drops: bool = True) -> Array:
    return scatter(kit, x, rows, values, operation="add", drops=drops)


@portable("extra.at.double")
def _in_double(kit: Toolkit, x: Array, rows: Array, values: Array, *, drops: bool) -> Array:
    wide = kit.widest(dtype := kit.dtype(x), x)
    return kit.cast(_add(kit, kit.cast(x, wide), rows, kit.cast(values, wide), drops=drops), dtype)


@portable("extra.at.runs")
def _in_short_runs(kit: Toolkit, x: Array, rows: Array, values: Array) -> Array:
    """Add the short runs as they are, and the long ones by way of their subtotals."""
    if x.shape[0] <= _LONGEST_RUN:
        return _in_tables(kit, x, rows, values)
    while rows.shape[0] > _LONGEST_RUN:
        short, rows, subtotals = _set_aside(
            kit,
            rows,
            values,
            size=2 * rows.shape[0] // _LONGEST_RUN,
            shape=tuple(x.shape),
            longest=_LONGEST_RUN,
        )
        x, values = _add(kit, x, short, values), subtotals
    return _add(kit, x, rows, values)


def _in_tables(kit: Toolkit, x: Array, rows: Array, values: Array) -> Array:
    """Add to several copies of a short `x` in turn, and sum those."""
    count, (length, *rest) = rows.shape[0], x.shape
    tables = -(-count // max(length, _LONGEST_RUN // 4))
    rows = rows + kit.arange(count, x) % tables * (length + 1)
    totals = _add(kit, kit.full((tables * (length + 1), *rest), 0, x), rows, values, drops=False)
    return x + kit.xp.sum(kit.xp.reshape(totals, (tables, length + 1, *rest)), axis=0)[:length, ...]


@portable("extra.at.aside")
def _set_aside(
    kit: Toolkit, rows: Array, values: Array, *, size: int, shape: tuple[int, ...], longest: int
) -> tuple[Array, Array, Array]:
    """Give each long run its share of `size` slots, and add its values to those.

    Return the rows with the long runs left out, the row of each slot, and the slots' subtotals.
    """
    xp, length, positions = kit.xp, shape[0], kit.arange(rows.shape[0], rows)
    zeros = kit.full((length + 1,), 0, positions)
    runs = _add(kit, zeros, rows, kit.full((1,), 1, zeros), drops=False)
    is_long = (runs > longest) & (kit.arange(length + 1, rows) < length)
    shares = xp.where(is_long, runs // (longest // 2), 0)
    ends = xp.cumulative_sum(shares)
    share, end = xp.take(shares, rows), xp.take(ends, rows)
    # Scrambled, since a row that comes back at regular steps could always get the same slot.
    turns = positions + xp.square(positions % _PRIME) % _PRIME
    slots = xp.where(share > 0, end - 1 - turns % xp.maximum(share, 1), size)
    owners = xp.searchsorted(ends[:length], kit.arange(size, rows), side="right")
    subtotals = _add(kit, kit.full((size, *shape[1:]), 0, values), slots, values)
    return xp.where(share > 0, length, rows), kit.cast(owners, kit.dtype(rows)), subtotals
