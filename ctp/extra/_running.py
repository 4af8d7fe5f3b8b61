"""`cumulative_max` and `cumulative_min`."""

from ctp._base import dtypes as _dtypes
from ctp._base.types import Array
from ctp._portable import arguments
from ctp._portable.derivatives.attaching import following, may_differentiate
from ctp._portable.dispatch import portable, public
from ctp._portable.toolkit import Toolkit, require_dtype
from ctp._transforms.associative import associative_scan


@public
def cumulative_max(kit: Toolkit, x: Array, /, *, axis: int | None = None) -> Array:
    """Find the largest element so far along an axis.

    Parameters
    ----------
    x : array
        Real numbers.
    axis : int, optional
        It may be left out only for a vector.

    Returns
    -------
    array
        NaN from the first NaN on.

    Examples
    --------
    >>> import ctp
    >>> ctp.extra.cumulative_max(ctp.tensor("numpy", [1, 3, 2, 5]))
    array([1, 3, 3, 5])
    """
    return _running(kit, x, axis, largest=True)


@public
def cumulative_min(kit: Toolkit, x: Array, /, *, axis: int | None = None) -> Array:
    """Find the smallest element so far along an axis.

    Parameters
    ----------
    x, axis
        As for `cumulative_max`.

    Returns
    -------
    array
        NaN from the first NaN on.

    Examples
    --------
    >>> import ctp
    >>> ctp.extra.cumulative_min(ctp.tensor("numpy", [3, 1, 2, 0]))
    array([3, 1, 1, 0])
    """
    return _running(kit, x, axis, largest=False)


def _running(kit: Toolkit, x: Array, axis: int | None, *, largest: bool) -> Array:
    (x,), xp = kit.together(x), kit.xp
    require_dtype(kit.dtype(x), _dtypes.REAL)
    x = x if x.ndim else xp.reshape(x, (1,))
    axis, step = arguments.only_axis(axis, x.ndim), _max if largest else _min
    if 0 in x.shape:
        return xp.asarray(x, copy=True)
    if kit.dtype(x) not in _dtypes.FLOATING or not may_differentiate(kit, x):
        return step(kit, x, axis=axis)
    # The derivative goes to the last element that set or equalled the record.
    value = step(kit, kit.stop_gradient(x), axis=axis)
    places = kit.arange(x.shape[axis], x)[(..., *[None] * (x.ndim - axis - 1))]
    places = _max(kit, xp.where(value == x, places, 0), axis=axis)
    return following(kit, value, xp.take_along_axis(x, kit.stop_gradient(places), axis=axis))


@portable("extra.cumulative_max")
def _max(kit: Toolkit, x: Array, *, axis: int) -> Array:
    return associative_scan(kit.xp.maximum, x, axis, False)


@portable("extra.cumulative_min")
def _min(kit: Toolkit, x: Array, *, axis: int) -> Array:
    return associative_scan(kit.xp.minimum, x, axis, False)
