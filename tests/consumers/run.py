"""Run SciPy's own array API tests, from its installed wheel, and print the failures by cause.

MLX runs under `ctp.patch`. The other backends run with `ctp.namespace` in place of
`array_namespace`. The exit status is 1 if a failure has no listed cause.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from causes import cause_of
from scipy_plugin import MODULES

SCIPY = Path(find_spec("scipy").origin).parent
UNEXPLAINED = "NO LISTED CAUSE"


def find_files(paths):
    """Return the files of tests that mention `xp`. The others take a while to collect."""
    found = []
    for path in [SCIPY / path for path in paths] or [SCIPY]:
        if not path.exists():
            sys.exit(f"SciPy has no {path}.")
        found += sorted(path.rglob("test_*.py")) if path.is_dir() else [path]
    return [file for file in found if re.search(r"\bxp\b", file.read_text(encoding="utf-8"))]


def run_pytest(options, files, *arguments):
    """Return each test's outcome and error. xdist replaces a worker that dies."""
    with tempfile.TemporaryDirectory(prefix="ctp-consumers-") as name:
        folder = Path(name)
        (folder / "pytest.ini").write_text("[pytest]")
        (folder / "journal").touch()
        path = [Path(__file__).parent, *sys.path]
        done = subprocess.run(
            [
                *(sys.executable, "-m", "pytest", "-c", "pytest.ini", "--assert=plain"),
                *(f"--rootdir={SCIPY}", f"--confcutdir={SCIPY}", "-pno:cacheprovider"),
                *("-pxdist.plugin", "-n1", "--max-worker-restart=100", "-pno:faulthandler"),
                *("-pscipy_plugin", f"--backend={options.backend}", "--journal=journal"),
                *(f"--hang={options.timeout}", "-q", "--tb=line", "--show-capture=no"),
                f"-marray_api_backends{'' if options.slow else ' and not slow'}",
                *arguments,
                *files,
            ],
            cwd=folder,
            env=os.environ
            | {
                "PYTHONPATH": os.pathsep.join(map(os.path.abspath, path)),
                "PYTEST_ADDOPTS": "",
                "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
                "SCIPY_ARRAY_API": "1",
            },
            capture_output=True,
            text=True,
        )
        if done.returncode not in (0, 1):
            sys.exit(f"pytest ran no tests, or stopped early:\n{done.stdout[-3000:]}{done.stderr}")
        lines = map(json.loads, (folder / "journal").read_text().splitlines())
        return {test: (outcome, error) for test, outcome, error in lines}


def run_control(options, files, tests):
    """Run some tests again: MLX with double defaults, and the others without ctp."""
    files = [file for file in files if any(is_in(test, file) for test in tests)]
    with tempfile.NamedTemporaryFile("w") as wanted:
        print(json.dumps(tests), file=wanted, flush=True)
        return run_pytest(options, files, "--control", f"--only={wanted.name}")


def is_in(test, file):
    return file.as_posix().endswith(test.partition("::")[0])


def failures_by_cause(options, files, results):
    errors = {test: error for test, (outcome, error) in results.items() if outcome == "failed"}
    causes = {test: cause_of(options.backend, test, error) for test, error in errors.items()}
    if unknown := [test for test, cause in causes.items() if cause is None]:
        for test, control in run_control(options, files, unknown).items():
            causes[test] = cause_of(options.backend, test, errors[test], control)
            errors[test] += f"\nThe control {control[0]}. {control[1]}"
    by_cause = defaultdict(dict)
    for test, error in errors.items():
        by_cause[causes[test] or UNEXPLAINED][test] = error
    return by_cause


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=MODULES)
    parser.add_argument("paths", nargs="*", help="folders or files of SciPy's; by default, all")
    parser.add_argument("--slow", action="store_true", help="also those that SciPy marks as slow")
    parser.add_argument("--sample", type=int, default=0, help="run only this many tests")
    parser.add_argument("--seed", type=int, default=0, help="of the sample")
    parser.add_argument("--timeout", type=float, default=300, help="seconds until a test has hung")
    parser.add_argument("--json", type=Path, help="write each failure to this file, by cause")
    return parser.parse_args()


def main():
    options = parse_arguments()
    files = find_files(options.paths)
    if not files:
        sys.exit("Those paths have no array API tests.")
    results = run_pytest(options, files, f"--sample={options.sample}", f"--seed={options.seed}")
    by_cause = failures_by_cause(options, files, results)
    counts = Counter(outcome for outcome, _ in results.values())
    totals = ", ".join(
        f"{counts[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped")
    )
    print(f"SciPy {version('scipy')} on {options.backend}: {totals}")
    for cause, failures in sorted(by_cause.items(), key=lambda item: -len(item[1])):
        print(f"{len(failures):6}  {cause}")
    for test, error in by_cause.get(UNEXPLAINED, {}).items():
        print(f"\n{test}\n    {' '.join(error.split())[:300]}")
    if options.json:
        options.json.write_text(json.dumps(by_cause, indent=1))
    return 1 if UNEXPLAINED in by_cause or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
