"""Rules for eigenvalues, singular values and their vectors.

Where two values are equal to within rounding, any rotation of their vectors is as good as another.
The derivative of those vectors is then NaN, and all else keeps its derivative.
"""

from functools import partial
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.types import XP, Array
from ctp._portable.arrays import is_complex
from ctp._portable.derivatives.attaching import call_with_rule
from ctp._portable.derivatives.factors import completed
from ctp._portable.derivatives.matrices import adjoint, hermitian_part, on_diagonal, over, product
from ctp._portable.toolkit import Toolkit
from ctp._seam.table import Function


def rounding_of(kit: Toolkit, values: Array) -> Array:
    """Return how far rounding may have moved the values of a matrix, with an axis for them."""
    largest = kit.xp.max(kit.xp.abs(kit.stop_gradient(values)), axis=-1, keepdims=True)
    return 8 * _dtypes.epsilon(kit.dtype(values)) * largest


def _over_gaps(kit: Toolkit, coupling: Array, values: Array) -> Array:
    """Divide each element off the diagonal by the value of its column less that of its row."""
    xp, diagonal = kit.xp, on_diagonal(kit, coupling)
    gaps = xp.where(diagonal, 1.0, values[..., None, :] - values[..., None])
    # A gap of a few roundings would give a derivative with no digit right.
    sizes = _dtypes.epsilon(kit.dtype(values)) ** 0.75 * xp.abs(values)
    least = xp.maximum(sizes[..., None], sizes[..., None, :]) + rounding_of(kit, values)[..., None]
    return over(kit, xp.where(diagonal, 0.0, coupling), gaps, (xp.abs(gaps) <= least) & ~diagonal)


def _weighted(kit: Toolkit, left: Array, weights: Array, right: Array) -> Array:
    """Return left @ diag(weights) @ adjoint(right), with no derivative of unused columns."""
    xp, weights = kit.xp, weights[..., None, :]
    left, right = (xp.where(weights != 0, x, kit.stop_gradient(x)) for x in (left, right))
    return xp.matmul(left * weights, adjoint(xp, right))


def _along_vectors(xp: XP, left: Array, tangent: Array, right: Array) -> Array:
    """Return the diagonal of adjoint(left) @ tangent @ right."""
    return xp.real(xp.sum(xp.conj(left) * xp.matmul(tangent, right), axis=-2))


def eigh(kit: Toolkit, native: Function, x: Array, /) -> Any:
    """Giles, "An extended collection of matrix derivative results" (2008), section 3.1."""
    xp = kit.xp

    def jvp(tangents: Any, result: Any, a: Array) -> tuple[Array, Array]:
        values, v = result
        coupling = product(xp, adjoint(xp, v), hermitian_part(xp, tangents[0]), v)
        turn = _over_gaps(kit, coupling, values)
        return xp.real(xp.linalg.diagonal(coupling)), xp.matmul(v, turn)

    return call_with_rule(kit, native, (x,), jvp=jvp)


def eigvalsh(kit: Toolkit, native: Function, x: Array, /) -> Array:
    xp = kit.xp

    def jvp(tangents: Any, values: Array, a: Array) -> Array:
        v = xp.linalg.eigh(a)[1]
        return _along_vectors(xp, v, tangents[0], v)

    def vjp(cotangent: Array, values: Array, a: Array) -> tuple[Array]:
        v = xp.linalg.eigh(a)[1]
        return (_weighted(kit, v, cotangent, v),)

    return call_with_rule(kit, native, (x,), jvp=jvp, vjp=vjp)


def eig(kit: Toolkit, native: Function, x: Array, /) -> Any:
    """Boeddeker and others, "On the computation of complex-valued gradients" (2017), section 4.

    As LAPACK does, each vector keeps its length, and the phase of its largest element.
    """
    xp = kit.xp

    def jvp(tangents: Any, result: Any, a: Array) -> tuple[Array, Array]:
        values, v = result
        coupling = product(xp, xp.linalg.inv(v), xp.astype(tangents[0], v.dtype), v)
        dv = xp.matmul(v, _over_gaps(kit, coupling, values))
        largest = xp.argmax(xp.abs(kit.stop_gradient(v)), axis=-2, keepdims=True)
        is_largest = kit.arange(v.shape[-1], v)[:, None] == largest
        ratios = xp.where(is_largest, dv * xp.reciprocal(xp.where(is_largest, v, 1.0)), 0.0)
        drift = xp.real(xp.conj(v) * dv) + 1j * xp.imag(ratios)
        return xp.linalg.diagonal(coupling), dv - v * xp.sum(drift, axis=-2, keepdims=True)

    return call_with_rule(kit, native, (x,), jvp=jvp)


def eigvals(kit: Toolkit, native: Function, x: Array, /) -> Array:
    """LAPACK may order the values otherwise without vectors, so both come from one call."""
    return kit.xp.linalg.eig(x)[0] if x.ndim > 1 else native(x)


