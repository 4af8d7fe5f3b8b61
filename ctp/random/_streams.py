"""Where a generator's blocks come from: a key and a counter, on the host or in a trace."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any

from ctp._base.errors import ArgumentError, TraceError
from ctp._base.types import Array, Device
from ctp.random import _distributions as distributions
from ctp.random import _words as words
from ctp.random._distributions import CIPHERS, Recipe
from ctp.random._words import Pair

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter

#: The counters from here on are set aside, to derive the keys of streams.
COUNTERS = 2**63
#: A cipher takes over a hundred operations, whatever the size. So after small draws of one kind,
#: up to so many values of that kind are made ahead; and for so many kinds.
_AHEAD, _KINDS = 2**14, 8


class Stream:
    """Its generator's lock guards the counter. Threads may draw at once."""

    def __init__(self, adapter: Adapter, device: Device, algorithm: str, key: Pair) -> None:
        self.adapter, self.device, self.algorithm, self.key = adapter, device, algorithm, key
        self.counter = 0
        #: For each kind of draw: the counter of the first value that was made, and the values.
        self._made: dict[Any, tuple[int, Array]] = {}

    def reserve(self, blocks: int) -> int:
        if self.counter + blocks > COUNTERS:
            raise ArgumentError("This stream's 2**63 blocks are used up. Start another.")
        self.counter += blocks
        return self.counter - blocks

    def draw(
        self, start: int, shape: tuple[int, ...], recipe: Recipe, parameters: tuple[Any, ...]
    ) -> Array:
        size, transforms = math.prod(shape), self.adapter.transforms
        if 0 < size <= _AHEAD // 4 and transforms.works_ahead(self.device):
            flat = self._from_those_made(start, size, recipe, parameters)
            return flat if len(shape) == 1 else self.adapter.xp.reshape(flat, shape)
        elements = partial(_elements, self.algorithm, self.key, start, recipe, parameters)
        return transforms.tabulate(elements, shape, recipe.dtype, self.device)

    def _from_those_made(
        self, start: int, size: int, recipe: Recipe, parameters: tuple[Any, ...]
    ) -> Array:
        # By their text, since 0.0 and -0.0 are equal, and yet give other bits.
        kind = recipe, repr(parameters)
        first, values = self._made.get(kind, (start, ()))
        groups, misaligned = divmod(start - first, recipe.blocks)
        offset = groups * recipe.values
        if misaligned or not 0 <= offset <= len(values) - size:
            offset, count = 0, max(size, min(4 * len(values), _AHEAD))
            arguments = self.algorithm, self.key, start, recipe, parameters
            values = _elements(*arguments, self.adapter, self.device, 0, count)
            if len(self._made) >= _KINDS:
                self._made = {}
            self._made[kind] = start, values
        return self.adapter.xp.asarray(values[offset : offset + size], copy=True)


class TracedStream(Stream):
    """Its key and its `origin` are in arrays, and its counter counts from there."""

    def __init__(self, adapter: Adapter, device: Device, algorithm: str, state: Array) -> None:
        super().__init__(adapter, device, algorithm, (state[0:1], state[1:2]))
        self.origin: Pair = state[2:3], state[3:4]
        #: Whether a loop has moved the origin, by a number of blocks that only the device knows.
        self.has_moved = False
        self.is_closed = False

    def reserve(self, blocks: int) -> int:
        if self.is_closed:
            raise TraceError("This generator belongs to a compiled function that has returned.")
        return super().reserve(blocks)

    def position(self, counter: int) -> Pair:
        return words.add(self.adapter.xp, self.origin, *words.split(counter))

    def blocks(self, start: int, count: int) -> Pair:
        cipher = CIPHERS[self.algorithm]
        return cipher.blocks(self.adapter.xp, self.device, self.key, self.position(start), count)

    def draw(
        self, start: int, shape: tuple[int, ...], recipe: Recipe, parameters: tuple[Any, ...]
    ) -> Array:
        size = math.prod(shape)
        fixed = self.adapter, self.device, self.algorithm, recipe, -(-size // recipe.values)
        values = distributions.evaluate(*fixed, self.key, self.position(start), parameters)
        return self.adapter.xp.reshape(values[:size], shape)


def _elements(
    algorithm: str,
    key: Pair,
    counter: int,
    recipe: Recipe,
    parameters: tuple[Any, ...],
    adapter: Adapter,
    device: Device,
    start: int,
    stop: int,
) -> Array:
    """Return part of a flattened draw. No part depends on another, so any split gives the same."""
    first, skipped = divmod(start, recipe.values)
    groups = -(-stop // recipe.values) - first
    position = words.split(counter + first * recipe.blocks)
    evaluate = adapter.transforms.compiled(distributions.evaluate, static=5)
    values = evaluate(adapter, device, algorithm, recipe, groups, key, position, parameters)
    whole = groups * recipe.values == stop - start
    return values if whole else values[skipped : skipped + stop - start]
