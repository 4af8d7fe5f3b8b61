"""`nanvar` and `nanstd`."""

import math

from ctp._base import dtypes as _dtypes
from ctp._base.types import XP, Array, Axes
from ctp._extensions import arguments
from ctp._extensions.dispatch import on_its_device, portable
from ctp._extensions.operands import cast, dtype_of, full, promoted, widened
from ctp._transforms.gradients import stop_gradient


@on_its_device
def nanvar(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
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
    return _spread(x, axis, correction, keepdims, root=False)


@on_its_device
def nanstd(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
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
    return _spread(x, axis, correction, keepdims, root=True)


def _spread(x: Array, axis: Axes, correction: float, keepdims: bool, *, root: bool) -> Array:
    (x,) = promoted(x, within=_dtypes.REAL, floating=True)
    result = _nanvar(
        widened(x),
        axes=arguments.axes_of(axis, x),
        correction=arguments.number(correction, "correction="),
        keepdims=bool(keepdims),
        root=root,
    )
    return cast(result, dtype_of(x))


@portable("extra.nanvar")
def _nanvar(
    xp: XP, x: Array, *, axes: tuple[int, ...], correction: float, keepdims: bool, root: bool
) -> Array:
    """Put the mean in place of each NaN, which adds no deviation, and mend the divisor."""
    shape = arguments.reduced_shape(tuple(x.shape), axes, keepdims)
    if 0 in x.shape:
        return full(shape, math.nan, x)
    is_nan, size = xp.isnan(x), math.prod(x.shape[a] for a in axes)
    count = cast(size - xp.count_nonzero(is_nan, axis=axes, keepdims=True), dtype_of(x))
    # Measured from one of the elements, data far from zero has a mean that is exact enough.
    origin = xp.max(xp.where(is_nan, -math.inf, stop_gradient(x)), axis=axes, keepdims=True)
    x = xp.where(is_nan, 0.0, x - origin)
    mean = xp.mean(x, axis=axes, keepdims=True) * (size / xp.maximum(count, 1.0))
    spread = (xp.std if root else xp.var)(xp.where(is_nan, mean, x), axis=axes, keepdims=True)
    defined = (count > correction) & (count > 0)
    factor = size / xp.where(defined, count - correction, 1.0)
    result = spread * (xp.sqrt(factor) if root else factor)
    return xp.reshape(xp.where(defined, result, math.nan), shape)
