"""The mean, the variance and the norm, whose intermediate values must stay in range.

Each has a plain formula, on the namespace's accurate `sum`. If that may have overflowed or
underflowed, it is done again in double precision, or else on scaled values. The adapter knows how
to tell: see `Transforms.unless_doubtful`.

`where` is a mask of the elements that count, and `dtype` names that of the result.
"""

import math
from collections.abc import Callable
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.types import XP, Array, Axes
from ctp._portable import exact
from ctp._portable.arguments import axes_of, count_along
from ctp._portable.toolkit import Toolkit

#: Computes a result from an array, in the floating dtype of this name.
Formula = Callable[[Array, str], Array]
#: No array is so long that its sum overflows after this.
_SHRINK = 2.0**-48


def mean(
    kit: Toolkit,
    x: Array,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    where: Array = None,
    dtype: str | None = None,
) -> Array:
    """The arithmetic mean."""
    xp, axes, dtypes = kit.xp, axes_of(axis, x.ndim), kit.adapter.dtypes
    floating = _floating(kit, x)

    def plain(x: Array, working: str) -> Array:
        native = dtypes.native_for(working, x)
        total = xp.sum(_masked(xp, x, where), axis=axes, dtype=native, keepdims=keepdims)
        return xp.divide(total, _divisor(kit, x, axes, keepdims, where, working))

    def scaled(x: Array, working: str) -> Array:
        result = plain(x, working)
        return xp.where(xp.isfinite(result), result, plain(x * _SHRINK, working) * (1 / _SHRINK))

    working = _working(floating, dtype)
    if kit.dtype(x) in (*_dtypes.INTEGER, "bool", "float16"):  # Their sums stay in range.
        return kit.cast(plain(x, working), dtype or floating)
    return kit.cast(_in_range(kit, plain, scaled, x, working, 0), dtype or floating)


def variance(
    kit: Toolkit,
    x: Array,
    /,
    *,
    root: bool = False,
    axis: Axes = None,
    correction: Any = 0.0,
    keepdims: bool = False,
    where: Array = None,
    centre: Array = None,
    dtype: str | None = None,
) -> Array:
    """The variance or its root, about the mean or a given `centre`, over `N - correction`."""
    xp, axes, floating = kit.xp, axes_of(axis, x.ndim), _floating(kit, x)
    working = _working(floating, dtype)
    if centre is not None:
        x = kit.cast(x, working) - xp.astype(centre, kit.adapter.dtypes.native_for(working, x))
    elif kit.dtype(x) in _dtypes.INTEGER and not _dtypes.holds(working, kit.dtype(x)):
        x = exact.difference(kit, x, origin(kit, x, axes, where), working)

    def plain(x: Array, working: str) -> Array:
        x = kit.cast(x, working)
        if centre is None:
            x = _masked(xp, x - origin(kit, x, axes, where), where)
            count = _divisor(kit, x, axes, True, where, working)
            x -= xp.sum(x, axis=axes, keepdims=True) / count
        total = xp.sum(_squares(kit, _masked(xp, x, where)), axis=axes, keepdims=keepdims)
        result = xp.divide(total, _divisor(kit, x, axes, keepdims, where, working, correction))
        return _root(kit, result) if root else result

    def scaled(x: Array, working: str) -> Array:
        # A variance that is in range needs little scaling, and its derivative would bear no more.
        limits = None if root else (math.sqrt(_SHRINK), 1.0)
        x, scale = _rescaled(kit, _masked(xp, kit.cast(x, working), where), axes, keepdims, limits)
        return plain(x, working) / scale if root else plain(x, working) / scale / scale

    # If the squares underflow, so does the variance, but not its root.
    least = _least_root(working) if root else 0
    result = _in_range(kit, plain, scaled, x, working, least)
    return kit.cast(result, dtype or _dtypes.REAL_PART[floating])


