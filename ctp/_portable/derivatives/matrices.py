"""Small steps that the rules of linear algebra share."""

from ctp._base import dtypes as _dtypes
from ctp._base.types import XP, Array
from ctp._portable.arrays import is_complex
from ctp._portable.toolkit import Toolkit


def adjoint(xp: XP, a: Array) -> Array:
    return xp.matrix_transpose(xp.conj(a) if is_complex(xp, a) else a)


def product(xp: XP, first: Array, *others: Array) -> Array:
    """Multiply matrices. On a GPU the operator `@` may keep only three digits."""
    for other in others:
        first = xp.matmul(first, other)
    return first


def hermitian_part(xp: XP, a: Array) -> Array:
    return (a + adjoint(xp, a)) * 0.5


def on_diagonal(kit: Toolkit, a: Array) -> Array:
    """Return a square mask for the diagonal, with as many columns as `a` has."""
    positions = kit.arange(a.shape[-1], a)
    return positions[:, None] == positions


def undefined(kit: Toolkit, tangent: Array, where: Array) -> Array:
    """Return NaN where the mask holds and `tangent` is not zero, and otherwise 0.

    A product with NaN would also spoil a result that makes no use of these elements, since their
    cotangents are then zeros. So this overflows twice, and subtracts. As a chain of linear steps,
    it does the same when it is transposed.
    """
    real = _dtypes.REAL_PART[kit.dtype(tangent)]
    huge = kit.cast(where, real) * (0.25 / _dtypes.smallest_normal(real))
    return tangent * huge * huge * huge - tangent * huge * huge * huge


def over(kit: Toolkit, tangent: Array, gap: Array, vanishes: Array) -> Array:
    """Divide a tangent by a gap. Where that is only rounding, the quotient is `undefined`."""
    xp = kit.xp
    inverse = xp.where(vanishes, 0.0, xp.reciprocal(xp.where(vanishes, 1.0, gap)))
    return tangent * inverse + undefined(kit, tangent, vanishes)
