"""Tier G: seeded random programs give NumPy's results eagerly, compiled and mapped.

A compiler goes wrong where operations meet, which a check of one function at a time cannot show.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import ctp
from ctp._base.types import Array
from ctp._evidence import probing
from ctp_conformance._checks import describe
from ctp_conformance._claims import claims
from ctp_conformance._compiling import really_compiled
from ctp_conformance._hard.arrays import on_backend
from ctp_conformance._programs.steps import DTYPES
from ctp_conformance._programs.writing import SAMPLES, Program, write

#: There are so many checks, and each has so many programs, which share a compilation.
CHECKS, PROGRAMS = 20, 10


def check(backend: ctp.Backend, number: int, seed: int) -> None:
    """Raise `AssertionError`, with the source of each program that goes wrong."""
    random = np.random.default_rng([seed, number])
    held = [dtype for dtype in DTYPES if claims(backend, dtype)]
    programs = [write(random, held) for _ in range(PROGRAMS)]
    problems = [
        f"{way} {problem} in: {program}"
        for way, run in _WAYS.items()
        for program, problem in _problems(backend, programs, run)
    ]
    if problems:
        raise AssertionError("\n".join(problems))


Functions = list[Callable[..., list[Array]]]
#: For each function its inputs, with the samples along a first axis.
Batches = list[list[Array]]


def _eagerly(functions: Functions, batches: Batches) -> list[Any]:
    return [f(v0[0], v1[0]) for f, (v0, v1) in zip(functions, batches, strict=True)]


def _compiled(functions: Functions, batches: Batches) -> list[Any]:
    inputs = [[x[0] for x in batch] for batch in batches]
    return really_compiled(
        ctp.backend_of(inputs[0][0]),
        lambda inputs: [f(*pair) for f, pair in zip(functions, inputs, strict=True)],
        inputs,
    )


def _mapped(functions: Functions, batches: Batches) -> list[Any]:
    return [ctp.vmap(f)(*batch) for f, batch in zip(functions, batches, strict=True)]


def _mapped_and_compiled(functions: Functions, batches: Batches) -> list[Any]:
    return really_compiled(ctp.backend_of(batches[0][0]), partial(_mapped, functions), batches)


_WAYS = {
    "Eagerly,": _eagerly,
    "Under jit,": _compiled,
    "Under vmap,": _mapped,
    "Under jit of vmap,": _mapped_and_compiled,
}


def _problems(
    backend: ctp.Backend, programs: list[Program], run: Callable[[Functions, Batches], list[Any]]
) -> Iterator[tuple[Program, str]]:
    names = {"xp": backend._xp, "at": ctp.extra.at, "special": ctp.special, "ctp": ctp}
    functions: Functions = [partial(program.run, names) for program in programs]
    batches = [[on_backend(backend, _stacked(p, name)) for name in ("v0", "v1")] for p in programs]
    try:
        results = [[probing.read(backend, x) for x in own] for own in run(functions, batches)]
    except Exception as error:
        alone = [p for p in programs if len(programs) > 1]
        found = [problem for p in alone for problem in _problems(backend, [p], run)]
        yield from found or [(programs[0], describe(error))]
        return
    for program, own in zip(programs, results, strict=True):
        for name, got in zip(program.results, own, strict=True):
            is_mapped = run in (_mapped, _mapped_and_compiled)
            wanted = _stacked(program, name)[: SAMPLES if is_mapped else 1]
            got = np.asarray(got) if is_mapped else np.asarray(got)[None]
            if problem := _difference(got, wanted, program.is_rounded(name)):
                yield program, f"{name} {problem}"


def _stacked(program: Program, name: str) -> Any:
    return np.stack([values[name] for values in program.samples])


def _difference(got: Any, wanted: Any, is_rounded: bool) -> str | None:
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return f"is {got.dtype}{list(got.shape[1:])}, not {wanted.dtype}{list(wanted.shape[1:])},"
    wrong = ~np.isclose(got, wanted, rtol=1e-5, atol=1e-37) if is_rounded else got != wanted
    if not wrong.any():
        return None
    place = tuple(map(int, np.argwhere(wrong)[0]))
    return f"has {got[place]}, not {wanted[place]}, at {place[1:]}"
