"""Gamma values by Marsaglia and Tsang's method, with a fixed number of attempts."""

import math
from collections.abc import Callable
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ShapeError
from ctp._base.types import Array
from ctp._portable import arguments
from ctp._portable.derivatives.attaching import call_with_rule, may_differentiate, slope_of
from ctp._portable.dispatch import portable
from ctp._portable.toolkit import Toolkit
from ctp._transforms.reading import require
from ctp.special._gamma import gammaln
from ctp.special._incomplete import gammainc

#: An attempt fails less than once in 20 times, so all of them less often than 2e-8 and 1e-13.
_ATTEMPTS = {"float32": 6, "float64": 10}


def require_fit(kit: Toolkit, x: Array, shape: tuple[int, ...], what: str) -> None:
    if arguments.broadcast(kit.shape(x), shape) != shape:
        raise ShapeError(f"{what} has shape {kit.shape(x)}, which does not broadcast to {shape}.")


def check(kit: Toolkit, a: Any, shape: tuple[int, ...], *, is_checked: bool) -> None:
    require_fit(kit, a, shape, "a")
    if not is_checked:
        require(kit, is_valid(a), "a must be positive and finite.")


def is_valid(a: Array) -> Array:
    return (a > 0) & (a < math.inf)


def draw(
    kit: Toolkit,
    normal: Callable[[], Array],
    uniform: Callable[[], Array],
    a: Array,
    *,
    is_constant: bool,
) -> Array:
    fixed = kit.stop_gradient(a)
    # Below 1, a draw for `a + 1` is scaled down afterwards.
    mode = kit.xp.where(fixed < 1, fixed + 1, fixed) - 1 / 3
    result = mode
    for _ in range(_ATTEMPTS[kit.dtype(a)]):
        result = _attempt(kit, result, mode, normal(), uniform())
    result = _finish(kit, result, fixed, uniform())
    if is_constant or not may_differentiate(kit, a):
        return result
    a = kit.xp.broadcast_to(a, result.shape)
    return call_with_rule(kit, lambda a: result, (a,), jvp=lambda t, x, a: _slope(kit, x, a) * t[0])


@portable("random.gamma.attempt")
def _attempt(kit: Toolkit, before: Array, mode: Array, z: Array, u: Array) -> Array:
    """Return a new value where it is accepted, and else the one before."""
    xp = kit.xp
    t = z / xp.sqrt(9 * mode)
    safe = xp.where(t > -1, t, 0.0)
    # The logarithm of the chance. Its first three terms cancel, which for a large `a` would show.
    series = t**4 * (-1 / 4 + t * (1 / 5 + t * (-1 / 6 + t * (1 / 7 - t / 8))))
    exact = xp.log1p(safe) - safe * (1 - safe * (1 / 2 - safe / 3))
    accepted = (t > -1) & (xp.log1p(-u) < 3 * mode * xp.where(xp.abs(t) < 0.01, series, exact))
    value = xp.where(t > -0.5, mode + mode * (t * (3 + t * (3 + t))), mode * (1 + t) ** 3)
    return xp.where(accepted, value, before)


@portable("random.gamma.finish")
def _finish(kit: Toolkit, x: Array, a: Array, u: Array) -> Array:
    xp = kit.xp
    x = xp.where(a < 1, x * xp.exp(xp.log1p(-u) / a), x)
    # Never zero, so that a ratio of draws is never NaN.
    return xp.where(is_valid(a), xp.maximum(x, _dtypes.smallest_normal(kit.dtype(x))), math.nan)


def _slope(kit: Toolkit, x: Array, a: Array) -> Array:
    """Move `x` with `a` so that its quantile stays. The attempts' own derivative is biased.

    See Figurnov, Mohamed and Mnih, "Implicit reparameterization gradients" (2018), equation 6.
    """
    xp = kit.xp
    density = xp.exp((a - 1) * xp.log(x) - x - gammaln(a))
    least = _dtypes.smallest_normal(kit.dtype(x))
    return -slope_of(kit, lambda a: gammainc(a, x), a) / xp.maximum(density, least)
