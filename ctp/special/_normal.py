"""The error function and the normal distribution."""

import math

import numpy as np

from ctp._base.types import XP, Array
from ctp._portable.dispatch import portable, public
from ctp._portable.toolkit import Toolkit
from ctp.special._elementwise import apply, by_precision, polynomial

_ROOT_HALF = math.sqrt(0.5)
#: The Taylor series of `erf(x) / x` in `x**2`.
_ERF_SERIES = [
    2 / math.sqrt(math.pi) * (-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(12)
]
#: Beyond this, `erfc` is 0 in every dtype.
_FAR = 40.0

# The numerators and denominators of Wichura's algorithm AS 241 for the normal quantile.
_CENTRE = (
    (
        *(3.3871328727963665, 133.14166789178438, 1971.5909503065513, 13731.69376550946),
        *(45921.95393154987, 67265.7709270087, 33430.57558358813, 2509.0809287301227),
    ),
    (
        *(1.0, 42.31333070160091, 687.1870074920579, 5394.196021424751),
        *(21213.794301586597, 39307.89580009271, 28729.085735721943, 5226.495278852854),
    ),
)
_TAIL = (
    (
        *(1.4234371107496835, 4.630337846156546, 5.769497221460691, 3.6478483247632045),
        *(1.2704582524523684, 0.2417807251774506, 0.022723844989269184, 0.0007745450142783414),
    ),
    (
        *(1.0, 2.053191626637759, 1.6763848301838038, 0.6897673349851),
        *(0.14810397642748008, 0.015198666563616457, 0.0005475938084995345, 1.0507500716444169e-09),
    ),
)
_FAR_TAIL = (
    (
        *(6.657904643501103, 5.463784911164114, 1.7848265399172913, 0.29656057182850487),
        *(
            0.026532189526576124,
            0.0012426609473880784,
            2.7115555687434876e-05,
            2.0103343992922881e-07,
        ),
    ),
    (
        *(1.0, 0.599832206555888, 0.1369298809227358, 0.014875361290850615),
        *(
            0.0007868691311456133,
            1.8463183175100548e-05,
            1.421511758316446e-07,
            2.0442631033899397e-15,
        ),
    ),
)


def _fit_scaled_erfc(degree: int) -> list[float]:
    """Fit `exp(z**2) * erfc(z) * (z + 3)`, for `z >= 0` by a polynomial in `1 - 6 / (z + 3)`."""

    def exact(t: float) -> float:
        z = 6 / (1 - t) - 3
        if z < 3:
            return math.exp(z * z) * math.erfc(z) * (z + 3)
        fraction = z  # Laplace's continued fraction, from its far end.
        for k in range(60, 0, -1):
            fraction = z + k / 2 / fraction
        return (z + 3) / (fraction * math.sqrt(math.pi))

    chebyshev = np.polynomial.chebyshev
    return chebyshev.cheb2poly(chebyshev.chebinterpolate(np.vectorize(exact), degree)).tolist()


_SCALED_ERFC = _fit_scaled_erfc(10), _fit_scaled_erfc(21)


def _scaled_erfc(kit: Toolkit, z: Array) -> Array:
    """Return `exp(z**2) * erfc(z)`, for `z >= 0`."""
    inverse = 1 / (z + 3)
    return polynomial(by_precision(kit, z, *_SCALED_ERFC), 1 - 6 * inverse) * inverse


def _magnitude(xp: XP, x: Array, limit: float) -> Array:
    """Return `min(abs(x), limit)`, whose derivative at 0 is that of the branch for `x >= 0`."""
    size = xp.where(x < 0, -x, x)
    return xp.where(size > limit, limit, size)


@public
def erf(kit: Toolkit, x: Array, /) -> Array:
    """Compute the error function.

    Parameters
    ----------
    x : array
        Real numbers.

    Returns
    -------
    array
        From -1 to 1.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.erf(ctp.tensor("numpy", [0.0, 1.0])).round(4)
    array([0.    , 0.8427])
    """
    return apply(kit, _erf, x)


@portable("special.erf")
def _erf(kit: Toolkit, x: Array) -> Array:
    xp = kit.xp
    size = _magnitude(xp, x, _FAR)
    near = xp.where(size < 0.5, x, 0.0)
    series = near * polynomial(_ERF_SERIES[: by_precision(kit, x, 6, 12)], near * near)
    rest = 1 - xp.exp(-size * size) * _scaled_erfc(kit, size)
    return xp.where(size < 0.5, series, xp.where(x < 0, -rest, rest))


@public
def erfc(kit: Toolkit, x: Array, /) -> Array:
    """Compute `1 - erf(x)`, accurately for large `x` too.

    Parameters
    ----------
    x : array
        Real numbers.

    Returns
    -------
    array
        From 0 to 2.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.erfc(ctp.tensor("numpy", [0.0, 1.0])).round(4)
    array([1.    , 0.1573])
    """
    return apply(kit, _erfc, x)


@portable("special.erfc")
def _erfc(kit: Toolkit, x: Array) -> Array:
    xp = kit.xp
    size = _magnitude(xp, x, _FAR)
    tail = xp.exp(-size * size) * _scaled_erfc(kit, size)
    return xp.where(x < 0, 2 - tail, tail)


@public
def ndtr(kit: Toolkit, x: Array, /) -> Array:
    """Compute the standard normal distribution function.

    Parameters
    ----------
    x : array
        Real numbers.

    Returns
    -------
    array
        The probability of a draw below `x`.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.ndtr(ctp.tensor("numpy", [0.0, 1.96])).round(4)
    array([0.5  , 0.975])
    """
    return apply(kit, _ndtr, x)


def _normal_tail(kit: Toolkit, x: Array) -> Array:
    xp = kit.xp
    size = _magnitude(xp, x, 2 * _FAR)
    # The exponent comes from `x` itself: dividing by the root first would round it twice more.
    return xp.exp(size * size * -0.5) * (0.5 * _scaled_erfc(kit, size * _ROOT_HALF))


@portable("special.ndtr")
def _ndtr(kit: Toolkit, x: Array) -> Array:
    tail = _normal_tail(kit, x)
    return kit.xp.where(x < 0, tail, 1 - tail)


@public
def log_ndtr(kit: Toolkit, x: Array, /) -> Array:
    """Compute the logarithm of `ndtr`, even where that underflows.

    Parameters
    ----------
    x : array
        Real numbers.

    Returns
    -------
    array
        At most 0.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.log_ndtr(ctp.tensor("numpy", [-40.0, -1.0])).round(2)
    array([-804.61,   -1.84])
    """
    return apply(kit, _log_ndtr, x)


@portable("special.log_ndtr")
def _log_ndtr(kit: Toolkit, x: Array) -> Array:
    xp = kit.xp
    below = xp.where(x < 0, -x, 0.0)
    lower = xp.log(0.5 * _scaled_erfc(kit, below * _ROOT_HALF)) - 0.5 * below * below
    return xp.where(x < 0, lower, xp.log1p(-_normal_tail(kit, x)))


@public
def ndtri(kit: Toolkit, p: Array, /) -> Array:
    """Compute the standard normal quantile, the inverse of `ndtr`.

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
    >>> ctp.special.ndtri(ctp.tensor("numpy", [0.0, 0.5, 0.975])).round(4)
    array([-inf, 0.  , 1.96])
    """
    return apply(kit, _ndtri, p)


@portable("special.ndtri")
def _ndtri(kit: Toolkit, p: Array) -> Array:
    xp = kit.xp
    return _normal_quantile(xp, p - 0.5, xp.where(p < 0.5, p, 1 - p))


@public
def erfinv(kit: Toolkit, x: Array, /) -> Array:
    """Compute the inverse of `erf`.

    Parameters
    ----------
    x : array
        Real numbers.

    Returns
    -------
    array
        NaN outside -1 to 1.

    Examples
    --------
    >>> import ctp
    >>> ctp.special.erfinv(ctp.tensor("numpy", [0.0, 0.5, 1.0])).round(4)
    array([0.    , 0.4769,    inf])
    """
    return apply(kit, _erfinv, x)


@portable("special.erfinv")
def _erfinv(kit: Toolkit, x: Array) -> Array:
    xp = kit.xp
    return _normal_quantile(xp, 0.5 * x, 0.5 * (1 - xp.abs(x))) * _ROOT_HALF


def _normal_quantile(xp: XP, centred: Array, tail: Array) -> Array:
    """Take the probability both less 1/2 and as the nearer tail, since each is exact somewhere."""

    def ratio(coefficients: tuple[tuple[float, ...], ...], r: Array) -> Array:
        return polynomial(coefficients[0], r) / polynomial(coefficients[1], r)

    r = xp.sqrt(-xp.log(xp.where(tail > 0, tail, 0.5)))
    far = ratio(_FAR_TAIL, xp.where(r > 5, r - 5, 0.0))
    outer = xp.where(r > 5, far, ratio(_TAIL, xp.where(r > 1.6, r - 1.6, 0.0)))
    outer = xp.where(tail > 0, outer, xp.where(tail == 0, math.inf, xp.full_like(r, math.nan)))
    central = tail >= 0.075
    inner = centred * ratio(_CENTRE, xp.where(central, 0.180625 - centred * centred, 0.0))
    return xp.where(central, inner, xp.where(centred < 0, -outer, outer))
