"""Factorisations. Dask has few, none for batches, and each for one layout of chunks.

Its `solve` and `inv` are not used: they pivot only within a chunk, so they fail on invertible
matrices, or lose all precision.
"""

import math
from functools import partial
from importlib.util import find_spec
from typing import Any, Literal

import dask
import dask.array as da
import numpy as np

from ctp._adapter_api import Array, EigResult, QRResult, SlogdetResult, SVDResult, release_of
from ctp._portable import linalg as portable_linalg
from ctp._portable.arguments import choice, is_known, known
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask._adapter import xp
from ctp_adapters.dask._alignment import aligned
from ctp_adapters.dask._blocks import Shape, blockwise, on_last_axes, task
from ctp_adapters.dask._creation import eye, lazy
from ctp_adapters.dask._products import matmul


def _matrices(x: Array) -> tuple[Array, Any, Any]:
    portable_linalg.check_matrices(x := chunks.tidy(lazy(x)))
    return x, x.shape[-2], x.shape[-1]


def _square(x: Array) -> tuple[Array, Any]:
    x, m, n = _matrices(x)
    portable_linalg.check_square(x)
    return x, n if is_known(n) else m


def _each(name: str, x: Array, *shapes: Shape, **options: Any) -> list[Array]:
    return on_last_axes(f"linalg.{name}", x, 2, shapes, **options)


def _shorter(m: Any, n: Any) -> Any:
    return min(m, n) if is_known(m, n) else math.nan


#: For each function of square matrices, the ranks of its results for one matrix.
_RANKS = {"det": [0], "eigvals": [1], "eigvalsh": [1], "inv": [2]}
_RANKS |= {"eig": [1, 2], "eigh": [1, 2], "slogdet": [0, 0]}


def of_square(name: str, x: Array, /) -> Any:
    x, n = _square(x)
    results = _each(name, x, *[(n,) * rank for rank in _RANKS[name]])
    if len(results) == 1:
        return results[0]
    return SlogdetResult(*results) if name == "slogdet" else EigResult(*results)


def solve(x1: Array, x2: Array, /, *, assume_a: str = "gen") -> Array:
    if assume_a != "gen":  # Dask's option. A positive definite matrix needs no pivots.
        return da.linalg.solve(x1, x2, assume_a=assume_a)
    a, x2 = lazy(x1), lazy(x2)
    b = portable_linalg.right_hand_sides(a, x2)
    function = task("linalg.solve")
    dtype = function(np.ones((1, 1), a.dtype), np.ones((1, 1), b.dtype)).dtype
    # Right-hand sides are independent, so the columns of `b` stay in their chunks.
    a = chunks.whole("linalg.solve", a, (a.ndim - 2, a.ndim - 1))
    b = chunks.whole("linalg.solve", b, (b.ndim - 2,))
    # The batch has the negative labels.
    left, right = [*range(2 - a.ndim, 0), 0, 1], [*range(2 - b.ndim, 0), 2, 3]
    a, b = aligned((a, left), (b, right))
    batch = range(-len(da.core.broadcast_shapes(a.shape[:-2], b.shape[:-2])), 0)
    labels = [*batch, 2, 3]
    result = blockwise("linalg.solve", function, labels, dtype, (a, left), (b, right))
    return result[..., 0] if x2.ndim == 1 else result


def cholesky(x: Array, /, *, upper: bool = False, lower: bool | None = None) -> Array:
    x, n = _square(x)
    upper = upper if lower is None else not lower  # `lower` is Dask's spelling.
    # Dask's blocked factorisation calls SciPy, and is slower for a matrix that fits a chunk.
    if x.ndim == 2 and x.npartitions > 1 and x.nbytes > chunks.limit() and find_spec("scipy"):
        return _blocked_cholesky(x, upper)
    return _each("cholesky", x, (n, n), upper=upper)[0]


