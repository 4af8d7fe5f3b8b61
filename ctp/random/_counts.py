"""Poisson and binomial values, with a fixed number of steps.

A small mean goes by inversion. A large one goes by Hörmann's transformed rejection: PTRS of "The
transformed rejection method for generating Poisson random variables", and BTRS of "The generation
of binomial random variates" (both 1993). A value is an offset from the mean's whole part, so that
float32 can tell apart neighbours near 2**31.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from ctp._base.types import XP, Array
from ctp._portable.dispatch import portable
from ctp._portable.toolkit import Toolkit

_LARGE = 10
#: An attempt fails less than 3 times in 10, so all of them less often than 5e-8.
_ATTEMPTS = 14
#: With a mean of 10, a larger value is rarer than 1e-12.
_TERMS = 40


class Source(NamedTuple):
    """Uniform values of the result's shape: the next ones, and a way to pass over some."""

    uniform: Callable[[], Array]
    skip: Callable[[int], object]


def draw(kit: Toolkit, source: Source, dtype: str, mean: Array, *trials: Array) -> Array:
    """Return Poisson values; or, given `n` and a `p` of at most a half, binomial ones."""
    xp, is_large, first = kit.xp, mean >= _LARGE, source.uniform()
    means = kit.values_of(mean)
    if means is None or (means < _LARGE).any():
        small = kit.cast(_inverted(kit, first, xp.where(is_large, 0.0, mean), *trials), dtype)
        if means is not None and (means < _LARGE).all():
            source.skip(2 * _ATTEMPTS)
            return small
    else:
        small = 0
    mean, offset = xp.where(is_large, mean, float(_LARGE)), xp.zeros_like(first)
    for _ in range(_ATTEMPTS):
        offset = _attempt(kit, offset, source.uniform(), source.uniform(), mean, *trials)
    return xp.where(is_large, kit.cast(xp.floor(mean), dtype) + kit.cast(offset, dtype), small)


@portable("random.counts.inverted")
def _inverted(kit: Toolkit, u: Array, mean: Array, *trials: Array) -> Array:
    xp = kit.xp
    n, p = trials or (None, None)
    term = xp.exp(-mean if n is None else n * xp.log1p(-p))
    count, total = xp.zeros_like(u), term
    for k in range(_TERMS):
        term = term * (mean if n is None else (n - k) * p / (1 - p)) / (k + 1)
        # Rounding may keep the total below `u` for ever. That must not give an outlier.
        count = count + xp.astype((u >= total) & (term > 2.0**-40), u.dtype)
        total = total + term
    return count


@portable("random.counts.attempt")
def _attempt(kit: Toolkit, before: Array, u: Array, v: Array, mean: Array, *trials: Array) -> Array:
    """Return a new offset where it is accepted, and else the one before."""
    xp, whole = kit.xp, kit.xp.floor(mean)
    if trials:
        n, p = trials
        spread = xp.sqrt(mean * (1 - p))
        b = 1.15 + 2.53 * spread
        a, shift, height = 0.0248 * b + 0.01 * p - 0.0873, 0.5, (2.83 + 5.1 / b) * spread
    else:
        b = 0.931 + 2.53 * xp.sqrt(mean)
        a, shift, height = 0.02483 * b - 0.059, 0.43, 1.1239 + 1.1328 / (b - 3.4)

    def log_chance(offset: Array) -> Array:
        """A binomial's chance is in proportion to those of two Poisson counts that add up to n."""
        gap = offset - (mean - whole)
        own = _log_poisson(xp, mean, whole + offset, gap)
        return own + _log_poisson(xp, n - mean, n - whole - offset, -gap) if trials else own

    edge = 0.5 - xp.abs(u - 0.5)
    offset = xp.floor((2 * a / edge + b) * (u - 0.5) + (mean - whole + shift))
    is_possible = (edge > 0) & (whole + offset >= 0)
    bound = log_chance(offset)
    if trials:
        is_possible = is_possible & (whole + offset <= n)
        bound = bound - log_chance(xp.floor(mean - whole + p))
    accepted = is_possible & (xp.log((1 - v) * height / (a / (edge * edge) + b)) <= bound)
    return xp.where(accepted, offset, before)


def _log_poisson(xp: XP, mean: Array, k: Array, gap: Array) -> Array:
    """Return the logarithm of the chance of `k = mean + gap`, by Stirling's formula."""
    t = gap / (mean + k)
    # The deviance k log(k / mean) - gap cancels near the mean, where its series does not.
    series = t * (gap + 2 * k * t * t * (1 / 3 + t * t * (1 / 5 + t * t * (1 / 7 + t * t / 9))))
    deviance = xp.where(xp.abs(t) < 0.1, series, k * xp.log(k / mean) - gap)
    remainder = 1 / (12 * k + 2 / (5 * k + 53 / (42 * k)))
    return xp.where(k < 1, -mean, -deviance - xp.log(math.tau * k) / 2 - remainder)
