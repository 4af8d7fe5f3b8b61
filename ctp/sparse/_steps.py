"""What a sparse matrix computes, from its three arrays."""

from ctp._base.types import Array
from ctp._portable.dispatch import portable, toolkit_for
from ctp._portable.sparse import once_for_indices
from ctp._portable.toolkit import Toolkit
from ctp.extra._at import at

#: The most terms that the body holds at once, unless one column or a sixteenth of all has more.
_TERMS = 2**24


@portable("sparse.matmul")
def product(
    kit: Toolkit, values: Array, rows: Array, columns: Array, x: Array, *, length: int
) -> Array:
    """Multiply by a vector or a matrix, which has the dtype of the values. Nothing is empty."""
    xp = kit.xp

    def times(x: Array) -> Array:
        terms = (values[:, None] if x.ndim == 2 else values) * xp.take(x, columns, axis=0)
        return at(kit.full((length, *x.shape[1:]), 0, x))[rows].add(terms)

    if x.ndim == 1 or kit.adapter.transforms.chunks:
        return times(x)
    width = x.shape[1]
    step = max(_TERMS // values.shape[0], -(-width // 16))
    parts = [times(x[:, start : min(start + step, width)]) for start in range(0, width, step)]
    return xp.concat(parts, axis=1) if len(parts) > 1 else parts[0]


@portable("sparse.take_rows", compiled=False)
def entries_of_rows(
    kit: Toolkit, values: Array, rows: Array, columns: Array, indices: Array
) -> tuple[Array, Array, Array]:
    """Return the values, new rows and columns of the entries that lie in these rows."""
    xp = kit.xp
    order, ordered = (_remembered_by_row if kit.is_readable(rows) else _by_row)(rows)
    first, last = (xp.searchsorted(ordered, indices, side=side) for side in ("left", "right"))
    counts = last - first
    new_rows = xp.repeat(kit.arange(indices.shape[0], rows), counts)
    shifts = xp.take(last - xp.cumulative_sum(counts), new_rows)
    chosen = xp.take(order, kit.arange(new_rows.shape[0], rows) + shifts)
    return xp.take(values, chosen), kit.cast(new_rows, "int32"), xp.take(columns, chosen)


def _by_row(rows: Array) -> tuple[Array, Array]:
    xp = toolkit_for([rows]).xp
    order = xp.argsort(rows, stable=True)
    return order, xp.take(rows, order)


_remembered_by_row = once_for_indices(_by_row)
