"""Matrix products."""

import math
from collections.abc import Callable, Sequence

from ctp._base.types import XP, Array, Axes, DType
from ctp._portable.arguments import axes_of

_PRECISION = {32: 24, 64: 53}
ONE_BY_ONE = "It adds the products of long vectors one by one."
#: Beyond so many terms, `long_matmul` may be needed.
LONG = 2**15
_BLOCK = 2**12


def integer_matmul(xp: XP, a: Array, b: Array, floating: DType) -> Array:
    """Return `a @ b` for integers of one dtype, wrapping on overflow as integer arithmetic does.

    Each integer is cut into digits so short that a product of digit matrices is exact in the
    `floating` dtype. Memory stays proportional to the operands and the result.
    """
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


def tensordot(xp: XP, x1: Array, x2: Array, /, *, axes: int | Sequence[Axes] = 2) -> Array:
    """Sum the products over pairs of axes."""
    if isinstance(axes, int):
        axes = (tuple(range(x1.ndim - axes, x1.ndim)), tuple(range(axes)))
    summed1, summed2 = axes_of(axes[0], x1.ndim), axes_of(axes[1], x2.ndim)
    inner = [x1.shape[a] for a in summed1]
    if inner != [x2.shape[a] for a in summed2]:
        raise ValueError(f"Axes {axes} of shapes {x1.shape} and {x2.shape} differ in size.")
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
    count, whole = n // _BLOCK, n - n % _BLOCK
    blocks = xp.reshape(left[..., :whole], (*left.shape[:-1], count, _BLOCK))
    others = xp.reshape(right[..., :whole, :], (*right.shape[:-2], count, _BLOCK, right.shape[-1]))
    total = xp.sum(native(xp.moveaxis(blocks, -2, -3), others), axis=-3)
    total = total + native(left[..., whole:], right[..., whole:, :]) if whole < n else total
    return total[..., slice(None) if a.ndim > 1 else 0, slice(None) if b.ndim > 1 else 0]
