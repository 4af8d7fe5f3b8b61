"""`nanvar` and `nanstd`."""

from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.types import Array, Axes
from ctp._portable import arguments, moments
from ctp._portable.dispatch import portable, public
from ctp._portable.toolkit import Toolkit, require_dtype


@public
def nanvar(
    kit: Toolkit, x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """Compute the variance of the elements that are not NaN.

    Parameters
    ----------
    x : array
        Real numbers.
    axis : int or tuple of ints, optional
        By default, all.
    correction : float
        The divisor is the number of elements less this.
    keepdims : bool

    Returns
    -------
    array
        Floating. NaN where the divisor is not positive, or an element is infinite.

    Examples
    --------
    >>> import ctp
    >>> float(ctp.extra.nanvar(ctp.tensor("numpy", [1.0, float("nan"), 5.0]), correction=1))
    8.0
    """
    return _spread(kit, x, axis, correction, keepdims, root=False)


@public
def nanstd(
    kit: Toolkit, x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """Compute the standard deviation of the elements that are not NaN.

    Parameters
    ----------
    x, axis, correction, keepdims
        As for `nanvar`.

    Returns
    -------
    array
        The square root of `nanvar`, even where that would overflow.

    Examples
    --------
    >>> import ctp
    >>> float(ctp.extra.nanstd(ctp.tensor("numpy", [1.0, float("nan"), 5.0])).round(6))
    2.0
    """
    return _spread(kit, x, axis, correction, keepdims, root=True)


def _spread(
    kit: Toolkit, x: Array, axis: Axes, correction: float, keepdims: bool, *, root: bool
) -> Array:
    (x,) = kit.together(x)
    require_dtype(kit.dtype(x), (*_dtypes.BOOL, *_dtypes.REAL))
    axes, correction = arguments.axes_of(axis, x.ndim), arguments.number(correction, "correction=")
    return _nanvar(kit, x, axis=axes, correction=correction, keepdims=bool(keepdims), root=root)


@portable("extra.nanvar")
def _nanvar(kit: Toolkit, x: Array, /, **options: Any) -> Array:
    where = ~kit.xp.isnan(x) if kit.dtype(x) in _dtypes.FLOATING else None
    return moments.variance(kit, x, where=where, **options)
