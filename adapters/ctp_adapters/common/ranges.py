"""Ranges of integers, whose length libraries work out in floating point, and get wrong."""

from collections.abc import Callable
from typing import Any

from ctp._adapter_api import XP, Array, Device, DType
from ctp._adapter_api import dtypes as _dtypes
from ctp_adapters.common.limits import check_fits


def are_large(start: Any, stop: Any, step: Any) -> bool:
    """Tell whether these are integers so large that a float64 may not hold their differences."""
    stop = 0 if stop is None else stop
    whole = type(start) is type(stop) is type(step) is int
    return whole and max(abs(start), abs(stop), abs(step)) >= 2**51


def exceed(dtype: DType, *bounds: Any) -> bool:
    """Tell whether these are integers, or `None`, of which an integer dtype cannot hold all."""
    limits = dtype is not None and _dtypes.INTEGER_RANGE.get(_dtypes.spelling(dtype))
    given = [bound for bound in bounds if bound is not None]
    if not limits or any(type(bound) is not int for bound in given):
        return False
    return min(given) < limits[0] or max(given) > limits[1]


def exact_arange(
    xp: XP,
    count_to: Callable[[int], Array],
    start: int,
    stop: int | None,
    step: int,
    dtype: DType,
    device: Device,
) -> Array:
    """Return `arange` for integers, given `count_to(n)`, which makes 0 to n - 1."""
    values = range(0, start, step) if stop is None else range(start, stop, step)
    steps = xp.astype(count_to(len(values)), dtype, copy=False)
    if not xp.isdtype(dtype, "integral"):
        return steps * float(step) + float(values.start)
    if not values:
        return steps
    check_fits([values[0], values[-1]], dtype)
    # Modulo the dtype's range, which the step alone may exceed.
    info = xp.iinfo(dtype)
    step = (step - info.min) % 2**info.bits + info.min
    first, step = (xp.asarray(n, dtype=dtype, device=device) for n in (values[0], step))
    return steps * step + first
