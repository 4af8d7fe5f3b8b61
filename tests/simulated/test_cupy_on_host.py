"""A sample of the checks, on the real CuPy and the stand-in for a GPU in `cupy_on_host`."""

import runpy
import sys
from dataclasses import replace

import pytest
from helpers import ROOT, run
from simulated.cupy_on_host import build

import ctp
from ctp._evidence import manifest
from ctp_conformance._report import Report

needs_the_stand_in = pytest.mark.skipif(bool(build.obstacle()), reason=str(build.obstacle()))


def with_cupy(*arguments):
    return run(sys.executable, ROOT / "tests/simulated/with_cupy.py", *arguments, cwd=ROOT).stdout


@pytest.mark.slow
@needs_the_stand_in
def test_every_function_beyond_the_standard_runs_once(tmp_path):
    wanted = [
        f"{name}[{'float32' if 'float32' in operation.dtypes else operation.dtypes[0]}]"
        for name, operation in manifest.EXTENSIONS.items()
    ]
    options = [*(f"--only={test}" for test in wanted), "--json", tmp_path / "report.json"]
    with_cupy("-m", "ctp", "conformance", "cupy", "--tiers=G", *options)
    report = Report.load(tmp_path / "report.json")
    assert "simulated" in report.device
    assert {r.test.partition("[")[0] for r in report.results if r.outcome == "passed"} == {
        f"{module}.{name}"
        for module in ("extra", "special")
        for name in getattr(ctp, module).__all__
    }


@pytest.mark.slow
@needs_the_stand_in
def test_the_corrections_the_draws_and_the_stand_in_itself():
    tests = ["tests/adapters/cupy", "tests/random/test_random.py::TestTheStream"]
    options = ["-p", "no:cacheprovider", "--ctp-backend=cupy"]  # This fails if CuPy cannot compute.
    with_cupy("-m", "pytest", *options, *tests)


@pytest.mark.slow
@needs_the_stand_in
def test_grad_is_not_claimed_and_the_run_says_why():
    if ctp.find_backend("jax:cuda") or ctp.find_backend("torch:cuda"):
        pytest.skip("an engine has a GPU")
    checks = ["--tiers=G", "--only=grad[float32]", "--only=vmap[float32]"]
    output = with_cupy("-m", "ctp", "conformance", "cupy", *checks)
    assert "NOT CLAIMED x1, such as grad[float32]: It borrows from JAX or PyTorch" in output


def test_a_simulated_report_never_fills_the_row_of_the_hardware(tmp_path):
    generate = runpy.run_path(str(ROOT / "docs/generate.py"))["conformance"]
    generate.__globals__["DOCS"] = tmp_path
    (tmp_path / "reports").mkdir()
    report = Report.load(ROOT / "docs/reports/cupy-simulated.json")

    def rows():
        return [row.split(" | ")[1:3] for row in generate().splitlines() if "| cupy | cuda" in row]

    report.save(tmp_path / "reports/a.json")
    passed = str(report.count("ctp")["passed"])
    assert rows() == [["cuda", "**Not validated on hardware**"], ["cuda, simulated", passed]]
    replace(report, device="NVIDIA H100").save(tmp_path / "reports/b.json")
    assert rows() == [["cuda", passed], ["cuda, simulated", passed]]
