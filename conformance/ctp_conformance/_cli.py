"""`ctp conformance`."""

import argparse
import importlib.util
import os
import shlex
from collections import Counter
from pathlib import Path

from rich.console import Console

import ctp
from ctp._backends.selection import resolve
from ctp._cli.terminal import progress, table
from ctp._evidence.manifest import TIERS
from ctp_conformance import _checkout, _report
from ctp_conformance._job import Job
from ctp_conformance._report import HARD, OFFICIAL, OWN, OWN_TIERS, UNPLACED, Report
from ctp_conformance._run import Run, stages

_SUITE_NEEDS = {
    "pytest": "pytest",
    "pytest_jsonreport": "pytest-json-report",
    "hypothesis": "hypothesis",
    "ndindex": "ndindex",
}


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a positive integer, not {text!r}")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("backend", help="a name, such as mlx, torch:cuda or a plugin's")
    add("--tiers", help=f"from {''.join(TIERS)} (default: all; H only for a built-in backend)")
    add("--max-examples", type=_positive, default=20, metavar="N", help="per test (default: 20)")
    add("--seed", type=int, default=0, metavar="N", help="of the examples (default: 0)")
    add("--only", action="append", default=[], metavar="TEXT", help="tests whose id contains this")
    add("--timeout", type=_positive, default=600, metavar="S", help="per test (default: 600)")
    add("--jobs", type=_positive, default=1, metavar="N", help="worker processes (default: 1)")
    add("--resume", type=Path, metavar="FILE", help="keep progress here, and go on from it")
    add("--suite", metavar="DIR", help="a checkout of array-api-tests")
    add("--offline", action="store_true", help="never clone the suite")
    add("--json", type=Path, metavar="FILE", help="write the report here")


def run(options: argparse.Namespace, console: Console) -> int:
    backend = resolve(options.backend)
    usual = "".join(tier for tier in TIERS if tier != HARD or backend._adapter.built_in)
    tiers = _report.parse_tiers(usual if options.tiers is None else options.tiers)
    report = Report.start(backend, tiers, abs(options.seed))
    if options.json and (options.json.is_dir() or not os.access(options.json.parent, os.W_OK)):
        raise ctp.Error(f"Cannot write the report to {options.json}.")
    suite = (
        None
        if set(tiers) <= OWN_TIERS
        else _checkout.find_suite(options.suite, offline=options.offline)
    )
    absent = [name for module, name in _SUITE_NEEDS.items() if not importlib.util.find_spec(module)]
    if suite and absent:
        raise ctp.Error(f"The official suite needs more. Run: pip install {' '.join(absent)}")

    defaults = backend._adapter.library.conformance_environment
    environment = {name: os.environ.get(name, value) for name, value in defaults.items()}
    checkout = str(suite) if suite else None
    job = Job(
        options.backend, OWN, tiers, report.seed, options.max_examples, checkout, options.only
    )
    checks = Run(jobs=options.jobs, timeout=options.timeout, environment=environment)
    if options.resume:
        checks.keep_in(options.resume, [vars(job), report.versions, report.device, environment])
    for stage in stages(job):
        with progress(stage.part if stage.part == OFFICIAL else f"{OWN} {stage.tiers}") as advance:
            checks.perform(stage, advance)
    report.results = sorted(set(checks.results), key=lambda r: (r.part != OWN, r.tier, r.test))
    if suite:
        report.suite = {
            "status": "run",
            "commit": _checkout.commit_of(suite),
            "max_examples": options.max_examples,
            "only": options.only,
            "environment": environment,
            **checks.settings,
        }
    if options.only and not report.results:
        raise ctp.Error(f"No test in tiers {report.tiers} matches --only {options.only}.")
    if options.json:
        report.save(options.json)
    _show_findings(report, options, console)
    _show_summary(report, console)
    return 0 if report.ok else 1


def _show_findings(report: Report, options: argparse.Namespace, console: Console) -> None:
    command = ["ctp", "conformance", options.backend, f"--seed={report.seed}"]
    command += [f"--max-examples={options.max_examples}"]
    command += ["--suite", options.suite] if options.suite else ["--offline"]
    for failure in report.failures:
        console.print(f"FAILED {failure.test}", style="bold red", soft_wrap=True)
        selection = [] if failure.test == "start-up" else ["--only", failure.test]
        selection += ["--tiers", failure.tier] if failure.tier in OWN_TIERS else []
        for line in [*failure.detail.splitlines(), f"Repeat: {shlex.join(command + selection)}"]:
            console.print(f"  {line}", soft_wrap=True)
    for result in report.results:
        if result.outcome == _report.UNEXPECTED_PASS:
            console.print(f"PASSED, though listed as a deviation: {result.test}", soft_wrap=True)
        if result.tier == UNPLACED and result.outcome != _report.FAILED:
            console.print(f"IN NO TIER ({result.outcome}): {result.test}", soft_wrap=True)
    deviations = Counter(r.detail for r in report.results if r.outcome == _report.DEVIATION)
    for reason, count in deviations.items():
        console.print(f"DEVIATION x{count}, {reason}")
    gaps = [r for r in report.results if (r.part, r.outcome) == (OWN, _report.NOT_CLAIMED)]
    for reason, count in Counter(gap.detail for gap in gaps if gap.detail).items():
        first = next(gap.test for gap in gaps if gap.detail == reason)
        console.print(f"NOT CLAIMED x{count}, such as {first}: {reason}", soft_wrap=True)


def _show_summary(report: Report, console: Console) -> None:
    outcomes = (
        _report.PASSED,
        _report.FAILED,
        _report.DEVIATION,
        _report.NOT_CLAIMED,
        _report.SKIPPED,
    )
    rows = table("tier", "checks", *outcomes, numbers=outcomes)
    for part in (OWN, OFFICIAL):
        for tier in report.tiers + UNPLACED:
            count = report.count(part, tier)
            count[_report.PASSED] += count[_report.UNEXPECTED_PASS]
            if part == OFFICIAL and tier in OWN_TIERS:
                continue
            if part == OFFICIAL and report.suite["status"] != "run" and tier != UNPLACED:
                rows.add_row(tier, part, "not run")
            elif count.total() or tier != UNPLACED:
                rows.add_row(tier, part, *(str(count[outcome]) for outcome in outcomes))
    console.print(rows)
    version = report.versions[report.backend]
    console.print(f"{report.backend} {version} on {report.device}, seed {report.seed}.")
    if report.suite["status"] != "run":
        why = (
            "it has no such tier"
            if set(report.tiers) <= OWN_TIERS
            else "there is no checkout, and --offline"
        )
        console.print(f"The official suite was not run: {why}.")
    elif report.suite["commit"] != _checkout.COMMIT:
        console.print(f"The suite is at {report.suite['commit']}, not the pinned commit.")
    if report.suite.get("dtypes_left_out"):
        console.print(f"Left out of the suite: {', '.join(report.suite['dtypes_left_out'])}.")
    if report.suite.get("patched"):
        console.print(f'The suite ran under ctp.patch("{report.backend}").')
    problem = f"{len(report.failures)} failed" if report.failures else "Nothing passed"
    verdict = "OK" if report.ok else problem
    console.print(verdict, style="bold green" if report.ok else "bold red")
