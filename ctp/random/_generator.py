"""`Generator`: checking the arguments of a draw, and giving it its counters."""

from __future__ import annotations

import _thread  # `threading` takes a twentieth of the time of `import ctp`.
import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ctp._backends.selection import resolve
from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError, DTypeError, ShapeError
from ctp._base.sizes import check_memory
from ctp._base.types import Array, BackendKey, Device, DType
from ctp._generics.rules import integers as _sizes
from ctp.random import _distributions as distributions
from ctp.random import _threefry as threefry
from ctp.random._distributions import Recipe

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter

#: The counters from here on are set aside, to derive the keys of streams.
_COUNTERS = 2**63
_BYTES_PER_GENERATOR = 256


class Generator:
    """A counter-based generator: `seed`, `stream` and `counter` decide every draw."""

    def __init__(self, backend: BackendKey, seed: int, *, stream: int = 0) -> None:
        self._backend = resolve(backend)
        self._seed = _integer(seed, "seed", 0, 2**64 - 1)
        self._stream = _integer(stream, "stream", 0, _COUNTERS - 1)
        self._key = threefry.block(self._seed, _COUNTERS + self._stream) if stream else self._seed
        self._counter = 0
        self._lock = _thread.allocate_lock()

    @property
    def counter(self) -> int:
        """How many 64-bit blocks have been used. Set it to repeat draws, or to skip ahead."""
        return self._counter

    @counter.setter
    def counter(self, value: int) -> None:
        value = _integer(value, "counter", 0, _COUNTERS)
        with self._lock:
            self._counter = value

    def bits(self, shape: int | Sequence[int]) -> Array:
        """Return uint32 words, every bit of which is random."""
        return self._draw(shape, Recipe(distributions.bits, "uint32", values=2))

    def uniform(
        self,
        shape: int | Sequence[int],
        *,
        low: float = 0.0,
        high: float = 1.0,
        dtype: DType = None,
    ) -> Array:
        """Return values in [low, high), as float32 by default."""
        name = self._dtype(dtype, "float32", _dtypes.REAL_FLOATING)
        low, high = _real(low, "low", name), _real(high, "high", name)
        recipe = Recipe(distributions.unit_uniform, name, values=1 if name == "float64" else 2)
        if (low, high) == (0, 1):
            return self._draw(shape, recipe)
        first, last = _round_up(low, name), -_round_up(math.nextafter(-high, math.inf), name)
        if first > last:
            raise ArgumentError(f"No {name} value is at least low={low} and below high={high}.")
        recipe = recipe._replace(function=distributions.uniform)
        return self._draw(shape, recipe, low, high / 2 - low / 2, first, last)

    def normal(
        self,
        shape: int | Sequence[int],
        *,
        loc: float = 0.0,
        scale: float = 1.0,
        dtype: DType = None,
    ) -> Array:
        """Return normally distributed values, as float32 by default."""
        name = self._dtype(dtype, "float32", _dtypes.REAL_FLOATING)
        loc, scale = _real(loc, "loc", name), _real(scale, "scale", name)
        if scale < 0:
            raise ArgumentError(f"scale is a standard deviation, so it cannot be {scale}.")
        if abs(loc) + distributions.NORMAL_REACH * scale >= _dtypes.overflow_threshold(name):
            raise ArgumentError(f"With loc={loc} and scale={scale}, values may overflow {name}.")
        recipe = Recipe(distributions.normal, name, 2 if name == "float64" else 1, values=2)
        return self._draw(shape, recipe, loc, scale)

    def integers(
        self, shape: int | Sequence[int], *, low: int = 0, high: int, dtype: DType = None
    ) -> Array:
        """Return integers in [low, high), as int32 by default."""
        name = self._dtype(dtype, "int32", _dtypes.INTEGER)
        smallest, largest = _dtypes.INTEGER_RANGE[name]
        low = _integer(low, f"low, for {name},", smallest, largest)
        span = _integer(high, f"high, for {name} and low={low},", low + 1, largest + 1) - low
        digits = [span >> shift & 0xFFFF for shift in range(0, span.bit_length(), 16)]
        recipe = Recipe(distributions.integers, name, blocks=1 if span <= 2**32 else 2)
        return self._draw(shape, recipe, threefry.signed(low, max(32, _dtypes.BITS[name])), *digits)

    def permutation(self, n: int) -> Array:
        """Return the int32 values 0 to n - 1, in random order."""
        n = _integer(n, "n", 0, 2**31 - 1)
        xp = self._backend._xp
        # Sorted by 64 bits, in two stable passes: with 32, ties would be common.
        keys = self._draw((n, 2), Recipe(distributions.bits, "int32", values=2))
        order = xp.argsort(keys[:, 0], stable=True)
        order = xp.take(order, xp.argsort(xp.take(keys[:, 1], order), stable=True))
        return xp.astype(order, xp.int32, copy=False)

    def spawn(self, n: int) -> list[Generator]:
        """Return `n` independent generators, each seeded with one block of this one."""
        n = _integer(n, "n", 0, 2**31 - 1)
        check_memory(n * _BYTES_PER_GENERATOR, f"A list of {n:,} generators")
        start = self._reserve(n)
        return [Generator(self._backend, threefry.block(self._key, start + i)) for i in range(n)]

    def __repr__(self) -> str:
        return (
            f"<ctp.random.Generator on {self._backend._key}: seed {self._seed}, "
            f"stream {self._stream}, counter {self._counter}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Public names alone, so that a stored generator opens in every later release.
        make = partial(Generator, stream=self._stream)
        return make, (self._backend, self._seed), (None, {"counter": self._counter})

    def _dtype(self, dtype: DType, default: str, allowed: tuple[str, ...]) -> str:
        name = default if dtype is None else self._backend._adapter.dtypes.name(dtype)
        if name not in allowed:
            raise DTypeError(f"This distribution needs one of {', '.join(allowed)}; not {name}.")
        return name

    def _reserve(self, blocks: int) -> int:
        with self._lock:
            start = self._counter
            if start + blocks > _COUNTERS:
                raise ArgumentError("This stream's 2**63 blocks are used up. Start another.")
            self._counter += blocks
        return start

    def _draw(self, shape: int | Sequence[int], recipe: Recipe, *parameters: Any) -> Array:
        sizes = _sizes(shape, "shape")
        if any(n < 0 for n in sizes):
            raise ShapeError(f"A shape has no negative sizes, but got {sizes}.")
        adapter, device = self._backend._adapter, self._backend._device
        adapter.dtypes.native(recipe.dtype, device)
        adapter.transforms.check_room(sizes, recipe.dtype, device)
        counter = self._reserve(-(-math.prod(sizes) // recipe.values) * recipe.blocks)
        elements = partial(_elements, self._key, counter, recipe, parameters)
        return adapter.transforms.tabulate(elements, sizes, recipe.dtype, device)


def _elements(
    key: int,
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
    position = threefry.position(counter + first * recipe.blocks)
    evaluate = adapter.transforms.compiled(distributions.evaluate, static=4)
    values = evaluate(adapter, device, recipe, groups, threefry.schedule(key), position, parameters)
    whole = groups * recipe.values == stop - start
    return values if whole else values[skipped : skipped + stop - start]


def _integer(value: Any, what: str, low: int, high: int) -> int:
    try:
        if low <= (number := operator.index(value)) <= high:
            return number
    except TypeError:
        pass
    raise ArgumentError(f"{what} must be an integer from {low} to {high}, not {value!r}.")


def _real(value: Any, what: str, dtype: str) -> float:
    try:
        if not isinstance(value, str | bytes) and abs(float(value)) < _dtypes.overflow_threshold(
            dtype
        ):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ArgumentError(f"{what} must be a number that is finite in {dtype}, not {value!r}.")


def _round_up(value: float, dtype: str) -> float:
    """Return the least number of `dtype` that is at least `value`, and is not subnormal."""
    # Some devices read subnormal numbers as zero.
    tiny = _dtypes.smallest_normal(dtype)
    if abs(value) < tiny:
        return tiny if value > 0 else 0.0
    spacing = math.ldexp(_dtypes.epsilon(dtype), math.frexp(value)[1] - 1)
    return math.ceil(value / spacing) * spacing
