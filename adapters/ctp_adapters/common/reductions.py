"""Sums that stay accurate on long axes, and the statistics that are built on them.

Adding n numbers one by one loses about n roundings: 20 million float32 ones sum to 16,777,216.
Adding blocks, then blocks of those sums, loses a few hundred at most.
"""

import math
from collections.abc import Callable
from typing import Any

from ctp._adapter_api import XP, Array, Axes, DType
from ctp_adapters.common.arguments import along, axes_of, device_keyword, is_complex, only_axis

#: The most numbers that are added one by one. In float32 they are then within 3e-6.
LONGEST_RUN = 256

Reduce = Callable[..., Array]


def _block_length(n: int) -> int:
    """Prefer a divisor of `n`: a remainder costs a slice, or for a running sum a copy."""
    usual = LONGEST_RUN // 2
    return next((b for b in range(LONGEST_RUN, usual // 2, -1) if n % b == 0), usual)


def _split(xp: XP, x: Array, axis: int) -> tuple[Array, Array | None]:
    """Return the whole blocks of an axis, as two axes, and what is left over."""
    n = x.shape[axis]
    length = _block_length(n)
    whole = n - n % length
    head = x if whole == n else along(x, axis, 0, whole)
    blocks = xp.reshape(head, (*x.shape[:axis], n // length, length, *x.shape[axis + 1 :]))
    return blocks, None if whole == n else along(x, axis, whole, n)


def blocked_sum(xp: XP, native: Reduce, x: Array, axes: tuple[int, ...], keepdims: bool) -> Array:
    """Sum over `axes`, giving `native(x, axis, keepdims=...)` no long run to add."""
    shape = [1 if a in axes else n for a, n in enumerate(x.shape) if keepdims or a not in axes]
    while math.prod([x.shape[a] for a in axes]) > LONGEST_RUN:
        # The last axis that is worth a pass: usually the one that is contiguous.
        long = [a for a in axes if x.shape[a] >= LONGEST_RUN // 4]
        axis = max(long) if long else max(axes, key=lambda a: x.shape[a])
        if x.shape[axis] <= LONGEST_RUN:
            x = native(x, axis, keepdims=True)
            continue
        blocks, rest = _split(xp, x, axis)
        x = native(blocks, axis + 1)
        if rest is not None:
            x = xp.concat([x, native(rest, axis, keepdims=True)], axis=axis)
    return xp.reshape(native(x, axes), tuple(shape))


def blocked_cumulative_sum(xp: XP, native: Reduce, x: Array, axis: int) -> Array:
    """Return running sums, giving `native(x, axis)` no long run to add."""
    if x.shape[axis] <= LONGEST_RUN:
        return native(x, axis)
    blocks, rest = _split(xp, x, axis)
    inner = native(blocks, axis + 1)
    length, count = blocks.shape[axis + 1], blocks.shape[axis]
    # Summed anew: a slice of `inner` would keep a lazy library from adding to it in place.
    totals = blocked_cumulative_sum(xp, native, xp.sum(blocks, axis=axis + 1, keepdims=True), axis)
    before = with_initial(xp, along(totals, axis, 0, count - 1), axis, 0)
    head = xp.reshape(
        _add_to_blocks(xp, inner, before, axis),
        (*x.shape[:axis], count * length, *x.shape[axis + 1 :]),
    )
    if rest is None:
        return head
    last = xp.squeeze(along(totals, axis, count - 1, count), axis=axis)
    return xp.concat([head, native(rest, axis) + last], axis=axis)


def _add_to_blocks(xp: XP, blocks: Array, offsets: Array, axis: int) -> Array:
    """Add to each block its offset. Rows of a few elements are slow, so several go as one."""
    length, width = blocks.shape[axis + 1], math.prod(blocks.shape[axis + 2 :])
    if not 1 < width < 16:
        return blocks + offsets
    rows = next(n for n in range(32, 0, -1) if length % n == 0)
    outer = blocks.shape[: axis + 1]
    offsets = xp.tile(xp.reshape(offsets, (*outer, 1, width)), (rows,))
    return xp.reshape(blocks, (*outer, length // rows, rows * width)) + offsets


def with_initial(xp: XP, x: Array, axis: int, value: int) -> Array:
    shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    return xp.concat([xp.full(shape, value, dtype=x.dtype, **device_keyword(x)), x], axis=axis)


def cumulative(
    xp: XP,
    scan: Callable[[Array, int, DType], Array],
    identity: int,
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType = None,
    include_initial: bool = False,
) -> Array:
    """The running sum or product along an axis."""
    if x.ndim == 0:
        x = xp.reshape(x, (1,))
    axis = only_axis(axis, x.ndim)
    result = scan(x, axis, dtype)
    return with_initial(xp, result, axis, identity) if include_initial else result


def _widened(xp: XP, x: Array) -> tuple[Array, DType]:
    """Return `x` in a dtype that will not overflow at once, and the dtype of the result."""
    if x.dtype == xp.float32:  # The questions below take longer than a small sum.
        return x, x.dtype
    if not xp.isdtype(x.dtype, ("real floating", "complex floating")):
        dtype = xp.__array_namespace_info__().default_dtypes()["real floating"]
        return xp.astype(x, dtype), dtype
    return (xp.astype(x, xp.float32) if xp.finfo(x.dtype).bits < 32 else x), x.dtype


def _narrowed(xp: XP, result: Array, dtype: DType) -> Array:
    """Undo `_widened`, for a result that is real whatever the input."""
    return xp.astype(result, dtype if dtype == xp.float32 else xp.finfo(dtype).dtype, copy=False)


def _count(x: Array, axis: Axes) -> int:
    return math.prod([x.shape[a] for a in axes_of(axis, x.ndim)])


def _squares(xp: XP, x: Array) -> Array:
    return xp.square(xp.real(x)) + xp.square(xp.imag(x)) if is_complex(xp, x) else xp.square(x)


def safe_scale(xp: XP, largest: Array) -> Array:
    """Return a power of two that brings `largest` where its square, and sums of such, are in range.

    It is chosen by comparisons, so that no gradient passes through it.
    """
    exponent = 1023 if largest.dtype == xp.float64 else 127
    factor = xp.full_like(largest, 2.0 ** int(0.66 * exponent))
    scale = xp.where((largest > 0) & (largest < 2.0 ** -int(0.3 * exponent)), factor, 1.0)
    return xp.where(largest > 2.0 ** int(0.35 * exponent), 1 / factor, scale)


def root(xp: XP, squares: Array) -> Array:
    """Return the square root, with a derivative of 0, and not NaN, at 0."""
    zero = squares == 0
    return xp.where(zero, 0.0, xp.sqrt(xp.where(zero, 1.0, squares)))


def _largest(xp: XP, x: Array, axis: Axes) -> Array:
    """Return the largest magnitude along the axes, which are kept."""
    if is_complex(xp, x):
        return xp.maximum(_largest(xp, xp.real(x), axis), _largest(xp, xp.imag(x), axis))
    # Two reductions, which are quicker than a temporary for `abs`.
    return xp.maximum(xp.max(x, axis=axis, keepdims=True), -xp.min(x, axis=axis, keepdims=True))


def _rescaled(xp: XP, x: Array, axis: Axes) -> tuple[Array, Any]:
    """Return `x` times its `safe_scale`, and that scale."""
    if 0 in x.shape:
        return x, 1.0
    scale = safe_scale(xp, _largest(xp, x, axis))
    return x * scale, scale


def _without_axes(xp: XP, result: Array, axis: Axes, keepdims: bool) -> Array:
    return result if keepdims else xp.squeeze(result, axis=axes_of(axis, result.ndim))


def mean(xp: XP, x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The arithmetic mean."""
    x, dtype = _widened(xp, x)
    total = xp.sum(x, axis=axis, keepdims=keepdims)
    return xp.astype(total / float(_count(x, axis)), dtype, copy=False)


def mended_mean(xp: XP, average: Callable[[Array], Array], x: Array, plain: Array) -> Array:
    """Return `plain`, which is `average(x)`, but average scaled values where its sum overflowed."""
    scale = 2.0**-48  # No array is long enough for a sum to overflow after this.
    return xp.where(xp.isfinite(plain), plain, average(x * scale) * (1 / scale))


def first_along(x: Array, axis: Axes) -> Array:
    """Return the first element along the axes, which are kept: the origin for a variance.

    The mean of data far from zero is rounded by a large part of the deviation. Subtracting one of
    the elements first is exact for such data, and gives a constant a variance of exactly 0.
    """
    axes = axes_of(axis, x.ndim)
    key = [slice(0, min(n, 1)) if a in axes else slice(None) for a, n in enumerate(x.shape)]
    return x[(*key, ...)]


def plain_variance(xp: XP, x: Array, axis: Axes, correction: float) -> Array:
    """Return the variance, with the axes kept, of floats whose squares are in range."""
    x = x - first_along(x, axis)
    squares = _squares(xp, x - mean(xp, x, axis=axis, keepdims=True))
    freedom = float(_count(x, axis) - correction)
    return xp.sum(squares, axis=axis, keepdims=True) / (freedom if freedom > 0 else math.nan)


def var(
    xp: XP, x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The variance, with `N - correction` for a divisor."""
    x, dtype = _widened(xp, x)
    x, scale = _rescaled(xp, x, axis)
    result = plain_variance(xp, x, axis, correction) / scale / scale
    return _narrowed(xp, _without_axes(xp, result, axis, keepdims), dtype)


def std(
    xp: XP, x: Array, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The standard deviation, with `N - correction` for the variance's divisor."""
    x, dtype = _widened(xp, x)
    x, scale = _rescaled(xp, x, axis)
    result = root(xp, plain_variance(xp, x, axis, correction)) / scale
    return _narrowed(xp, _without_axes(xp, result, axis, keepdims), dtype)


def vecdot(xp: XP, x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The dot product of vectors along `axis`, with `x1` conjugated."""
    if axis >= 0:  # Beyond the standard: an axis of each array, before broadcasting.
        x1, x2, axis = xp.moveaxis(x1, axis, -1), xp.moveaxis(x2, axis, -1), -1
    if min(x1.ndim, x2.ndim) < -axis or x1.shape[axis] != x2.shape[axis]:
        raise ValueError(f"vecdot needs vectors of one length, not {x1.shape} and {x2.shape}.")
    dtype = xp.result_type(x1, x2)
    if xp.isdtype(dtype, "real floating"):
        x1 = _widened(xp, xp.astype(x1, dtype, copy=False))[0]
    products = xp.multiply(xp.conj(x1) if is_complex(xp, x1) else x1, x2)
    return xp.astype(xp.sum(products, axis=axis), dtype, copy=False)


def vector_norm(
    xp: XP, x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """The p-norm over one or more axes."""
    x, dtype = _widened(xp, x)
    over: dict[str, Any] = {"axis": axis, "keepdims": True}
    if ord == 2:
        x, scale = _rescaled(xp, x, axis)
        norm = root(xp, xp.sum(_squares(xp, x), **over)) / scale
    elif ord == 1 or (ord > 0 and _count(x, axis) == 0):
        norm = xp.sum(xp.abs(x), **over)
    elif ord == 0:
        norm = xp.count_nonzero(x, **over)
    elif _count(x, axis) == 0:
        norm = xp.sum(xp.abs(x), **over) + math.inf
    else:
        x = xp.abs(x)
        norm = (xp.max if ord > 0 else xp.min)(x, **over)
        if not math.isinf(ord):
            # Relative to the element that dominates, no power leaves the range. The `floor` keeps
            # gradients, which would overflow, from passing through the unit.
            usable = xp.isfinite(norm) & (norm > 4 * xp.finfo(norm.dtype).smallest_normal)
            unit = xp.exp(xp.floor(xp.log(xp.where(usable, norm, 1.0)) * 1024) / 1024)
            norm = xp.sum((x / unit) ** ord, **over) ** (1 / ord) * unit
    return _narrowed(xp, _without_axes(xp, norm, axis, keepdims), dtype)
