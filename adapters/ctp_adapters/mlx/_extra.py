"""The rows of `ctp.extra` and `ctp.special`."""

import math
from functools import partial
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array
from ctp._portable import kernels
from ctp_adapters.mlx._adapter import xp
from ctp_adapters.mlx._batching import batched
from ctp_adapters.mlx._keys import native_at, native_set
from ctp_adapters.mlx._streams import for_scattering


def _copy_with(x: Array, key: Any, values: Array) -> Array:
    result = mx.array(x)
    native_set(result, key, values)
    return result


def _update(x: Array, rows: Array, values: Array, operation: str) -> Array:
    rows, values = mx.stop_gradient(rows), mx.broadcast_to(values, (rows.size, *x.shape[1:]))
    with for_scattering(x.dtype):
        if operation == "set":
            return _copy_with(x, rows, values)
        return getattr(native_at(x)[rows], operation)(values)


def _scatter(x: Array, rows: Array, values: Array, *, operation: str, drops: bool) -> Array:
    if operation == "multiply" and mx.issubdtype(x.dtype, mx.inexact):
        return NotImplemented  # It has no derivative.
    update = partial(kernels.scatter, xp, _update, drops=drops)
    result = update(x, rows, values, operation=operation)
    if operation in ("minimum", "maximum") and mx.issubdtype(x.dtype, mx.floating):
        has_nan = update(mx.isnan(x), rows, mx.isnan(values), operation="maximum")
        return mx.where(has_nan, mx.nan, result)  # Its extremes pass over a NaN.
    return result


def _select(x: Array, *, k: int, largest: bool) -> Array:
    indices = kernels.select(mx.argpartition, mx.stop_gradient(x), k=k, largest=largest)
    return indices.astype(mx.int32)


@batched
def _real_lu_factor(a: Array) -> list[Array]:
    # MLX 0.32.5 misstates the size of the factors' memory, and the next operation writes past it.
    return [mx.contiguous(x) for x in mx.linalg.lu_factor(a, stream=mx.cpu)]


def _lu_factor(a: Array) -> Any:
    return NotImplemented if a.dtype == mx.complex64 else tuple(_real_lu_factor(a))


def _erfinv(x: Array) -> Array:
    return mx.erfinv(x) if x.dtype == mx.float32 else NotImplemented  # It has only that precision.


def _windows(x: Array, *, axis: int, size: int, step: int) -> Array:
    """MLX counts strides in elements, as if `x` had no gaps."""
    shape, strides = [*x.shape, size], [math.prod(x.shape[a + 1 :]) for a in [*range(x.ndim), axis]]
    shape[axis], strides[axis] = (shape[axis] - size) // step + 1, strides[axis] * step
    return mx.as_strided(x, shape, strides) if 0 < math.prod(shape) < 2**31 else NotImplemented


# `mx.erf` has no digit right near zero, and `mx.logsumexp` and `mx.softmax` add one by one.
ROWS = kernels.rows_for(
    {
        "extra.at.scatter": _scatter,
        "extra.at.slices": lambda x, values, slices: _copy_with(x, slices, values),
        "extra.cumulative_max": lambda x, axis: mx.cummax(x, axis),
        "extra.cumulative_min": lambda x, axis: mx.cummin(x, axis),
        "extra.lu_factor": _lu_factor,
        "extra.sliding_windows": _windows,
        "extra.top_k.select": _select,
        "special.erfinv": _erfinv,
        "special.expit": mx.sigmoid,
    }
)
