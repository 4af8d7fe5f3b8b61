"""Small steps on arrays, which many functions share."""

from ctp._base.types import XP, Array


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
