"""`lstsq`."""

import math
from functools import partial

from ctp._base import dtypes as _dtypes
from ctp._base.types import Array
from ctp._portable import arguments
from ctp._portable.dispatch import portable, public
from ctp._portable.linalg import is_well_conditioned
from ctp._portable.toolkit import Toolkit
from ctp.extra._systems import solved

#: For a wider matrix, to compare each pair of columns would take too much memory.
_MOST_COLUMNS = 1024


@public
def lstsq(kit: Toolkit, a: Array, b: Array, /, *, rtol: float | None = None) -> Array:
    """Find the `x` of least norm among those that bring `a @ x` closest to `b`.

    Parameters
    ----------
    a : array
        Shape (..., m, n), of any rank.
    b : array
        Shape (m,) or (..., m, k). Batches broadcast.
    rtol : float, optional
        Singular values up to this times the largest count as zero. By default the columns are
        scaled alike first, and only what is at the level of their rounding counts as zero.

    Returns
    -------
    array
        Shape (n,) or (..., n, k). NaN where `a` is not finite.

    Examples
    --------
    >>> import ctp
    >>> a, b = ctp.tensor("numpy", [[1, 1], [1, 1]]), ctp.tensor("numpy", [1, 3])
    >>> ctp.extra.lstsq(a, b).round(6)
    array([1., 1.])
    """
    solve = partial(_by_default, kit)
    if rtol is not None:
        solve = partial(_lstsq, kit, rtol=arguments.number(rtol, "rtol=", least=0))
    return solved(kit, solve, a, b, square=False)


@portable("extra.lstsq.default", compiled=False)
def _by_default(kit: Toolkit, a: Array, b: Array) -> Array:
    m, n = arguments.known(kit.shape(a)[-2:], "lstsq without rtol=")
    dtype, wide = kit.dtype(a), kit.widest(kit.dtype(a), a)
    rounding = _dtypes.epsilon(dtype)
    if m >= n and kit.values_of(a) is not None and kit.values_of(_is_plain(kit, a)):
        return _lstsq(kit, a, b, rtol=rounding)
    # What the factorisation adds to the rounding of the data grows with the size.
    noise = _dtypes.epsilon(wide) * max(4, math.sqrt(max(m, n)))
    a, b = kit.cast(a, wide), kit.cast(b, wide)
    if n > max(m, _MOST_COLUMNS):
        if noise < rounding:
            is_meant = _is_all_meant(kit, a, rounding)[..., None]
            a = kit.xp.where(is_meant, a, _without_rounding(kit, a, rounding))
        return _lstsq(kit, a, b, rtol=noise)
    rtol = kit.full((1,), max(rounding, noise), a, _dtypes.REAL_PART[wide])
    if noise < rounding:
        rtol = kit.xp.where(_is_all_meant(kit, a, rounding), noise, rtol)
    return _balanced(kit, a, rtol, b, noise=noise, is_wider=noise < rounding)


@portable("extra.lstsq.check")
def _is_plain(kit: Toolkit, a: Array) -> Array:
    """Ask the array's own library, as NumPy's threads would then compete with its threads."""
    return is_well_conditioned(kit.xp, kit.stop_gradient(a))


def _unit_columns(kit: Toolkit, a: Array) -> tuple[Array, Array]:
    """Return a constant matrix with the columns' directions, and their lengths."""
    xp, fixed = kit.xp, kit.stop_gradient(a)
    fixed = xp.where(xp.isfinite(fixed), fixed, 0.0)
    lengths = xp.linalg.vector_norm(fixed, axis=-2, keepdims=True)
    lengths = xp.where(xp.isfinite(lengths) & (lengths > 0), lengths, 1.0)
    return xp.divide(fixed, lengths), lengths


def _is_all_meant(kit: Toolkit, a: Array, rounding: float) -> Array:
    """Tell whether the matrix is no rounded one of a lower rank. A large row can hide that.

    In such a one, a wide gap parts the singular values that are mere rounding from the others.
    """
    xp, unit = kit.xp, _unit_columns(kit, a)[0]
    sizes = xp.linalg.svdvals(xp.matrix_transpose(_unit_columns(kit, xp.matrix_transpose(unit))[0]))
    is_real = sizes > 16 * rounding * sizes[..., :1]
    in_gap = is_real & (sizes < 256 * rounding * sizes[..., :1])
    return is_real[..., -1:] | xp.any(in_gap, axis=-1, keepdims=True)


def _without_rounding(kit: Toolkit, a: Array, rtol: float) -> Array:
    """Take from a wide matrix the directions in which each column has only its own rounding."""
    xp, (unit, lengths) = kit.xp, _unit_columns(kit, a)
    u, s, vh = xp.linalg.svd(unit, full_matrices=False)
    small = xp.where(s > rtol * s[..., :1], 0.0, s)
    return a - xp.matmul(u * small[..., None, :], vh) * lengths


@portable("extra.lstsq.balance")
def _balanced(
    kit: Toolkit, a: Array, rtol: Array, b: Array, *, noise: float, is_wider: bool
) -> Array:
    """Judge the rank with columns of length 1, so that none is dropped merely for being small."""
    xp, (unit, lengths) = kit.xp, _unit_columns(kit, a)
    inverse = xp.linalg.pinv(unit, rtol=rtol[..., 0])
    projection = xp.matmul(inverse, unit)
    if is_wider:  # What is only the data's rounding goes now, and cannot be taken for a column.
        dropped = unit - xp.matmul(unit, projection)
        a, blur = a - dropped * lengths, noise + xp.linalg.matrix_norm(dropped, keepdims=True)
    else:
        blur = noise
    # Columns that depend on one another need one scale, or the solution's norm would not be least.
    error = 2 * blur * xp.linalg.vector_norm(inverse, axis=-1, keepdims=True)
    is_linked = xp.abs(projection) > error
    shared = xp.max(xp.where(is_linked, lengths, 0.0), axis=-1)[..., None, :]
    scales = 2.0 ** -xp.round(xp.log2(xp.maximum(shared, lengths)))
    return _lstsq(kit, a * scales, b, rtol=noise) * xp.matrix_transpose(scales)


@portable("extra.lstsq")
def _lstsq(kit: Toolkit, a: Array, b: Array, *, rtol: float) -> Array:
    xp = kit.xp
    finite = xp.all(xp.isfinite(a), axis=(-2, -1), keepdims=True)
    a = xp.where(finite, a, 0.0)
    # Unlike `svd`, `pinv` has derivatives where singular values repeat.
    inverse = xp.linalg.pinv(a, rtol=rtol)
    x = xp.matmul(inverse, b)
    # A product with an inverse leaves a larger residual than a solver does. This removes it.
    return xp.where(finite, x + xp.matmul(inverse, b - xp.matmul(a, x)), math.nan)
