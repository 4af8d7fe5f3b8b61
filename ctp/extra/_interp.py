"""`interp`."""

import math
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError, DTypeError, ShapeError
from ctp._base.types import Array
from ctp._portable import arguments, exact, nested
from ctp._portable.dispatch import portable, public
from ctp._portable.toolkit import Toolkit, is_array, require_dtype


@public
def interp(
    kit: Toolkit, x: Array, points: Array, values: Array, /, *, left: Any = None, right: Any = None
) -> Array:
    """Interpolate linearly between known points.

    Parameters
    ----------
    x : array
        Where to interpolate: real numbers, of any shape.
    points : array
        A vector in ascending order. Any other order is an error; or in a trace and on a GPU, NaN.
    values : array
        A real or complex value for each point.
    left, right : scalar, optional
        The results before the first point and after the last. By default, the values there.

    Returns
    -------
    array
        Floating, with the shape of `x`.

    Examples
    --------
    >>> import ctp
    >>> x, points, values = (ctp.tensor("numpy", v) for v in ([-1, 1, 9], [0, 4], [10, 20]))
    >>> ctp.extra.interp(x, points, values, right=0)
    array([10. , 12.5,  0. ])
    """
    x, points, values, left, right = kit.together(x, points, values, left, right)
    for given in filter(is_array, (x, points)):
        require_dtype(kit.dtype(given), (*_dtypes.BOOL, *_dtypes.REAL))
    dtype = kit.common_dtype(x, points, values, floating=True)
    like = next(filter(is_array, (x, points, values)))
    values = kit.widened(kit.converted(values, dtype, like))
    known = kit.values_of(points)
    x, points = _places(kit, x, points, known, _dtypes.REAL_PART[kit.dtype(values)], like)
    own, other = kit.shape(points), kit.shape(values)
    if len(own) != 1 or len(other) != 1 or own == (0,) or arguments.differ(own[0], other[0]):
        raise ShapeError(f"interp needs two vectors of one length, not shapes {own} and {other}.")
    if known is not None and not np.all(known[:-1] <= known[1:]):
        raise ArgumentError("The points of interp must ascend. Order them with xp.argsort.")
    ends = _end(kit, left, values), _end(kit, right, values)
    return kit.cast(_interp(kit, x, points, values, *ends), dtype)


def _places(kit: Toolkit, x: Any, points: Any, known: Any, dtype: str, like: Array) -> list[Array]:
    """Return `x` and the points as arrays, in `dtype` unless that would move them noticeably."""
    data = [n for given in (x, points) if not is_array(given) for n in nested.flatten(given)[0]]
    numbers = [n for n in data if not isinstance(n, complex) and math.isfinite(n)]
    error, wider = max((n - exact.floor_in(n, dtype) for n in numbers), default=0), dtype
    if error and (known is None or error > 1e-5 * _least_gap(known)):
        integer = "int64" if kit.holds("int64", like) else "int32"
        if all(exact.floor_in(n, integer) == n for n in data):
            wider = integer
        elif kit.holds("float64", like):
            wider = "float64"
        elif max(numbers) - min(numbers) <= min(map(abs, numbers)):  # They are far from zero.
            return [_measured_from(kit, a, numbers[0], dtype, like) for a in (x, points)]
        elif (
            error >= 0.5 and is_array(points) and kit.dtype(points) in _dtypes.INTEGER
            if known is None
            else _moves_among(known, numbers, dtype)
        ):
            raise DTypeError(f"{dtype} would round these places. Subtract an origin from them.")

    def as_array(given: Any) -> Array:
        if not is_array(given):
            return kit.constant(given, wider, like)
        return kit.cast(given, dtype) if _dtypes.holds(dtype, kit.dtype(given)) else given

    return [as_array(x), as_array(points)]


@np.errstate(all="ignore")
def _least_gap(points: Any) -> float:
    gaps = np.diff(points.astype(float).ravel())
    return gaps[gaps > 0].min(initial=math.inf)


