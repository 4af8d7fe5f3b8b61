"""`run_conformance`: real backends pass, and broken ones do not."""

from types import SimpleNamespace

import numpy as np
import pytest
from helpers import claims, cli, name_of, numpy_with

import ctp
from ctp._evidence import manifest, probing
from ctp._evidence.manifest import FUNCTIONS
from ctp_conformance import run_conformance

GENERICS = {"tensor_from", "to_array", "shape", "reshape", "transpose", "slice"}
GENERICS |= {"add", "mul", "mm", "copy", "as_dtype"}


def checked(report, outcome=None):
    return {r.test.partition("[")[0] for r in report.results if outcome in (None, r.outcome)}


@pytest.mark.slow
def test_every_backend_has_all_but_its_pinned_gaps_and_lacks_those(xp, monkeypatch):
    if name_of(xp) == "jax":
        # JAX compiles each function for each dtype. One dtype of each kind takes half the time.
        left_out, every = {"int8", "int16", "uint16", "uint32", "bfloat16"}, manifest.dtypes_of
        monkeypatch.setattr(
            manifest, "dtypes_of", lambda name: tuple(d for d in every(name) if d not in left_out)
        )
    report = run_conformance(xp, tiers="ABCDEF")
    assert report.ok, str(report)
    assert [r for r in report.results if r.outcome != "passed"] == []
    assert checked(report) >= GENERICS | set(FUNCTIONS)
    assert {result.tier for result in report.results} == set("ABCDEF")


def refuse_int8(x):
    if x.dtype == "int8":
        raise TypeError("no int8")
    return np.abs(x)


@pytest.mark.parametrize(
    "name, sabotage, failures",
    [
        ("multiply", np.add, {"mul", "multiply", "vecdot"}),
        ("exp", np.sin, {"exp"}),
        ("abs", refuse_int8, {"abs"}),
        (
            "cos",
            lambda x: np.cos(x).astype("float32" if x.dtype == "float64" else x.dtype),
            {"cos"},
        ),
        ("roll", None, {"roll"}),
    ],
)
def test_a_sabotaged_built_in_backend_fails(monkeypatch, name, sabotage, failures):
    monkeypatch.setattr(ctp.namespace("numpy"), name, sabotage)
    monkeypatch.setattr(probing, "_answers", {})
    report = run_conformance("numpy")
    assert (report.ok, checked(report, "failed")) == (False, failures)
    # The probes say no, and yet the tests would not skip it.
    dtype = {"abs": "int8", "cos": "float64"}.get(name, "float32")
    assert not ctp.supports("numpy", name, dtype=dtype)
    assert claims("numpy", name, dtype)


def test_a_gap_that_has_closed_is_flagged(monkeypatch):
    monkeypatch.setattr(
        ctp.namespace("numpy").linalg,
        "det",
        lambda x: np.linalg.det(x.astype(np.result_type(x, "float32"))).astype(x.dtype),
    )
    assert checked(run_conformance("numpy", tiers="F"), "unexpected pass") == {"linalg.det"}


def test_the_command_fails_under_sabotage(tmp_path):
    sabotage = (
        "import ctp, numpy as np; xp = ctp.namespace(np); xp.multiply, xp.exp = np.add, np.sin"
    )
    (tmp_path / "sitecustomize.py").write_text(sabotage)
    options = {"check": False, "PYTHONPATH": tmp_path, "CTP_ARRAY_API_TESTS": ""}
    done = cli("conformance", "numpy", "--offline", "--tiers", "C", **options)
    assert done.returncode == 1
    assert "FAILED exp\n" in done.stdout and "FAILED multiply\n" in done.stdout


def test_a_run_in_which_nothing_passed_is_not_ok():
    nothing = ctp.Backend("nothing", SimpleNamespace(asarray=np.asarray))
    assert (run_conformance(nothing).ok, run_conformance(nothing).failures) == (False, [])
    broken = ctp.Backend("none", numpy_with(asarray=lambda *args, **kwargs: None))
    assert "tensor_from" in checked(run_conformance(broken), "failed")


