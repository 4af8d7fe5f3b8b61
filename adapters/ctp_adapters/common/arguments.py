"""Bringing arguments into one form."""

import operator

from ctp._adapter_api import XP, Array, Axes


def axes_of(axis: Axes, rank: int) -> tuple[int, ...]:
    """Return the axes in the given order, none negative. `None` means all."""
    if axis is None:
        return tuple(range(rank))
    given = [operator.index(a) for a in (axis if isinstance(axis, (tuple, list)) else (axis,))]
    axes = tuple([a + rank if a < 0 else a for a in given])
    if len(set(axes)) != len(axes) or not all(0 <= a < rank for a in axes):
        raise ValueError(f"axis={axis} repeats, or is out of range for an array of rank {rank}.")
    return axes


def only_axis(axis: int | None, rank: int) -> int:
    """Return an axis that may be left out only for a vector."""
    if axis is None and rank > 1:
        raise ValueError(f"An array of rank {rank} needs axis=.")
    return axes_of(0 if axis is None else axis, rank)[0]


def along(x: Array, axis: int, start: int | None, stop: int | None) -> Array:
    """Slice one axis, which is not negative."""
    return x[(*[slice(None)] * axis, slice(start, stop), ...)]


def promoted(xp: XP, x1: Array, x2: Array) -> tuple[Array, Array]:
    """Return two arrays of one dtype, given two arrays, or one and a Python scalar."""
    dtype = xp.result_type(x1, x2)
    first, second = (
        xp.asarray(x, dtype=dtype, **({} if hasattr(x, "ndim") else device_keyword(other)))
        for x, other in ((x1, x2), (x2, x1))
    )
    return first, second


def is_complex(xp: XP, x: Array) -> bool:
    return xp.isdtype(x.dtype, "complex floating")


def device_keyword(x: Array) -> dict[str, Array]:
    """Return the keyword that creates an array on the device of `x`, if `x` has one."""
    device = getattr(x, "device", None)
    # A sharding fits only the shape that it was made for.
    return {"device": None if hasattr(device, "device_set") else device}
