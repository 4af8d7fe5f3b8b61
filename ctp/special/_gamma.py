"""The logarithm of the gamma function, and its relatives.

Below `_LARGE`, the recurrence leads to a Taylor series about 2, which keeps the zeros at 1 and 2
exact. From there on, Stirling's series holds. Negative arguments are reflected.
"""

import math
from typing import Any

from ctp._base.types import XP, Array
from ctp._portable.dispatch import portable, public
from ctp._portable.toolkit import Toolkit
from ctp.special._elementwise import apply, by_precision, polynomial

_LARGE = 8
_HALF_LOG_TAU = 0.5 * math.log(math.tau)
_EULER = 0.5772156649015329
#: The Bernoulli numbers B2, B4, ..., B16, which Stirling's series has as coefficients.
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)


def _zeta_less_one(s: int) -> float:
    """Add terms up to `n`, and the rest by the formula of Euler and Maclaurin."""
    n = 20
    corrections = (
        b / math.factorial(2 * k) * math.perm(s + 2 * k - 2, 2 * k - 1) * n ** (1 - s - 2 * k)
        for k, b in enumerate(_BERNOULLI, 1)
    )
    return math.fsum(
        [*(k**-s for k in range(2, n)), n ** (1 - s) / (s - 1), n**-s / 2, *corrections]
    )


#: The series of `gammaln(2 + t) / t`, and of `digamma(2 + t)`.
_LOG_SERIES = [1 - _EULER, *((-1) ** k * _zeta_less_one(k) / k for k in range(2, 28))]
_DIGAMMA_SERIES = [k * c for k, c in enumerate(_LOG_SERIES, 1)]
#: The series of Stirling's corrections, in `x**-2`.
_LOG_STIRLING = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1)]
_DIGAMMA_STIRLING = [b / (2 * k) for k, b in enumerate(_BERNOULLI, 1)]


def _taylor(kit: Toolkit, series: list[float], t: Array) -> Array:
    return polynomial(series[: by_precision(kit, t, 13, None)], t)


def _asymptotic(kit: Toolkit, series: list[float], x: Array) -> Array:
    inverse = 1 / x
    return polynomial(series[: by_precision(kit, x, 3, None)], inverse * inverse) * inverse


def _split(xp: XP, x: Array) -> tuple[Array, Array, Array, Array]:
    """Return `x` where it is large; and where not, `x`, its nearest integer and the rest."""
    large, small = xp.where(x < _LARGE, float(_LARGE), x), xp.where(x < _LARGE, x, 2.0)
    whole = xp.round(small)
    return large, small, whole, small - whole


@public
def gammaln(kit: Toolkit, x: Array, /) -> Array:
    """Compute the logarithm of the magnitude of the gamma function.

    Parameters
    ----------
    x : array
        Real numbers.

    Returns
    -------
    array
        Infinite at 0 and the negative integers.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.gammaln(ctp.tensor("numpy", [0.5, 1.0, 5.0])).round(4)
    array([0.5724, 0.    , 3.1781])
    """
    return apply(kit, _gammaln, x)


@portable("special.gammaln")
def _gammaln(kit: Toolkit, x: Array) -> Array:
    xp = kit.xp
    reflected = (x < 0) & (x > -math.inf)
    size = xp.where(xp.isinf(x), 1.0, xp.abs(x))
    value = _positive_gammaln(kit, size)
    negative = xp.where(reflected, x, -0.5)
    sine = xp.abs(xp.sin(math.pi * (negative - xp.round(negative))))
    mirrored = -xp.log(sine / math.pi) - xp.log(-negative) - value
    return xp.where(reflected, mirrored, xp.where(xp.isinf(x), x, value))


def _positive_gammaln(kit: Toolkit, x: Array) -> Array:
    xp = kit.xp
    large, small, whole, t = _split(xp, x)
    product = xp.where(whole == 0, small, 1.0)
    for j in range(2, _LARGE):
        product = product * xp.where(whole > j, j + t, 1.0)
    steps = xp.where(whole == 0, -xp.log(product), xp.log(product))
    near = t * _taylor(kit, _LOG_SERIES, t) + steps - xp.where(whole < 2, xp.log1p(t), 0.0)
    far = (large - 0.5) * (xp.log(large) - 1) + (_HALF_LOG_TAU - 0.5)
    return xp.where(x < _LARGE, near, far + _asymptotic(kit, _LOG_STIRLING, large))


def gammaln_of_successor(kit: Toolkit, a: Array) -> Array:
    """Return `gammaln(1 + a)` for `a` from 0 to 1, without rounding the sum."""
    xp = kit.xp
    t = xp.where(a < 0.5, a, a - 1)
    return t * _taylor(kit, _LOG_SERIES, t) - xp.where(a < 0.5, xp.log1p(a), 0.0)


