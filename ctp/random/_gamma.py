"""Gamma values by Marsaglia and Tsang's method, with a fixed number of attempts."""

import math
from collections.abc import Callable
from typing import Any

from ctp._backends.lookup import adapter_of
from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError, ShapeError
from ctp._base.types import XP, Array
from ctp._extensions import arguments
from ctp._extensions.dispatch import portable
from ctp._extensions.operands import dtype_of, read, shape_of
from ctp._transforms.gradients import stop_gradient
from ctp._transforms.operands import active
from ctp.special._gamma import gammaln
from ctp.special._incomplete import gammainc

#: An attempt fails less than once in 20 times, so all of them less often than 2e-8 and 1e-13.
_ATTEMPTS = {"float32": 6, "float64": 10}


def check(a: Any, shape: tuple[int, ...], *, is_checked: bool) -> None:
    if arguments.broadcast(shape_of(a), shape) != shape:
        raise ShapeError(f"a has shape {shape_of(a)}, which does not broadcast to {shape}.")
    if not is_checked and read(adapter_of(a).xp.count_nonzero(~_is_valid(a))):
        raise ArgumentError("a must be positive and finite.")


def _is_valid(a: Array) -> Array:
    return (a > 0) & (a < math.inf)


def draw(
    normal: Callable[[], Array], uniform: Callable[[], Array], a: Array, *, is_constant: bool
) -> Array:
    fixed = stop_gradient(a)
    # Below 1, a draw for `a + 1` is scaled down afterwards.
    mode = adapter_of(a).xp.where(fixed < 1, fixed + 1, fixed) - 1 / 3
    result = mode
    for _ in range(_ATTEMPTS[dtype_of(a)]):
        result = _attempt(result, mode, normal(), uniform())
    result = _finish(result, fixed, uniform())
    return _with_derivative(result, a) if "grad" in active.kinds and not is_constant else result


@portable("random.gamma.attempt")
def _attempt(xp: XP, before: Array, mode: Array, z: Array, u: Array) -> Array:
    """Return a new value where it is accepted, and else the one before."""
    t = z / xp.sqrt(9 * mode)
    safe = xp.where(t > -1, t, 0.0)
    # The logarithm of the chance. Its first three terms cancel, which for a large `a` would show.
    series = t**4 * (-1 / 4 + t * (1 / 5 + t * (-1 / 6 + t * (1 / 7 - t / 8))))
    exact = xp.log1p(safe) - safe * (1 - safe * (1 / 2 - safe / 3))
    accepted = (t > -1) & (xp.log1p(-u) < 3 * mode * xp.where(xp.abs(t) < 0.01, series, exact))
    value = xp.where(t > -0.5, mode + mode * (t * (3 + t * (3 + t))), mode * (1 + t) ** 3)
    return xp.where(accepted, value, before)


@portable("random.gamma.finish")
def _finish(xp: XP, x: Array, a: Array, u: Array) -> Array:
    x = xp.where(a < 1, x * xp.exp(xp.log1p(-u) / a), x)
    # Never zero, so that a ratio of draws is never NaN.
    return xp.where(_is_valid(a), xp.maximum(x, _dtypes.smallest_normal(dtype_of(x))), math.nan)


def _with_derivative(x: Array, a: Array) -> Array:
    """Move `x` with `a` so that its quantile stays. The attempts' own derivative is biased."""
    xp, fixed, below = adapter_of(x).xp, stop_gradient(a), gammainc(a, x)
    density = xp.exp((fixed - 1) * xp.log(x) - x - gammaln(fixed))
    return x - (below - stop_gradient(below)) / xp.maximum(
        density, _dtypes.smallest_normal(dtype_of(x))
    )