def vector_norm(
    kit: Toolkit, x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """The p-norm over one or more axes."""
    xp, axes, floating = kit.xp, axes_of(axis, x.ndim), _floating(kit, x)
    working = _working(floating, None)
    over: dict[str, Any] = {"axis": axes, "keepdims": keepdims}

    def length(x: Array, working: str) -> Array:
        return _root(kit, xp.sum(_squares(kit, kit.cast(x, working)), **over))

    def scaled_length(x: Array, working: str) -> Array:
        x, scale = _rescaled(kit, kit.cast(x, working), axes, keepdims)
        return length(x, working) / scale

    if ord in (2, None):
        norm = _in_range(kit, length, scaled_length, x, working, _least_root(working))
    elif ord == 0:
        norm = xp.count_nonzero(x, **over)
    else:
        sizes = xp.abs(kit.cast(x, working))
        if ord == 1 or count_along(x.shape, axes) == 0:
            norm = xp.sum(sizes, **over) + (math.inf if ord < 0 else 0.0)
        elif math.isinf(ord):
            norm = (xp.max if ord > 0 else xp.min)(sizes, **over)
        else:
            # Relative to the element that dominates, no power leaves the range.
            unit = (xp.max if ord > 0 else xp.min)(
                kit.stop_gradient(sizes), axis=axes, keepdims=True
            )
            unit = xp.where(xp.isfinite(unit) & (unit > 0), unit, 1.0)
            total = xp.sum(xp.divide(sizes, unit) ** ord, **over)
            is_zero = (total == 0) & (ord > 0)  # Its slope is then 0, and not NaN.
            norm = xp.where(is_zero, 0.0, xp.where(is_zero, 1.0, total) ** (1 / ord))
            norm = norm * xp.reshape(unit, norm.shape)
    return kit.cast(norm, _dtypes.REAL_PART[floating])


def _floating(kit: Toolkit, x: Array) -> str:
    dtype = kit.dtype(x)
    return dtype if dtype in _dtypes.FLOATING else kit.default_dtype("real floating", x)


def _working(floating: str, wanted: str | None) -> str:
    """Return the dtype to compute in, which has at least single precision."""
    working = _dtypes.promote(floating, "float32")
    return _dtypes.promote(working, _dtypes.REAL_PART.get(wanted or "", "float32"))


def _least_root(dtype: str) -> float:
    """Return a root above which it does not show that some of the squares underflowed."""
    return _dtypes.smallest_normal(dtype) ** 0.25


def _in_range(
    kit: Toolkit, plain: Formula, scaled: Formula, x: Array, working: str, least: float
) -> Array:
    def careful(x: Array) -> Array:
        if 0 in x.shape:
            return plain(x, working)
        if (wider := kit.widest(working, x)) == working:
            return scaled(x, working)
        result = plain(x, wider)
        is_real = kit.dtype(result) in _dtypes.REAL
        return kit.cast(result, _dtypes.REAL_PART[working] if is_real else working)

    return kit.adapter.transforms.unless_doubtful(lambda x: plain(x, working), careful, x, least)


def _masked(xp: XP, x: Array, where: Array) -> Array:
    return x if where is None else xp.where(where, x, xp.zeros_like(x))


def _divisor(
    kit: Toolkit,
    x: Array,
    axes: tuple[int, ...],
    keepdims: bool,
    where: Array,
    working: str,
    correction: Any = 0,
) -> Any:
    """Return the number of elements that count, less `correction`; or NaN if none are left."""
    xp = kit.xp
    if where is None:
        count = float(count_along(x.shape, axes))
    else:
        count = xp.count_nonzero(xp.broadcast_to(where, x.shape), axis=axes, keepdims=keepdims)
        count = kit.cast(count, _dtypes.REAL_PART[working])
    left = count - correction
    if isinstance(left, float):
        return left if left > 0 and count > 0 else math.nan
    return xp.where((left > 0) & (count > 0), left, math.nan)


def origin(kit: Toolkit, x: Array, axes: tuple[int, ...], where: Array) -> Array:
    """Return one of the elements that count, with the axes kept, from which to measure the others.

    The mean of data far from zero is rounded by a large part of the deviation. To subtract one of
    the elements first is exact for such data, and gives a constant a variance of exactly 0.
    """
    xp, x = kit.xp, kit.stop_gradient(x)
    if 0 in x.shape:
        return xp.sum(x, axis=axes, dtype=x.dtype, keepdims=True)
    if where is None:
        return x[(*[slice(0, 1) if a in axes else slice(None) for a in range(x.ndim)], ...)]
    lowest = _dtypes.INTEGER_RANGE.get(kit.dtype(x), (-math.inf,))[0]
    lowest = False if kit.dtype(x) == "bool" else lowest
    return xp.max(xp.where(where, x, lowest), axis=axes, keepdims=True)


def _squares(kit: Toolkit, x: Array) -> Array:
    xp = kit.xp
    if kit.dtype(x) in _dtypes.COMPLEX:
        return xp.square(xp.real(x)) + xp.square(xp.imag(x))
    return xp.square(x)


def _root(kit: Toolkit, squares: Array) -> Array:
    return root(kit.xp, squares) if kit.adapter.transforms.tracer else kit.xp.sqrt(squares)


def root(xp: XP, squares: Array) -> Array:
    """Return the square root, with a derivative of 0, and not NaN, at 0."""
    zero = squares == 0
    return xp.where(zero, 0.0, xp.sqrt(xp.where(zero, 1.0, squares)))


def safe_scale(xp: XP, largest: Array) -> Array:
    """Return a power of two that brings `largest` where its square, and sums of such, are in range.

    It is chosen by comparisons, so that no gradient passes through it.
    """
    exponent = 1023 if largest.dtype == xp.float64 else 127
    factor = xp.full_like(largest, 2.0 ** int(0.66 * exponent))
    scale = xp.where((largest > 0) & (largest < 2.0 ** -int(0.3 * exponent)), factor, 1.0)
    return xp.where(largest > 2.0 ** int(0.35 * exponent), 1 / factor, scale)


def _rescaled(
    kit: Toolkit, x: Array, axes: tuple[int, ...], keepdims: bool, limits: Any = None
) -> tuple[Array, Array]:
    """Return `x` times its `safe_scale`, and that scale in the shape of the result."""
    xp, values = kit.xp, kit.stop_gradient(x)
    parts = (xp.real(values), xp.imag(values)) if kit.dtype(x) in _dtypes.COMPLEX else (values,)
    # Two reductions, which are quicker than a temporary for `abs`.
    ends = [end(part, axis=axes, keepdims=True) for part in parts for end in (xp.max, xp.min)]
    largest = xp.max(xp.abs(xp.stack(ends)), axis=0)
    scale = safe_scale(xp, largest)
    scale = scale if limits is None else xp.clip(scale, *limits)
    # A complex product would make NaN of an infinity, so that is left as it is.
    x = x * scale if len(parts) == 1 else xp.where(xp.isfinite(x), x * scale, x)
    return x, scale if keepdims else xp.squeeze(scale, axis=axes)
