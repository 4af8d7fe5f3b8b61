"""Means, variances and norms, whose sums and squares stay in range.

The range comes from double precision where that is cheap, and otherwise from a scale.
"""

import math
from collections.abc import Callable
from functools import reduce

import mlx.core as mx

from ctp._adapter_api import Array, Axes
from ctp_adapters.common import reductions
from ctp_adapters.common.arguments import along, axes_of
from ctp_adapters.common.reductions import LONGEST_RUN
from ctp_adapters.mlx._adapter import xp
from ctp_adapters.mlx._dtypes import INTEGERS, REAL_FLOATS
from ctp_adapters.mlx._streams import has_float64

#: Below this many elements, the number of operations matters more than their passes over memory.
_LARGE = 2**15
#: Below this many, a copy in double precision stays in the cache.
_CACHED = 2**17
_MOST_ROWS = 128
_SINGLE_RANGE = frozenset({mx.bfloat16, mx.float32})


def _foldable(x: Array, axes: tuple[int, ...]) -> int | None:
    """Return a long axis whose elements lie so close together that MLX reduces it slowly."""
    for axis in axes if x.size >= _LARGE else ():
        if x.shape[axis] >= 512 and math.prod(x.shape[axis + 1 :]) < 16:
            return axis
    return None


def _folded(native: Callable[..., Array], x: Array, axis: int | None) -> Array:
    """Shorten an axis by reducing its pieces side by side, which is twice as quick."""
    if axis is None:
        return x
    x, n = mx.contiguous(x), x.shape[axis]
    most = min(_MOST_ROWS, n // 64)
    rows = next((r for r in range(most, most // 2, -1) if n % r == 0), most)
    whole = n - n % rows
    head = native(mx.unflatten(along(x, axis, 0, whole), axis, (rows, -1)), axis)
    return head if whole == n else mx.concatenate([head, along(x, axis, whole, n)], axis)


def _sum(x: Array, axes: tuple[int, ...]) -> Array:
    if x.size <= LONGEST_RUN:
        return x.sum(axes, True)
    return reductions.blocked_sum(mx, mx.sum, _folded(mx.sum, x, _foldable(x, axes)), axes, True)


def _count(x: Array, axes: tuple[int, ...]) -> int:
    return math.prod([x.shape[a] for a in axes])


def mean(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The arithmetic mean. Its sum is kept in range where that takes no noticeable time."""
    dtype = x.dtype
    if x.size < _LARGE and dtype in _SINGLE_RANGE and has_float64():
        return x.astype(mx.float64).mean(axis, keepdims).astype(dtype)
    axes = axes_of(axis, x.ndim)
    if x.size <= 4 * LONGEST_RUN and dtype in (mx.float64, mx.complex64):
        count = _count(x, axes)
        scale = 0.5 ** count.bit_length()
        return xp.sum(x * scale, axis=axes, keepdims=keepdims) / (count * scale)
    if dtype in _SINGLE_RANGE and has_float64() and (long := _foldable(x, axes)) is not None:
        # Folding saves the time that scaling takes.
        sums = _folded(mx.sum, x.astype(mx.float32) * (1 / _MOST_ROWS), long).astype(mx.float64)
        return (sums.sum(axes, keepdims) * _MOST_ROWS / _count(x, axes)).astype(dtype)
    return reductions.mean(xp, x, axis=axis, keepdims=keepdims)


def _real_parts(x: Array) -> list[Array]:
    return [x.real, x.imag] if x.dtype == mx.complex64 else [x]


def _parts(x: Array, axes: tuple[int, ...]) -> tuple[list[Array], Array | None]:
    """Return the real parts of `x` times a scale, or in double precision and with no scale."""
    parts = _real_parts(x)
    wide = mx.float64 if x.dtype == mx.float64 else mx.float32
    if x.size == 0:
        return [part.astype(wide) for part in parts], mx.array(1, wide)
    # A scale takes many small operations, for each result. Doubles take twice the memory.
    widen = x.size < _CACHED or _count(x, axes) < 64 or x.dtype in INTEGERS
    if widen and wide == mx.float32 and has_float64():
        return [part.astype(mx.float64) for part in parts], None
    long = _foldable(x, axes)
    parts = [(part if long is None else mx.contiguous(part)).astype(wide) for part in parts]
    ends = [
        mx.abs(extreme(_folded(extreme, mx.stop_gradient(part), long), axes, True))
        for part in parts
        for extreme in (mx.max, mx.min)
    ]
    scale = reductions.safe_scale(xp, reduce(mx.maximum, ends))
    return [part * scale for part in parts], scale


def _sum_of_squares(parts: list[Array], axes: tuple[int, ...]) -> Array:
    return reduce(mx.add, [_sum(mx.square(part), axes) for part in parts])


def _root(squares: Array, scale: Array | None) -> Array:
    if scale is None:
        # The term rounds away in single precision, and makes the derivative at 0 not NaN but 0.
        return mx.sqrt(squares + 1e-200)
    return reductions.root(xp, squares) / scale


def _finished(result: Array, x: Array, axes: tuple[int, ...], keepdims: bool) -> Array:
    result = result.astype(x.dtype if x.dtype in REAL_FLOATS else mx.float32)
    return result if keepdims else result.squeeze(axes)


def _variance(x: Array, axes: tuple[int, ...], correction: float) -> tuple[Array, Array | None]:
    parts, scale = _parts(x, axes)
    if scale is not None:
        # From `x` and not from the scaled parts, which MLX can then overwrite.
        origins = _real_parts(reductions.first_along(x, axes))
        parts = [part - origin * scale for part, origin in zip(parts, origins, strict=True)]
    count = float(_count(x, axes))
    squares = _sum_of_squares([part - _sum(part, axes) / count for part in parts], axes)
    return squares / (float(count - correction) if count > correction else math.nan), scale


def var(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The variance, with `N - correction` for a divisor."""
    axes = axes_of(axis, x.ndim)
    result, scale = _variance(x, axes, correction)
    return _finished(result if scale is None else result / scale / scale, x, axes, keepdims)


def std(
    x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The standard deviation, with `N - correction` for the variance's divisor."""
    axes = axes_of(axis, x.ndim)
    return _finished(_root(*_variance(x, axes, correction)), x, axes, keepdims)


def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    """The p-norm over one or more axes."""
    if ord != 2:
        return reductions.vector_norm(xp, x, axis=axis, keepdims=keepdims, ord=ord)
    if x.size < _LARGE and x.dtype in _SINGLE_RANGE and has_float64():
        return _root(x.astype(mx.float64).square().sum(axis, keepdims), None).astype(x.dtype)
    axes = axes_of(axis, x.ndim)
    parts, scale = _parts(x, axes)
    return _finished(_root(_sum_of_squares(parts, axes), scale), x, axes, keepdims)
