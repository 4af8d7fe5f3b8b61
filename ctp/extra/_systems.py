"""Checking the operands of the solvers."""

from collections.abc import Callable

from ctp._base import dtypes as _dtypes
from ctp._base.errors import DTypeError
from ctp._base.types import Array
from ctp._portable import arguments
from ctp._portable.linalg import right_hand_sides
from ctp._portable.toolkit import Toolkit, is_array


def solved(
    kit: Toolkit, solve: Callable[[Array, Array], Array], a: Array, b: Array, *, square: bool
) -> Array:
    """Check a system, and give `solve` two stacks of matrices, neither of them empty."""
    operands = kit.together(a, b)
    dtype, like = kit.common_dtype(*operands, floating=True), next(filter(is_array, operands))
    working = _dtypes.promote(dtype, "float32")
    if any(is_array(x) and _would_round(kit, x, working) for x in operands):
        if (wider := kit.widest(working, like)) == "float32":
            raise DTypeError("float32 would round these integers. Subtract an origin from them.")
        working = wider
    a, b = (kit.converted(x, working, like) for x in operands)
    columns = right_hand_sides(a, b, square=square)
    (*batch, m, n), other = kit.shape(a), kit.shape(columns)
    shape = (*arguments.broadcast(tuple(batch), other[:-2]), n, other[-1])
    if m == 0 or 0 in shape:
        result = kit.full(arguments.known(shape, "A solution"), 0, a, dtype)
    else:
        result = kit.cast(solve(a, columns), dtype)
    return result[..., 0] if b.ndim == 1 else result


def _would_round(kit: Toolkit, x: Array, dtype: str) -> bool:
    if kit.dtype(x) not in _dtypes.INTEGER or _dtypes.holds(dtype, kit.dtype(x)):
        return False
    if (values := kit.values_of(x)) is None:
        return kit.holds("float64", x)
    return bool((values.astype("float32") != values).any())
