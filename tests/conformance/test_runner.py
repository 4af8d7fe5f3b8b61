"""`ctp conformance`. The runner's mechanics use a small suite that these tests write."""

import json
import os
import shlex

import pytest
from helpers import ROOT, cli, each, install_plugin, run, skip_unless_patchable

import ctp
from ctp_conformance import _checkout
from ctp_conformance._report import Report
from ctp_conformance._tiers import place

pytestmark = pytest.mark.slow

CONFTEST = """
import importlib, os, pytest

def pytest_addoption(parser):
    for option in ("--max-examples", "--skips-file", "--xfails-file"):
        parser.addoption(option)
    parser.addoption("--disable-deadline", action="store_true")

@pytest.fixture
def xp():
    return importlib.import_module(os.environ["ARRAY_API_TESTS_MODULE"])

@pytest.fixture(autouse=True)
def add_extra_json_metadata():
    raise TypeError("dtypes do not compare")
"""

TESTS = """
import ctypes, os, time, pytest
from hypothesis import given, settings, strategies as st

def test_add(xp):
    assert xp.add(1, 2) == 3
def test_sin():
    ctypes.string_at(0)
def test_cos():
    os._exit(0)
def test_tan():
    time.sleep(60)
@settings(phases=["generate"])
@given(st.integers(10**6, 10**9))
def test_sort(n):
    assert n % 7 != 3, f"drew {n}"
def test_exp():
    assert False
def test_log():
    pass
def test_prod():
    assert False
def test_zeros():
    pytest.skip("for a reason")
def test_something_new():
    pass
"""

PLUGIN = """
import types, numpy, ctp

xp = types.ModuleType("outside")
vars(xp).update({name: getattr(numpy, name) for name in numpy.__all__ if name != "prod"})
xp.__ctp_deviations__ = [
    ("test_small.py::test_exp", "open", "It is known."),
    ("*::test_log", "permitted", "It was known."),
]
backend = ctp.Backend("outside", xp)
"""


def write_suite(folder):
    (folder / "array-api" / "src").mkdir(parents=True)
    (folder / "array_api_tests").mkdir()
    (folder / "conftest.py").write_text(CONFTEST)
    (folder / "array_api_tests" / "test_small.py").write_text(TESTS)
    return folder


def test_a_crash_or_hang_fails_one_test_and_the_run_goes_on(tmp_path):
    suite = write_suite(tmp_path / "a suite")
    install_plugin(tmp_path, "outside", PLUGIN)
    options = {"check": False, "PYTHONPATH": tmp_path}
    done = cli(
        "conformance",
        "outside",
        "--suite",
        suite,
        "--tiers=ABCDEF",
        "--jobs=2",
        "--timeout",
        5,
        "--seed",
        4,
        "--json",
        tmp_path / "report.json",
        **options,
    )
    assert done.returncode == 1
    report = Report.load(tmp_path / "report.json")
    results = {
        r.test.removeprefix("test_small.py::test_"): r for r in report.results if r.part != "ctp"
    }
    assert {name: (r.tier, r.outcome) for name, r in results.items()} == {
        "add": ("C", "passed"),
        "sin": ("C", "failed"),
        "cos": ("C", "failed"),
        "tan": ("C", "failed"),
        "sort": ("E", "failed"),
        "exp": ("C", "deviation"),
        "log": ("C", "unexpected pass"),
        "prod": ("E", "not claimed"),
        "zeros": ("A", "skipped"),
        "something_new": ("?", "passed"),
    }
    for name, detail in [
        ("sin", "SIGSEGV"),
        ("cos", "status 0"),
        ("tan", "hung"),
        ("exp", "open: It is known"),
    ]:
        assert detail in results[name].detail
    assert "PASSED, though listed as a deviation: test_small.py::test_log" in done.stdout
    assert "IN NO TIER (passed): test_small.py::test_something_new" in done.stdout
    assert "not the pinned commit" in done.stdout
    assert sorted(path.name for path in suite.rglob("*.*")) == ["conftest.py", "test_small.py"]

    (command,) = [
        line for line in done.stdout.splitlines() if "Repeat" in line and "test_sort" in line
    ]
    again = cli(*shlex.split(command)[2:], **options)
    assert results["sort"].detail.splitlines()[0] in again.stdout
    assert again.stdout.count("FAILED") == 1


