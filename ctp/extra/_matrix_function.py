"""`matrix_function`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.errors import RefusedError, ShapeError
from ctp._base.types import Array
from ctp._portable.derivatives.attaching import (
    call_with_rule,
    following,
    may_differentiate,
    slope_of,
)
from ctp._portable.derivatives.matrices import adjoint, hermitian_part, on_diagonal, product
from ctp._portable.dispatch import public
from ctp._portable.linalg import check_square
from ctp._portable.toolkit import Toolkit, is_array

Elementwise = Callable[[Array], Array]


@public
def matrix_function(kit: Toolkit, a: Array, function: Elementwise, /) -> Array:
    """Apply a function to the eigenvalues of Hermitian matrices.

    The result is `V @ diag(function(w)) @ V^H`, for `w, V = xp.linalg.eigh(a)`. Unlike that
    formula, it has the right first and second derivatives where eigenvalues are equal.

    Parameters
    ----------
    a : array
        Shape (..., n, n). Its Hermitian part is used.
    function : callable
        It maps each real eigenvalue on its own, as `xp.sqrt` does.

    Returns
    -------
    array
        With the shape of `a`.

    Examples
    --------
    >>> import ctp
    >>> a = ctp.tensor("numpy", [[5.0, 4.0], [4.0, 5.0]])
    >>> ctp.extra.matrix_function(a, ctp.namespace(a).sqrt).round(6)
    array([[2., 1.],
           [1., 2.]])
    """
    if not callable(function):
        raise RefusedError(f"matrix_function needs a function, not {function!r:.60}.")
    (a,) = kit.promoted(a, within=_dtypes.FLOATING, floating=True)
    check_square(a)
    if 0 in a.shape:
        return kit.xp.zeros_like(a)
    return kit.in_single_at_least(_matrix_function, a, function=function)


def _matrix_function(kit: Toolkit, a: Array, *, function: Elementwise) -> Array:
    xp = kit.xp

    def checked(values: Array) -> Array:
        result = function(values)
        if not is_array(result) or kit.shape(result) != kit.shape(values):
            raise ShapeError("The function of a matrix must give one number for each eigenvalue.")
        is_complex = kit.dtype(result) in _dtypes.COMPLEX
        return result if is_complex else kit.cast(result, kit.dtype(values))

    a = a * 0.5 + adjoint(xp, a) * 0.5
    values, vectors = xp.linalg.eigh(kit.stop_gradient(a))
    if not may_differentiate(kit, a):
        return xp.matmul(vectors * checked(values)[..., None, :], adjoint(xp, vectors))
    return _with_derivatives(kit, a, values, vectors, checked)


def _with_derivatives(
    kit: Toolkit, a: Array, values: Array, vectors: Array, function: Elementwise
) -> Array:
    """Daleckii and Krein's formula; see Higham, "Functions of matrices" (2008), corollary 3.12.

    The vectors turn as `eigh`'s do, except towards those of close eigenvalues. So a change of `a`
    leaves a remainder off the diagonal, which the function's divided differences multiply.
    """
    xp, diagonal = kit.xp, on_diagonal(kit, a)

    heights = function(values)
    value = xp.matmul(vectors * heights[..., None, :], adjoint(xp, vectors))
    first = partial(_slope, kit, function)
    bends = kit.stop_gradient(_slope(kit, first, values))
    is_close = _are_close(
        kit, values, kit.stop_gradient(heights), kit.stop_gradient(first(values)), bends
    )

    def turning(tangents: Any, v: Array, a: Array, is_close: Array) -> Array:
        values = xp.real(xp.sum(xp.conj(v) * xp.matmul(a, v), axis=-2))
        inverses = xp.where(is_close, 0.0, 1 / xp.where(is_close, 1.0, _differences(values)))
        return xp.matmul(v, product(xp, adjoint(xp, v), tangents[0], v) * inverses)

    v = call_with_rule(kit, lambda *_: vectors, (a, is_close), jvp=turning)
    rotated = hermitian_part(xp, product(xp, adjoint(xp, v), a, v))
    change = rotated - kit.stop_gradient(rotated)
    values = values + xp.real(xp.linalg.diagonal(change))
    heights, slopes = function(values), first(values)
    gaps = xp.where(is_close, 1.0, _differences(values))
    ratios = xp.where(is_close, _means(slopes), xp.divide(_differences(heights), gaps))
    rest, near = xp.where(diagonal, 0.0, change), xp.where(is_close & ~diagonal, change, 0.0)
    inner = xp.where(diagonal, kit.cast(heights, kit.dtype(value))[..., None, :], ratios * rest)
    inner = inner + _means(xp.where(xp.isfinite(bends), bends, 0.0)) * 0.5 * xp.matmul(near, near)
    return following(kit, value, product(xp, v, inner, adjoint(xp, v)))


def _slope(kit: Toolkit, function: Elementwise, values: Array) -> Array:
    xp = kit.xp
    if kit.dtype(function(values)) not in _dtypes.COMPLEX:
        return slope_of(kit, function, values)
    real = slope_of(kit, lambda w: xp.real(function(w)), values)
    return real + 1j * slope_of(kit, lambda w: xp.imag(function(w)), values)


def _are_close(kit: Toolkit, values: Array, heights: Array, slopes: Array, bends: Array) -> Array:
    """Tell for each two eigenvalues whether the mean slope is better than the divided difference.

    The one errs by the square of the gap, and the other by rounding over the gap.
    """
    xp, step = kit.xp, _dtypes.epsilon(kit.dtype(values)) ** (1 / 3)
    gaps = xp.abs(_differences(values))
    allowed = step * _means(xp.abs(heights) + xp.abs(values * slopes))
    is_flat = (
        (xp.abs(_differences(heights)) <= allowed)
        & (_means(xp.abs(slopes)) * gaps <= allowed)
        & (_means(xp.abs(bends)) * gaps * gaps <= step * allowed)
    )
    return is_flat | (gaps == 0)


def _differences(x: Array) -> Array:
    return x[..., None, :] - x[..., None]


def _means(x: Array) -> Array:
    return (x[..., None, :] + x[..., None]) * 0.5
