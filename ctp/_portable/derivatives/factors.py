"""Rules for inverses, and for the factorisations that need no iteration."""

from functools import partial
from typing import Any

from ctp._base.types import XP, Array
from ctp._portable.arrays import is_complex
from ctp._portable.derivatives.attaching import call_with_rule
from ctp._portable.derivatives.matrices import (
    adjoint,
    hermitian_part,
    on_diagonal,
    product,
    undefined,
)
from ctp._portable.linalg import broadcast_solve
from ctp._portable.toolkit import Toolkit
from ctp._seam.table import Function


def inv(kit: Toolkit, native: Function, x: Array, /) -> Array:
    """Giles, "An extended collection of matrix derivative results" (2008), section 2.2.3."""
    return call_with_rule(kit, native, (x,), jvp=lambda t, y, a: -product(kit.xp, y, t[0], y))


def solve(kit: Toolkit, native: Function, x1: Array, x2: Array, /) -> Array:
    """Giles (2008), section 2.3.1."""
    xp = kit.xp

    def jvp(tangents: Any, x: Array, a: Array, b: Array) -> Array:
        da, db = tangents
        change = xp.zeros_like(b) if db is None else db
        return xp.linalg.solve(a, change if da is None else change - xp.matmul(da, x))

    def vjp(cotangent: Array, x: Array, a: Array, b: Array) -> tuple[Array, Array]:
        slope = xp.linalg.solve(adjoint(xp, a), cotangent)
        return -xp.matmul(slope, adjoint(xp, x)), slope

    return broadcast_solve(
        xp, lambda *ab: call_with_rule(kit, native, ab, jvp=jvp, vjp=vjp), x1, x2
    )


def pinv(kit: Toolkit, native: Function, x: Array, /, *, rtol: Any = None) -> Array:
    """Golub and Pereyra (1973), theorem 4.3, for a constant rank."""
    xp = kit.xp
    times, star = partial(product, xp), partial(adjoint, xp)

    def tangent(da: Array, p: Array, a: Array) -> Array:
        if a.shape[-2] < a.shape[-1]:  # So that no matrix has the longer side twice.
            return star(tangent(star(da), star(p), star(a)))
        left, right = times(p, star(p), star(da)), times(star(da), star(p), p)
        return left - times(left, a, p) + right - times(p, a, right) - times(p, da, p)

    function = partial(native, rtol=rtol)
    return call_with_rule(kit, function, (x,), jvp=lambda t, p, a: tangent(t[0], p, a))


def cholesky(kit: Toolkit, native: Function, x: Array, /, *, upper: bool = False) -> Array:
    """Murray, "Differentiation of the Cholesky decomposition" (2016), equation 6."""
    xp = kit.xp

    def jvp(tangents: Any, factor: Array, a: Array) -> Array:
        lower = adjoint(xp, factor) if upper else factor
        inverse = xp.linalg.inv(lower)
        inner = product(xp, inverse, hermitian_part(xp, tangents[0]), adjoint(xp, inverse))
        change = xp.matmul(lower, xp.where(on_diagonal(kit, a), inner * 0.5, xp.tril(inner)))
        return adjoint(xp, change) if upper else change

    return call_with_rule(kit, partial(native, upper=upper), (x,), jvp=jvp)


def qr(kit: Toolkit, native: Function, x: Array, /, *, mode: str = "reduced") -> Any:
    """Roberts and Roberts, "QR and LQ decomposition matrix backpropagation algorithms" (2020).

    The columns that only the complete form has are not unique, and so have no derivative.
    """
    xp = kit.xp

    def jvp(tangents: Any, factors: Any, a: Array) -> tuple[Array, Array]:
        (da,), k = tangents, min(a.shape[-2:])
        q, r = factors[0][..., :k], factors[1][..., :k, :]
        scaled = xp.matmul(da[..., :k], xp.linalg.inv(r[..., :k]))
        inner = xp.matmul(adjoint(xp, q), scaled)
        turn = _skew_from_lower(kit, inner)
        dq = scaled - xp.matmul(q, inner - turn)
        dr = xp.triu(xp.matmul(adjoint(xp, q), da) - xp.matmul(turn, r))
        if factors[0].shape[-1] == k:
            return dq, dr
        below = xp.zeros_like(factors[1][..., k:, :])
        return completed(kit, factors[0], dq), xp.concat([dr, below], axis=-2)

    function = partial(native, mode=mode)
    is_standard = mode in ("reduced", "complete")
    return call_with_rule(kit, function, (x,), jvp=jvp) if is_standard else function(x)


def _skew_from_lower(kit: Toolkit, a: Array) -> Array:
    """Return the skew-Hermitian part to take from `a`, so that an upper triangle is left."""
    xp = kit.xp
    lower = xp.where(on_diagonal(kit, a), a * 0.5, xp.tril(a))
    return lower - adjoint(xp, lower)


def completed(kit: Toolkit, basis: Array, tangent: Array) -> Array:
    """Extend the tangent of a basis's first columns. The others may turn among themselves."""
    xp, k = kit.xp, tangent.shape[-1]
    if basis.shape[-1] == k:
        return tangent
    rest = product(xp, basis[..., :k], xp.matmul(adjoint(xp, tangent), basis[..., k:]))
    everywhere = kit.full((), True, basis, "bool")
    return xp.concat([tangent, undefined(kit, rest, everywhere)], axis=-1)


def lu_factor(kit: Toolkit, native: Function, a: Array, /) -> Any:
    """De Hoog, Anderssen and Lukas, "Differentiation of matrix functionals using triangular
    factorization" (2011). Since inv(L) @ P is U @ inv(A), the pivots are not needed.
    """
    xp = kit.xp

    def jvp(tangents: Any, factors: Any, a: Array) -> tuple[Array, None]:
        upper = xp.triu(factors[0])
        lower = xp.where(on_diagonal(kit, a), 1.0, xp.tril(factors[0]))
        inner = product(xp, upper, xp.linalg.inv(a), tangents[0], xp.linalg.inv(upper))
        return xp.matmul(lower, xp.tril(inner, k=-1)) + xp.matmul(xp.triu(inner), upper), None

    # An adapter leaves complex input to the body, which autodiff can follow.
    return native(a) if is_complex(xp, a) else call_with_rule(kit, native, (a,), jvp=jvp)


def trace_of_product(xp: XP, a: Array, b: Array) -> Array:
    return xp.sum(xp.matrix_transpose(a) * b, axis=(-2, -1))


def slogdet(kit: Toolkit, native: Function, x: Array, /) -> Any:
    """Giles (2008), section 2.2.4. The imaginary part of the logarithm turns the sign."""
    xp = kit.xp

    def jvp(tangents: Any, result: Any, a: Array) -> tuple[Array | None, Array]:
        change = trace_of_product(xp, xp.linalg.inv(a), tangents[0])
        return 1j * xp.imag(change) * result[0] if is_complex(xp, a) else None, xp.real(change)

    return call_with_rule(kit, native, (x,), jvp=jvp)
