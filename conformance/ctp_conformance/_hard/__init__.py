"""Tier H: each function of the manifest on seeded, hard input, held against NumPy.

A check pairs a function with a variation. `variations` says what each kind of input is, `calls`
how each function is called on it, and `oracle` what should come out.
"""

import zlib
from collections.abc import Iterator

import numpy as np

import ctp
from ctp._evidence import manifest
from ctp_conformance._checks import describe
from ctp_conformance._claims import claims
from ctp_conformance._hard import derivatives, extensions, oracle, scalars
from ctp_conformance._hard.arrays import evaluate
from ctp_conformance._hard.calls import CALLS
from ctp_conformance._hard.variations import VARIATIONS, Call, Data, Variation

_CALLS = CALLS | extensions.CALLS
#: Variations that have calls of their own, for the functions that they concern.
_OWN_CALLS = {
    "Python scalars": scalars.SCALAR_CALLS,
    "index dtypes": scalars.INDEX_CALLS,
    "mixed dtypes": scalars.MIXED_CALLS,
}


def plan(backend: ctp.Backend) -> Iterator[tuple[str, str]]:
    """Yield the function and the variation of each check."""
    adapter = backend._adapter
    for name, operation in manifest.CALLABLES.items():
        is_own = name in manifest.EXTENSIONS
        for title, variation in VARIATIONS.items():
            if is_own and not (title in extensions.VARIATIONS and extensions.has_oracle()):
                continue
            is_ours = is_own or name in adapter.table
            if variation.derivatives and not (adapter.transforms.tracer and is_ours):
                continue
            if variation.chunks and not hasattr(backend._xp, "rechunk"):
                continue
            defined = not set(variation.dtypes).isdisjoint(operation.dtypes)
            if defined and name in _OWN_CALLS.get(title, _CALLS) and variation.concerns(name):
                yield name, title


def run(backend: ctp.Backend, name: str, title: str, seed: int) -> int:
    """Return how many calls were checked. Raise `AssertionError` at the first that is wrong."""
    variation, make_calls = VARIATIONS[title], _OWN_CALLS.get(title, _CALLS)[name]
    random = np.random.default_rng([seed, zlib.crc32(f"{name} {title}".encode())])
    dtypes = [dtype for dtype in variation.dtypes if claims(backend, name, dtype)]
    if variation.sampled and len(dtypes) > 2:
        dtypes = [dtypes[0], dtypes[random.integers(1, len(dtypes))]]
    checked = 0
    for dtype in dtypes:
        for shape in variation.shapes(name):
            for call in make_calls(Data(variation, dtype, shape, random)):
                if all(claims(backend, d) for d in call.dtypes()) and (
                    call.result is None or claims(backend, name, call.result)
                ):
                    try:
                        checked += _check(backend, name, variation, call, dtype, random)
                    except Exception as error:
                        raise AssertionError(f"{name}({call}): {describe(error)}") from error
    return checked


def _check(
    backend: ctp.Backend,
    name: str,
    variation: Variation,
    call: Call,
    dtype: str,
    random: np.random.Generator,
) -> bool:
    if variation.derivatives:
        return derivatives.check(backend, name, call, variation, random)
    try:
        expected = oracle.expect(name, call)
    except (ValueError, np.linalg.LinAlgError):
        return False  # There is no right answer, as for the maximum of nothing.
    try:
        actual = evaluate(backend, name, call, variation, random)
    except Exception:
        if call.may_refuse or variation.chunks == "unknown":
            return True
        raise
    oracle.compare(name, call, call.result or dtype, actual, expected)
    return True
