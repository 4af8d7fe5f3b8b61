"""Creation functions."""

import cmath
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError
from ctp._base.types import XP, Array, Device, DType
from ctp._portable.arguments import count
from ctp._portable.nested import SCALARS, check_fits, kind_of
from ctp._portable.toolkit import Toolkit, as_option
from ctp._seam.table import Function
from ctp._transfer.moves import transfer_by_dlpack

MISCOUNTS = "It miscounts large integers, and wraps those that do not fit."
SPACES_BADLY = "It wraps, rounds or makes infinite the values that its dtype cannot hold."


def from_dlpack(
    kit: Toolkit, x: Any, /, *, device: Device = None, copy: bool | None = None
) -> Array:
    return transfer_by_dlpack(x, kit.adapter, device, copy)


def arange(
    kit: Toolkit,
    native: Callable[..., Array],
    start: Any,
    /,
    stop: Any = None,
    step: Any = 1,
    *,
    dtype: DType = None,
    device: Device = None,
    **options: Any,
) -> Array:
    """Correct a function that finds the length in floating point, and wraps what does not fit."""
    bounds = (0, start, step) if stop is None else (start, stop, step)
    if dtype is None and type(start) is int and type(bounds[1]) is int and type(step) is int:
        is_easy = max(abs(start), abs(bounds[1]), abs(step)) < 2**30
    else:
        bounds = tuple([as_option(n) if _is_number(n) else n for n in bounds])  # type: ignore[assignment]
        is_easy = _is_easy(bounds, dtype)
    if is_easy:
        # NumPy's small integers would wrap when the length is worked out.
        start, stop, step = [_as_int(n) for n in (start, stop, step)]
        return native(start, stop, step, dtype=dtype, device=device, **options)
    if dtype is None:
        dtype = kit.adapter.dtypes.native(kit.adapter.dtypes.default("integral", device), device)
    first, end, spacing = bounds
    return exact_arange(kit.xp, partial(native, device=device), first, end, spacing, dtype, device)


def _as_int(n: Any) -> Any:
    return int(n) if isinstance(n, np.integer) else n


def _is_number(value: Any) -> bool:
    return getattr(getattr(value, "dtype", None), "kind", "") in ("i", "u", "f")


def _is_easy(bounds: tuple[Any, ...], dtype: DType) -> bool:
    """Tell whether the library gets this right."""
    name = "int32" if dtype is None else _dtypes.spelling(dtype)
    low, high = _dtypes.INTEGER_RANGE.get(name, (-math.inf, math.inf))
    if all(type(n) is int for n in bounds):
        return max(low, -(2**51)) <= min(bounds) and max(bounds) <= min(high, 2**51)
    if all(type(n) in (int, float) for n in bounds):
        _check_ends(bounds[0], bounds[1], bounds[2], dtype)
    return True


def _check_ends(start: float, stop: float, step: float, dtype: DType) -> None:
    """Refuse a range of floats whose values an integer dtype would wrap."""
    if step and 0 < (stop - start) / step < math.inf:
        check_fits([int(start), int(start + (math.ceil((stop - start) / step) - 1) * step)], dtype)


def exact_arange(
    xp: XP,
    count_to: Callable[[int], Array],
    start: int,
    stop: int,
    step: int,
    dtype: DType,
    device: Device,
) -> Array:
    """Return `arange` for integers, given `count_to(n)`, which makes 0 to n - 1."""
    values = range(start, stop, step)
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


def length_of_range(start: float, stop: float, step: float, dtype: DType) -> int:
    """Return the size of `arange`, unless `dtype` would wrap its values."""
    if step == 0:
        raise ArgumentError("The step of a range cannot be zero.")
    _check_ends(start, stop, step, dtype)
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int):
        return len(range(start, stop, step))
    return max(0, math.ceil((stop - start) / step))


def linspace(
    xp: XP, count_to: Function, start: Any, stop: Any, num: int, dtype: DType, *, endpoint: bool
) -> Array:
    """Return `linspace`, given `count_to(n)`, which makes 0 to n - 1 in double precision.

    The ends are Python's floats or complex numbers; or arrays of rank 0, whose gradients are kept.
    """
    num = count(num, "num")
    if type(start) in SCALARS and type(stop) in SCALARS:
        _check_spaced(start, stop, num, _dtypes.spelling(dtype), endpoint)
    # In two halves if the whole distance may overflow.
    parts = 1 if type(distance := stop - start) in SCALARS and cmath.isfinite(distance) else 2
    steps, intervals = count_to(num), float(num - endpoint)
    values = (steps * ((stop / parts - start / parts) / max(intervals, 1)) + start / parts) * parts
    if endpoint and num > 1:
        values = xp.where(steps == intervals, stop, values)
    return xp.astype(xp.floor(values) if xp.isdtype(dtype, "integral") else values, dtype)


def checked_linspace(
    kit: Toolkit, native: Function, start: Any, stop: Any, num: int = 50, *args: Any, **options: Any
) -> Array:
    """Correct a `linspace` that lets values overflow, or rounds integers otherwise than NumPy."""
    ends = [x.item() if isinstance(x, np.generic) else x for x in (start, stop)]
    is_standard = not args and all(key in ("device", "dtype", "endpoint") for key in options)
    if not (is_standard and all(type(x) in SCALARS for x in ends)):
        return native(start, stop, num, *args, **options)
    dtype, endpoint = options.get("dtype"), options.get("endpoint", True)
    if dtype is None:
        name = kit.adapter.dtypes.default(kind_of({float, *map(type, ends)}))
    else:
        name = _dtypes.spelling(kit.xp.zeros(0, dtype=dtype).dtype)  # It may be `int`, say.
    _check_spaced(ends[0], ends[1], count(num, "num"), name, endpoint)
    if name not in _dtypes.INTEGER:
        return native(start, stop, num, **options)
    values = np.linspace(float(ends[0]), float(ends[1]), num, endpoint, dtype=name)
    return kit.xp.asarray(values, device=options.get("device"))


def _check_spaced(start: Any, stop: Any, num: int, dtype: str, endpoint: bool) -> None:
    last = stop if endpoint else stop - (stop - start) / max(num, 1)
    ends = [start, last][:num]
    check_fits([math.floor(x) for x in ends] if dtype in _dtypes.INTEGER else ends, dtype)
