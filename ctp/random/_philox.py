"""Philox-4x32 with 10 rounds, by Salmon, Moraes, Dror and Shaw. A counter gives two blocks."""

from __future__ import annotations

from typing import Any

from ctp._base.types import XP, Device
from ctp.random._words import Pair, add, join, signed, split, top

_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = signed(0x9E3779B9), signed(0xBB67AE85)


def _product(word: Any, factor: int) -> Pair:
    """Return the 64-bit product, from 16-bit digits."""
    low, high = word & 0xFFFF, top(word, 16)
    first = high * (factor & 0xFFFF) + top(low * (factor & 0xFFFF), 16)
    second = low * (factor >> 16) + (first & 0xFFFF)
    return word * signed(factor), high * (factor >> 16) + top(first, 16) + top(second, 16)


def _encrypt(key: Pair, low: Any, high: Any) -> tuple[Any, ...]:
    words = low, high, low ^ low, low ^ low
    for _ in range(10):
        p, q = _product(words[0], _MULTIPLIERS[0]), _product(words[2], _MULTIPLIERS[1])
        words = q[1] ^ words[1] ^ key[0], q[0], p[1] ^ words[3] ^ key[1], p[0]
        key = signed(key[0] + _KEY_STEPS[0]), signed(key[1] + _KEY_STEPS[1])
    return words


def block(key: Pair, counter: int) -> int:
    """Return one 64-bit block, computed in Python."""
    return join(*_encrypt(key, *split(counter // 2))[counter % 2 * 2 :][:2])


def blocks(xp: XP, device: Device, key: Pair, start: Pair, count: int) -> Pair:
    """Return the two words of each of `count` blocks."""
    half = signed(top(start[0], 31) | start[1] << 31), top(start[1], 31)
    words = _encrypt(key, *add(xp, half, xp.arange(count // 2 + 1, dtype=xp.int32, device=device)))
    # All ones for an odd start. In a trace, no slice could depend on it.
    odd = -(start[0] & 1)

    def from_start(first: Any, second: Any) -> Any:
        both = xp.reshape(xp.stack([first, second], axis=1), (-1,))
        return both[:count] & ~odd | both[1 : count + 1] & odd

    return from_start(words[0], words[2]), from_start(words[1], words[3])
