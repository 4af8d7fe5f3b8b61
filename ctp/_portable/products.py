"""Matrix products."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ctp._base.types import XP, Array, Axes, DType
from ctp._portable.arguments import axes_of, count, differ

_PRECISION = {32: 24, 64: 53}
ONE_BY_ONE = "It adds the products of long vectors one by one."
#: Beyond so many terms, `long_matmul` may be needed.
LONG = 2**15
_BLOCK = 2**12


def check_matmul(x1: Array, x2: Array) -> None:
    if not (x1.ndim and x2.ndim) or differ(x1.shape[-1], x2.shape[-min(2, x2.ndim)]):
        raise ValueError(f"Cannot multiply matrices of shapes {x1.shape} and {x2.shape}.")


def integer_matmul(xp: XP, a: Array, b: Array, floating: DType) -> Array:
    """Return `a @ b` for integers of one dtype, wrapping on overflow as integer arithmetic does.

    Each integer is cut into digits so short that a product of digit matrices is exact in the
    `floating` dtype. Memory stays proportional to the operands and the result.
    """
    check_matmul(a, b)
    dtype, length = a.dtype, a.shape[-1]
    bits, precision = xp.iinfo(dtype).bits, _PRECISION[xp.finfo(floating).bits]
    # Eight-bit digits also survive a GPU that rounds float32 operands to TF32.
    width = min(bits, 16 if precision == 53 else 8)
    block = 2 ** (precision - 2 * width)
    total = None
    for start in range(0, max(length, 1), block):
        part = slice(start, min(start + block, length))
        left = _digits(xp, a[..., part], bits, width, floating)
        right = _digits(xp, b[part] if b.ndim == 1 else b[..., part, :], bits, width, floating)
        for i, x in enumerate(left):
            for j, y in enumerate(right[: len(right) - i]):
                term = xp.astype(xp.matmul(x, y), xp.int64) << (width * (i + j))
                total = term if total is None else total + term
    return xp.astype(total, dtype)


def _digits(xp: XP, x: Array, bits: int, width: int, floating: DType) -> list[Array]:
    wide = xp.astype(x, xp.int64)
    return [
        xp.astype((wide >> shift) & (2**width - 1), floating) for shift in range(0, bits, width)
    ]


def contracted_axes(x1: Array, x2: Array, axes: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Read the `axes` of `tensordot`, and return those of each operand."""
    if not isinstance(axes, Sequence) and getattr(axes, "ndim", 0) == 0:
        n = count(axes, "axes=")
        axes = tuple(range(-n, 0)), tuple(range(n))
    left, right = axes_of(axes[0], x1.ndim), axes_of(axes[1], x2.ndim)
    sizes = [x1.shape[a] for a in left], [x2.shape[a] for a in right]
    if len(left) != len(right) or any(map(differ, *sizes)):
        raise ValueError(f"Cannot contract axes {left} of {x1.shape} with {right} of {x2.shape}.")
    return left, right


def is_long(x1: Array, x2: Array, axes: Any) -> bool:
    """Tell whether `tensordot` adds so many terms that it needs `long_matmul`."""
    sizes = getattr(x1, "shape", ())
    if [n for n in sizes if type(n) is not int] or math.prod(sizes) <= LONG:
        return False
    return math.prod([sizes[a] for a in contracted_axes(x1, x2, axes)[0]]) > LONG


def tensordot(xp: XP, x1: Array, x2: Array, /, *, axes: int | Sequence[Axes] = 2) -> Array:
    """Sum the products over pairs of axes."""
    summed1, summed2 = contracted_axes(x1, x2, axes)
    inner = [x1.shape[a] for a in summed1]
    kept1 = [a for a in range(x1.ndim) if a not in summed1]
    kept2 = [a for a in range(x2.ndim) if a not in summed2]
    rows, columns = [x1.shape[a] for a in kept1], [x2.shape[a] for a in kept2]
    a = xp.reshape(xp.permute_dims(x1, (*kept1, *summed1)), (math.prod(rows), math.prod(inner)))
    b = xp.reshape(xp.permute_dims(x2, (*summed2, *kept2)), (math.prod(inner), math.prod(columns)))
    return xp.reshape(xp.matmul(a, b), (*rows, *columns))


def long_matmul(xp: XP, native: Callable[[Array, Array], Array], a: Array, b: Array) -> Array:
    """Return `a @ b`, in blocks if few vectors are multiplied along a very long axis.

    For those, kernels add one by one: 4 million products in float32 are up to 4% off.
    """
    n, rows = a.shape[-1], a.shape[-2] if a.ndim > 1 else 1
    is_thin = b.ndim and min(rows, b.shape[-1] if b.ndim > 1 else 1) <= 4
    is_single = a.dtype == b.dtype and (a.dtype == xp.float32 or a.dtype == xp.complex64)
    if not (is_thin and is_single and n > LONG and n == b.shape[-min(2, b.ndim)]):
        return native(a, b)
    left, right = a if a.ndim > 1 else a[None, :], b if b.ndim > 1 else b[:, None]
    pieces, whole = n // _BLOCK, n - n % _BLOCK
    blocks = xp.reshape(left[..., :whole], (*left.shape[:-1], pieces, _BLOCK))
    others = xp.reshape(right[..., :whole, :], (*right.shape[:-2], pieces, _BLOCK, right.shape[-1]))
    total = xp.sum(native(xp.moveaxis(blocks, -2, -3), others), axis=-3)
    total = total + native(left[..., whole:], right[..., whole:, :]) if whole < n else total
    return total[..., slice(None) if a.ndim > 1 else 0, slice(None) if b.ndim > 1 else 0]
