"""Threefry-2x32 with 20 rounds, by Salmon, Moraes, Dror and Shaw (Random123).

Words are int32 throughout, read as unsigned: PyTorch has no uint32 arithmetic, and JAX by default
no 64-bit types. Every detail here and in `_distributions` decides the stream, which is part of the
contract.
"""

from __future__ import annotations

from typing import Any

from ctp._base.types import XP, Array, Device

_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_PARITY = 0x1BD11BDA
_WORD = 0xFFFFFFFF


def signed(word: int, bits: int = 32) -> int:
    """Return the signed integer with the same low bits."""
    return (word + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def top(words: Any, bits: int) -> Any:
    """Return the high `bits` of each word, as a number that is not negative."""
    return (words >> (32 - bits)) & (2**bits - 1)


def schedule(key: int) -> tuple[int, ...]:
    """Return the six pairs of words that a 64-bit key adds to the state."""
    low, high = key & _WORD, key >> 32
    words = (low, high, low ^ high ^ _PARITY)
    return tuple(signed(w) for i in range(6) for w in (words[i % 3], words[(i + 1) % 3] + i))


def encrypt(keys: tuple[Any, ...], x0: Any, x1: Any) -> tuple[Any, Any]:
    """Turn counters into random words. Arrays are overwritten; integers gain high bits."""
    x0 += keys[0]
    x1 += keys[1]
    for step in range(20):
        rotation = _ROTATIONS[step % 8]
        x0 += x1
        carried = x1 >> (32 - rotation)
        carried &= 2**rotation - 1
        x1 <<= rotation
        x1 |= carried
        x1 ^= x0
        if step % 4 == 3:
            x0 += keys[(step + 1) // 2]
            x1 += keys[(step + 1) // 2 + 1]
    return x0, x1


def block(key: int, counter: int) -> int:
    """Return one 64-bit block, computed in Python."""
    x0, x1 = encrypt(schedule(key), counter & _WORD, counter >> 32)
    return (x0 & _WORD) | (x1 & _WORD) << 32


def position(counter: int) -> tuple[int, int, int]:
    """Return the counter's two words, and the number of steps until the low one wraps."""
    return signed(counter), signed(counter >> 32), min(2**32 - (counter & _WORD), 2**31 - 1)


def blocks(
    xp: XP, device: Device, keys: tuple[Any, ...], start: tuple[Any, ...], count: int
) -> tuple[Array, Array]:
    """Return the two words of each of `count` blocks, from the `position` called `start`."""
    low, high, until_carry = start
    steps = xp.arange(count, dtype=xp.int32, device=device)
    return encrypt(keys, steps + low, xp.astype(steps >= until_carry, xp.int32) + high)
