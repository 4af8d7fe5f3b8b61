"""`Generator`: checking the arguments of a draw, and giving it its counters."""

from __future__ import annotations

import _thread  # `threading` takes a twentieth of the time of `import ctp`.
import math
import operator
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ctp._backends.backend import Backend, backend_on
from ctp._backends.lookup import adapter_of, find_adapter, mixed
from ctp._backends.selection import resolve
from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError, DTypeError, ShapeError, TraceError
from ctp._base.sizes import check_memory
from ctp._base.types import Array, BackendKey, DType
from ctp._generics import rules
from ctp._portable.arguments import integers
from ctp._seam.tracer import NeedsValues
from ctp._transfer.moves import transfer
from ctp._transforms.carrying import Carried
from ctp._transforms.operands import active, hides_values
from ctp.random import _distributions as distributions
from ctp.random import _words as words
from ctp.random._distributions import CIPHERS, Recipe
from ctp.random._streams import COUNTERS, Stream, TracedStream

if TYPE_CHECKING:
    from ctp._portable.toolkit import Toolkit
    from ctp._seam.adapter import Adapter

_BYTES_PER_GENERATOR = 512
_COUNTS = ("int32", "int64")


class Generator(Carried):
    """A counter-based generator: `seed`, `stream`, `algorithm` and `counter` decide every draw.

    The seed is an integer; or `None`, for one from the operating system; or NumPy's `RandomState`
    or `Generator`, which then gives one. The algorithm is "threefry" or "philox".
    """

    def __init__(
        self, backend: BackendKey, seed: Any, *, stream: int = 0, algorithm: str = "threefry"
    ) -> None:
        super().__init__()
        self._backend = resolve(backend)
        self._number = _integer(stream, "stream", 0, COUNTERS - 1)
        if not (isinstance(algorithm, str) and algorithm in CIPHERS):
            raise ArgumentError(f"algorithm= is 'threefry' or 'philox', not {algorithm!r}.")
        self._seed = _seed(seed)
        key = words.split(self._seed)
        if self._number:
            key = words.split(CIPHERS[algorithm].block(key, COUNTERS + self._number))
        self._stream = Stream(self._backend._adapter, self._backend._device, algorithm, key)
        self._lock = _thread.RLock()
        self._is_of_a_trace = self._backend._adapter.transforms.is_compiling()

    @property
    def counter(self) -> int:
        """How many 64-bit blocks have been used. Set it to repeat draws, or to skip ahead."""
        return self._on_host().counter

    @counter.setter
    def counter(self, value: int) -> None:
        value = _integer(value, "counter", 0, COUNTERS)
        with self._lock:
            self._on_host().counter = value

    def bits(self, shape: int | Sequence[int]) -> Array:
        """Return uint32 words, every bit of which is random."""
        return self._draw(shape, Recipe(distributions.bits, "uint32", values=2))

    def uniform(
        self,
        shape: int | Sequence[int],
        *,
        low: Any = 0.0,
        high: Any = 1.0,
        dtype: DType = None,
    ) -> Array:
        """Return values in [low, high), as float32 by default."""
        name = self._dtype(dtype, "float32", _dtypes.REAL_FLOATING)
        if self._may_have_gradient(low, high):
            return self._reparametrised("uniform", shape, name, low=low, high=high)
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
        loc: Any = 0.0,
        scale: Any = 1.0,
        dtype: DType = None,
    ) -> Array:
        """Return normally distributed values, as float32 by default."""
        name = self._dtype(dtype, "float32", _dtypes.REAL_FLOATING)
        if self._may_have_gradient(loc, scale):
            return self._reparametrised("normal", shape, name, loc=loc, scale=scale)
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
        return self._draw(shape, recipe, words.signed(low, max(32, _dtypes.BITS[name])), *digits)

    def permutation(self, n: int) -> Array:
        """Return the int32 values 0 to n - 1, in random order."""
        n = _integer(n, "n", 0, 2**31 - 1)
        xp, adapter, device = self._backend._xp, self._backend._adapter, self._backend._device
        # Sorted by 64 bits: with 32, ties would be common.
        if adapter.transforms.works_ahead(device) and not isinstance(self._stream, TracedStream):
            # NumPy sorts several times as fast as the others, and on a CPU they share its result.
            host = Stream(resolve("numpy")._adapter, None, self._stream.algorithm, self._stream.key)
            host.adapter.transforms.check_room((n,), "int64", None)
            keys = host.draw(self._reserve(n), (n,), Recipe(distributions.sort_keys, "int64"), ())
            order = distributions.order_of(host.adapter.xp, keys).astype("int32")
            return transfer(order, adapter, device)
        if adapter.transforms.chunks:  # One sort, and no lookup in other chunks.
            keys = self._draw((n,), Recipe(distributions.sort_keys, "int64"))
            return xp.astype(xp.argsort(keys, stable=True), xp.int32)
        keys = self._draw((n, 2), Recipe(distributions.bits, "int32", values=2))
        order = xp.argsort(keys[:, 0], stable=True)
        order = xp.take(order, xp.argsort(xp.take(keys[:, 1], order), stable=True))
        return xp.astype(order, xp.int32, copy=False)

    def choice(
        self, n: int, shape: int | Sequence[int], *, p: Any = None, replace: bool = True
    ) -> Array:
        """Return int32 indices from 0 to n - 1. The weights `p` need not add up to 1."""
        sizes = _sizes(shape)
        size = math.prod(sizes)
        n = _integer(n, "n", min(size, 1) if replace else size, 2**31 - 1)
        if p is None and (replace or not size):
            return self.integers(sizes, high=max(n, 1))
        if p is None:
            return self._backend._xp.reshape(self.permutation(n)[:size], sizes)
        from ctp.random._weighted import choose  # Here, to keep `import ctp` quick.

        weights, n = self._operand(p, None, "p"), _integer(n, "n", 1, n)
        return self._backend._xp.reshape(
            choose(self._kit, self.uniform, weights, n, size, replace=replace), sizes
        )

    def gamma(
        self, shape: int | Sequence[int], *, a: Any, scale: Any = 1.0, dtype: DType = None
    ) -> Array:
        """Return gamma distributed values, as float32 by default. `a` may be an array."""
        from ctp.random import _gamma

        sizes, name = _sizes(shape), self._dtype(dtype, "float32", _dtypes.REAL_FLOATING)
        if self._may_have_gradient(scale):
            return self._reparametrised("gamma", shape, name, a=a, scale=scale)
        working, scale = "float64" if name == "float64" else "float32", _real(scale, "scale", name)
        is_number = isinstance(a, int | float)
        if scale <= 0 or (is_number and _real(a, "a", name) <= 0):
            raise ArgumentError(f"a and scale must be positive, not {a!r:.40} and {scale}.")
        adapter, device = self._backend._adapter, self._backend._device
        native, shapes = adapter.dtypes.native(name, device), self._operand(a, working, "a")
        _gamma.check(self._kit, shapes, sizes, is_checked=is_number)
        normal, uniform = (partial(f, sizes, dtype=working) for f in (self.normal, self.uniform))
        values = _gamma.draw(self._kit, normal, uniform, shapes, is_constant=is_number)
        return adapter.xp.astype(values * scale, native, copy=False)

    def beta(self, shape: int | Sequence[int], *, a: Any, b: Any, dtype: DType = None) -> Array:
        """Return beta distributed values, as float32 by default. `a` and `b` may be arrays."""
        name = self._dtype(dtype, "float32", _dtypes.REAL_FLOATING)
        return self._compound("beta", shape, name, a, b)

    def dirichlet(self, shape: int | Sequence[int], *, a: Any, dtype: DType = None) -> Array:
        """Return shares that add up to 1 along a new last axis, which is as long as that of `a`."""
        name = self._dtype(dtype, "float32", _dtypes.REAL_FLOATING)
        return self._compound("dirichlet", shape, name, a)

    def poisson(self, shape: int | Sequence[int], *, rate: Any, dtype: DType = None) -> Array:
        """Return Poisson distributed counts, as int32 by default. `rate` may be an array."""
        return self._compound("poisson", shape, self._dtype(dtype, "int32", _COUNTS), rate)

    def binomial(self, shape: int | Sequence[int], *, n: Any, p: Any, dtype: DType = None) -> Array:
        """Return the successes in `n` trials, as int32 by default. `n` and `p` may be arrays."""
        return self._compound("binomial", shape, self._dtype(dtype, "int32", _COUNTS), n, p)

    def spawn(self, n: int) -> list[Generator]:
        """Return `n` independent generators, each seeded with one block of this one."""
        n = _integer(n, "n", 0, 2**31 - 1)
        check_memory(n * _BYTES_PER_GENERATOR, f"A list of {n:,} generators")
        start, stream, xp = self._reserve(n), self._stream, self._backend._xp
        if isinstance(stream, TracedStream):
            low, high = stream.blocks(start, n)
            states = xp.stack([low, high, xp.zeros_like(low), xp.zeros_like(low)], axis=1)
            return [_stand_in(self._backend, stream.algorithm, states[i, :]) for i in range(n)]
        seeds = (CIPHERS[stream.algorithm].block(stream.key, start + i) for i in range(n))
        return [Generator(self._backend, seed, algorithm=stream.algorithm) for seed in seeds]

    def __repr__(self) -> str:
        stream = self._stream
        if isinstance(stream, TracedStream):
            return f"<ctp.random.Generator on {self._backend._key}, traced>"
        named = "" if stream.algorithm == "threefry" else f", {stream.algorithm}"
        return (
            f"<ctp.random.Generator on {self._backend._key}: seed {self._seed}, "
            f"stream {self._number}, counter {stream.counter}{named}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Public names alone, so that a stored generator opens in every later release.
        make = partial(Generator, stream=self._number)
        if self._stream.algorithm != "threefry":
            make = partial(make, algorithm=self._stream.algorithm)
        return make, (self._backend, self._seed), (None, {"counter": self.counter})

    @property
    def _kit(self) -> Toolkit:
        from ctp._portable.toolkit import toolkit_of  # It imports NumPy.

        return toolkit_of(self._backend._adapter)

    def _on_host(self) -> Stream:
        if isinstance(self._stream, TracedStream):
            raise TraceError("In a compiled function, a generator's counter cannot be read or set.")
        return self._stream

    def _operand(self, value: Any, dtype: str | None, what: str) -> Array:
        """Return real numbers as an array. Python's and NumPy's are moved to the backend."""
        adapter, device, owner = self._backend._adapter, self._backend._device, find_adapter(value)
        if owner not in (None, adapter) and not owner.memory.is_numpy:
            raise mixed(adapter.name, owner.name)
        if owner is None and isinstance(value, int | float):
            return rules.tensor_from(adapter, value, dtype, device)
        if owner is None:
            value = rules.tensor_from(resolve("numpy")._adapter, value, "float64", None)
        if (own := adapter_of(value).dtypes.name(value.dtype)) in _dtypes.COMPLEX:
            raise DTypeError(f"{what} must be real, not {own}.")
        held = None if adapter.dtypes.holds(own, device) else "float32"
        if owner is adapter:
            return value if dtype in (None, own) else rules.as_dtype(adapter, value, dtype)
        return transfer(value, adapter, device, dtype or held)

    def _may_have_gradient(self, *parameters: Any) -> bool:
        adapter = self._backend._adapter
        return bool(adapter.transforms.tracer) and adapter in map(find_adapter, parameters)

    def _reparametrised(self, kind: str, shape: Any, dtype: str, **parameters: Any) -> Array:
        from ctp.random._reparametrised import draw

        return draw(self._kit, self, kind, _sizes(shape), dtype, parameters)

    def _compound(self, kind: str, shape: Any, dtype: str, *parameters: Any) -> Array:
        from ctp.random import _compound

        adapter = self._backend._adapter
        adapter.dtypes.native(dtype, self._backend._device)
        draw = adapter.devices.routed(getattr(_compound, kind))
        return draw(self, _sizes(shape), dtype, *parameters)

    def _dtype(self, dtype: DType, default: str, allowed: tuple[str, ...]) -> str:
        name = default if dtype is None else self._backend._adapter.dtypes.name(dtype)
        if name not in allowed:
            raise DTypeError(f"This distribution needs one of {', '.join(allowed)}; not {name}.")
        return name

    def _reserve(self, blocks: int) -> int:
        if active.scopes:
            self._check_use()
        if not self._is_of_a_trace and self._backend._adapter.transforms.is_compiling():
            raise TraceError(
                "A compiled function drew from a generator that it closes over, and would give the "
                "same numbers at every call. Use ctp.jit or ctp's loops, and pass the generator in."
            )
        with self._lock:
            start = self._stream.reserve(blocks)
            for draws in active.draws:
                draws.note(self._stream, self._lock, start)
            return start

    def _draw(self, shape: int | Sequence[int], recipe: Recipe, *parameters: Any) -> Array:
        sizes, adapter, device = _sizes(shape), self._backend._adapter, self._backend._device
        adapter.dtypes.native(recipe.dtype, device)
        adapter.transforms.check_room(sizes, recipe.dtype, device)
        start = self._reserve(-(-math.prod(sizes) // recipe.values) * recipe.blocks)
        return self._stream.draw(start, sizes, recipe, parameters)

    # What a transformation needs. The state is four words: the key's, and the counter's.

    def _owner(self) -> Adapter:
        return self._backend._adapter

    def _can_enter_loop(self, adapter: Adapter | None) -> bool:
        # Inside a trace, only a stand-in can take a counter that has no value yet.
        tracer = self._owner().transforms.tracer
        is_traced = isinstance(self._stream, TracedStream)
        return adapter is self._owner() and (is_traced or not (tracer and tracer.is_tracing(())))

    def _is_stand_in(self) -> bool:
        return isinstance(self._stream, TracedStream)

    def _export(self) -> tuple[Array, Callable[[Array], Generator]]:
        self._check_use()
        stream, backend = self._stream, self._backend
        if isinstance(stream, TracedStream):
            state = backend._xp.concat([*stream.key, *stream.position(stream.counter)])
        else:
            data = [*stream.key, *words.split(stream.counter)]
            state = backend._adapter.arrays.from_python(data, "int32", backend._device)
        return state, partial(_stand_in, backend, stream.algorithm)

    def _close(self) -> int | Array:
        stream = self._stream
        assert isinstance(stream, TracedStream)
        stream.is_closed = True
        return self._export()[0] if stream.has_moved else stream.counter

    def _catch_up(self, progress: int | Array) -> None:
        stream = self._stream
        if isinstance(progress, int):
            stream.reserve(progress)
        elif isinstance(stream, TracedStream):
            stream.origin = (progress[2:3], progress[3:4])
            stream.counter = 0
            stream.has_moved = True
        else:
            stream.counter = words.join(*progress.tolist()[2:])


def _stand_in(backend: Backend, algorithm: str, state: Array) -> Generator:
    adapter = adapter_of(state)
    if adapter is not backend._adapter:  # An engine has borrowed the state.
        backend = backend_on(adapter)
    generator = Generator(backend, 0)
    generator._stream = TracedStream(adapter, backend._device, algorithm, state)
    return generator


def _seed(seed: Any) -> int:
    module = sys.modules.get("numpy.random")
    if seed is None or (module and isinstance(seed, module.RandomState | module.Generator)):
        if hides_values():
            raise NeedsValues("it seeds a generator anew, and a trace would keep that seed")
        return int.from_bytes(os.urandom(8) if seed is None else seed.bytes(8), "little")
    return _integer(seed, "A seed that is not None, or NumPy's generator,", 0, 2**64 - 1)


def _sizes(shape: int | Sequence[int]) -> tuple[int, ...]:
    sizes = (shape,) if type(shape) is int else integers(shape, "shape")
    if sizes and min(sizes) < 0:
        raise ShapeError(f"A shape has no negative sizes, but got {sizes}.")
    return sizes


def _integer(value: Any, what: str, low: int, high: int) -> int:
    try:
        if low <= (number := operator.index(value)) <= high:
            return number
    except TypeError:
        pass
    raise ArgumentError(f"{what} must be an integer from {low} to {high}, not {value!r}.")


def _real(value: Any, what: str, dtype: str) -> float:
    try:
        is_text = isinstance(value, str | bytes)
        if not is_text and abs(float(value)) < _dtypes.overflow_threshold(dtype):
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
