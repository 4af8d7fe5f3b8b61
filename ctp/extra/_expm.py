"""`expm`, by Al-Mohy and Higham, "A new scaling and squaring algorithm for the matrix exponential".

The matrix is divided by a power of two, a Padé approximant of degree 13 gives its exponential, and
that is squared as often. Each matrix of a batch has its own number of squarings.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._base.types import Array
from ctp._portable.derivatives.attaching import following
from ctp._portable.derivatives.matrices import on_diagonal
from ctp._portable.dispatch import portable, public
from ctp._portable.linalg import check_square
from ctp._portable.toolkit import Toolkit

_DEGREE = 13
_COEFFICIENTS = [math.comb(_DEGREE, k) / math.perm(2 * _DEGREE, k) for k in range(_DEGREE + 1)]
#: Up to this size of a matrix's powers, the approximant's error is below rounding.
_THETA = 4.25
#: The first coefficient in the series of that error.
_ERROR = 1 / (math.comb(2 * _DEGREE, _DEGREE) * math.factorial(2 * _DEGREE + 1))
#: How many squarings compiled code provides for: for a norm up to about 1e12, and for any.
_USUAL_SQUARINGS, _MOST_SQUARINGS = 40, 1100
#: Each squaring doubles the error. Beyond this norm, that of float32 would grow past 1e-5.
_LARGEST_IN_SINGLE = 128


@public
def expm(kit: Toolkit, a: Array, /) -> Array:
    """Compute the exponential of square matrices.

    Parameters
    ----------
    a : array
        Shape (..., n, n).

    Returns
    -------
    array
        NaN for a matrix that is not finite. In a trace and on a GPU, also if its norm is beyond
        about 1e12.

    Examples
    --------
    >>> import ctp
    >>> ctp.extra.expm(ctp.tensor("numpy", [[0.0, 2.0], [0.0, 0.0]])).round(6)
    array([[1., 2.],
           [0., 1.]])
    """
    (a,) = kit.promoted(a, within=_dtypes.FLOATING, floating=True)
    check_square(a)
    if 0 in a.shape:
        return kit.xp.zeros_like(a)
    is_huge = kit.fails(lambda values: abs(values) < 1e11 / a.shape[-1], kit.widened(a))
    most, dtype = _MOST_SQUARINGS if is_huge else _USUAL_SQUARINGS, kit.dtype(a)
    values = kit.values_of(kit.widened(a))
    if values is not None and np.abs(values).sum(-2, dtype=float).max() < _LARGEST_IN_SINGLE:
        return kit.in_single_at_least(_expm, a, most=most)

    def in_double(a: Array) -> Array:
        return kit.cast(_expm(kit, kit.cast(a, kit.widest(dtype, a)), most=most), dtype)

    return kit.in_double(in_double, a)


@portable("extra.expm")
def _expm(kit: Toolkit, a: Array, *, most: int) -> Array:
    xp = kit.xp
    is_finite = xp.all(xp.isfinite(a), axis=(-2, -1), keepdims=True)
    a = xp.where(is_finite, a, 0.0)
    counts = _count_squarings(kit, kit.stop_gradient(a))
    scaled = a * 2.0**-counts
    return xp.where(is_finite, _undo_scaling(kit, scaled, counts, most), math.nan)


def _norm(kit: Toolkit, a: Array) -> Array:
    xp = kit.xp
    return xp.max(xp.sum(xp.abs(a), axis=-2, keepdims=True), axis=-1, keepdims=True)


def _count_squarings(kit: Toolkit, a: Array) -> Array:
    """The norms of powers may be far below the powers of the norm, and then ask for fewer."""
    xp, real = kit.xp, _dtypes.REAL_PART[kit.dtype(a)]
    tiny = _dtypes.smallest_normal(real)
    norm = xp.maximum(_norm(kit, a), 1.0)
    # A power of `unit` cannot overflow, and one that underflows counts as `tiny`.
    unit = xp.divide(a, norm)
    square = xp.matmul(unit, unit)
    powers = {4: xp.matmul(square, square)}
    powers |= {6: xp.matmul(powers[4], square), 8: xp.matmul(powers[4], powers[4])}
    powers[10] = xp.matmul(powers[4], powers[6])
    d6, d8, d10 = ((_norm(kit, powers[k]) + tiny) ** (1 / k) for k in (6, 8, 10))
    size = xp.minimum(xp.maximum(d6, d8), xp.maximum(d8, d10)) * norm
    # If the terms of the approximant cancel, their rounding asks for more.
    sizes = xp.abs(unit)
    cube, sums = xp.matmul(xp.matmul(sizes, sizes), sizes), xp.ones_like(sizes[..., :1, :])
    logarithm = math.log2(_ERROR * 2 / _dtypes.epsilon(real))
    for _ in range((2 * _DEGREE + 1) // 3):
        largest = xp.max(sums := xp.matmul(sums, cube), axis=-1, keepdims=True) + tiny
        sums, logarithm = xp.divide(sums, largest), logarithm + xp.log2(largest)
    needed = xp.maximum(xp.log2(size / _THETA), xp.log2(norm) + logarithm / (2 * _DEGREE))
    return xp.maximum(xp.ceil(needed), 0.0)


def _approximant(kit: Toolkit, a: Array) -> Array:
    xp, c = kit.xp, _COEFFICIENTS
    a2 = xp.matmul(a, a)
    a4 = xp.matmul(a2, a2)
    a6, identity = xp.matmul(a4, a2), kit.cast(on_diagonal(kit, a), kit.dtype(a))

    def every_other(k: int) -> Array:
        high = xp.matmul(a6, c[k + 12] * a6 + c[k + 10] * a4 + c[k + 8] * a2)
        return high + c[k + 6] * a6 + c[k + 4] * a4 + c[k + 2] * a2 + c[k] * identity

    odd, even = xp.matmul(a, every_other(1)), every_other(0)
    return identity + xp.linalg.solve(even - odd, 2 * odd)


def _undo_scaling(kit: Toolkit, scaled: Array, counts: Array, most: int) -> Array:
    xp, result = kit.xp, _approximant(kit, scaled)
    sides = (xp.tril(scaled, k=-1), xp.triu(scaled, k=1))
    lower, upper = (xp.all(x == 0, axis=(-2, -1), keepdims=True) for x in sides)
    is_known = (lower | upper) & on_diagonal(kit, scaled)
    exponents = kit.stop_gradient(xp.linalg.diagonal(scaled))[..., None, :]

    def square(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        result, exponents, left = state
        factor = xp.where(left > 0, result, 0.0)  # A square that is not wanted may overflow.
        squared, exponents = xp.matmul(factor, factor), xp.where(left > 0, 2 * exponents, exponents)
        # The diagonal of a triangular matrix is known, which keeps a stiff one accurate.
        exact = following(kit, xp.where(is_known, xp.exp(exponents), squared), squared)
        return xp.where(left > 0, exact, result), exponents, left - 1

    result, _, left = _repeat(kit, result, exponents, counts, square=square, most=most)
    return xp.where(left > 0, math.nan, result)


@portable("extra.expm.square", compiled=False)
def _repeat(kit: Toolkit, *state: Array, square: Callable[[Any], Any], most: int) -> Any:
    """Apply `square` until the counts, which come last, have run out."""
    counts = kit.values_of(state[-1])
    for _ in range(most if counts is None else int(counts.max())):
        state = square(state)
    return state
