"""From random words to values.

Each function gets the words of some groups of blocks, as one vector for each place in a group,
and returns one vector for each value that a group yields.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ctp._base.types import XP, Array, Device
from ctp.random import _philox, _threefry
from ctp.random._words import Pair, top

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter

CIPHERS = {"threefry": _threefry, "philox": _philox}
_DIGITS = {"float16": 11, "bfloat16": 8, "float32": 24}
#: No standard normal that `normal` can give is further from zero.
NORMAL_REACH = 8.6


class Recipe(NamedTuple):
    """How a draw is made: `blocks` blocks at a time give `values` values."""

    function: Callable[..., Sequence[Array]]
    dtype: str
    blocks: int = 1
    values: int = 1


def evaluate(
    adapter: Adapter,
    device: Device,
    algorithm: str,
    recipe: Recipe,
    groups: int,
    key: Pair,
    start: Pair,
    parameters: tuple[Any, ...],
) -> Array:
    """Return the values of `groups` groups. A compiler may specialise on the first five."""
    xp = adapter.xp
    pair = CIPHERS[algorithm].blocks(xp, device, key, start, groups * recipe.blocks)
    words = [x[i :: recipe.blocks] for i in range(recipe.blocks) for x in pair]
    values = recipe.function(xp, words, recipe.dtype, *parameters)
    flat = values[0] if len(values) == 1 else xp.reshape(xp.stack(values, axis=1), (-1,))
    return xp.astype(flat, adapter.dtypes.native(recipe.dtype, device), copy=False)


def bits(xp: XP, words: Sequence[Array], dtype: str) -> Sequence[Array]:
    return words


def sort_keys(xp: XP, words: Sequence[Array], dtype: str) -> list[Array]:
    """Return int64 values that are in the order of the second word, and then of the first."""
    first, second = (xp.astype(word, xp.int64) for word in words)
    return [(second << 32) + (first + 2**31)]


def order_of(xp: XP, keys: Array) -> Array:
    """Sort with each index in place of the low bits, which is quicker unless the others tie."""
    bits = len(keys).bit_length()
    if bits <= 21:
        packed = xp.sort(keys >> bits << bits | xp.arange(len(keys)), stable=False)
        if not xp.any((packed[1:] ^ packed[:-1]) >> bits == 0):
            return packed & 2**bits - 1
    return xp.argsort(keys, stable=True)


def unit_uniform(xp: XP, words: Sequence[Array], dtype: str) -> list[Array]:
    """Return evenly spaced values in [0, 1): one from each word, or for float64 from two."""
    if dtype != "float64":
        digits = _DIGITS[dtype]
        return [xp.astype(top(word, digits), xp.float32) * 2.0**-digits for word in words]
    parts = [xp.astype(top(word, 27 - i % 2), xp.float64) for i, word in enumerate(words)]
    return [(a * 2.0**26 + b) * 2.0**-53 for a, b in zip(parts[::2], parts[1::2], strict=True)]


def uniform(
    xp: XP, words: Sequence[Array], dtype: str, low: Any, half_width: Any, first: Any, last: Any
) -> Sequence[Array]:
    # In two halves, as the width itself may overflow. Rounding may reach `high`, hence the clip.
    steps = (u * half_width for u in unit_uniform(xp, words, dtype))
    return [xp.clip(step + low + step, first, last) for step in steps]


def normal(xp: XP, words: Sequence[Array], dtype: str, loc: Any, scale: Any) -> Sequence[Array]:
    # Box and Muller. 1 - u is exact and never zero.
    u, v = unit_uniform(xp, words, "float64" if dtype == "float64" else "float32")
    radius, angle = xp.sqrt(-2 * xp.log(1 - u)) * scale, (2 * math.pi) * v
    return radius * xp.cos(angle) + loc, radius * xp.sin(angle) + loc


def integers(xp: XP, words: Sequence[Array], dtype: str, low: Any, *span: Any) -> Sequence[Array]:
    """Scale the words, read as one fraction, by the span, which comes in 16-bit digits.

    The fraction has at least 32 bits more than the span, so no value is favoured by over 2**-32.
    """
    fraction = [digit for word in words for digit in (word & 0xFFFF, top(word, 16))]
    product: list[Any] = [0] * (len(fraction) + len(span))
    for j, factor in enumerate(span):
        carry = 0
        for i, digit in enumerate(fraction):
            total = digit * factor + product[i + j] + carry
            product[i + j], carry = total & 0xFFFF, top(total, 16)
        product[len(fraction) + j] = carry
    wide, digits = (xp.int64, 4) if dtype.endswith("64") else (xp.int32, 2)
    whole = product[len(fraction) :][:digits]
    return [sum((xp.astype(digit, wide) << 16 * i for i, digit in enumerate(whole)), low)]
