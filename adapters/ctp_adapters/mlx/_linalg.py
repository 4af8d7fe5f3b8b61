"""Factorisations. MLX has them only on the CPU, and mostly only for real matrices."""

from collections.abc import Callable
from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np

import ctp
from ctp._adapter_api import (
    Array,
    EigResult,
    QRResult,
    RefusedError,
    SlogdetResult,
    SVDResult,
    announce_host_trip,
    transfer,
)
from ctp._portable import linalg
from ctp._portable.arguments import choice
from ctp_adapters.mlx._adapter import adapter, xp
from ctp_adapters.mlx._batching import batched
from ctp_adapters.mlx._fft import warn_if_narrowed
from ctp_adapters.mlx._streams import CPU, using

is_complex, transposed = adapter.arrays.is_complex, mx.matrix_transpose
#: From this many elements in the unwanted square factor, a thin SVD goes through QR.
_LARGE_FACTOR = 2**16


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """A diagonal of each matrix."""
    offset = max(-x.shape[-2], min(offset, x.shape[-1]))
    return x.diagonal(offset, -2, -1)


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """The Cholesky factor of each matrix, or NaN if it is not positive definite."""

    def lower(x: Array) -> Array:
        return linalg.through_real(xp, lambda a: mx.linalg.cholesky(a, stream=mx.cpu), x)

    return linalg.checked_cholesky(xp, lower, x, upper=upper)


@batched
def _is_regular(x: Array) -> Array:
    lu, _ = mx.linalg.lu_factor(x, stream=mx.cpu)
    return mx.all(diagonal(lu) != 0, axis=-1)


def _unless_singular(function: Callable[[Array], Array], x: Array, factored: Array) -> Array:
    """Give NaN for a singular matrix. MLX fails late, and then hands out what memory holds."""
    regular = _is_regular(mx.stop_gradient(factored))
    harmless = mx.where(regular[..., None, None], x, linalg.identity_like(xp, x))
    return linalg.where_valid(xp, regular, function(harmless))


def inv(x: Array, /) -> Array:
    """The inverse of each matrix, or NaN if it is singular."""

    def real_inv(x: Array) -> Array:
        # MLX factorises the transpose, and only the same pivots show the same exact zeros.
        return _unless_singular(lambda a: mx.linalg.inv(a, stream=mx.cpu), x, transposed(x))

    linalg.check_square(x)
    return linalg.through_real(xp, real_inv, x) if x.size else mx.array(x)


def solve(x1: Array, x2: Array, /) -> Array:
    """Solve `x1 @ result == x2`; NaN where `x1` is singular."""

    def real_solve(a: Array, b: Array) -> Array:
        return _unless_singular(lambda a: mx.linalg.solve(a, b, stream=mx.cpu), a, a)

    def same_batch(a: Array, b: Array) -> Array:
        return linalg.through_real(xp, real_solve, a, b) if b.size else mx.zeros_like(b)

    return linalg.broadcast_solve(xp, same_batch, x1, x2)


def _determinant(name: str, x: Array) -> Any:
    if x.dtype != mx.float32 or x.shape[-1:] > (3,):
        return _PIVOTED[name](x)
    # Double precision also avoids the cancellation, and is quicker than pivoting.
    with using(CPU):
        result = _native(name, x.astype(mx.float64))
        if isinstance(result, mx.array):
            return result.astype(x.dtype)
        return [part.astype(x.dtype) for part in result]


def _native(name: str, x: Array) -> Any:
    result = getattr(mx.linalg, name)(x, stream=mx.cpu)
    return result if isinstance(result, mx.array) else list(result)


_PIVOTED = {
    name: batched(partial(linalg.pivoted, xp, partial(_native, name)))
    for name in ("det", "slogdet")
}


def det(x: Array, /) -> Array:
    """The determinant of each matrix."""
    if is_complex(x):
        return mx.prod(xp.linalg.eigvals(x), axis=-1)
    return _determinant("det", x)


def slogdet(x: Array, /) -> SlogdetResult:
    """The sign of each determinant, and the logarithm of its magnitude."""
    if is_complex(x):
        return linalg.complex_slogdet(xp, x)
    sign, logarithm = _determinant("slogdet", x)
    return SlogdetResult(mx.where(mx.isnan(logarithm), logarithm, sign), logarithm)


