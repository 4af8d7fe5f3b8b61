"""Checking the operands of the solvers."""

from collections.abc import Callable

from ctp._base.types import Array
from ctp._portable import arguments, exact
from ctp._portable.linalg import right_hand_sides
from ctp._portable.toolkit import Toolkit


def solved(
    kit: Toolkit, solve: Callable[[Array, Array], Array], a: Array, b: Array, *, square: bool
) -> Array:
    """Check a system, and give `solve` two stacks of matrices, neither of them empty."""
    (a, b), dtype = exact.as_floats(kit, a, b, rounds_to_double=True)
    columns = right_hand_sides(a, b, square=square)
    (*batch, m, n), other = kit.shape(a), kit.shape(columns)
    shape = (*arguments.broadcast(tuple(batch), other[:-2]), n, other[-1])
    if m == 0 or 0 in shape:
        result = kit.full(arguments.known(shape, "A solution"), 0, a, dtype)
    else:
        result = kit.cast(solve(a, columns), dtype)
    return result[..., 0] if b.ndim == 1 else result
