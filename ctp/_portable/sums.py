"""Sums that stay accurate on long axes.

Adding n numbers one by one loses about n roundings: 20 million float32 ones sum to 16,777,216.
Adding blocks, then blocks of those sums, loses a few hundred at most.
"""

import math
from collections.abc import Callable

from ctp._base.types import XP, Array, DType
from ctp._portable.arguments import count_along, only_axis, reduced_shape
from ctp._portable.arrays import along, device_keyword, is_complex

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
    shape = reduced_shape(x.shape, axes, keepdims)
    while count_along(x.shape, axes) > LONGEST_RUN:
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
    return xp.reshape(native(x, axes), shape)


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


def vecdot(xp: XP, x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The dot product of vectors along `axis`, with `x1` conjugated."""
    if axis >= 0:  # Beyond the standard: an axis of each array, before broadcasting.
        x1, x2, axis = xp.moveaxis(x1, axis, -1), xp.moveaxis(x2, axis, -1), -1
    if min(x1.ndim, x2.ndim) < -axis or x1.shape[axis] != x2.shape[axis]:
        raise ValueError(f"vecdot needs vectors of one length, not {x1.shape} and {x2.shape}.")
    dtype = xp.result_type(x1, x2)
    if xp.isdtype(dtype, "real floating") and xp.finfo(dtype).bits < 32:
        x1 = xp.astype(x1, xp.float32)
    products = xp.multiply(xp.conj(x1) if is_complex(xp, x1) else x1, x2)
    return xp.astype(xp.sum(products, axis=axis), dtype, copy=False)
