"""`interp`."""

from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError, ShapeError
from ctp._base.types import Array
from ctp._portable import arguments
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
        A vector in ascending order. That is checked only where it can be read cheaply.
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
    data = None if is_array(points) else points
    x, points, values = kit.promoted(x, points, values, within=_dtypes.FLOATING, floating=True)
    own, other, dtype = kit.shape(points), kit.shape(values), kit.dtype(values)
    if len(own) != 1 or len(other) != 1 or own == (0,) or arguments.differ(own[0], other[0]):
        raise ShapeError(f"interp needs two vectors of one length, not shapes {own} and {other}.")
    x, points, values = map(kit.widened, (x, points, values))
    if dtype in _dtypes.COMPLEX:
        x, points = map(kit.xp.real, (x, points))
    if kit.fails(lambda points: points[:-1] <= points[1:], data or points):
        raise ArgumentError("The points of interp must ascend. Order them with xp.argsort.")
    return kit.cast(
        _interp(kit, x, points, values, _end(kit, left, values), _end(kit, right, values)), dtype
    )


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
    flat = xp.reshape(x, (-1,))
    before, after = flat < points[0], flat > points[-1]
    inner = xp.where(before | after, points[0], flat)
    # The last point starts a segment of its own, so that its value is exact too.
    next_points, next_values = (xp.concat([a[1:], a[-1:]]) for a in (points, values))
    rise, run = next_values - values, next_points - points
    regular = xp.isfinite(rise) & (run > 0)
    slopes = xp.where(regular, rise, 0.0) / xp.where(regular, run, 1.0)
    # Inside a segment with an end that is not finite, the result is the sum of both.
    excess = xp.where(xp.isfinite(rise), 0.0, next_values)
    segments = xp.searchsorted(points[1:], inner, side="right")
    offsets = inner - xp.take(points, segments)
    result = xp.take(values, segments) + xp.take(slopes, segments) * offsets
    result = result + xp.where(offsets > 0, xp.take(excess, segments), 0.0)
    result = xp.where(before, values[0] if left is None else left, result)
    return xp.reshape(xp.where(after, values[-1] if right is None else right, result), x.shape)