def test_a_crash_in_ctps_own_checks_or_a_suite_that_cannot_start(tmp_path):
    crash = "xp.matmul = lambda a, b: __import__('os').abort()\n"
    claims = "backend = ctp.Backend('outside', xp, capabilities=['mm', 'add', 'float32'])"
    install_plugin(tmp_path, "outside", PLUGIN + crash + claims)
    suite = write_suite(tmp_path / "suite")
    (suite / "conftest.py").write_text("raise ImportError('no good')")
    done = cli(
        "conformance",
        "outside",
        "--suite",
        suite,
        "--json",
        tmp_path / "r.json",
        check=False,
        PYTHONPATH=tmp_path,
    )
    outcomes = {
        r.test: r.outcome
        for r in Report.load(tmp_path / "r.json").results
        if r.outcome != "not claimed"
    }
    assert outcomes == {
        "float32": "passed",
        "add[float32]": "passed",
        "mm[float32]": "failed",
        "start-up": "failed",
    }
    assert "SIGABRT" in done.stdout
    assert "no good" in done.stdout


def test_several_workers_give_the_same_results_and_a_killed_run_resumes(tmp_path):
    progress, calls, armed = tmp_path / "progress", tmp_path / "calls", tmp_path / "armed"
    # `tan` comes late in tier C. While armed, it kills the command itself.
    spies = f"""
import os
def log(x):
    open({str(calls)!r}, "a").write(".")
    return numpy.log(x)
def tan(x):
    if os.path.exists({str(armed)!r}):
        __import__("time").sleep(1)  # For it to note the earlier results.
        os.kill(os.getppid(), 9), os._exit(0)
    return numpy.tan(x)
xp.log, xp.tan = log, tan
"""
    install_plugin(tmp_path, "outside", PLUGIN + spies)

    def conformance(*more):
        command = [
            "conformance",
            "outside",
            "--offline",
            "--tiers",
            "C",
            "--only",
            "log",
            "--only",
            "tan",
            "--json",
        ]
        options = {"check": False, "PYTHONPATH": tmp_path, "CTP_ARRAY_API_TESTS": ""}
        return cli(*command, tmp_path / "r.json", *more, **options)

    assert conformance().returncode == 0
    whole = Report.load(tmp_path / "r.json").results
    armed.touch()
    assert conformance("--resume", progress).returncode == -9
    kept = progress.read_text()
    progress.write_text(kept + '["result", ["ctp", "C"')
    armed.unlink(), calls.unlink()
    assert conformance("--resume", progress, "--jobs", 2).returncode == 0
    assert Report.load(tmp_path / "r.json").results == whole
    assert '"log"' in kept and not calls.exists()

    kept = progress.read_text()
    assert "another run" in conformance("--resume", progress, "--seed", 1).stderr
    assert "Cannot keep" in conformance("--resume", tmp_path / "r.json").stderr
    assert progress.read_text() == kept


def test_offline_with_no_checkout_is_not_run_and_never_passed(tmp_path):
    arguments = ["conformance", "numpy", "--offline", "--tiers", "d", "--json", tmp_path / "r.json"]
    done = cli(*arguments, CTP_ARRAY_API_TESTS="", CTP_CACHE_DIR=tmp_path)
    assert ["D", "array-api-tests", "not", "run"] in [
        line.split() for line in done.stdout.splitlines()
    ]
    stored = json.loads((tmp_path / "r.json").read_text())
    assert (stored["format"], stored["ok"], stored["suite"]) == (1, True, {"status": "not run"})
    assert {"device", "platform", "seed", "versions"} <= set(stored)
    assert {row[0] for row in stored["results"]} == {"ctp"}


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["nothing"], "Unknown backend"),
        (["numpy", "--tiers", "Z"], "letters from"),
        (["numpy", "--suite", ROOT], "not a checkout"),
        (["numpy", "--json", ROOT / "no" / "folder"], "Cannot write"),
        (["numpy", "--only", "no such test"], "No test"),
    ],
)
def test_bad_input_is_one_line(arguments, message):
    done = cli("conformance", *arguments, "--offline", check=False, CTP_ARRAY_API_TESTS="")
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert message in line


