"""Run POT's own tests of its backends through docs/examples/pot_backend.py.

A test that fails is run again on POT's own PyTorch backend. The exit status is 1 if it passes
there, and has no listed cause.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from pot_causes import CAUSES

UNEXPLAINED = "NO LISTED CAUSE"


def run_pytest(folder, backend, arguments, tests=None):
    """Return each test's outcome and error."""
    (folder / "journal").write_text("")
    (folder / "wanted").write_text(json.dumps(tests))
    path = os.pathsep.join(map(os.path.abspath, [Path(__file__).parent, *sys.path]))
    options = "-ppot_plugin", "-pno:cacheprovider", "-n1", "-q", "--tb=short", "--show-capture=no"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--continue-on-collection-errors", *arguments],
        cwd=folder,
        env=os.environ
        | {"PYTHONPATH": path, "POT_BACKEND": backend, "POT_TESTS": "wanted" if tests else ""},
        capture_output=True,
        text=True,
    )
    if done.returncode not in (0, 1):
        sys.exit(f"pytest ran no tests, or stopped early:\n{done.stdout[-3000:]}{done.stderr}")
    lines = map(json.loads, (folder / "journal").read_text().splitlines())
    return {test: (outcome, error) for test, outcome, error in lines}


def cause_of(backend, test, error, control):
    if control != "passed":
        return "It does not pass on POT's own PyTorch backend either."
    for backends, pattern, cause in CAUSES:
        if backend in backends.split() and re.search(pattern, f"{test}\n{error}", re.DOTALL):
            return cause
    return UNEXPLAINED


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path, help="POT's source distribution")
    parser.add_argument("backend", help='a backend, or "own" for POT\'s own on PyTorch')
    parser.add_argument("--json", type=Path, help="write each failure to this file, by cause")
    parser.add_argument("--timeout", default="30", help="the most seconds for one test")
    options, arguments = parser.parse_known_args()
    arguments.append(f"--timeout={options.timeout}")
    with (
        tempfile.TemporaryDirectory(prefix="ctp-pot-") as name,
        tarfile.open(options.archive) as tar,
    ):
        tar.extractall(name, filter="data")
        # Not beside the source of `ot`, which is not compiled.
        (folder,) = Path(name).glob("*/test")
        (folder / "pytest.ini").write_text("[pytest]")
        results = run_pytest(folder, options.backend, arguments)
        errors = {test: error for test, (outcome, error) in results.items() if outcome == "failed"}
        control = run_pytest(folder, "own", arguments, list(errors)) if errors else {}
    by_cause = defaultdict(dict)
    for test, error in errors.items():
        by_cause[cause_of(options.backend, test, error, control[test][0])][test] = error
    counts = Counter(outcome for outcome, _ in results.values())
    print(f"POT on {options.backend}:", ", ".join(f"{n} {what}" for what, n in counts.items()))
    for cause, failures in sorted(by_cause.items(), key=lambda item: -len(item[1])):
        print(f"{len(failures):6}  {cause}")
    for test in by_cause.get(UNEXPLAINED, {}):
        print(test)
    if options.json:
        options.json.write_text(json.dumps(by_cause, indent=1))
    return 1 if UNEXPLAINED in by_cause or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
