"""The rule for `det`, which holds at singular matrices too: Jacobi's formula, with the adjugate."""

from typing import Any

from ctp._base.types import XP, Array
from ctp._portable.derivatives.attaching import call_with_rule, following
from ctp._portable.derivatives.factors import trace_of_product
from ctp._portable.derivatives.matrices import adjoint, on_diagonal, product
from ctp._portable.derivatives.products import products_of_others
from ctp._portable.toolkit import Toolkit
from ctp._seam.table import Function

#: Up to this size, derivatives come from the expansion by cofactors.
_SMALL = 3


def det(kit: Toolkit, native: Function, x: Array, /) -> Array:
    xp, value = kit.xp, native(kit.stop_gradient(x))
    if x.shape[-1] <= _SMALL:
        return following(kit, value, xp.astype(_by_cofactors(xp, x), value.dtype))

    def jvp(tangents: Any, result: Array, a: Array) -> Array:
        return trace_of_product(xp, _adjugate(kit, kit.widened(a)), tangents[0])

    return call_with_rule(kit, lambda _: value, (x,), jvp=jvp)


def _by_cofactors(xp: XP, x: Array) -> Array:
    if (n := x.shape[-1]) <= 1:
        return x[..., 0, 0] if n else 1 + xp.sum(x, axis=(-2, -1))
    minors = (xp.concat([x[..., 1:, :j], x[..., 1:, j + 1 :]], axis=-1) for j in range(n))
    return sum((-1) ** j * x[..., 0, j] * _by_cofactors(xp, m) for j, m in enumerate(minors))


def _adjugate(kit: Toolkit, a: Array) -> Array:
    """Scale the rows and columns alike first, or the singular values would lose the small ones."""
    xp = kit.xp

    def sizes(a: Array, axis: int) -> Array:
        largest = xp.max(xp.abs(kit.stop_gradient(a)), axis=axis)
        return xp.where(largest == 0, 1.0, largest)

    rows = sizes(a, -1)
    columns = sizes(a := xp.divide(a, rows[..., None]), -2)
    inner = _by_singular_values(kit, xp.divide(a, columns[..., None, :]))
    others = products_of_others(xp, columns)[..., None] * products_of_others(xp, rows)[..., None, :]
    return inner * others


def _by_singular_values(kit: Toolkit, a: Array) -> Array:
    """Stewart, "On the adjugate matrix" (1998), section 2, and its derivative in the same basis."""
    xp = kit.xp

    def factors(a: Array) -> tuple[Array, Array, Array]:
        u, values, vh = xp.linalg.svd(a, full_matrices=False)
        return adjoint(xp, u), values, adjoint(xp, vh)

    def phase(uh: Array, v: Array) -> Array:
        return xp.conj(xp.linalg.slogdet(xp.matmul(v, uh))[0])[..., None, None]

    def adjugate(a: Array) -> Array:
        uh, values, v = factors(a)
        return phase(uh, v) * xp.matmul(v * products_of_others(xp, values)[..., None, :], uh)

    def jvp(tangents: Any, result: Array, a: Array) -> Array:
        (uh, values, v), diagonal = factors(a), on_diagonal(kit, a)
        # For each two singular values, the product of all the others.
        pairs = products_of_others(xp, xp.where(diagonal, 1.0, values[..., None, :]))
        pairs, change = xp.where(diagonal, 0.0, pairs), product(xp, uh, tangents[0], v)
        along = xp.sum(pairs * xp.linalg.diagonal(change)[..., None, :], axis=-1, keepdims=True)
        return phase(uh, v) * product(xp, v, xp.where(diagonal, along, -pairs * change), uh)

    return call_with_rule(kit, adjugate, (a,), jvp=jvp)
