"""The rows of `ctp.extra`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ctp._adapter_api import Array, native
from ctp._portable import kernels
from ctp._portable.sparse import accurately
from ctp_adapters.numpy import _sparse as sparse
from ctp_adapters.numpy._adapter import kit, xp
from ctp_adapters.numpy._special import FROM_SCIPY, scipy_module

#: From so many elements of a kernel, the FFT is quicker.
_LARGE_KERNEL = 256
#: Smaller matrices in a batch are quicker together than one by one.
_LARGE_MATRIX = 32


def _scatter(x: Array, rows: Array, values: Array, *, operation: str, drops: bool) -> Array:
    result = x.copy(order="K")
    if operation == "set":
        result[rows] = values
        return result
    update = getattr(np, operation).at
    # `at` is many times quicker on a vector than on rows.
    if x.ndim == 1:
        update(result, rows, values[0] if values.size == 1 else values)
    elif (width := x[0].size) < rows.size:
        values = np.broadcast_to(values, (rows.size, *x.shape[1:]))
        result = np.ascontiguousarray(result)
        step = max(1, 2**16 // width)
        for i in range(0, rows.size, step):
            places = rows[i : i + step, None] * width + np.arange(width)
            update(result.reshape(-1), places.reshape(-1), values[i : i + step].reshape(-1))
    else:
        update(result, rows, values)
    return result


def _bincount(x: Array, weights: Array | None, *, length: int) -> Array:
    if not x.size or (weights is not None and weights.dtype.kind != "f"):
        return NotImplemented  # It adds all weights in float64.
    if x.view(f"u{x.itemsize}").max() >= length:  # Read as unsigned, a negative one is large.
        x = np.where((x >= 0) & (x < length), x, length)
    return np.bincount(x, weights, length)[:length]


def _histogram(x: Array, edges: Array, weights: Array | None) -> Array:
    # With weights, it subtracts running sums, and so loses a small bin beside a large one.
    return (
        np.histogram(x, edges)[0] if weights is None and x.dtype == edges.dtype else NotImplemented
    )


def _interp(x: Array, points: Array, values: Array, left: Array, right: Array) -> Array:
    for places in (x, points):
        if (
            places.dtype.kind in "iu"
            and places.size
            and max(-int(places.min()), int(places.max())) > 2**53
        ):
            return NotImplemented  # It converts them to float64.
    result = np.interp(x, points, values, *[e if e is None else e.item() for e in (left, right)])
    return np.where(np.isnan(x), np.nan, result) if points.size == 1 else result


def _convolve(x: Array, kernel: Array) -> Array:
    if x.ndim == 1:
        return np.convolve(x, kernel, "valid")
    if kernel.size < _LARGE_KERNEL or x.dtype.kind not in "fc" or not scipy_module("signal"):
        return NotImplemented
    digits = 1e-11 if np.finfo(x.dtype).bits == 64 else 1e-6
    dtype, (x, kernel) = x.dtype, [a.astype(np.result_type(a, np.float64)) for a in (x, kernel)]
    result = scipy_module("signal").fftconvolve(x, kernel, "valid")
    # The FFT spreads its rounding, and any NaN, over all results. The small ones are redone.
    noise = 1e-15 * np.abs(x).max() * xp.linalg.vector_norm(kernel)
    doubtful = np.nonzero(~(np.abs(result) * digits > noise) | ~np.isfinite(result))
    if doubtful[0].size * kernel.size > 4 * x.size:
        return NotImplemented
    windows = np.lib.stride_tricks.sliding_window_view(x, kernel.shape)[doubtful]
    result[doubtful] = np.tensordot(windows, np.flip(kernel), x.ndim)
    return result.astype(dtype)


def _each_matrix(function: Callable[..., Any], *operands: tuple[Array, int]) -> Any:
    """Apply a function to each member of a batch. An operand comes with the rank of its members."""
    batch = np.broadcast_shapes(*[x.shape[: x.ndim - rank] for x, rank in operands])
    if not batch:
        return function(*[x for x, _ in operands])
    if max(operands[0][0].shape[-2:]) < _LARGE_MATRIX < math.prod(batch):
        return NotImplemented
    arrays = [np.broadcast_to(x, (*batch, *x.shape[x.ndim - rank :])) for x, rank in operands]
    results = [function(*[x[index] for x in arrays]) for index in np.ndindex(*batch)]

    def stacked(parts: Any) -> Array:
        return np.reshape(parts, (*batch, *parts[0].shape))

    is_pair = isinstance(results[0], tuple)
    return tuple(map(stacked, zip(*results, strict=True))) if is_pair else stacked(results)


def _lapack(name: str, x: Array) -> Any:
    """Return a routine. SciPy's own wrappers raise or warn for a matrix that is singular."""
    linalg = scipy_module("linalg")
    return linalg and linalg.get_lapack_funcs(name, dtype=x.dtype)


def _solve_triangular(a: Array, b: Array, *, upper: bool, unit_diagonal: bool) -> Array:
    def solve(a: Array, b: Array) -> Array:
        # LAPACK reads by columns, so it gets the transpose, which saves a copy.
        x, singular = routine(a.T, b, lower=upper, trans=1, unitdiag=unit_diagonal)
        return np.full_like(x, np.nan) if singular else x

    routine = _lapack("trtrs", a)
    return _each_matrix(solve, (a, 2), (b, 2)) if routine else NotImplemented


def _lu_factor(a: Array) -> Any:
    routine = _lapack("getrf", a)
    return _each_matrix(lambda a: routine(a)[:2], (a, 2)) if routine else NotImplemented


def _lu_solve(lu: Array, pivots: Array, b: Array) -> Array:
    if not (routine := _lapack("getrs", lu)):
        return NotImplemented
    # The routine changes its pivots while it runs, so threads must not share them.
    return _each_matrix(
        lambda lu, pivots, b: routine(lu, pivots.astype("i"), b)[0], (lu, 2), (pivots, 1), (b, 2)
    )


def _lstsq(a: Array, b: Array, *, rtol: float) -> Array:
    # LAPACK fails on input that is not finite, and takes a tolerance of 0 or 1 for its own default.
    if not (0 < rtol < 1 and np.isfinite(a).all() and np.isfinite(b).all()):
        return NotImplemented
    return _each_matrix(lambda a, b: np.linalg.lstsq(a, b, rtol)[0], (a, 2), (b, 2))


ROWS = kernels.rows_for(
    {
        "extra.at.scatter": _scatter,
        "extra.at.slices": partial(kernels.replace_slices, xp),
        "extra.bincount": _bincount,
        "extra.convolve": _convolve,
        "extra.cumulative_max": np.maximum.accumulate,
        "extra.cumulative_min": np.minimum.accumulate,
        "extra.histogram": _histogram,
        "extra.interp": _interp,
        "extra.lstsq": _lstsq,
        "extra.sliding_windows": partial(
            kernels.strided_windows, partial(np.lib.stride_tricks.as_strided, writeable=False)
        ),
        "extra.top_k.select": partial(kernels.select, np.argpartition),
    }
) | {
    "extra.lu_factor": native(_lu_factor, FROM_SCIPY),
    "extra.lu_solve": native(_lu_solve, FROM_SCIPY),
    "extra.solve_triangular": native(_solve_triangular, FROM_SCIPY),
    "sparse.matmul": native(accurately(kit, sparse.product), FROM_SCIPY),
}