def _blocked_cholesky(x: Array, upper: bool) -> Array:
    if x.dtype.kind == "c" and release_of(dask.__version__) < (2026, 6):  # It fails to conjugate.
        given = x.conj().T if upper else x
        whole = xp.tril(given) + xp.tril(given, k=-1).conj().T
        lower = portable_linalg.through_real(xp, partial(_blocked_cholesky, upper=False), whole)
        return lower.conj().T if upper else lower
    x, n = x.astype(np.linalg.cholesky(np.ones((1, 1), x.dtype)).dtype), x.shape[0]
    side = max(1, math.isqrt(min(math.prod(x.chunksize), chunks.limit() // x.itemsize)))
    # It needs equal square chunks. An identity block beside the matrix changes nothing in it.
    if extra := -n % side:
        gap = da.zeros((n, extra), dtype=x.dtype, chunks=side)
        x = da.block([[x, gap], [gap.T, eye(extra, dtype=x.dtype)]])
    return da.linalg.cholesky(x.rechunk(side), lower=not upper)[:n, :n]


def with_known_sizes(portable: Any, x: Array, /, *, rtol: Any = None) -> Array:
    """Call `pinv` or `matrix_rank`, whose default tolerance grows with the size of the matrix."""
    x, m, n = _matrices(x)
    known((m, n), f"linalg.{portable.__name__}")
    if isinstance(rtol, da.Array | np.ndarray):
        rtol = lazy(rtol)
        x, rtol = aligned((x, range(-x.ndim, 0)), (rtol, range(-rtol.ndim - 2, -2)))
    return portable(xp, x, rtol=rtol)


def _is_tall(x: Array) -> bool:
    """Tell whether `x` is one matrix, in several chunks, that `_tall_qr` can work through."""
    if x.ndim != 2 or x.npartitions == 1 or not is_known(*x.shape):
        return False
    return x.shape[0] > 2 * x.shape[1] > 0


def _tall_qr(name: str, x: Array) -> QRResult:
    # With fewer than 2n rows in a chunk, Dask would stack every chunk's factor in one task.
    n = x.shape[1]
    chunks.check_size(f"linalg.{name}", 2 * n * n * x.itemsize, chunks.limit())
    if x.numblocks[1] > 1 or x.chunksize[0] < 2 * n:
        x = x.rechunk((max(2 * n, math.prod(x.chunksize) // n), n))
    return QRResult(*da.linalg.tsqr(x))


def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    choice(mode, "mode=", ("reduced", "complete"))
    x, m, n = _matrices(x)
    if mode == "reduced" and _is_tall(x):
        return _tall_qr("qr", x)
    if x.ndim == 2 and _is_tall(x.T):
        # The first m columns decide Q. Dask's own form of this does not conjugate it.
        q, r = qr(x[:, :m])
        return QRResult(q, da.concatenate([r, matmul(da.conj(q.T), x[:, m:])], axis=1))
    k = _shorter(m, n) if mode == "reduced" else m
    return QRResult(*_each("qr", x, (m, k), (k, n), mode=mode))


def svd(x: Array, /, *, full_matrices: bool = True) -> SVDResult:
    x, m, n = _matrices(x)
    if not full_matrices and _is_tall(x):
        # Dask's last step would hand LAPACK a matrix that is not finite.
        q, r = _tall_qr("svd", x)
        u, values, vh = svd(r)
        return SVDResult(matmul(q, u), values, vh)
    if not full_matrices and x.ndim == 2 and _is_tall(x.T):
        u, values, vh = svd(x.T, full_matrices=False)
        return SVDResult(vh.T, values, u.T)
    k = _shorter(m, n)
    u_shape, vh_shape = ((m, m), (n, n)) if full_matrices else ((m, k), (k, n))
    return SVDResult(*_each("svd", x, u_shape, (k,), vh_shape, full_matrices=full_matrices))


def svdvals(x: Array, /) -> Array:
    x, m, n = _matrices(x)
    if x.ndim == 2 and _is_tall(upright := x.T if m < n else x):
        x = _tall_qr("svdvals", upright).R
    return _each("svdvals", x, (_shorter(m, n),))[0]
