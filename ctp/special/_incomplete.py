"""The regularised incomplete gamma and beta functions.

Series and continued fractions need more terms as the parameters grow, and a trace cannot count
them. So the smaller tail is integrated instead, with a fixed number of Gauss-Legendre nodes. In the
logarithm of the variable (for beta, its logit) the density is log-concave, and so has one scale.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._base.types import Array
from ctp._portable.dispatch import portable, public
from ctp._portable.toolkit import Toolkit
from ctp._transforms.operands import hides_values
from ctp.special._elementwise import apply, by_precision, polynomial
from ctp.special._gamma import gammaln_of_successor, stirling_error

#: So many terms of a lower tail's series are added first. The integrand that is left falls fast.
_TERMS = 6
#: Nodes and weights on -1 to 1, for single and for double precision.
_RULES = [[part.tolist() for part in np.polynomial.legendre.leggauss(n)] for n in (14, 28)]
#: Uncompiled, a large array takes only so many nodes in one step, which bounds the temporaries.
_GROUP, _LARGE = 7, 2**14
#: The series of `(atanh(u) - u) / u**3`, in `u**2`.
_ATANH_SERIES = [1 / (2 * k + 3) for k in range(16)]
#: The series of `(expm1(s) - s) / s**2`, and of `(log1p(s) - s) / s**2`.
_EXP_SERIES = [1 / math.factorial(k + 2) for k in range(12)]
_LOG_SERIES = [(-1) ** (k + 1) / (k + 2) for k in range(12)]


@public
def gammainc(kit: Toolkit, a: Any, x: Any, /) -> Array:
    """Compute the regularised lower incomplete gamma function.

    Parameters
    ----------
    a : array or scalar
        The shape, at least 0.
    x : array or scalar
        At least 0. It broadcasts with `a`, and one of them is an array.

    Returns
    -------
    array
        The probability of a draw below `x` from a gamma distribution. NaN for negative input.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.gammainc(2, ctp.tensor("numpy", [0.0, 1.0])).round(4)
    array([0.    , 0.2642])
    """
    return apply(kit, _gammainc, a, x)


@public
def gammaincc(kit: Toolkit, a: Any, x: Any, /) -> Array:
    """Compute `1 - gammainc(a, x)`, accurately for large `x` too.

    Parameters
    ----------
    a : array or scalar
        The shape, at least 0.
    x : array or scalar
        At least 0. It broadcasts with `a`, and one of them is an array.

    Returns
    -------
    array
        The probability of a draw above `x` from a gamma distribution. NaN for negative input.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.gammaincc(2, ctp.tensor("numpy", [0.0, 1.0])).round(4)
    array([1.    , 0.7358])
    """
    return apply(kit, _gammaincc, a, x)


@public
def betainc(kit: Toolkit, a: Any, b: Any, x: Any, /) -> Array:
    """Compute the regularised incomplete beta function.

    Parameters
    ----------
    a, b : array or scalar
        The shapes, at least 0.
    x : array or scalar
        From 0 to 1. All three broadcast, and one at least is an array.

    Returns
    -------
    array
        The probability of a draw below `x` from a beta distribution. NaN for other input.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.betainc(2, 3, ctp.tensor("numpy", [0.5, 1.0])).round(4)
    array([0.6875, 1.    ])
    """
    return apply(kit, _betainc, a, b, x)


@portable("special.gammainc")
def _gammainc(kit: Toolkit, a: Array, x: Array) -> Array:
    return kit.cast(_gamma_tail(kit, *_precise(kit, a, x), upper=False), kit.dtype(x))


@portable("special.gammaincc")
def _gammaincc(kit: Toolkit, a: Array, x: Array) -> Array:
    return kit.cast(_gamma_tail(kit, *_precise(kit, a, x), upper=True), kit.dtype(x))


def _precise(kit: Toolkit, *arrays: Array) -> list[Array]:
    """Broadcast, in the widest dtype: far in a tail, each rounding of the exponent shows."""
    return list(kit.xp.broadcast_arrays(*[kit.cast(x, kit.widest("float32", x)) for x in arrays]))


def _gamma_tail(kit: Toolkit, a: Array, x: Array, *, upper: bool) -> Array:
    xp = kit.xp
    regular = (a > 0) & (x > 0) & (a < math.inf) & (x < math.inf)
    # For a shape of 1, the slope at 0 is 1.
    limit = xp.where(a == 1, xp.where(x == 0, x, 1.0), kit.cast(x > a, kit.dtype(x)))
    undefined = ~((a >= 0) & (x >= 0)) | (a == x)
    limit = xp.where(undefined, math.nan, 1 - limit if upper else limit)
    a, x = xp.where(regular, a, 1.0), xp.where(regular, x, 1.0)

    above = (x >= a) & (x >= 1)
    low = xp.where(above, 0.0, x)
    series, term = _leading_terms(a, lambda k: low)
    # From `x` outwards, the density is its value there times `exp(exponent(s))`.
    sign, gap = 2 * kit.cast(above, kit.dtype(x)) - 1, xp.where(above, x - a, a - x + _TERMS)

    def exponent(s: Array) -> Array:
        step = sign[..., None] * s
        return -gap[..., None] * s - x[..., None] * _beyond_tangent(
            kit, _EXP_SERIES, step, xp.expm1(step)
        )

    def slope(s: Array) -> Array:
        return -gap[..., None] - (sign * x)[..., None] * xp.expm1(sign[..., None] * s)

    integral = _integrate(kit, exponent, slope, gap + xp.sqrt(x))
    power = xp.exp(-stirling_error(kit, a) - _deviance(kit, a, x, x - a))
    tail = power * (xp.sqrt(a / math.tau) * xp.where(above, integral, series + term * integral))
    result = xp.where(above if upper else ~above, tail, 1 - tail)
    if upper:
        result = xp.where(small := (a < 1) & (x < 1), _small_upper_tail(kit, small, a, x), result)
    return xp.where(regular, result, limit)


def _small_upper_tail(kit: Toolkit, small: Array, a: Array, x: Array) -> Array:
    """Return the upper tail for `a` and `x` below 1, where the lower one may round to 1."""
    xp = kit.xp
    a, x = xp.where(small, a, 0.5), xp.where(small, x, 0.5)
    logarithm = a * xp.log(x) - gammaln_of_successor(kit, a)
    count = by_precision(kit, x, 10, 18)
    series = 0.0
    for n in range(count, 0, -1):
        series = (series + 1 / (a + n)) * (x / -n)
    return -xp.expm1(logarithm) - xp.exp(logarithm) * a * series


@portable("special.betainc")
def _betainc(kit: Toolkit, a: Array, b: Array, x: Array) -> Array:
    xp = kit.xp
    dtype = kit.dtype(x)
    a, b, x = _precise(kit, a, b, x)
    regular = (a > 0) & (b > 0) & (a + b < math.inf) & (x > 0) & (x < 1)
    limit = _beta_limit(kit, a, b, x)
    a, b, x = xp.where(regular, a, 1.0), xp.where(regular, b, 1.0), xp.where(regular, x, 0.5)

    # The upper tail is the lower one of the mirrored distribution. Compare the smaller of the two.
    above = x * (b + 1) > (1 - x) * (a + 1)
    a, b = xp.where(above, b, a), xp.where(above, a, b)
    x, y, total = xp.where(above, 1 - x, x), xp.where(above, x, 1 - x), a + b
    excess = x * b - y * a
    series, term = _leading_terms(a, lambda k: (total + k) * x)
    gap, weight = _TERMS * y - excess, total + _TERMS
    # Less its tangent, `log(y + x * exp(-s))` is the same with `x` and `y` exchanged and `s`
    # negated. The smaller one cancels less.
    least, sign = xp.where(x < y, x, y), 1 - 2 * kit.cast(x < y, kit.dtype(x))

    def exponent(s: Array) -> Array:
        step, share = sign[..., None] * s, least[..., None]
        growth = xp.expm1(step)
        curve = share * _beyond_tangent(kit, _EXP_SERIES, step, growth)
        curve = curve + _beyond_tangent(kit, _LOG_SERIES, share * growth, xp.log1p(share * growth))
        return -gap[..., None] * s - weight[..., None] * curve

    def slope(s: Array) -> Array:
        growth, share = xp.expm1(sign[..., None] * s), least[..., None]
        return -gap[..., None] - (sign * weight * x * y)[..., None] * growth / (1 + share * growth)

    integral = _integrate(kit, exponent, slope, gap + xp.sqrt(weight * x * y))
    errors = stirling_error(kit, total) - stirling_error(kit, a) - stirling_error(kit, b)
    deviances = _deviance(kit, a, total * x, excess) + _deviance(kit, b, total * y, -excess)
    tail = xp.exp(errors - deviances) * (
        xp.sqrt(a / total * b / math.tau) * (series + term * integral)
    )
    return kit.cast(
        xp.where(regular, xp.where(above, xp.where(tail > 1, 0.0, 1 - tail), tail), limit), dtype
    )


def _beta_limit(kit: Toolkit, a: Array, b: Array, x: Array) -> Array:
    """Return the value where `x` is 0 or 1, or a shape is 0 or infinite; elsewhere, anything."""
    xp = kit.xp
    finite = a + b < math.inf
    # With a shape of 1, the slope at that end is the other shape.
    start, end = xp.where(finite & (a == 1), b, 0.0), xp.where(finite & (b == 1), a, 0.0)
    limit = xp.where(
        x == 0, start * x, xp.where(x == 1, 1 - end * (1 - x), kit.cast(a < b, kit.dtype(x)))
    )
    degenerate = (a == b) & ((a == 0) | (a == math.inf))
    return xp.where((a >= 0) & (b >= 0) & (x >= 0) & (x <= 1) & ~degenerate, limit, math.nan)


def _leading_terms(a: Array, numerator: Callable[[int], Array]) -> tuple[Array, Array]:
    """Return the start of a lower tail's series, and the factor of the integral that follows."""
    total, factor = 0.0, 1.0
    for k in range(_TERMS):
        term = factor / (a + k)
        total, factor = total + term, term * numerator(k)
    return total, factor


