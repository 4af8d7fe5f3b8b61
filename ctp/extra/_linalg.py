"""Solving linear systems: triangular and factorised ones."""

import math
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError, BoundsError, ShapeError
from ctp._base.types import XP, Array
from ctp._portable import arguments, exact
from ctp._portable.dispatch import portable, public
from ctp._portable.linalg import check_square
from ctp._portable.toolkit import Toolkit, require_dtype
from ctp.extra._systems import solved

#: Up to this size, a triangular system is left to the general solver.
_BLOCK = 64


@public
def solve_triangular(
    kit: Toolkit, a: Array, b: Array, /, *, upper: bool = False, unit_diagonal: bool = False
) -> Array:
    """Solve `a @ x == b` for triangular matrices.

    Parameters
    ----------
    a : array
        Shape (..., n, n). The other triangle is not read.
    b : array
        Shape (n,) or (..., n, k). Batches broadcast.
    upper : bool
        Whether `a` is upper triangular. The default fits `xp.linalg.cholesky`.
    unit_diagonal : bool
        Whether to take the diagonal for ones.

    Returns
    -------
    array
        Not finite where `a` is singular.

    Examples
    --------
    >>> import ctp
    >>> a, b = ctp.tensor("numpy", [[2, 0], [1, 4]]), ctp.tensor("numpy", [2, 9])
    >>> ctp.extra.solve_triangular(a, b)
    array([1., 2.])
    """
    options = {"upper": bool(upper), "unit_diagonal": bool(unit_diagonal)}
    return solved(kit, lambda a, b: _solve_triangular(kit, a, b, **options), a, b, square=True)


@portable("extra.solve_triangular")
def _solve_triangular(
    kit: Toolkit, a: Array, b: Array, *, upper: bool, unit_diagonal: bool
) -> Array:
    xp = kit.xp
    if upper:
        return _substitute(kit, a, b, unit_diagonal)
    flipped = _substitute(kit, xp.flip(a, axis=(-2, -1)), xp.flip(b, axis=-2), unit_diagonal)
    return xp.flip(flipped, axis=-2)


