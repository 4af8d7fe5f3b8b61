"""Complex functions at infinity and NaN, where libraries stray from the standard.

Each formula takes the real and imaginary parts of a number that is not finite, and returns the
parts of the result. The standard cannot put such parts together (inf * 1j has a NaN in it), so an
adapter supplies `Arrays.join`.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from ctp._base.types import XP, Array
from ctp._portable.toolkit import Toolkit
from ctp._seam.table import Function

Parts = tuple[Array, Array]
Formula = Callable[[XP, Array, Array], Parts]
INF, NAN = math.inf, math.nan


def _signed(xp: XP, magnitude: float, sign: Array) -> Array:
    return xp.copysign(xp.full_like(sign, magnitude), sign)


def _radius(xp: XP, a: Array, b: Array) -> Array:
    return xp.where(xp.isinf(a) | xp.isinf(b), xp.full_like(a, INF), NAN)


def _times(xp: XP, p: Array, q: Array) -> Array:
    """Multiply, letting an exact zero win over an infinity or a NaN."""
    zero = (p == 0) | (q == 0)
    # A NaN's sign differs between machines, so it counts as positive.
    p, q = (xp.where(zero, _signed(xp, 1, xp.where(xp.isnan(v), 1, v)), v) for v in (p, q))
    return xp.where(zero, _signed(xp, 0, p * q), p * q)


def _polar(xp: XP, b: Array, even: Array, odd: Array) -> Parts:
    """Return `even * cos(b)` and `odd * sin(b)`: infinite, with no direction, if `b` has none."""
    real = xp.where(xp.isinf(even) & ~xp.isfinite(b), even, _times(xp, even, xp.cos(b)))
    return real, _times(xp, odd, xp.sin(b))


def _bounded(xp: XP, a: Array) -> Array:
    """Keep a finite real part from overflowing: beside it is a NaN or an infinity anyway."""
    return xp.where(xp.isfinite(a) & (a != 0), _signed(xp, 1, a), a)


def _exp(xp: XP, a: Array, b: Array) -> Parts:
    size = xp.exp(_bounded(xp, a))
    return _polar(xp, b, size, size)


def _expm1(xp: XP, a: Array, b: Array) -> Parts:
    real, imag = _exp(xp, a, b)
    return real - 1, imag


def _cosh(xp: XP, a: Array, b: Array) -> Parts:
    return _polar(xp, b, xp.cosh(_bounded(xp, a)), xp.sinh(_bounded(xp, a)))


def _sinh(xp: XP, a: Array, b: Array) -> Parts:
    return _polar(xp, b, xp.sinh(_bounded(xp, a)), xp.cosh(_bounded(xp, a)))


def _tanh(xp: XP, a: Array, b: Array) -> Parts:
    real = xp.where(xp.isinf(a), _signed(xp, 1, a), xp.where(a == 0, a, NAN))
    return real, xp.where(xp.isinf(a) | (b == 0), _signed(xp, 0, b), NAN)


def _log(xp: XP, a: Array, b: Array, base: float = math.e) -> Parts:
    return _radius(xp, a, b), xp.atan2(b, a) / math.log(base)


def _sqrt(xp: XP, a: Array, b: Array) -> Parts:
    small = xp.where(xp.isinf(a) & xp.isfinite(b), xp.zeros_like(a), NAN)
    real = xp.where(xp.isinf(b) | (a == INF), INF, small)
    return real, xp.copysign(xp.where(xp.isinf(b) | (a == -INF), INF, small), b)


def _acosh(xp: XP, a: Array, b: Array) -> Parts:
    return _radius(xp, a, b), xp.where(a == 0, _signed(xp, math.pi / 2, b), xp.atan2(b, a))


def _acos(xp: XP, a: Array, b: Array) -> Parts:
    radius, angle = _acosh(xp, a, b)
    return xp.abs(angle), xp.copysign(radius, -b)


def _asinh(xp: XP, a: Array, b: Array) -> Parts:
    return xp.copysign(_radius(xp, a, b), a), xp.where(b == 0, b, xp.atan2(b, xp.abs(a)))


def _atanh(xp: XP, a: Array, b: Array) -> Parts:
    infinite = xp.isinf(a) | xp.isinf(b)
    real = xp.where(infinite | (a == 0), _signed(xp, 0, a), NAN)
    return real, xp.where(infinite & ~xp.isnan(b), _signed(xp, math.pi / 2, b), NAN)


def _cos(xp: XP, a: Array, b: Array) -> Parts:
    return _cosh(xp, -b, a)


def _rotated(hyperbolic: Formula, xp: XP, a: Array, b: Array) -> Parts:
    """Return -i f(ix): the circular function that goes with a hyperbolic one."""
    real, imag = hyperbolic(xp, -b, a)
    return imag, -real


FORMULAS: dict[str, Formula] = {
    "acos": _acos,
    "acosh": _acosh,
    "asin": partial(_rotated, _asinh),
    "asinh": _asinh,
    "atan": partial(_rotated, _atanh),
    "atanh": _atanh,
    "cos": _cos,
    "cosh": _cosh,
    "exp": _exp,
    "expm1": _expm1,
    "log": _log,
    "log10": partial(_log, base=10),
    "log1p": _log,
    "log2": partial(_log, base=2),
    "sin": partial(_rotated, _sinh),
    "sinh": _sinh,
    "sqrt": _sqrt,
    "tan": partial(_rotated, _tanh),
    "tanh": _tanh,
}


def with_signed_zeros(x: Array, sign: Array) -> Array:
    """Give the zeros of `x` the sign of `sign`, which is 1 or -1, and keep the derivative."""
    # -0 + 0 is +0. A compiler would drop a literal zero.
    return (x * sign + (sign - sign)) * sign


def at_limits(kit: Toolkit, name: str, native: Function, x: Array) -> Array:
    """Use the library's function for finite complex values, and the formula for the others."""
    xp, join = kit.xp, kit.adapter.arrays.join
    finite = xp.isfinite(x)
    # Neither branch sees the other's values, which would put NaNs into the gradient.
    regular = native(xp.where(finite, x, 0.5))
    special = xp.where(finite, 0.5, x)
    if name == "acos":
        imag = with_signed_zeros(xp.imag(regular), _signed(xp, 1, -xp.imag(x)))
        regular = join(xp.real(regular), imag)
    elif name == "expm1":
        real = with_signed_zeros(xp.real(regular), xp.ones_like(xp.real(x)))
        regular = join(real, xp.imag(regular))
    return xp.where(finite, regular, join(*FORMULAS[name](xp, xp.real(special), xp.imag(special))))


REASON = "It strays from the standard's special cases for complex infinities and NaNs."


def if_complex(kit: Toolkit, function: Function, native: Function) -> Function:
    """Use `function` for a complex array. Other input pays only for a check of its dtype."""
    is_complex, deliver = kit.adapter.arrays.is_complex, kit.adapter.arrays.deliver

    def either(x: Array, /, *args: Any, **kwargs: Any) -> Array:
        if not is_complex(x):
            return native(x, *args, **kwargs)
        dtype = kwargs.get("dtype")
        result = function(x if dtype is None else kit.xp.asarray(x, dtype=dtype))
        return deliver(result, *args, **kwargs) if args or kwargs else result

    return either


def corrected(
    kit: Toolkit, name: str, native: Function, finite: Function | None = None
) -> Function:
    """Correct `native` for complex input. `finite` replaces it where the input is finite."""
    return if_complex(kit, partial(at_limits, kit, name, finite or native), native)