def _moves_among(points: Any, numbers: list[float], dtype: str) -> bool:
    """Tell whether to round one of the numbers moves it by much of the gap that it lies in."""
    points, places = np.unique(points.astype(float)), np.array(numbers, float)
    inside = (
        places[(places >= points[0]) & (places <= points[-1])] if points.size > 1 else places[:0]
    )
    gaps = np.diff(points)[np.searchsorted(points[1:-1], inside)]
    return bool(np.any(abs(inside.astype(dtype) - inside) > gaps / 100))


def _measured_from(kit: Toolkit, given: Any, origin: float, dtype: str, like: Array) -> Array:
    if is_array(given):
        return exact.difference(kit, given, origin, dtype)
    values, _, shape = nested.flatten(given)
    return kit.constant(nested.nest([n - origin for n in values], shape), dtype, like)


def _end(kit: Toolkit, given: Any, values: Array) -> Array | None:
    end = None if given is None else kit.assignable(given, values)
    if end is not None and len(end.shape):
        raise ShapeError(f"left= and right= are scalars, not of shape {kit.shape(end)}.")
    return end


@portable("extra.interp")
def _interp(
    kit: Toolkit, x: Array, points: Array, values: Array, left: Array | None, right: Array | None
) -> Array:
    xp = kit.xp
    flat, dtype = xp.reshape(x, (-1,)), _dtypes.REAL_PART[kit.dtype(values)]
    before, after = xp.less(flat, points[0]), xp.greater(flat, points[-1])
    # Halving is exact, and keeps a span from overflowing.
    height = _unit(kit, values)
    first, last, values = values[0], values[-1], values / height
    if kit.dtype(flat) in _dtypes.FLOATING and kit.dtype(points) in _dtypes.FLOATING:
        width = _unit(kit, points)
        flat, points = flat / width, points / width
    # The last point starts a segment of its own, so that its value is exact too.
    next_points, next_values = (xp.concat([a[1:], a[-1:]]) for a in (points, values))
    rise, run = next_values - values, exact.difference(kit, next_points, points, dtype)
    # Inside a segment with an end that is not finite, the result is the sum of both.
    excess = xp.where(xp.isfinite(rise), 0.0, next_values)
    rise = xp.where(xp.isfinite(rise), rise, 0.0)
    segments = xp.searchsorted(points[1:], flat, side="right")
    offsets = exact.difference(kit, flat, xp.take(points, segments), dtype)
    # From a point at minus infinity, all of the way has been gone.
    is_far = offsets == math.inf
    offsets = xp.where(before | after | xp.isinf(offsets), 0.0, offsets)
    rises, runs = xp.take(rise, segments), xp.take(xp.where(run > 0, run, 1.0), segments)
    # From the nearer end, or a value that is small there would be lost beside the other.
    is_late = (offsets > runs / 2) & (rises != 0)
    nearer = segments + kit.cast(is_late, kit.dtype(segments))
    ways = xp.where(is_late, exact.difference(kit, flat, xp.take(points, nearer), dtype), offsets)
    result = xp.take(values, nearer) + rises * xp.where(is_far, 1.0, xp.divide(ways, runs))
    result = result + xp.where(offsets > 0, xp.take(excess, segments), 0.0)
    result = xp.where(before, first if left is None else left, result * height)
    result = xp.where(after, last if right is None else right, result)
    return xp.reshape(xp.where(xp.all(points <= next_points), result, math.nan), x.shape)


def _unit(kit: Toolkit, x: Array) -> Array:
    """Return 2 if a difference of two elements might overflow, and otherwise 1."""
    dtype = _dtypes.REAL_PART[kit.dtype(x)]
    is_large = kit.xp.abs(kit.stop_gradient(x)) > _dtypes.largest(dtype) / 2
    return kit.cast(kit.xp.any(is_large), dtype) + 1.0