@pytest.mark.parametrize(
    "exp, outcome",
    [
        (None, None),
        (lambda x: 1 / 0, None),
        (lambda x: np.exp(x) if x.dtype == "float64" else 1 / 0, "passed"),
        (np.sin, "failed"),
        (lambda x: np.exp(x)[None], "failed"),
        (lambda x: np.exp(x).astype("complex128"), "failed"),
        (lambda x: None, "failed"),
    ],
    ids=["missing", "refuses", "refuses some", "value", "shape", "dtype", "no array"],
)
def test_absent_is_not_claimed_and_wrong_fails(exp, outcome):
    backend = ctp.Backend("outside", numpy_with(exp=exp))
    report = run_conformance(backend, tiers="C")
    assert next((r.outcome for r in report.results if r.test == "exp"), None) == outcome
    assert report.ok == (outcome != "failed")
    assert not ctp.supports(backend, "exp")
    # A declaration leaves it out.
    assert run_conformance(
        ctp.Backend("b", numpy_with(exp=exp), capabilities=["sin"]), tiers="C"
    ).ok


def test_only_what_is_claimed_is_run():
    only_mm = ctp.Backend("only-mm", numpy_with(add=None), capabilities=["mm"])
    report = run_conformance(only_mm, tiers="ABCDEF")
    assert report.ok
    assert checked(report) == {"mm"}


def in_place_add(x, y):
    same = np.shape(x) == np.broadcast_shapes(np.shape(x), np.shape(y))
    return np.add(x, y, out=x if same else None)


def asarray_via_float32(obj, dtype=None, **options):
    return np.asarray(obj, "float32" if dtype is np.float64 else dtype, **options).astype(dtype)


@pytest.mark.parametrize(
    "capability, broken, complaint",
    [
        ("mul", {"multiply": np.add}, "got values"),
        ("add", {"add": lambda x, y: np.add(x, y).astype("float64")}, "got dtype float64"),
        ("add", {"add": in_place_add}, "got values"),
        ("copy", {"asarray": lambda x, copy=None, **k: np.asarray(x, **k)}, "aliases"),
        ("as_dtype", {"astype": lambda x, dtype: x.astype(dtype, copy=False)}, "aliases"),
        ("mm", {"matmul": lambda a, b: np.asarray((a * 1.0) @ b).astype(a.dtype)}, "got values"),
        ("reshape", {"reshape": lambda x, shape: x.reshape(shape, order="F")}, "got values"),
        ("transpose", {"permute_dims": lambda x, axes: x.T}, "got shape"),
        ("tensor_from", {"asarray": asarray_via_float32}, "got values"),
        ("sort", {"sort": lambda x: x.sort() or x}, "changed arguments"),
        ("linalg.det", {"linalg": None}, "AttributeError"),
        ("bfloat16", {}, "cannot hold"),
        ("imag", {"complex64": None, "complex128": None}, "holds no dtype"),
    ],
)
def test_a_claim_that_is_false_fails_the_run(capability, broken, complaint):
    backend = ctp.Backend("broken", numpy_with(**broken), capabilities=[capability])
    report = run_conformance(backend, tiers="ABCDEF")
    assert not report.ok
    assert checked(report, "failed") == {capability}
    assert complaint in str(report)


def test_a_fault_that_slips_past_the_probe_is_caught():
    backend = ctp.Backend("flat", numpy_with(permute_dims=lambda x, axes: x.T))
    assert ctp.supports(backend, "transpose")
    assert checked(run_conformance(backend), "failed") == {"transpose"}


@pytest.mark.parametrize("tiers", ["", "AX", "1"])
def test_bad_tiers(tiers):
    with pytest.raises(ctp.Error, match="letters from ABCDEF"):
        run_conformance("numpy", tiers=tiers)
