"""Writing a random program, and working out with NumPy what it gives.

Its numbers are small multiples of a power of two, so that every backend gets them exactly, in any
order of adding. A step that would spoil that is thrown away, and another is tried.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp_conformance._hard.extensions import has_oracle
from ctp_conformance._programs import oracle
from ctp_conformance._programs.steps import DTYPES, KINDS, Step

#: How many sets of inputs a program has.
SAMPLES = 3
#: The longer ones fill a vector register of bytes, and leave a remainder.
_SHORT, _LONG = (1, 2, 3, 5, 8), (17, 33, 64, 70, 131)
_LARGEST_SIZE = 20_000

Values = dict[str, Any]


@dataclass
class Program:
    #: The line at position `i` computes `v{i + 2}`. The inputs are `v0` and `v1`.
    lines: list[str]
    #: For each sample, every variable's value by NumPy.
    samples: list[Values]
    results: tuple[str, ...] = ()
    #: The first variable that has been rounded, by its number.
    first_rounded: int | None = None

    def run(self, names: Values, v0: Any, v1: Any) -> list[Any]:
        """Compute the results, with the given meanings of `xp`, `ctp`, `at` and `special`."""
        values = names | {"v0": v0, "v1": v1}
        for number, line in enumerate(self.lines, 2):
            values[f"v{number}"] = eval(line, values)
        return [values[name] for name in self.results]

    def is_rounded(self, name: str) -> bool:
        return self.first_rounded is not None and int(name[1:]) >= self.first_rounded

    def __str__(self) -> str:
        first = self.samples[0]["v0"]
        lines = [f"v{number} = {line}" for number, line in enumerate(self.lines, 2)]
        return "; ".join([f"v0, v1: {first.dtype}{list(first.shape)}", *lines])


def write(random: np.random.Generator, held: Sequence[str]) -> Program:
    """Return a program of 3 to 10 lines, which uses only the dtypes in `held`."""
    dtypes = [dtype for dtype in DTYPES if dtype in held]
    shape = [_pick(random, _LONG), *(_pick(random, _SHORT) for _ in range(random.integers(3)))]
    shape = random.permutation(shape).tolist()
    make = partial(_data, random, _pick(random, dtypes), shape)
    program = Program([], [{"v0": make(), "v1": make()} for _ in range(SAMPLES)])
    length = random.integers(3, 11)
    while len(program.lines) < length:
        _try_to_add(program, _pick(random, _pick(random, KINDS)), random, dtypes)
    names = list(program.samples[0])
    # An earlier value must not be overwritten by a later one. Returning all would stop fusion.
    program.results = (names[-1], _pick(random, names))[: random.integers(1, 3)]
    return program


def _pick(random: np.random.Generator, choices: Sequence[Any]) -> Any:
    return choices[int(random.integers(len(choices)))]


def _data(random: np.random.Generator, dtype: str, shape: list[int]) -> Any:
    if dtype == "bool":
        return random.random(shape) < 0.5
    if dtype in _dtypes.FLOATING:
        return (random.integers(-40, 41, shape) / 4).astype(dtype)
    return random.integers(*((30, 256) if dtype == "uint8" else (-128, 128)), shape).astype(dtype)


def _try_to_add(
    program: Program, step: Step, random: np.random.Generator, dtypes: Sequence[str]
) -> None:
    known = program.samples[0]
    name = list(known)[-1]
    x, dtype = known[name], _pick(random, dtypes)
    if x.dtype.name not in step.dtypes or (program.first_rounded and not step.is_stable):
        return
    if (x.ndim == 0 and "broadcast" not in step.source) or (
        "special" in step.source and not has_oracle()
    ):
        return
    if "tril" in step.source and x.ndim < 2:
        return
    others = [k for k, y in known.items() if (y.dtype, y.shape) == (x.dtype, x.shape)]
    axis, k = random.integers(max(x.ndim, 1)), random.integers(1, 4)
    line = step.source.format(
        x=name, y=_pick(random, others), a=axis, to=":, " * axis, d=dtype, k=k
    )
    try:
        with np.errstate(all="ignore"):
            results = [np.asarray(eval(line, oracle.NAMES | values)) for values in program.samples]
    except (IndexError, ValueError):
        return  # The shapes do not fit.
    sources = [values[name] for values in program.samples]
    if not all(map(_is_usable, results, sources)):
        return
    if not (step.rounds or program.first_rounded or all(map(_is_exact, results))):
        return
    for values, result in zip(program.samples, results, strict=True):
        values[f"v{len(values)}"] = result
    program.lines.append(line)
    if step.rounds:
        program.first_rounded = len(program.lines) + 1


def _is_usable(result: Any, x: Any) -> bool:
    if not (0 < result.size <= _LARGEST_SIZE and result.ndim <= 4 and np.isfinite(result).all()):
        return False
    if x.dtype.kind == "f" and result.dtype.kind in "iu":  # A cast out of range is left open.
        limits = np.iinfo(result.dtype)
        return bool(limits.min <= float(x.min()) and float(x.max()) <= limits.max)
    return True


def _is_exact(x: Any) -> bool:
    """Tell whether any sum of these values is exact, and half precision has not rounded them."""
    if x.dtype.kind != "f":
        return True
    wide = np.abs(x.astype(float))
    is_small = wide.max() < 100 if x.dtype == "float16" else wide.sum() < 2**19
    return bool(is_small and (wide * 16 % 1 == 0).all())
