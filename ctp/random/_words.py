"""Words of 32 bits, as Python integers or in int32 arrays, read as unsigned.

They are int32 because PyTorch has no uint32 arithmetic, and JAX by default no 64-bit types. Every
detail of this package decides the stream, which is part of the contract.
"""

from __future__ import annotations

from typing import Any

from ctp._base.types import XP

SIGN = -(2**31)
#: The low and the high word of a 64-bit number.
Pair = tuple[Any, Any]


def signed(word: Any, bits: int = 32) -> Any:
    """Return the signed integer with the same low bits. An array is one already."""
    return (word + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1) if type(word) is int else word


def top(words: Any, bits: int) -> Any:
    """Return the high `bits` of each word, as a number that is not negative."""
    return (words >> (32 - bits)) & (2**bits - 1)


def split(number: int) -> Pair:
    return signed(number), signed(number >> 32)


def join(low: int, high: int) -> int:
    return low % 2**32 | high % 2**32 << 32


def add(xp: XP, pair: Pair, low: Any, high: Any = 0) -> Pair:
    """Add two 64-bit numbers, of which one at least is in arrays."""
    total = pair[0] + low
    return total, xp.astype((total ^ SIGN) < (pair[0] ^ SIGN), xp.int32) + signed(pair[1] + high)