def _beyond_tangent(kit: Toolkit, series: list[float], s: Array, value: Array) -> Array:
    """Return `value - s`; near 0, where that cancels, by its series."""
    xp = kit.xp
    near = xp.abs(s) < 0.05
    small = xp.where(near, s, 0.0)
    return xp.where(
        near, small * small * polynomial(series[: by_precision(kit, s, 5, None)], small), value - s
    )


def _deviance(kit: Toolkit, a: Array, mean: Array, excess: Array) -> Array:
    """Return `excess - a * log(mean / a)`, where `excess` is `mean - a`, without cancellation."""
    xp = kit.xp
    u = excess / (a + mean)
    near = xp.abs(u) < 1 / 3
    u = xp.where(near, u, 0.0)
    series = polynomial(_ATANH_SERIES[: by_precision(kit, a, 7, None)], u * u)
    ratio = xp.minimum(mean / a, float(xp.finfo(a.dtype).max))
    return xp.where(near, u * (excess - 2 * u * u * series * a), excess - a * xp.log(ratio))


def _integrate(
    kit: Toolkit, exponent: Callable[[Array], Array], slope: Callable[[Array], Array], rate: Array
) -> Array:
    """Integrate `exp(exponent(s))` from 0 to infinity. Each function takes `s` on a new last axis.

    The exponent is concave, starts at 0, and falls by about 1 within `1 / rate`.
    """
    xp = kit.xp
    depth = -math.log(_dtypes.epsilon(kit.dtype(rate)))
    # Newton's method finds where the rest is below rounding. It approaches from beyond that place.
    end = xp.minimum(by_precision(kit, rate, 5.0, 8.0) / rate, 3.0)[..., None]
    for _ in range(2):
        end = end - (exponent(end) + depth) / slope(end)
    half, total = kit.stop_gradient(end) / 2, 0.0
    nodes, weights = (
        kit.constant(part, kit.dtype(rate), rate) for part in by_precision(kit, rate, *_RULES)
    )
    step = nodes.shape[0] if hides_values() or math.prod(rate.shape) < _LARGE else _GROUP
    for start in range(0, nodes.shape[0], step):
        group = slice(start, start + step)
        total = total + xp.sum(
            weights[group] * xp.exp(exponent(half * (1 + nodes[group]))), axis=-1
        )
    return total * half[..., 0]
