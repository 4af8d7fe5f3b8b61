"""`interp`."""

import math
from typing import Any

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
    dtype, like = (
        kit.common_dtype(x, points, values, floating=True),
        next(filter(is_array, (x, points, values))),
    )
    values = kit.widened(kit.converted(values, dtype, like))
    given = points
    x, points = (_places(kit, a, _dtypes.REAL_PART[kit.dtype(values)], like) for a in (x, points))
    own, other = kit.shape(points), kit.shape(values)
    if len(own) != 1 or len(other) != 1 or own == (0,) or arguments.differ(own[0], other[0]):
        raise ShapeError(f"interp needs two vectors of one length, not shapes {own} and {other}.")
    if kit.fails(lambda points: points[:-1] <= points[1:], given):
        raise ArgumentError("The points of interp must ascend. Order them with xp.argsort.")
    ends = _end(kit, left, values), _end(kit, right, values)
    return kit.cast(_interp(kit, x, points, values, *ends), dtype)


def _places(kit: Toolkit, given: Any, dtype: str, like: Array) -> Array:
    """Return `x` or the points as an array of `dtype`; or of another, if that would move them."""
    if is_array(given):
        return kit.cast(given, dtype) if _dtypes.holds(dtype, kit.dtype(given)) else given
    numbers = [
        n for n in nested.flatten(given)[0] if not isinstance(n, complex) and math.isfinite(n)
    ]
    error = max((n - exact.floor_in(n, dtype) for n in numbers), default=0)
    span = max(numbers, default=0) - min(numbers, default=0)
    # To round 0.1 does no harm, but to round a timestamp does.
    if error >= 0.25 or 0 < span < 1e4 * error:
        integer = "int64" if kit.holds("int64", like) else "int32"
        if all(exact.floor_in(n, integer) == n for n in nested.flatten(given)[0]):
            dtype = integer
        elif kit.holds("float64", like):
            dtype = "float64"
        elif 0 < span < 1e4 * error:
            raise DTypeError(
                "float32 cannot tell these points apart. Subtract an origin from them."
            )
    return kit.constant(given, dtype, like)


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
    # The last point starts a segment of its own, so that its value is exact too.
    next_points, next_values = (xp.concat([a[1:], a[-1:]]) for a in (points, values))
    rise, run = next_values - values, exact.difference(kit, next_points, points, dtype)
    regular = xp.isfinite(rise) & (run > 0)
    slopes = xp.where(regular, rise, 0.0) / xp.where(regular, run, 1.0)
    # Inside a segment with an end that is not finite, the result is the sum of both.
    excess = xp.where(xp.isfinite(rise), 0.0, next_values)
    segments = xp.searchsorted(points[1:], flat, side="right")
    offsets = exact.difference(kit, flat, xp.take(points, segments), dtype)
    offsets = xp.where(before | after, 0.0, offsets)
    result = xp.take(values, segments) + xp.take(slopes, segments) * offsets
    result = result + xp.where(offsets > 0, xp.take(excess, segments), 0.0)
    result = xp.where(before, values[0] if left is None else left, result)
    result = xp.where(after, values[-1] if right is None else right, result)
    return xp.reshape(xp.where(xp.all(points <= next_points), result, math.nan), x.shape)
