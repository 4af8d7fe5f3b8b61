"""Threefry-2x32 with 20 rounds, by Salmon, Moraes, Dror and Shaw (Random123)."""

from __future__ import annotations

from typing import Any

from ctp._base.types import XP, Device
from ctp.random._words import Pair, add, join, signed, split

_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_PARITY = 0x1BD11BDA


def _encrypt(key: Pair, x0: Any, x1: Any) -> Pair:
    """Turn counters into random words. Arrays are overwritten; integers gain high bits."""
    keys = (*key, key[0] ^ key[1] ^ _PARITY)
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
            turn = step // 4 + 1
            x0 += keys[turn % 3]
            x1 += signed(keys[(turn + 1) % 3] + turn)
    return x0, x1


def block(key: Pair, counter: int) -> int:
    """Return one 64-bit block, computed in Python."""
    return join(*_encrypt(key, *split(counter)))


def blocks(xp: XP, device: Device, key: Pair, start: Pair, count: int) -> Pair:
    """Return the two words of each of `count` blocks."""
    return _encrypt(key, *add(xp, start, xp.arange(count, dtype=xp.int32, device=device)))
