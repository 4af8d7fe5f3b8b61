"""Linear algebra."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ctp._base.errors import ShapeError
from ctp._base.types import XP, Array, DType
from ctp._portable.arguments import differ, known
from ctp._portable.arrays import device_keyword, is_complex, promoted
from ctp._seam.standard import SlogdetResult
from ctp._seam.table import Function

ITERATIVE = ("eig", "eigh", "eigvals", "eigvalsh", "matrix_rank", "pinv", "svd", "svdvals")
NOT_FINITE = "Its iteration may crash, hang or give finite nonsense on a NaN or an infinity."


def identity_like(xp: XP, x: Array) -> Array:
    return xp.eye(*known(x.shape[-2:], "An identity matrix"), dtype=x.dtype, **device_keyword(x))


def where_valid(xp: XP, valid: Array, result: Any) -> Any:
    """Put NaN in the results for each matrix that is not `valid`; in an integer result, -1."""
    if isinstance(result, (tuple, list)):
        parts = [where_valid(xp, valid, part) for part in result]
        return result._make(parts) if hasattr(result, "_make") else type(result)(parts)
    mask = xp.reshape(valid, (*valid.shape, *[1] * max(0, result.ndim - valid.ndim)))
    return xp.where(mask, result, -1 if xp.isdtype(result.dtype, "integral") else math.nan)


def nan_unless_finite(
    xp: XP, native: Function, fuse: Callable[[Function], Function] = lambda function: function
) -> Function:
    """Make one of the `ITERATIVE` functions give NaN for a matrix that is not finite.

    `fuse` compiles the steps before and after it, where small operations are slow one by one.
    """
    before, after = fuse(partial(_without_nonfinite, xp)), fuse(partial(where_valid, xp))

    def function(x: Array, /, *args: Any, **kwargs: Any) -> Any:
        if x.ndim < 2:
            return native(x, *args, **kwargs)
        finite, harmless = before(x)
        return after(finite, native(harmless, *args, **kwargs))

    return function


def _without_nonfinite(xp: XP, x: Array) -> tuple[Array, Array]:
    finite = xp.all(xp.all(xp.isfinite(x), axis=-1), axis=-1)
    return finite, xp.where(finite[..., None, None], x, xp.zeros_like(x))


def check_matrices(x: Array) -> None:
    if x.ndim < 2:
        raise ShapeError(f"Expected matrices, not shape {tuple(x.shape)}.")


def check_square(x: Array) -> None:
    if x.ndim < 2 or differ(x.shape[-2], x.shape[-1]):
        raise ShapeError(f"Expected square matrices, not shape {tuple(x.shape)}.")


def right_hand_sides(a: Array, b: Array, *, square: bool = True) -> Array:
    """Check the operands of a solver, and return `b` as matrices."""
    (check_square if square else check_matrices)(a)
    columns = b[:, None] if b.ndim == 1 else b
    if columns.ndim < 2 or differ(columns.shape[-2], a.shape[-2]):
        raise ShapeError(f"Cannot solve systems of shape {tuple(a.shape)} for {tuple(b.shape)}.")
    return columns


def checked_cholesky(
    xp: XP, lower: Callable[[Array], Array], x: Array, /, *, upper: bool = False
) -> Array:
    """The Cholesky factor of each matrix, or NaN if it is not positive definite."""
    factor = lower(x)
    # LAPACK stops at the first pivot that is not positive, and leaves it on the diagonal.
    factor = where_valid(xp, xp.all(xp.real(xp.linalg.diagonal(factor)) > 0, axis=-1), factor)
    return xp.conj(xp.matrix_transpose(factor)) if upper else factor


def pivoted(xp: XP, native: Callable[[Array], Any], x: Array, /) -> Any:
    """Call `det` or `slogdet` so that it factorises.

    Up to 3 x 3, libraries expand by cofactors, which cancel: the determinant of a covariance
    matrix can come out negative. An identity block changes only the method.
    """
    if x.ndim >= 2 and x.shape[-2:] in ((2, 2), (3, 3)):
        n = x.shape[-1]
        corner = xp.eye(2, n + 2, k=n, dtype=x.dtype, **device_keyword(x))
        x = xp.concat([x, xp.zeros_like(x[..., :2])], axis=-1)
        x = xp.concat([x, xp.broadcast_to(corner, (*x.shape[:-2], 2, n + 2))], axis=-2)
    return native(x)


def matrix_power(xp: XP, x: Array, n: int, /) -> Array:
    """The `n`th power of square matrices, by repeated squaring."""
    check_square(x)
    if n == 0:
        return xp.zeros_like(x) + identity_like(xp, x)
    if n < 0:
        x, n = xp.linalg.inv(x), -n
    result = xp.asarray(x, copy=True)
    for bit in bin(n)[3:]:
        result = xp.matmul(result, result)
        if bit == "1":
            result = xp.matmul(result, x)
    return result


def _significant(xp: XP, x: Array, values: Array, rtol: Array) -> Array:
    """Tell which singular values, largest first, are more than rounding."""
    if rtol is None:
        rtol = max(x.shape[-2:]) * xp.finfo(values.dtype).eps
    return values > values[..., :1] * (rtol if isinstance(rtol, (int, float)) else rtol[..., None])


def matrix_rank(xp: XP, x: Array, /, *, rtol: Array = None) -> Array:
    """The number of singular values above `rtol` times the largest."""
    return xp.count_nonzero(_significant(xp, x, xp.linalg.svdvals(x), rtol), axis=-1)


def pinv(xp: XP, x: Array, /, *, rtol: Array = None) -> Array:
    """The Moore-Penrose inverse, ignoring singular values up to `rtol` times the largest."""
    u, values, vh = xp.linalg.svd(x, full_matrices=False)
    keep = _significant(xp, x, values, rtol)
    inverse = xp.where(keep, 1 / xp.where(keep, values, 1), 0)
    return xp.conj(xp.matrix_transpose(xp.matmul(u * inverse[..., None, :], vh)))


def matrix_norm(xp: XP, x: Array, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    """A norm of each matrix."""
    if ord in ("fro", "f", None):
        norm = xp.linalg.vector_norm(x, axis=(-2, -1))
    elif ord == "nuc":
        norm = xp.sum(xp.linalg.svdvals(x), axis=-1)
    elif ord in (2, -2, 1, -1, math.inf, -math.inf):
        if abs(ord) == 2:
            values = xp.linalg.svdvals(x)
        else:
            values = xp.linalg.vector_norm(x, axis=-2 if abs(ord) == 1 else -1, ord=1)
        norm = xp.linalg.vector_norm(values, axis=-1, ord=math.copysign(math.inf, ord))
    else:
        raise ValueError(f"ord={ord!r} is no matrix norm.")
    return norm[..., None, None] if keepdims else norm


def outer(xp: XP, x1: Array, x2: Array, /) -> Array:
    """The outer product of two vectors."""
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"outer needs two vectors, not shapes {x1.shape} and {x2.shape}.")
    return xp.multiply(x1[:, None], x2[None, :])


def trace(xp: XP, x: Array, /, *, offset: int = 0, dtype: DType = None) -> Array:
    """The sum of a diagonal of each matrix."""
    return xp.sum(xp.linalg.diagonal(x, offset=offset), axis=-1, dtype=dtype)


def cross(xp: XP, x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The cross product of vectors of length 3."""
    if x1.shape[axis] != 3 or x2.shape[axis] != 3:
        raise ValueError(f"cross needs vectors of length 3, not {x1.shape} and {x2.shape}.")
    a, b = (xp.unstack(x, axis=axis) for x in promoted(xp, x1, x2))
    parts = [a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)]
    return xp.stack(parts, axis=axis)


