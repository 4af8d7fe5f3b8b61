"""Rules for products, which hold where a factor is zero. Libraries divide by the factors."""

from functools import partial
from typing import Any

from ctp._base.types import XP, Array, Axes, DType
from ctp._portable.arguments import axes_of, count_along, only_axis
from ctp._portable.derivatives.attaching import following
from ctp._portable.sums import with_initial
from ctp._portable.toolkit import Toolkit
from ctp._seam.table import Function


def _running_product(xp: XP, x: Array) -> Array:
    """Along the last axis, by multiplications alone: Hillis and Steele's scan (1986)."""
    for step in (2**k for k in range(max(x.shape[-1] - 1, 0).bit_length())):
        x = xp.concat([x[..., :step], x[..., step:] * x[..., :-step]], axis=-1)
    return x


def products_of_others(xp: XP, x: Array) -> Array:
    """Return for each element the product of the others along the last axis."""

    def before(x: Array) -> Array:
        return with_initial(xp, _running_product(xp, x[..., :-1]), x.ndim - 1, 1)

    flip = partial(xp.flip, axis=-1)
    return before(x) * flip(before(flip(x)))


def prod(
    kit: Toolkit,
    native: Function,
    x: Array,
    /,
    *,
    axis: Axes = None,
    dtype: DType = None,
    keepdims: bool = False,
) -> Array:
    xp, axes = kit.xp, axes_of(axis, x.ndim)
    value = native(kit.stop_gradient(x), axis=axis, dtype=dtype, keepdims=keepdims)
    if 0 in x.shape:
        return value
    kept = [a for a in range(x.ndim) if a not in axes]
    rows = xp.reshape(xp.permute_dims(x, (*kept, *axes)), (-1, count_along(x.shape, axes)))
    while (half := rows.shape[1] // 2) > 0:
        rows = xp.concat([rows[:, :half] * rows[:, half : 2 * half], rows[:, 2 * half :]], axis=1)
    return following(kit, value, xp.astype(xp.reshape(rows, value.shape), value.dtype))


def cumulative_prod(
    kit: Toolkit,
    native: Function,
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType = None,
    include_initial: bool = False,
) -> Array:
    xp = kit.xp
    options: dict[str, Any] = {"dtype": dtype, "include_initial": include_initial}
    value, axis = native(kit.stop_gradient(x), axis=axis, **options), only_axis(axis, x.ndim or 1)
    rows = xp.moveaxis(x, axis, -1) if x.ndim else x[None]
    formula = xp.moveaxis(_running_product(xp, rows), -1, axis)
    formula = with_initial(xp, formula, axis, 1) if include_initial else formula
    return following(kit, value, xp.astype(formula, value.dtype))
