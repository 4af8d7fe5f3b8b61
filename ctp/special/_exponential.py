"""Logarithms and exponentials that stay in range."""

import math
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.types import Array, Axes
from ctp._portable import arguments, exact
from ctp._portable.derivatives.attaching import following, wants_rules
from ctp._portable.dispatch import portable, public
from ctp._portable.toolkit import Toolkit
from ctp.special._elementwise import apply


@public
def logsumexp(kit: Toolkit, x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Compute `log(sum(exp(x)))` without overflow.

    Parameters
    ----------
    x : array
        Real numbers.
    axis : int or tuple of ints, optional
        By default, all.
    keepdims : bool

    Returns
    -------
    array
        Minus infinity where there are no elements.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.logsumexp(ctp.tensor("numpy", [[1000.0, 1000.0]]), axis=1).round(4)
    array([1000.6931])
    """
    return _along(kit, _logsumexp, x, axis, keepdims=bool(keepdims))


@public
def softmax(kit: Toolkit, x: Array, /, *, axis: Axes = None) -> Array:
    """Compute `exp(x) / sum(exp(x))` without overflow.

    Parameters
    ----------
    x : array
        Real numbers.
    axis : int or tuple of ints, optional
        By default, all.

    Returns
    -------
    array
        Shares that add up to 1 along the axes.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.softmax(ctp.tensor("numpy", [1000.0, 1000.0]))
    array([0.5, 0.5])
    """
    return _along(kit, _softmax, x, axis)


@public
def log_softmax(kit: Toolkit, x: Array, /, *, axis: Axes = None) -> Array:
    """Compute the logarithm of `softmax`, even where that underflows.

    Parameters
    ----------
    x : array
        Real numbers.
    axis : int or tuple of ints, optional
        By default, all.

    Returns
    -------
    array
        With the shape of `x`.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.log_softmax(ctp.tensor("numpy", [0.0, 1000.0]))
    array([-1000.,     0.])
    """
    return _along(kit, _log_softmax, x, axis)


def _along(kit: Toolkit, function: Any, x: Array, axis: Axes, **options: bool) -> Array:
    given, (x,) = x, kit.promoted(x, within=_dtypes.REAL, floating=True)
    axes = arguments.axes_of(axis, len(x.shape))
    if function is not _logsumexp and given is not x and 0 not in x.shape:
        # Only the differences matter, and floats may not hold the integers themselves.
        (given,) = kit.together(given)
        if kit.dtype(given) in _dtypes.INTEGER:
            x = exact.difference(
                kit, given, kit.xp.max(given, axis=axes, keepdims=True), kit.dtype(x)
            )
    return kit.in_single_at_least(function, x, axes=axes, **options)


def _shifted(
    kit: Toolkit, x: Array, axes: tuple[int, ...], *, finite: bool = True
) -> tuple[Array, Array]:
    """Return the largest element, and `x` less that. With `finite`, 0 stands in for an infinity."""
    xp = kit.xp
    largest = xp.max(kit.stop_gradient(x), axis=axes, keepdims=True)
    largest = xp.where(xp.isfinite(largest), largest, 0.0) if finite else largest
    if not wants_rules(kit, x):
        return largest, x - largest
    # If one element dominates, its derivative is the sum of the others'. As a difference from 1,
    # it would cancel.
    is_top = x == largest
    is_top = is_top & (xp.count_nonzero(is_top, axis=axes, keepdims=True) == 1)
    top = xp.sum(xp.where(is_top, x, 0.0), axis=axes, keepdims=True)
    return following(kit, largest, top), following(kit, x - largest, xp.where(is_top, 0.0, x - top))


def _log_total(kit: Toolkit, shifted: Array, axes: tuple[int, ...]) -> Array:
    xp, powers = kit.xp, kit.xp.exp(shifted)
    over: dict[str, Any] = {"axis": axes, "keepdims": True}
    if kit.is_readable(powers) and xp.all((total := xp.sum(powers, **over)) > 1.125):
        return xp.log(total)  # No term dominates.
    # The sum less 1, in which small terms beside the largest keep their digits.
    ones = kit.cast(shifted == 0, kit.dtype(shifted))
    excess = xp.sum(powers - ones, **over) + (xp.sum(ones, **over) - 1)
    # A slice of minus infinities must not make the gradient of the others NaN.
    return xp.where(excess == -1, -math.inf, xp.log1p(xp.where(excess == -1, 0.0, excess)))


@portable("special.logsumexp")
def _logsumexp(kit: Toolkit, x: Array, *, axes: tuple[int, ...], keepdims: bool) -> Array:
    xp = kit.xp
    shape = arguments.reduced_shape(tuple(x.shape), axes, keepdims)
    if 0 in x.shape:
        return kit.full(shape, -math.inf, x)
    largest, shifted = _shifted(kit, x, axes)
    return xp.reshape(largest + _log_total(kit, shifted, axes), shape)


@portable("special.softmax")
def _softmax(kit: Toolkit, x: Array, *, axes: tuple[int, ...]) -> Array:
    xp = kit.xp
    if 0 in x.shape:
        return xp.exp(x)
    powers = xp.exp(_shifted(kit, x, axes, finite=False)[1])
    return powers / xp.sum(powers, axis=axes, keepdims=True)


@portable("special.log_softmax")
def _log_softmax(kit: Toolkit, x: Array, *, axes: tuple[int, ...]) -> Array:
    xp = kit.xp
    if 0 in x.shape:
        return xp.exp(x)
    shifted = _shifted(kit, x, axes)[1]
    return shifted - _log_total(kit, shifted, axes)


@public
def expit(kit: Toolkit, x: Array, /) -> Array:
    """Compute the logistic function, `1 / (1 + exp(-x))`.

    Parameters
    ----------
    x : array
        Real numbers.

    Returns
    -------
    array
        From 0 to 1.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.expit(ctp.tensor("numpy", [-1000.0, 0.0, 1.0])).round(4)
    array([0.    , 0.5   , 0.7311])
    """
    return apply(kit, _expit, x)


@portable("special.expit")
def _expit(kit: Toolkit, x: Array) -> Array:
    xp = kit.xp
    power = xp.exp(xp.where(x < 0, x, -x))
    return xp.where(x < 0, power, 1.0) / (1 + power)


@public
def logit(kit: Toolkit, p: Array, /) -> Array:
    """Compute `log(p / (1 - p))`, the inverse of `expit`.

    Parameters
    ----------
    p : array
        Probabilities.

    Returns
    -------
    array
        NaN outside 0 to 1.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.logit(ctp.tensor("numpy", [0.0, 0.5, 0.75])).round(4)
    array([  -inf, 0.    , 1.0986])
    """
    return apply(kit, _logit, p)


@portable("special.logit")
def _logit(kit: Toolkit, p: Array) -> Array:
    xp = kit.xp
    small = p < 0.25
    return xp.where(
        small,
        xp.log(xp.where(small, p, 0.25) / (1 - xp.where(small, p, 0.25))),
        xp.log1p((2 * xp.where(small, 0.5, p) - 1) / (1 - p)),
    )


@public
def xlogy(kit: Toolkit, x: Any, y: Any, /) -> Array:
    """Compute `x * log(y)`, with 0 where `x` is 0.

    Parameters
    ----------
    x, y : array or scalar
        Real numbers, which broadcast. One at least is an array.

    Returns
    -------
    array
        NaN where `y` is NaN, whatever `x` is.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.xlogy(ctp.tensor("numpy", [0.0, 2.0]), ctp.tensor("numpy", [0.0, 3.0])).round(4)
    array([0.    , 2.1972])
    """
    return apply(kit, _xlogy, x, y)


@portable("special.xlogy")
def _xlogy(kit: Toolkit, x: Array, y: Array) -> Array:
    xp = kit.xp
    return x * xp.log(xp.where((x == 0) & ((y <= 0) | (y == math.inf)), 1.0, y))
