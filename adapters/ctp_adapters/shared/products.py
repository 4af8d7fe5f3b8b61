"""An exact integer matrix product, for devices that multiply only floating-point matrices."""

from ctp._types import XP, Array, DType

_PRECISION = {32: 24, 64: 53}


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
