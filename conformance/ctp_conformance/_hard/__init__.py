"""Tier H: each function of the manifest on seeded, hard input, held against NumPy.

A check pairs a function with a variation. `variations` says what each kind of input is, `calls`
how each function is called on it, and `oracle` what should come out. One more check for each
function makes the calls of all its variations again, under `ctp.jit`.
"""

import zlib
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np

import ctp
from ctp._evidence import manifest
from ctp_conformance._checks import describe
from ctp_conformance._claims import claims
from ctp_conformance._hard import (
    compiled,
    derivatives,
    extensions,
    oracle,
    pitfalls,
    scalars,
    slopes,
)
from ctp_conformance._hard.arrays import operands, perform, read
from ctp_conformance._hard.calls import CALLS
from ctp_conformance._hard.variations import REFUSALS, VARIATIONS, Call, Data

#: In place of a variation's title: all of them, under `ctp.jit`.
COMPILED = "compiled"
_CALLS = CALLS | extensions.CALLS
#: Variations that have calls of their own, for the functions that they concern.
_OWN_CALLS: dict[str, Mapping[str, Any]] = {
    "Python scalars": scalars.SCALAR_CALLS,
    "index dtypes": scalars.INDEX_CALLS,
    "mixed dtypes": scalars.MIXED_CALLS,
    "large integers beside floats": pitfalls.LARGE_INTEGERS,
    "one dominant term": pitfalls.DOMINANT_TERM,
    "ill-scaled columns": pitfalls.ILL_SCALED,
    "exact zeros": pitfalls.EXACT_ZEROS,
    "pandas frames": pitfalls.DATA_FRAMES,
    "polars frames": pitfalls.DATA_FRAMES,
    "derivatives in the tails": slopes.TAILS,
    "derivatives at kinks": slopes.KINKS,
}


def plan(backend: ctp.Backend) -> Iterator[tuple[str, str]]:
    """Yield the function and the variation of each check."""
    for name in manifest.CALLABLES:
        titles = list(_titles(backend, name))
        yield from ((name, title) for title in titles)
        if titles and backend._adapter.transforms.tracer and compiled.can_trace(name):
            yield name, COMPILED


def _titles(backend: ctp.Backend, name: str) -> Iterator[str]:
    """Yield the variations that apply to a function."""
    adapter, is_own = backend._adapter, name in manifest.EXTENSIONS
    for title, variation in VARIATIONS.items():
        applies = title in extensions.VARIATIONS or title in _OWN_CALLS
        if is_own and not (applies and extensions.has_oracle()):
            continue
        if variation.frames and not find_spec(variation.frames):
            continue
        if variation.derivatives and not adapter.transforms.tracer:
            continue
        if variation.chunks and not hasattr(backend._xp, "rechunk"):
            continue
        defined = not set(variation.dtypes).isdisjoint(manifest.CALLABLES[name].dtypes)
        if defined and name in _OWN_CALLS.get(title, _CALLS) and variation.concerns(name):
            yield title


def run(backend: ctp.Backend, name: str, title: str, seed: int) -> int:
    """Return how many calls were checked. Raise `AssertionError` at the first that is wrong."""
    if title == COMPILED:
        titles = [title for title in _titles(backend, name) if VARIATIONS[title].can_be_compiled()]
        calls = [pair for title in titles for pair in _calls(backend, name, title, seed)]
        return compiled.check(backend, name, calls)
    checked = 0
    for data, call in _calls(backend, name, title, seed):
        try:
            checked += _check(backend, name, data, call)
        except Exception as error:
            raise AssertionError(f"{name}({call}): {describe(error)}") from error
    return checked


def _calls(backend: ctp.Backend, name: str, title: str, seed: int) -> Iterator[tuple[Data, Call]]:
    """Yield each call that the backend claims, with the source of its operands."""
    variation, make_calls = VARIATIONS[title], _OWN_CALLS.get(title, _CALLS)[name]
    random = np.random.default_rng([seed, zlib.crc32(f"{name} {title}".encode())])
    dtypes = [dtype for dtype in variation.dtypes if claims(backend, name, dtype)]
    if variation.sampled and len(dtypes) > 2:
        dtypes = [dtypes[0], dtypes[random.integers(1, len(dtypes))]]
    for dtype in dtypes:
        for shape in variation.shapes(name):
            data = Data(variation, dtype, shape, random)
            for call in make_calls(data):
                if all(claims(backend, d) for d in call.dtypes()) and (
                    call.result is None or claims(backend, name, call.result)
                ):
                    yield data, call


def _check(backend: ctp.Backend, name: str, data: Data, call: Call) -> bool:
    variation = data.variation
    if variation.each_slope:
        return slopes.check(backend, name, call)
    if variation.derivatives:
        return derivatives.check(backend, name, call, variation, data.random)
    if (expected := oracle.expect_if_defined(name, call)) is None:
        return False
    try:
        actual = read(backend, name, perform(backend, name, operands(backend, call, data)))
    except REFUSALS as error:
        if call.may_refuse or (variation.chunks == "unknown" and isinstance(error, ValueError)):
            return True
        raise
    oracle.compare(name, call, call.result or data.dtype, actual, expected)
    return True