def _turns(kit: Toolkit, factors: Any, da: Array, *, together: bool) -> tuple[Array, Array, Array]:
    """Return the tangents of U, S and V, for a thin SVD.

    Townsend, "Differentiating the singular value decomposition" (2016); for complex matrices, Wan
    and Zhang (2019). Without `together`, the rotation that U and V share is left out.
    """
    xp, (u, values, v) = kit.xp, factors
    coupling, noise = product(xp, adjoint(xp, u), da, v), rounding_of(kit, values)[..., None]
    symmetric, sums = hermitian_part(xp, coupling), values[..., None] + values[..., None, :]
    skew = coupling - symmetric
    skew = skew if is_complex(xp, da) else xp.where(on_diagonal(kit, skew), 0.0, skew)
    apart = over(kit, skew, sums, sums <= noise)
    shared = _over_gaps(kit, symmetric, values) if together else 0.0
    du, dv, row = xp.matmul(u, shared + apart), xp.matmul(v, shared - apart), values[..., None, :]
    if da.shape[-2] > da.shape[-1]:
        du = du + over(kit, xp.matmul(da, v) - xp.matmul(u, coupling), row, row <= noise)
    elif da.shape[-2] < da.shape[-1]:
        outside = xp.matmul(adjoint(xp, da), u) - xp.matmul(v, adjoint(xp, coupling))
        dv = dv + over(kit, outside, row, row <= noise)
    return du, xp.real(xp.linalg.diagonal(coupling)), dv


def _thin_svd(xp: XP, a: Array) -> tuple[Array, Array, Array]:
    u, values, vh = xp.linalg.svd(a, full_matrices=False)
    return u, values, adjoint(xp, vh)


def svd(kit: Toolkit, native: Function, x: Array, /, *, full_matrices: bool = True) -> Any:
    xp = kit.xp

    def jvp(tangents: Any, result: Any, a: Array) -> tuple[Array, Array, Array]:
        u, values, v, k = result[0], result[1], adjoint(xp, result[2]), min(a.shape[-2:])
        du, ds, dv = _turns(kit, (u[..., :k], values, v[..., :k]), tangents[0], together=True)
        return completed(kit, u, du), ds, adjoint(xp, completed(kit, v, dv))

    return call_with_rule(kit, partial(native, full_matrices=full_matrices), (x,), jvp=jvp)


def svdvals(kit: Toolkit, native: Function, x: Array, /) -> Array:
    """A value that is 0 has the slope 0, as `abs` has there."""
    xp = kit.xp

    def jvp(tangents: Any, values: Array, a: Array) -> Array:
        u, _, v = _thin_svd(xp, a)
        return xp.where(values == 0, 0.0, _along_vectors(xp, u, tangents[0], v))

    def vjp(cotangent: Array, values: Array, a: Array) -> tuple[Array]:
        u, _, v = _thin_svd(xp, a)
        return (_weighted(kit, u, xp.where(values == 0, 0.0, cotangent), v),)

    return call_with_rule(kit, native, (x,), jvp=jvp, vjp=vjp)


def matrix_norm(
    kit: Toolkit, native: Function, x: Array, /, *, keepdims: bool = False, ord: Any = "fro"
) -> Array:
    """Watson, "Characterization of the subdifferential of some matrix norms" (1992)."""
    xp, function = kit.xp, partial(native, keepdims=keepdims, ord=ord)

    def jvp(tangents: Any, norm: Array, a: Array) -> Array:
        slope = _polar_factor(kit, a) if ord == "nuc" else _extreme_pair(kit, a, ord)
        return xp.sum(xp.real(xp.conj(slope) * tangents[0]), axis=(-2, -1), keepdims=keepdims)

    return call_with_rule(kit, function, (x,), jvp=jvp) if ord in (2, -2, "nuc") else function(x)


def _extreme_pair(kit: Toolkit, a: Array, order: int) -> Array:
    xp = kit.xp
    u, values, v = _thin_svd(xp, a)
    is_extreme = values == (values[..., :1] if order > 0 else values[..., -1:])
    counts = kit.cast(xp.count_nonzero(is_extreme, axis=-1, keepdims=True), kit.dtype(values))
    return _weighted(kit, u, xp.where(is_extreme & (values != 0), 1 / counts, 0.0), v)


def _polar_factor(kit: Toolkit, a: Array) -> Array:
    """Return U @ adjoint(V), which is smooth even where singular values tie."""
    xp = kit.xp

    def factor(a: Array) -> Array:
        u, values, v = _thin_svd(xp, a)
        return _weighted(kit, u, kit.cast(values != 0, kit.dtype(values)), v)

    def jvp(tangents: Any, result: Array, a: Array) -> Array:
        u, _, v = factors = _thin_svd(xp, a)
        du, _, dv = _turns(kit, factors, tangents[0], together=False)
        return xp.matmul(du, adjoint(xp, v)) + xp.matmul(u, adjoint(xp, dv))

    return call_with_rule(kit, factor, (a,), jvp=jvp)