def test_the_pinned_commit_is_cloned_once_with_its_submodule(tmp_path, monkeypatch):
    monkeypatch.delenv("CTP_ARRAY_API_TESTS", raising=False)
    monkeypatch.setenv("CTP_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "config").write_text("[protocol.file]\nallow = always\n[user]\nname = t\nemail = t")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))

    def commit(folder, file, text):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(text)
        for command in (["init"], ["add", "."], ["commit", "-m", text]):
            run("git", *command, cwd=folder)
        return run("git", "rev-parse", "HEAD", cwd=folder).stdout.strip()

    origin = tmp_path / "origin"
    commit(tmp_path / "standard", "src/stubs.py", "stubs")
    commit(origin, "array_api_tests/test_a.py", "first")
    run("git", "submodule", "add", (tmp_path / "standard").as_uri(), "array-api", cwd=origin)
    pinned = commit(origin, "array_api_tests/test_a.py", "pinned")
    commit(origin, "array_api_tests/test_a.py", "later")

    def find(offline, url):
        return _checkout.find_suite(None, offline=offline, url=url.as_uri(), commit=pinned)

    assert find(True, origin) is None
    with pytest.raises(ctp.Error, match="Could not clone.*--offline"):
        find(False, tmp_path / "gone")
    assert list((tmp_path / "cache").iterdir()) == []
    suite = find(False, origin)
    assert (suite / "array_api_tests" / "test_a.py").read_text() == "pinned"
    assert (suite / "array-api" / "src" / "stubs.py").exists()
    assert find(False, tmp_path / "gone") == find(True, origin) == suite
    assert _checkout.commit_of(suite) == pinned
    (suite / "array_api_tests" / "test_a.py").write_text("edited")
    assert _checkout.commit_of(suite) == f"{pinned}-modified"


@pytest.mark.parametrize(
    "test, tier, capability",
    [
        ("test_creation_functions.py::test_asarray_scalars", "A", "asarray"),
        ("test_creation_functions.py::test_zeros_like", "A", "zeros_like"),
        ("test_dlpack.py::test_dunder_dlpack", "A", "dlpack"),
        ("test_array_object.py::test_setitem_masking", "B", "mutation"),
        ("test_data_type_functions.py::TestBroadcastShapes::test_error", "B", "broadcast_shapes"),
        ("test_linalg.py::test_matmul", "C", "matmul"),
        ("test_special_cases.py::test_iop[__iadd__(x1_i is -0 and x2_i is -0) -> -0]", "C", "add"),
        ("test_data_type_functions.py::test_finfo_dtype[float32]", "D", "finfo"),
        ("test_special_cases.py::test_nan_propagation[max]", "E", "max"),
        ("test_linalg.py::test_linalg_matmul", "F", "linalg.matmul"),
        ("test_has_names.py::test_has_names[linalg-svd]", "F", "linalg.svd"),
        ("test_fft.py::test_shift_func[fftshift]", "F", "fft.fftshift"),
        ("test_new.py::test_top_k", "?", None),
    ],
)
def test_tiers(test, tier, capability):
    assert place(test) == (tier, capability)


def test_a_stored_report_of_format_1_opens_whole(tmp_path):
    stored = ROOT / "tests" / "conformance" / "report-format-1.json"
    report = Report.load(stored)
    assert (report.backend, report.seed, report.ok) == ("numpy", 0, True)
    report.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(stored.read_text())
    (tmp_path / "new.json").write_text('{"format": 2}')
    with pytest.raises(ctp.Error, match="format 2"):
        Report.load(tmp_path / "new.json")


@pytest.mark.parametrize("library", each("numpy", "mlx"))
def test_the_official_suite(library, tmp_path):
    suite = os.environ.get("CTP_ARRAY_API_TESTS")
    if not suite:
        pytest.skip("there is no checkout in the cache, or at CTP_ARRAY_API_TESTS")
    skip_unless_patchable(library)
    cli("conformance", library, "--offline", "--json", tmp_path / "report.json")
    report = Report.load(tmp_path / "report.json")
    count = report.count("array-api-tests")
    assert count["passed"] > 1300
    assert count["not claimed"] == report.count("array-api-tests", "?").total() == 0
