"""A seeded sample of SciPy's own tests on MLX, and the runner behind `nox -s consumers`."""

import json
import re
import socket
import sys
from importlib.metadata import version

import pytest
from helpers import ROOT, needs, run, skip_unless_patchable

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not version("scipy").startswith("1.17."),
        reason="the runner and its causes are for SciPy 1.17",
    ),
]
RUNNER = ROOT / "tests" / "consumers" / "run.py"
#: Files that write through views or through NumPy, and are quick to collect.
SAMPLED = (
    "integrate/tests/test_tanhsinh.py",
    "ndimage/tests/test_filters.py",
    "optimize/tests/test_chandrupatla.py",
    "special/tests/test_logsumexp.py",
)


@needs("mlx")
def test_every_failure_in_a_sample_on_mlx_has_a_listed_cause():
    skip_unless_patchable("mlx")
    output = run(sys.executable, RUNNER, "mlx", *SAMPLED, "--sample=120", "--seed=0").stdout
    assert int(re.search(r"(\d+) passed", output)[1]) >= 70, output


TESTS = """
import os, socket
import ctp, pytest
from scipy.conftest import xp

def test_dies_with_ctp(xp):
    if xp is ctp.namespace("numpy"):
        os._exit(3)

def test_always_fails(xp):
    assert xp.ones(1) == 2

def test_has_no_network(xp):
    with socket.socket() as client, pytest.raises(PermissionError):
        client.connect({address})

def test_is_not_about_the_array_api():
    assert False
"""


def test_the_runner_survives_a_crash_and_fails_for_what_has_no_cause(tmp_path):
    tests, report = tmp_path / "test_own.py", tmp_path / "report.json"
    with socket.create_server(("127.0.0.1", 0)) as server:
        tests.write_text(TESTS.format(address=server.getsockname()))
        done = run(sys.executable, RUNNER, "numpy", tests, "--json", report, check=False)
    assert done.returncode == 1
    assert "1 passed, 2 failed" in done.stdout, done.stdout + done.stderr
    by_cause = json.loads(report.read_text())
    assert {cause: [test.split("::")[1] for test in by_cause[cause]] for cause in by_cause} == {
        "NO LISTED CAUSE": ["test_dies_with_ctp[numpy]"],
        "It also fails with array-api-compat.": ["test_always_fails[numpy]"],
    }