def stirling_error(kit: Toolkit, x: Array) -> Array:
    """Return `gammaln(x)` less `(x - 1/2) * log(x) - x + log(2 * pi) / 2`, for `x > 0`."""
    xp = kit.xp
    large, small, _, _ = _split(xp, x)
    near = _gammaln(kit, small) - (small - 0.5) * xp.log(small) + small - _HALF_LOG_TAU
    return xp.where(x < _LARGE, near, _asymptotic(kit, _LOG_STIRLING, large))


@public
def digamma(kit: Toolkit, x: Array, /) -> Array:
    """Compute the derivative of `gammaln`.

    Parameters
    ----------
    x : array
        Real numbers.

    Returns
    -------
    array
        NaN at the negative integers.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.digamma(ctp.tensor("numpy", [1.0, 10.0])).round(4)
    array([-0.5772,  2.2518])
    """
    return apply(kit, _digamma, x)


@portable("special.digamma")
def _digamma(kit: Toolkit, x: Array) -> Array:
    xp = kit.xp
    large, small, whole, t = _split(xp, xp.where(x < 0, -x, x))
    near = _taylor(kit, _DIGAMMA_SERIES, t) - xp.where(whole < 2, 1 / (1 + t), 0.0)
    near = near - xp.where(whole == 0, 1 / small, 0.0)
    for j in range(2, _LARGE):
        near = near + xp.where(whole > j, 1 / (j + t), 0.0)
    far = xp.log(large) - (0.5 + _asymptotic(kit, _DIGAMMA_STIRLING, large)) / large
    value = xp.where(xp.abs(x) < _LARGE, near, far)
    negative = xp.where(x < 0, x, -0.5)
    fraction = negative - xp.round(negative)
    mirrored = value - 1 / negative - math.pi / xp.tan(math.pi * fraction)
    return xp.where(x < 0, xp.where(fraction == 0, math.nan, mirrored), value)


@public
def betaln(kit: Toolkit, a: Any, b: Any, /) -> Array:
    """Compute the logarithm of the magnitude of the beta function.

    Parameters
    ----------
    a, b : array or scalar
        Real numbers, which broadcast. One at least is an array.

    Returns
    -------
    array
        `gammaln(a) + gammaln(b) - gammaln(a + b)`, without the cancellation of large terms.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.betaln(ctp.tensor("numpy", [1.0, 1e12]), 2).round(4)
    array([ -0.6931, -55.262 ])
    """
    return apply(kit, _betaln, a, b)


@portable("special.betaln")
def _betaln(kit: Toolkit, a: Array, b: Array) -> Array:
    xp = kit.xp
    low, high = xp.where(a < b, a, b), xp.where(a < b, b, a)
    # Where a pole of the sum cancels that of one argument, reflection gives the limit.
    is_pole = (low <= 0) & (low == xp.round(low))
    cancels = (
        is_pole & (low > -math.inf) & (high > 0) & (high == xp.round(high)) & (low + high <= 0)
    )
    low = xp.where(cancels, 1 - low - high, low)
    low, high = xp.where(low < high, low, high), xp.where(low < high, high, low)
    one_large = (high >= _LARGE) & (low + high >= _LARGE) & (high < math.inf)
    both_large = one_large & (low >= _LARGE)
    # Stirling's series for each large argument and for the sum, with their leading terms cancelled.
    p, q = xp.where(one_large, low, 1.0), xp.where(one_large, high, float(_LARGE))
    total = p + q
    shared = _asymptotic(kit, _LOG_STIRLING, q) - _asymptotic(kit, _LOG_STIRLING, total)
    shared = shared - (q - 0.5) * xp.log1p(p / q)
    large = xp.where(both_large, low, float(_LARGE))
    both = (large - 0.5) * xp.log(large / total) - 0.5 * xp.log(total) + _HALF_LOG_TAU
    both = both + _asymptotic(kit, _LOG_STIRLING, large)
    first, other = _gammaln(kit, xp.where(both_large, 1.0, low)), xp.where(one_large, 1.0, high)
    plain = first + _gammaln(kit, other) - _gammaln(kit, xp.where(one_large, 1.0, low + high))
    result = xp.where(
        one_large, shared + xp.where(both_large, both, first + p - p * xp.log(total)), plain
    )
    result = xp.where(is_pole & ~cancels & ~xp.isnan(high), math.inf, result)
    return xp.where((high == math.inf) & (low > 0) & (low < high), -math.inf, result)
