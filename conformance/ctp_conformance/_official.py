"""Running the official suite, unmodified, inside the worker process."""

import os
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

import ctp
from ctp._base import dtypes as _dtypes
from ctp._seam.namespace import API_VERSION
from ctp_conformance import _report
from ctp_conformance._claims import claims, judge
from ctp_conformance._job import Job, Journal
from ctp_conformance._report import OFFICIAL, UNPLACED, Result
from ctp_conformance._tiers import place

_NAMESPACE_MODULE = "ctp_namespace_under_test"
_NOT_CLAIMED = "not claimed: "


def run_suite(backend: ctp.Backend, job: Job, journal: Journal) -> None:
    assert job.suite is not None
    # The suite draws every dtype for every function, so one without arithmetic is left out whole.
    arithmetic = claims(backend, "add")
    left_out = [
        dtype
        for dtype in _dtypes.STANDARD
        if not claims(backend, "add" if arithmetic and dtype != "bool" else dtype, dtype)
    ]
    sys.modules[_NAMESPACE_MODULE] = backend._xp
    os.environ["ARRAY_API_TESTS_MODULE"] = _NAMESPACE_MODULE
    os.environ["ARRAY_API_TESTS_VERSION"] = API_VERSION
    os.environ["ARRAY_API_TESTS_SKIP_DTYPES"] = ",".join(left_out)
    arguments = [
        str(Path(job.suite, "array_api_tests")),
        *("--rootdir", job.suite, "-q", "--tb=short", "-p", "no:cacheprovider"),
        *("--skips-file", os.devnull, "--xfails-file", os.devnull),
        *("--disable-deadline", "--continue-on-collection-errors"),
        f"--max-examples={job.max_examples}",
        f"--hypothesis-seed={job.seed}",
    ]
    with ctp.patch(backend):
        patched = bool(backend._adapter.library.patches)
        journal.write("settings", {"dtypes_left_out": left_out, "patched": patched})
        status = pytest.main(arguments, plugins=[_Plugin(backend, job, journal)])
    if status not in (
        pytest.ExitCode.OK,
        pytest.ExitCode.TESTS_FAILED,
        pytest.ExitCode.NO_TESTS_COLLECTED,
    ):
        sys.exit(status)


def _name(nodeid: str) -> str:
    path, separator, rest = nodeid.partition("::")
    return path.rpartition("/")[2] + separator + rest


class _Plugin:
    """Selects by tier and by claim, and writes each outcome to the journal."""

    def __init__(self, backend: ctp.Backend, job: Job, journal: Journal) -> None:
        self._backend = backend
        self._job = job
        self._journal = journal
        self._outcome = (_report.PASSED, "")

    def pytest_sessionstart(self) -> None:
        from hypothesis.internal.conjecture import providers

        # Hypothesis mixes in constants from whichever local modules are imported by then, so a
        # test would draw other examples when it is repeated alone.
        if hasattr(providers, "_get_local_constants"):
            vars(providers)["_get_local_constants"] = vars(providers)["Constants"]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        name = _name(report.nodeid)
        if report.failed and self._job.owns(name):
            result = Result(OFFICIAL, UNPLACED, name, _report.FAILED, _message(report))
            self._journal.write("result", result)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        tiers = self._job.tiers + UNPLACED
        items[:] = [
            item
            for item in items
            if self._job.wants(_name(item.nodeid)) and place(_name(item.nodeid)).tier in tiers
        ]
        for item in items:
            # It only fills a report that is not asked for, and raises if dtypes compare strictly.
            if "add_extra_json_metadata" in item.fixturenames:
                item.fixturenames.remove("add_extra_json_metadata")
        self._journal.write("planned", len(items))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        name = _name(item.nodeid)
        tier = place(name).tier
        self._journal.write("started", [tier, name])
        self._outcome = (_report.PASSED, "")
        # Some tests draw outside Hypothesis's control.
        random.seed(self._job.seed)
        result = yield
        self._journal.write(
            "result", Result(OFFICIAL, tier, name, *judge(self._backend, name, *self._outcome))
        )
        self._journal.retire_if_large()
        return result

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        name = _name(item.nodeid)
        capability = place(name).capability
        needs = [capability] if capability else []
        if item.get_closest_marker("data_dependent_shapes"):
            needs.append("data-dependent shapes")
        if missing := [need for need in needs if not claims(self._backend, need)]:
            pytest.skip(_NOT_CLAIMED + ", ".join(missing))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._outcome = (_report.FAILED, _message(report))
        elif report.skipped:
            reason = getattr(report, "wasxfail", None)
            if isinstance(report.longrepr, tuple):
                reason = report.longrepr[2].removeprefix("Skipped: ")
            claimed = not str(reason).startswith(_NOT_CLAIMED)
            outcome = _report.SKIPPED if claimed else _report.NOT_CLAIMED
            self._outcome = (outcome, str(reason).removeprefix(_NOT_CLAIMED))


def _message(report: Any) -> str:
    """Return the lines of the error itself, with Hypothesis's example, and no traceback."""
    lines = report.longreprtext.splitlines()
    errors = [line[1:].strip() for line in lines if line.startswith("E ")]
    grouped = [
        line.strip(" |") for line in lines if re.match(r"\s*\| ?[\w.]*(Error|Exception)", line)
    ]
    return "\n".join(filter(None, errors or grouped or lines[-3:]))[:2000]