def _substitute(kit: Toolkit, a: Array, b: Array, unit_diagonal: bool) -> Array:
    """Solve upper triangular systems by halves."""
    xp = kit.xp
    if (half := a.shape[-1] // 2) > _BLOCK // 2:
        below = _substitute(kit, a[..., half:, half:], b[..., half:, :], unit_diagonal)
        rest = b[..., :half, :] - xp.matmul(a[..., :half, half:], below)
        return xp.concat(
            [_substitute(kit, a[..., :half, :half], rest, unit_diagonal), below], axis=-2
        )
    # With zeros below the diagonal, the general solver swaps no rows, and only substitutes.
    rows, columns = _grid(kit, a)
    on_diagonal, a = rows == columns, xp.where(rows <= columns, a, 0.0)
    a = xp.where(on_diagonal, 1.0, a) if unit_diagonal else a
    bad = xp.any((on_diagonal & (a == 0)) | ~xp.isfinite(a), axis=(-2, -1), keepdims=True)
    harmless = xp.where(bad, kit.cast(on_diagonal, kit.dtype(a)), a)
    return xp.where(bad, math.nan, xp.linalg.solve(harmless, b))


def _grid(kit: Toolkit, a: Array) -> tuple[Array, Array]:
    """Return the row and the column of each element of a square matrix."""
    positions = kit.arange(a.shape[-1], a)
    return positions[:, None], positions


@public
def lu_factor(kit: Toolkit, a: Array, /) -> tuple[Array, Array]:
    """Factorise square matrices, for `lu_solve`, with partial pivoting.

    Parameters
    ----------
    a : array
        Shape (..., n, n).

    Returns
    -------
    lu : array
        The upper factor, and below its diagonal the lower one, whose own diagonal is ones.
    pivots : array
        As in SciPy: step `i` swapped row `i` with row `pivots[..., i]`.

    Examples
    --------
    >>> import ctp
    >>> lu, pivots = ctp.extra.lu_factor(ctp.tensor("numpy", [[1, 3], [2, 4]]))
    >>> lu.tolist(), pivots.tolist()
    ([[2.0, 4.0], [0.5, 1.0]], [1, 1])
    """
    # The factors stay as wide as the integers need, or they would be those of another matrix.
    is_half = kit.dtype(kit.together(a)[0]) in _dtypes.HALF
    (a,) = [a] if is_half else exact.as_floats(kit, a, rounds_to_double=True)[0]
    check_square(a)
    shape, integer = kit.shape(a), kit.default_dtype("integral", a)
    if 0 in shape:
        return kit.full(shape, 0, a), kit.full(shape[:-1], 0, a, integer)
    lu, pivots = _lu_factor(kit, kit.widened(a))
    return kit.cast(lu, kit.dtype(a)), kit.cast(pivots, integer)


@portable("extra.lu_factor")
def _lu_factor(kit: Toolkit, a: Array) -> tuple[Array, Array]:
    xp = kit.xp
    (rows, columns), pivots = _grid(kit, a), []
    for j in range(a.shape[-1]):
        # LAPACK's measure of a complex number, so that the pivots are the same.
        column = kit.stop_gradient(a[..., j:, j])
        parts = [xp.real(column), xp.imag(column)] if kit.dtype(a) in _dtypes.COMPLEX else [column]
        pivot = j + xp.argmax(sum(map(xp.abs, parts)), axis=-1, keepdims=True)
        a = _take_rows(xp, a, _swaps(xp, columns, j, pivot))
        head = a[..., j : j + 1, j : j + 1]
        factors = a[..., j : j + 1] / xp.where(head == 0, 1.0, head)
        rest = xp.where(columns == j, factors, a - factors * a[..., j : j + 1, :])
        a = xp.where((rows > j) & (columns >= j), rest, a)
        pivots.append(pivot)
    return a, xp.concat(pivots, axis=-1)


def _swaps(xp: XP, positions: Array, first: Any, second: Array) -> Array:
    """Return `positions` with two of them exchanged."""
    return xp.where(positions == first, second, xp.where(positions == second, first, positions))


def _take_rows(xp: XP, a: Array, rows: Array) -> Array:
    shape = arguments.broadcast(tuple(a.shape), (*rows.shape, 1))
    rows = xp.broadcast_to(rows[..., None], shape)
    return xp.take_along_axis(xp.broadcast_to(a, shape), rows, axis=-2)


@public
def lu_solve(kit: Toolkit, factors: tuple[Array, Array], b: Array, /) -> Array:
    """Solve `a @ x == b`, given the factors of `a`.

    Parameters
    ----------
    factors : (array, array)
        What `lu_factor(a)` returned.
    b : array
        Shape (n,) or (..., n, k). Batches broadcast.

    Returns
    -------
    array
        Not finite where `a` is singular.

    Examples
    --------
    >>> import ctp
    >>> factors = ctp.extra.lu_factor(ctp.tensor("numpy", [[1, 3], [2, 4]]))
    >>> ctp.extra.lu_solve(factors, ctp.tensor("numpy", [7, 10]))
    array([1., 2.])
    """
    if not (isinstance(factors, (tuple, list)) and len(factors) == 2):
        raise ArgumentError("lu_solve needs the pair that lu_factor returns.")
    lu, pivots, b = kit.together(*kit.together(factors[0]), *kit.together(factors[1]), b)
    require_dtype(kit.dtype(pivots), _dtypes.INTEGER, "The pivots")
    check_square(lu)
    shape, own = kit.shape(lu), kit.shape(pivots)
    if len(own) != len(shape) - 1 or any(map(arguments.differ, own, shape)):
        raise ShapeError(f"Pivots of shape {own} do not fit factors of shape {shape}.")
    pivots = kit.cast(pivots, kit.default_dtype("integral", pivots))
    if kit.fails(lambda pivots: (pivots >= 0) & (pivots < own[-1]), pivots):
        raise BoundsError(f"The pivots of {own[-1]} rows are from 0 to {own[-1] - 1}.")
    if own[-1] and not kit.is_readable(pivots):
        given, pivots = pivots, kit.xp.clip(pivots, 0, own[-1] - 1)  # LAPACK would write anywhere.
        lu = kit.xp.where(kit.xp.all(pivots == given, axis=-1)[..., None, None], lu, math.nan)
    return solved(kit, lambda lu, b: _lu_solve(kit, lu, pivots, b), lu, b, square=True)


@portable("extra.lu_solve")
def _lu_solve(kit: Toolkit, lu: Array, pivots: Array, b: Array) -> Array:
    # Write each swap as a permutation, and compose neighbours until one is left.
    xp = kit.xp
    rows, columns = _grid(kit, lu)
    steps = _swaps(xp, columns, rows, kit.stop_gradient(pivots)[..., None])
    while (count := steps.shape[-2]) > 1:
        paired = count - count % 2
        composed = xp.take_along_axis(steps[..., 0:paired:2, :], steps[..., 1:paired:2, :], axis=-1)
        steps = xp.concat([composed, steps[..., -1:, :]], axis=-2) if count % 2 else composed
    b = _solve_triangular(
        kit, lu, _take_rows(xp, b, steps[..., 0, :]), upper=False, unit_diagonal=True
    )
    return _solve_triangular(kit, lu, b, upper=True, unit_diagonal=False)
