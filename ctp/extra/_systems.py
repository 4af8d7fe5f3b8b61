"""Checking the operands of the solvers."""

from collections.abc import Callable

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ShapeError
from ctp._base.types import Array
from ctp._portable import arguments
from ctp._portable.toolkit import Toolkit


def solved(
    kit: Toolkit, solve: Callable[[Array, Array], Array], a: Array, b: Array, *, square: bool
) -> Array:
    """Check a system, and give `solve` two stacks of matrices, neither of them empty."""
    a, b = kit.promoted(a, b, within=_dtypes.FLOATING, floating=True)
    *batch, m, n = matrix_shape(kit, a, square=square)
    is_vector = len(b.shape) == 1
    columns = b[:, None] if is_vector else b
    other = kit.shape(columns)
    if len(other) < 2 or arguments.differ(m, other[-2]):
        raise ShapeError(f"Cannot solve systems of shape {kit.shape(a)} for shape {kit.shape(b)}.")
    shape = (*arguments.broadcast(tuple(batch), other[:-2]), n, other[-1])
    if m == 0 or 0 in shape:
        result = kit.full(arguments.known(shape, "A solution"), 0, a)
    else:
        result = kit.cast(solve(kit.widened(a), kit.widened(columns)), kit.dtype(a))
    return result[..., 0] if is_vector else result


def matrix_shape(kit: Toolkit, a: Array, *, square: bool) -> arguments.Shape:
    shape = kit.shape(a)
    if len(shape) < 2 or (square and arguments.differ(*shape[-2:])):
        raise ShapeError(f"Expected {'square ' * square}matrices, not shape {shape}.")
    return shape
