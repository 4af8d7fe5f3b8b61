"""A function's hard calls under `ctp.jit`, held to the same oracle and bounds as eager ones."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import ctp
from ctp_conformance._checks import describe
from ctp_conformance._compiling import really_compiled
from ctp_conformance._hard import oracle
from ctp_conformance._hard.arrays import operands, perform, read
from ctp_conformance._hard.variations import REFUSALS, Call, Data

#: So many calls share a compilation.
_BATCH = 64


class _Case(NamedTuple):
    call: Call
    dtype: str
    on_backend: Call
    expected: list[Any]


def can_trace(name: str) -> bool:
    """Tell whether a function returns arrays whose shapes do not depend on the values."""
    return not name.startswith(("unique", "nonzero", "result_type"))


def check(backend: ctp.Backend, name: str, calls: Sequence[tuple[Data, Call]]) -> int:
    """Return how many calls were checked, or raise `AssertionError` with those that are wrong."""
    cases = [case for pair in calls if (case := _prepare(backend, name, *pair))]
    problems = []
    for start in range(0, len(cases), _BATCH):
        problems += _problems(backend, name, cases[start : start + _BATCH])
    if problems:
        raise AssertionError(f"{len(problems)} of {len(cases)} calls. " + " ".join(problems[:3]))
    return len(cases)


def _prepare(backend: ctp.Backend, name: str, data: Data, call: Call) -> _Case | None:
    if name == "repeat" and not isinstance(call.args[1], int):
        return None  # The counts decide the shape.
    if (expected := oracle.expect_if_defined(name, call)) is None:
        return None
    case = _Case(call, call.result or data.dtype, operands(backend, call, data), expected)
    if call.may_refuse:
        try:
            perform(backend, name, case.on_backend)
        except REFUSALS:
            return None  # It may be refused when it is compiled, too.
    return case


def _problems(backend: ctp.Backend, name: str, cases: Sequence[_Case]) -> list[str]:
    def all_of_them(calls: list[Any]) -> list[Any]:
        return [perform(backend, name, Call(*call)) for call in calls]

    try:
        calls = [(case.on_backend.args, case.on_backend.kwargs) for case in cases]
        results = really_compiled(backend, all_of_them, calls)
        actuals = [read(backend, name, result) for result in results]
    except Exception as error:
        if len(cases) == 1:
            return [f"{name}({cases[0].call}): {describe(error)}."]
        # Find the first call that fails. If none does alone, they fail together.
        half = len(cases) // 2
        found = _problems(backend, name, cases[:half]) or _problems(backend, name, cases[half:])
        return found or [f"{len(cases)} calls of {name} together: {describe(error)}."]
    problems = []
    for case, actual in zip(cases, actuals, strict=True):
        try:
            oracle.compare(name, case.call, case.dtype, actual, case.expected)
        except AssertionError as error:
            problems.append(f"{name}({case.call}): {error}.")
    return problems
