"""Manipulation and indexing."""

from ctp._base.types import XP, Array, Axes
from ctp._portable.arguments import axes_of
from ctp._portable.arrays import along


def diff(
    xp: XP, x: Array, /, *, axis: int = -1, n: int = 1, prepend: Array = None, append: Array = None
) -> Array:
    """The `n`th forward difference along an axis."""
    if n < 0:
        raise ValueError(f"n cannot be negative, but is {n}.")
    (axis,) = axes_of(axis, x.ndim)
    if prepend is not None or append is not None:
        x = xp.concat([part for part in (prepend, x, append) if part is not None], axis=axis)
    difference = xp.not_equal if x.dtype == xp.bool else xp.subtract
    for _ in range(n):
        x = difference(along(x, axis, 1, None), along(x, axis, None, -1))
    return x if n else xp.asarray(x, copy=True)


def moveaxis(xp: XP, x: Array, source: Axes, destination: Axes, /) -> Array:
    """Move axes to new positions, and leave the others in their order."""
    sources, places = axes_of(source, x.ndim), axes_of(destination, x.ndim)
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return xp.permute_dims(x, tuple(order))
