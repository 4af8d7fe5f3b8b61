"""Distribution functions, from those of `ctp.special`. Each takes arrays of float64.

SciPy would build these itself, but its versions lose digits, and differ from it at the edges.
"""

import mlx.core as mx

import ctp
from ctp._adapter_api import Array


def chdtr(v: Array, x: Array) -> Array:
    return ctp.special.gammainc(v / 2, x / 2)


def chdtrc(v: Array, x: Array) -> Array:
    return ctp.special.gammaincc(v / 2, x / 2)


def betaincc(a: Array, b: Array, x: Array) -> Array:
    return _upper_beta(a, b, x, 1 - x)


def _upper_beta(a: Array, b: Array, x: Array, rest: Array) -> Array:
    """Return `1 - betainc(a, b, x)`, given `rest = 1 - x`. Only a lower tail is subtracted."""
    lower = x * (a + b) < a
    tail = ctp.special.betainc(
        mx.where(lower, a, b), mx.where(lower, b, a), mx.where(lower, x, rest)
    )
    return mx.where(lower, 1 - tail, tail)


def stdtr(df: Array, t: Array) -> Array:
    # The error of the normal distribution falls with `df`, and that of the beta function grows.
    normal = df > 1e11
    df = mx.where(normal, 1, df)
    # The beta function has no derivative at 0, where the distribution is a straight line.
    central = mx.abs(t) < 1e-9
    half = mx.array(0.5, t.dtype)
    line = 0.5 + t * mx.exp(-ctp.special.betaln(half, df / 2)) / mx.sqrt(df)
    ratio = mx.square(mx.where(central, 1, t)) / df
    tail = _upper_beta(half, df / 2, 1 / (1 + 1 / ratio), 1 / (1 + ratio)) / 2
    student = mx.where(central, line, mx.where(t < 0, tail, 1 - tail))
    return mx.where(normal, ctp.special.ndtr(t), mx.where(df > 0, student, mx.nan))
