"""Running ctp's own checks, which need no download."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import ctp
from ctp._backends.selection import resolve
from ctp._base import dtypes as _dtypes
from ctp._base.errors import summary
from ctp._base.types import BackendKey
from ctp._evidence import manifest, probing
from ctp_conformance._checks import CHECKS, Case, require
from ctp_conformance._report import FAILED, NOT_CLAIMED, OWN, PASSED, Report, Result, parse_tiers


class Check(NamedTuple):
    tier: str
    capability: str
    #: `None` leaves the choice to the backend's claims.
    dtype: str | None

    @property
    def name(self) -> str:
        return self.capability if self.dtype is None else f"{self.capability}[{self.dtype}]"


def run_conformance(backend: BackendKey, *, tiers: str = "ABCD") -> Report:
    """Check, in this process, each capability that `backend` claims in `tiers`.

    The report's `ok` is false if one fails; its `results` has a row for each check.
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
        if tier == "A" and declared:
            yield from (Check(tier, dtype, None) for dtype in _dtypes.ALL if dtype in declared)
        for name, operation in manifest.OPERATIONS.items():
            if operation.tier != tier or (declared is not None and name not in declared):
                continue
            # A function's probes have checked each dtype, unless a declaration replaced them.
            if name in CHECKS or declared is not None:
                yield from (Check(tier, name, dtype) for dtype in operation.dtypes)
            else:
                yield Check(tier, name, None)


def run_check(backend: ctp.Backend, check: Check, seed: int) -> Result:
    outcome, detail = PASSED, ""
    if not ctp.supports(backend, check.capability, dtype=check.dtype):
        outcome = NOT_CLAIMED
    if outcome == NOT_CLAIMED and _has_no_dtype(backend, check):
        outcome, detail = FAILED, "it is declared, but the backend holds no dtype for it"
    elif outcome == PASSED:
        try:
            with probing.quietly(backend):
                _perform(backend, check, seed)
        except Exception as error:
            outcome = FAILED
            detail = str(error) if isinstance(error, AssertionError) else summary(error)
    return Result(OWN, check.tier, check.name, outcome, detail)


def _has_no_dtype(backend: ctp.Backend, check: Check) -> bool:
    """Tell, on its first dtype, whether a declared capability would go without any check."""
    dtypes = manifest.dtypes_of(check.capability)
    return (
        backend._declared is not None
        and check.dtype == dtypes[0]
        and not any(ctp.supports(backend, check.capability, dtype=dtype) for dtype in dtypes)
    )


def _perform(backend: ctp.Backend, check: Check, seed: int) -> None:
    if check.capability in _dtypes.ALL:
        problem = probing.probe(backend, manifest.OPERATIONS["tensor_from"], check.capability)
        if problem:
            raise AssertionError(problem)
        return
    dtype = check.dtype or probing.usual_dtype(backend, check.capability)
    assert dtype is not None
    if check.capability in CHECKS:
        CHECKS[check.capability](Case(backend, dtype, seed))
    else:
        _check_sample(backend, manifest.OPERATIONS[check.capability], dtype)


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
    if operation.name != "mutation":
        require(contents(), before, "changed arguments")