def eig(x: Array, /) -> EigResult:
    """The eigenvalues and right eigenvectors of each matrix."""
    warn_if_narrowed(x, "linalg.eig")
    values, vectors = mx.linalg.eig(x, stream=mx.cpu)
    if is_complex(x):
        # MLX conjugates the vectors of a complex matrix. Taking whichever version fits better
        # stays right if MLX is fixed.
        as_given, conjugated = (
            mx.sum(mx.abs(x @ v - v * values[..., None, :]), (-2, -1), keepdims=True)
            for v in (vectors, vectors.conj())
        )
        vectors = mx.where(as_given <= conjugated, vectors, vectors.conj())
    return EigResult(values, vectors)


def eigvals(x: Array, /) -> Array:
    """The eigenvalues of each matrix."""
    warn_if_narrowed(x, "linalg.eigvals")
    return mx.linalg.eigvals(x, stream=mx.cpu)


def eigh(x: Array, /) -> EigResult:
    """The ascending eigenvalues, and the eigenvectors, of each Hermitian matrix."""
    return EigResult(*mx.linalg.eigh(x, stream=mx.cpu))


def eigvalsh(x: Array, /) -> Array:
    """The ascending eigenvalues of each Hermitian matrix."""
    return mx.linalg.eigvalsh(x, stream=mx.cpu)


def _qr_on_host(mode: str, x: Array) -> list[Array]:
    try:
        values = ctp.to_array(mx.stop_gradient(x))
    except RefusedError:  # In `mx.compile` and `mx.vmap` there are no values.
        return linalg.qr_by_reflections(xp, x, mode)
    announce_host_trip(adapter, "linalg.qr")
    factors: Any = np.linalg.qr(values, mode)  # type: ignore[call-overload]
    return [transfer(factor, adapter) for factor in factors]


_COMPLEX_QR = {mode: batched(partial(_qr_on_host, mode)) for mode in ("reduced", "complete")}
_real_qr = batched(lambda x: mx.linalg.qr(x, stream=mx.cpu))


def qr(x: Array, /, *, mode: str = "reduced") -> QRResult:
    """The QR factors of each matrix. NumPy computes them for complex input."""
    choice(mode, "mode=", ("reduced", "complete"))
    *batch, m, n = x.shape
    k = m if mode == "complete" else min(m, n)
    if x.size == 0:
        q = mx.broadcast_to(xp.eye(m, k, dtype=x.dtype), (*batch, m, k))
        return QRResult(q, mx.zeros((*batch, k, n), x.dtype))
    if is_complex(x):
        return QRResult(*_COMPLEX_QR[mode](x))
    # MLX has only the reduced form, which for a square matrix is the complete one.
    padded = mx.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, k - n)]) if k > n else x
    q, r = _real_qr(padded)
    return QRResult(q, r[..., :n])


def svd(x: Array, /, *, full_matrices: bool = True) -> SVDResult:
    """The singular value decomposition. A thin one of a large complex matrix uses NumPy's QR."""
    *batch, m, n = x.shape
    k = min(m, n)
    if x.size == 0:
        u, vh = (qr(a, mode="complete").Q for a in (x, transposed(x)))
        values = mx.zeros((*batch, k), mx.finfo(x.dtype).dtype)
    elif full_matrices or max(m, n) < 2 * k or max(m, n) ** 2 < _LARGE_FACTOR:
        u, values, vh = mx.linalg.svd(x, stream=mx.cpu)
    elif m < n:
        u, values, vh = svd(transposed(x), full_matrices=False)
        u, vh = transposed(vh), transposed(u)
    else:
        # MLX always computes the square factors: 40 GB for 100,000 rows.
        q, r = qr(x)
        u, values, vh = mx.linalg.svd(r, stream=mx.cpu)
        u = q @ u
    return (
        SVDResult(u, values, vh) if full_matrices else SVDResult(u[..., :k], values, vh[..., :k, :])
    )


def svdvals(x: Array, /) -> Array:
    """The singular values of each matrix, largest first."""
    if x.size == 0:
        return mx.zeros((*x.shape[:-2], min(x.shape[-2:])), mx.finfo(x.dtype).dtype)
    return mx.linalg.svd(x, compute_uv=False, stream=mx.cpu)
