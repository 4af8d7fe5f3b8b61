"""`run_conformance`: real backends pass, and broken ones do not."""

import numpy as np
import pytest
from helpers import numpy_with

import ctp
from ctp_conformance import run_conformance

GENERICS = {"tensor_from", "to_array", "shape", "reshape", "transpose", "slice"}
GENERICS |= {"add", "mul", "mm", "copy", "as_dtype"}


def checked(report, outcome=None):
    return {r.test.partition("[")[0] for r in report.results if outcome in (None, r.outcome)}


def test_every_backend_passes_a_to_d(xp):
    report = run_conformance(xp)
    assert report.ok, str(report)
    assert checked(report, "passed") >= GENERICS
    assert {result.tier for result in report.results} == set("ABCD")


def test_only_what_is_claimed_is_run():
    only_mm = ctp.Backend("only-mm", numpy_with(add=None), capabilities=["mm"])
    report = run_conformance(only_mm, tiers="ABCDEF")
    assert report.ok
    assert checked(report) == {"mm"}
    probed = run_conformance(ctp.Backend("probed", numpy_with(multiply=np.add)), tiers="c")
    assert probed.ok
    assert checked(probed) & GENERICS == {"add", "mm"}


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
