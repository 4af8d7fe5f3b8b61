"""Tier G: each function of `ctp.extra` and `ctp.special`, under `jit`, `vmap` and `grad`.

`jit` and `vmap` must give the manifest's result. A gradient is held against finite differences of
tier H's oracle.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import ctp
from ctp._evidence import manifest, probing
from ctp_conformance._checks import Case
from ctp_conformance._claims import claims
from ctp_conformance._hard import derivatives, extensions
from ctp_conformance._hard.variations import VARIATIONS, Call


def _transformed(operation: manifest.Operation, case: Case) -> None:
    backend, dtype, sample = case.backend, case.dtype, operation.sample
    if dtype != "float32":  # Compiling takes seconds.
        return
    args, options = probing.arguments(backend, sample, dtype)
    function = partial(operation.function(backend._xp), **options)
    arrays = [isinstance(value, list) for value in sample.args]

    def expect(result: Any, expected: Any, how: str) -> None:
        if problem := probing.difference(backend, result, expected, operation.result, dtype):
            raise AssertionError(f"under {how}: {problem}")

    if claims(backend, "jit", dtype):
        expect(ctp.jit(function)(*args), sample.expected, "jit")
    if claims(backend, "vmap", dtype):
        pairs = zip(args, arrays, strict=True)
        batches = [backend._xp.stack([x, x]) if is_array else x for x, is_array in pairs]
        several = isinstance(sample.expected, tuple)
        doubled = tuple([x, x] for x in sample.expected) if several else [sample.expected] * 2
        expect(ctp.vmap(function)(*batches), doubled, "vmap")
    # A library that borrows its autodiff would only repeat the lender's checks.
    if backend._adapter.transforms.tracer and extensions.has_oracle():
        host = probing.arguments(ctp.default_backend(prefer="numpy"), sample, dtype)[0]
        host = tuple(x.astype("int32") if getattr(x, "dtype", "") == "int64" else x for x in host)
        call, random = Call(host, dict(sample.kwargs)), np.random.default_rng(0)
        derivatives.check(
            backend, operation.name, call, VARIATIONS["derivatives"], random, orders=1
        )


CHECKS: dict[str, Callable[[Case], None]] = {
    name: partial(_transformed, operation) for name, operation in manifest.EXTENSIONS.items()
}
