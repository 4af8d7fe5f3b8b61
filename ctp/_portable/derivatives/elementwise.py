"""Rules for elementwise functions: at kinks, and where a library's formula cancels or overflows.

The derivatives are those of the NIST Digital Library of Mathematical Functions, sections 4.7, 4.24,
4.34 and 4.38, rearranged so that no step leaves the range that the result is in.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.types import XP, Array, Axes
from ctp._portable import ranges
from ctp._portable.arrays import is_complex
from ctp._portable.derivatives.attaching import call_with_rule, following
from ctp._portable.toolkit import Toolkit, is_array
from ctp._seam.table import Function

#: `slope(xp, result, *operands)` is the partial derivative in one operand.
Slope = Callable[..., Array]


def by_slopes(kit: Toolkit, native: Function, slopes: Sequence[Slope], *operands: Any) -> Array:
    """Call an elementwise function, with one slope for each operand."""
    xp = kit.xp
    result = native(*[kit.stop_gradient(x) if _is_own(kit, x) else x for x in operands])
    if (own := kit.dtype(result)) not in _dtypes.FLOATING:
        return result
    dtype = ranges.roomiest_dtype(kit, own, (result, *operands), or_below=True)
    varies = [_is_own(kit, x) for x in operands]
    arrays = [
        xp.broadcast_to(_floating(kit, x, dtype, result), result.shape)
        if len(operands) > 1
        else _floating(kit, x, dtype, result)
        for x in operands
    ]

    def jvp(tangents: Any, result: Array, *arrays: Array) -> Array:
        triples = zip(slopes, tangents, varies, strict=True)
        terms = [slope(xp, result, *arrays) * t for slope, t, v in triples if v and t is not None]
        total = sum(terms[1:], terms[0]) if terms else xp.zeros_like(result)
        return total if dtype in _dtypes.COMPLEX else xp.real(total)

    def vjp(cotangent: Array, result: Array, *arrays: Array) -> tuple[Array | None, ...]:
        pairs = zip(slopes, varies, strict=True)
        return tuple(
            _conj(xp, slope(xp, result, *arrays)) * cotangent if v else None for slope, v in pairs
        )

    wide = kit.cast(result, dtype)
    return kit.cast(call_with_rule(kit, lambda *_: wide, arrays, jvp=jvp, vjp=vjp), own)


def _is_own(kit: Toolkit, x: Any) -> bool:
    return isinstance(x, kit.adapter.library.array_types)


def _floating(kit: Toolkit, x: Any, dtype: str, like: Array) -> Array:
    if not _is_own(kit, x):
        value = x.item() if is_array(x) and not x.ndim else x
        if type(value) in (bool, int, float):  # It may be beyond the dtype's range.
            return kit.cast(kit.full((), float(value), like, kit.widest("float32", like)), dtype)
        return kit.cast(kit.xp.asarray(value, device=kit.device(like)), dtype)
    return x if kit.dtype(x) in _dtypes.COMPLEX else kit.cast(x, dtype)


def _conj(xp: XP, x: Array) -> Array:
    return xp.conj(x) if is_complex(xp, x) else x


def _ones_where(xp: XP, mask: Array, like: Array) -> Array:
    return xp.astype(mask, like.dtype)


def _decay(xp: XP, x: Array) -> Array:
    """Return exp(-|x|). Unlike `abs`, this choice keeps the second derivative at 0."""
    return xp.exp(xp.where(xp.real(x) < 0, x, -x))


def _bell(xp: XP, x: Array) -> Array:
    """Return expit(x) * (1 - expit(x))."""
    decay = _decay(xp, x)
    return decay / xp.square(1 + decay)


def _share(xp: XP, first: Array, second: Array) -> Array:
    """Return the share of exp(first) in exp(first) + exp(second)."""
    lead = xp.where(xp.isinf(first) & (first == second), 0.0, first - second)
    decay = _decay(xp, lead)
    return xp.where(lead < 0, decay, 1.0) / (1 + decay)


def _wins(xp: XP, first: Array, second: Array) -> Array:
    return xp.where(first == second, 0.5, _ones_where(xp, first > second, first))


def ratio(xp: XP, x: Array, length: Array) -> Array:
    """Return x / length, and 0 at the origin."""
    return xp.where(length == 0, 0.0, xp.divide(x, xp.where(length == 0, 1.0, length)))


def _turn(xp: XP, x: Array, other: Array) -> Array:
    length = xp.hypot(x, other)
    return ratio(xp, ratio(xp, x, length), length)


def _asinh(xp: XP, result: Array, x: Array) -> Array:
    if is_complex(xp, x):
        return 1 / xp.sqrt(1 + 1j * x) / xp.sqrt(1 - 1j * x)
    return 1 / xp.hypot(x, xp.ones_like(x))


def _pow_by_base(xp: XP, result: Array, base: Array, exponent: Array) -> Array:
    return exponent * xp.pow(base, xp.where((exponent == 0) & (base == 0), 1.0, exponent - 1))


def _pow_by_exponent(xp: XP, result: Array, base: Array, exponent: Array) -> Array:
    return result * xp.log(xp.where(base == 0, 1.0, base))


SLOPES: dict[str, tuple[Slope, ...]] = {
    "abs": (lambda xp, y, x: _conj(xp, xp.sign(x)),),
    "acosh": (lambda xp, y, x: 1 / xp.sqrt(x - 1) / xp.sqrt(x + 1),),
    "asinh": (_asinh,),
    "atan2": (lambda xp, y, a, b: _turn(xp, b, a), lambda xp, y, a, b: -_turn(xp, a, b)),
    "divide": (lambda xp, y, a, b: xp.reciprocal(b), lambda xp, y, a, b: -xp.divide(y, b)),
    "expm1": (lambda xp, y, x: xp.exp(x),),
    "hypot": (lambda xp, y, a, b: ratio(xp, a, y), lambda xp, y, a, b: ratio(xp, b, y)),
    "logaddexp": (lambda xp, y, a, b: _share(xp, a, b), lambda xp, y, a, b: _share(xp, b, a)),
    "maximum": (lambda xp, y, a, b: _wins(xp, a, b), lambda xp, y, a, b: _wins(xp, b, a)),
    "minimum": (lambda xp, y, a, b: _wins(xp, b, a), lambda xp, y, a, b: _wins(xp, a, b)),
    "pow": (_pow_by_base, _pow_by_exponent),
    "special.expit": (lambda xp, y, x: _bell(xp, x),),
    "tanh": (lambda xp, y, x: 4 * _bell(xp, x + x),),
}
_CLIP = (
    lambda xp, y, x, low, high: _ones_where(xp, (low <= x) & (x <= high), y),
    lambda xp, y, x, low, high: _ones_where(xp, (x < low) & (low <= high), y),
    lambda xp, y, x, low, high: _ones_where(xp, (x > high) | (low > high), y),
)


def clip(kit: Toolkit, native: Function, x: Array, /, min: Any = None, max: Any = None) -> Array:
    def clipped(x: Array, low: Any, high: Any) -> Array:
        return native(x, None if min is None else low, None if max is None else high)

    bounds = -math.inf if min is None else min, math.inf if max is None else max
    return by_slopes(kit, clipped, _CLIP, x, *bounds)


def extreme(
    kit: Toolkit, native: Function, x: Array, /, *, axis: Axes = None, keepdims: bool = False
) -> Array:
    """`max` or `min`. Elements that tie share the slope evenly."""
    xp, fixed = kit.xp, kit.stop_gradient(x)
    if kit.dtype(x) not in _dtypes.REAL_FLOATING:
        return native(x, axis=axis, keepdims=keepdims)
    is_chosen = fixed == native(fixed, axis=axis, keepdims=True)
    counts = kit.cast(xp.count_nonzero(is_chosen, axis=axis, keepdims=keepdims), kit.dtype(x))
    formula = xp.sum(xp.where(is_chosen, x, 0.0), axis=axis, keepdims=keepdims) / counts
    return following(kit, native(fixed, axis=axis, keepdims=keepdims), formula)


def sign(kit: Toolkit, native: Function, x: Array, /) -> Array:
    """A complex number's direction turns with the part of a tangent that is across it."""
    xp = kit.xp

    def jvp(tangents: Any, result: Array, x: Array) -> Array:
        size = xp.where(x == 0, 1.0, xp.abs(x))
        return 1j * result * (xp.imag(xp.conj(result) * tangents[0]) * (1 / size))

    return call_with_rule(kit, native, (x,), jvp=jvp) if is_complex(xp, x) else native(x)


def where(kit: Toolkit, native: Function, condition: Array, x1: Any, x2: Any, /) -> Array:
    """A derivative is chosen too. A product with the mask would keep a NaN that was not."""
    result = native(*[kit.stop_gradient(x) if _is_own(kit, x) else x for x in (condition, x1, x2)])
    if (dtype := kit.dtype(result)) not in _dtypes.FLOATING:
        return result
    xp, zero = kit.xp, kit.full((), 0, result)
    arrays = [xp.broadcast_to(_floating(kit, x, dtype, result), result.shape) for x in (x1, x2)]

    def jvp(tangents: Any, result: Array, mask: Array, *_: Array) -> Array:
        chosen = xp.where(mask, *[zero if t is None else t for t in tangents[1:]])
        return xp.broadcast_to(chosen if is_complex(xp, result) else xp.real(chosen), result.shape)

    def vjp(cotangent: Array, result: Array, mask: Array, *_: Array) -> tuple[Array | None, ...]:
        return None, xp.where(mask, cotangent, zero), xp.where(mask, zero, cotangent)

    mask = kit.cast(xp.asarray(condition), "bool")
    return call_with_rule(kit, lambda *_: result, [mask, *arrays], jvp=jvp, vjp=vjp)
