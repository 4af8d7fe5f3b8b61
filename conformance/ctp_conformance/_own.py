"""Running ctp's own checks, which need no download."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import ctp
from ctp._backends.selection import resolve
from ctp._base import dtypes as _dtypes
from ctp._base.types import BackendKey
from ctp._evidence import manifest, probing
from ctp_conformance import _checks, _extension_checks, _hard, _programs, _transform_checks
from ctp_conformance._checks import Case, describe, require
from ctp_conformance._claims import claims, judge
from ctp_conformance._report import (
    FAILED,
    HARD,
    NOT_CLAIMED,
    OWN,
    PASSED,
    UNEXPECTED_PASS,
    Report,
    Result,
    parse_tiers,
)

CHECKS = _checks.CHECKS | _transform_checks.CHECKS | _extension_checks.CHECKS


class Check(NamedTuple):
    tier: str
    capability: str
    #: `None` means each dtype in turn.
    dtype: str | None = None
    #: In tier H, the kind of input.
    variation: str | None = None
    #: In tier G, the number of a set of random programs.
    programs: int | None = None

    @property
    def name(self) -> str:
        if self.programs is not None:
            return f"programs[{self.programs}]"
        if self.variation is not None:
            return f"hard::{self.capability}[{self.variation}]"
        return self.capability if self.dtype is None else f"{self.capability}[{self.dtype}]"


def run_conformance(backend: BackendKey, *, tiers: str = "ABCD") -> Report:
    """Check, in this process, each capability that `backend` claims in `tiers`.

    The report's `ok` is false if one fails, or none passes; its `results` has a row for each check.
    """
    target = resolve(backend)
    report = Report.start(target, parse_tiers(tiers), seed=0)
    results = (run_check(target, check, report.seed) for check in plan(target, report.tiers))
    report.results = [result for result in results if result.outcome != NOT_CLAIMED]
    return report


def plan(backend: ctp.Backend, tiers: str) -> Iterator[Check]:
    """Yield the checks of `tiers`. Nothing is probed yet, since a probe might crash."""
    declared = backend._declared
    for tier in tiers:
        if tier == HARD:
            for name, variation in _hard.plan(backend):
                if declared is None or name in declared:
                    yield Check(tier, name, variation=variation)
        if tier == "G" and backend._adapter.transforms.tracer:
            yield from (Check(tier, "jit", programs=n) for n in range(_programs.CHECKS))
        if tier == "A" and declared:
            yield from (Check(tier, dtype) for dtype in _dtypes.ALL if dtype in declared)
        for name, operation in manifest.OPERATIONS.items():
            if operation.tier != tier or (declared is not None and name not in declared):
                continue
            if name in CHECKS or declared is not None:
                yield from (Check(tier, name, dtype) for dtype in operation.dtypes)
            else:
                yield Check(tier, name)


def run_check(backend: ctp.Backend, check: Check, seed: int) -> Result:
    try:
        with probing.quietly(backend):
            outcome, detail = _perform(backend, check, seed)
    except Exception as error:
        outcome, detail = FAILED, describe(error)
    if check.tier == HARD:
        outcome, detail = judge(backend, check.name, outcome, detail)
    return Result(OWN, check.tier, check.name, outcome, detail)


def _perform(backend: ctp.Backend, check: Check, seed: int) -> tuple[str, str]:
    """Return the outcome and its detail, or raise what made the check fail."""
    name = check.capability
    if check.programs is not None:
        _programs.check(backend, check.programs, seed)
        return PASSED, ""
    if check.variation is not None:
        return (PASSED if _hard.run(backend, name, check.variation, seed) else NOT_CLAIMED), ""
    dtypes = manifest.dtypes_of(name) if check.dtype is None else (check.dtype,)
    claimed = [dtype for dtype in dtypes if claims(backend, name, dtype)]
    # On its first dtype: a declared capability must not go without any check.
    is_first = dtypes[0] == manifest.dtypes_of(name)[0]
    if backend._declared and is_first and not claims(backend, name):
        return FAILED, "it is declared, but the backend holds no dtype for it"
    operation = manifest.OPERATIONS["tensor_from" if name in _dtypes.ALL else name]
    for dtype in claimed:
        try:
            if name in CHECKS:
                CHECKS[name](Case(backend, dtype, seed))
            _check_sample(backend, operation, dtype)
        except Exception as error:
            prefix = "" if len(dtypes) == 1 else f"for {dtype}: "
            raise AssertionError(prefix + describe(error)) from error
    gaps = [
        d for d in dtypes if d not in claimed and backend._adapter.built_in and claims(backend, d)
    ]
    if closed := [d for d in gaps if probing.probe(backend, operation, d) is None]:
        return UNEXPECTED_PASS, f"It is listed as lacking for {', '.join(closed)}."
    return (PASSED if claimed else NOT_CLAIMED), ""


def _check_sample(backend: ctp.Backend, operation: manifest.Operation, dtype: str) -> None:
    """Check the manifest's sample, and that the call leaves its arguments as they were."""
    sample = operation.sample_for(dtype)
    args, kwargs = probing.arguments(backend, sample, dtype)
    arrays = [x for x, value in zip(args, sample.args, strict=True) if isinstance(value, list)]

    def contents() -> list[Any]:
        return [str(probing.read(backend, x).tolist()) for x in arrays]

    before = contents()
    result = probing.call(backend, operation, dtype, args, kwargs)
    if problem := probing.difference(backend, result, sample.expected, operation.result, dtype):
        raise AssertionError(problem)
    if operation.name not in ("mutation", "copy"):
        require(contents(), before, "changed arguments")