def broadcast_solve(
    xp: XP, native: Callable[[Array, Array], Array], x1: Array, x2: Array, /
) -> Array:
    """Solve `x1 @ result == x2`, where `x2` is one vector or a stack of matrices."""
    x1, x2 = promoted(xp, x1, x2)
    columns = right_hand_sides(x1, x2)
    batch = xp.broadcast_shapes(x1.shape[:-2], columns.shape[:-2])
    result = native(*(xp.broadcast_to(x, (*batch, *x.shape[-2:])) for x in (x1, columns)))
    return result[..., 0] if x2.ndim == 1 else result


# Complex matrices, for a library that factorises only real ones.


def as_real(xp: XP, x: Array) -> Array:
    """Replace each a + bi by the block [[a, -b], [b, a]], which adds and multiplies as it does."""
    a, b = xp.real(x), xp.imag(x)
    blocks = xp.stack([xp.stack([a, -b], axis=-1), xp.stack([b, a], axis=-1)], axis=-3)
    return xp.reshape(blocks, (*x.shape[:-2], 2 * x.shape[-2], 2 * x.shape[-1]))


def through_real(xp: XP, function: Callable[..., Array], *matrices: Array) -> Array:
    """Apply `inv`, `solve` or `cholesky`, whose results keep the blocks of `as_real`."""
    if not is_complex(xp, matrices[0]):
        return function(*matrices)
    result = function(*(as_real(xp, x) for x in matrices))
    return result[..., ::2, ::2] + 1j * result[..., 1::2, ::2]


def complex_slogdet(xp: XP, x: Array) -> SlogdetResult:
    """Return the determinant's direction and logarithm, as those of the eigenvalues' product."""
    values = xp.linalg.eigvals(x)
    return SlogdetResult(xp.prod(xp.sign(values), axis=-1), xp.sum(xp.log(xp.abs(values)), axis=-1))


def qr_by_reflections(xp: XP, x: Array, mode: str) -> list[Array]:
    """Return LAPACK's factors of complex matrices. This is slow, but needs no values."""
    m, n = x.shape[-2:]
    rows, reflections = xp.arange(m, **device_keyword(x))[:, None], []
    for j in range(min(m, n)):
        pivot, below = x[..., j : j + 1, j : j + 1], xp.where(rows > j, x[..., j : j + 1], 0)
        done = (xp.imag(pivot) == 0) & xp.all(below == 0, axis=-2, keepdims=True)
        length = xp.linalg.vector_norm(xp.where(rows == j, pivot, below), axis=-2, keepdims=True)
        target = xp.where(length == 0, 1, xp.where(xp.real(pivot) < 0, length, -length))
        v = xp.where(rows == j, 1, below / (pivot - target))
        weight = xp.where(done, 0, (target - pivot) / target)
        x = x - xp.conj(weight) * v * (xp.matrix_transpose(xp.conj(v)) @ x)
        reflections.append((weight, v))
    k = m if mode == "complete" else min(m, n)
    q = xp.eye(m, k, dtype=x.dtype, **device_keyword(x))
    for weight, v in reversed(reflections):
        q = q - weight * v * (xp.matrix_transpose(xp.conj(v)) @ q)
    return [q, xp.triu(x[..., :k, :])]


@np.errstate(all="ignore")
def is_well_conditioned(xp: XP, a: Array) -> Array:
    """Tell cheaply whether all of some tall matrices have a condition number below 100."""
    gram = xp.matmul(xp.conj(a.mT), a) if is_complex(xp, a) else xp.matmul(a.mT, a)
    squares = xp.linalg.eigvalsh(xp.where(xp.all(xp.isfinite(gram)), gram, 0))
    return xp.all(squares[..., 0] > 1e-4 * squares[..., -1] + 1e-30)
