"""Tier H: a seeded sample on each backend, and proof that each kind of check can fail."""

import random

import numpy as np
import pytest
from helpers import cli, name_of, needs

import ctp
from ctp._evidence.manifest import FUNCTIONS
from ctp_conformance import _hard, _own

#: How many checks to run. `ctp conformance BACKEND --tiers H` runs them all.
SAMPLE = {"numpy": None, "jax": 25, "dask": 150, "array_api_strict": 0}


def failures(backend, only=""):
    backend = ctp.find_backend(backend)
    checks = [check for check in _own.plan(backend, "H") if only in check.name]
    checks = checks if only else [check for check in checks if check.variation != _hard.COMPILED]
    count = None if only else SAMPLE.get(backend.name, 500)
    checks = checks if count is None else random.Random(0).sample(checks, count)
    results = [_own.run_check(backend, check, seed=0) for check in checks]
    assert any(result.outcome != "not claimed" for result in results)
    return [r for r in results if r.outcome in ("failed", "unexpected pass")]


@pytest.mark.slow
def test_a_sample(xp):
    if name_of(xp) == "array_api_strict":
        pytest.skip("array-api-strict is left as it is")
    assert failures(xp) == []


def test_every_function_of_arrays_is_in_it():
    covered = {name for name, _ in _hard.plan(ctp.find_backend("numpy"))}
    assert set(FUNCTIONS) - covered == {
        *("__array_namespace_info__", "can_cast", "finfo", "iinfo", "isdtype", "broadcast_shapes"),
        *(
            "arange",
            "linspace",
            "fft.fftfreq",
            "fft.rfftfreq",
            "empty",
            "empty_like",
            "from_dlpack",
        ),
    }


def take_wrapping(x, indices, axis):
    wrapped = (indices + np.array(len(x)).astype(indices.dtype)).astype(indices.dtype)
    return np.take(x, np.where(indices < 0, wrapped, indices).astype(int), axis)


def less_wrapping(x1, x2):
    dtype = np.result_type(*(x for x in (x1, x2) if type(x) is not int))
    return np.less(*(np.array(x % 2**64).astype(dtype) if type(x) is int else x for x in (x1, x2)))


@pytest.mark.parametrize(
    "name, variation, fault",
    [
        ("sum", "long axes", np.sum),
        ("sum", "half precision", np.sum),
        ("var", "far from zero", np.var),
        ("std", "large", np.std),
        ("std", "small", np.std),
        ("log1p", "small complex", np.log1p),
        ("take", "index dtypes", take_wrapping),
        ("less", "Python scalars", less_wrapping),
        ("add", "mixed dtypes", lambda x1, x2: (x1 + x2).astype(x1.dtype)),
        ("floor_divide", "rank 5", lambda x1, x2: np.floor(x1 / x2).astype(x1.dtype)),
        ("negative", "views", lambda x: -x.ravel("K").reshape(x.shape)),
        ("negative", "empty", lambda x: -x + 0 * x.max()),
        ("maximum", "integer ends", lambda a, b: np.maximum(a * 1.0, b).astype(a.dtype)),
        ("any", "size 1", lambda x, axis=None, keepdims=False: np.any(x, axis or None)),
    ],
)
def test_a_fault_is_found(monkeypatch, name, variation, fault):
    check = f"::{name}[{variation}]"
    assert failures("numpy", check) == []
    monkeypatch.setattr(ctp.namespace("numpy"), name, fault)
    assert [result.outcome for result in failures("numpy", check)] == ["failed"]


def test_a_fault_with_empty_chunks_is_found(monkeypatch):
    import dask.array as da

    def first_chunk_is_full(x, axis=None):
        return da.flip(x, axis) if min(x.chunks[0]) else x

    monkeypatch.setattr(ctp.namespace("dask"), "flip", first_chunk_is_full)
    assert failures("dask", "::flip[irregular chunks]") == []
    assert len(failures("dask", "::flip[empty chunks]")) == 1


@pytest.mark.parametrize(
    ("backend", "check"), [("dask", "::flip[unknown chunks]"), ("numpy", "::add[Python scalars]")]
)
def test_a_crash_does_not_pass_for_a_refusal(monkeypatch, backend, check):
    xp, name = ctp.namespace(backend), check[2:].partition("[")[0]
    right = getattr(xp, name)

    def crashing(*args, **kwargs):
        if backend == "dask":
            raise ZeroDivisionError
        try:
            return right(*args, **kwargs)
        except OverflowError:
            raise ZeroDivisionError from None

    assert failures(backend, check) == []
    monkeypatch.setattr(xp, name, crashing)
    assert len(failures(backend, check)) == 1


@needs("torch")
@pytest.mark.parametrize("order", [1, 2])
def test_a_wrong_derivative_is_found(monkeypatch, order):
    def tanh(x):
        still = x.detach()
        return still.tanh() + (x - still) * (0 if order == 1 else 1 - still.tanh() ** 2)

    assert failures("torch", "::tanh[derivatives]") == []
    monkeypatch.setattr(ctp.namespace("torch"), "tanh", tanh)
    (failure,) = failures("torch", "::tanh[derivatives]")
    assert failure.detail.count("forward") == order


def test_the_command_runs_it_by_default_for_a_built_in_backend():
    done = cli("conformance", "numpy", "--offline", "--only", "::hypot[", CTP_ARRAY_API_TESTS="")
    assert any(
        line.split()[:2] == ["H", "ctp"] and int(line.split()[2]) > 5
        for line in done.stdout.splitlines()
    )


@needs("jax")
@pytest.mark.parametrize("name", ["acosh", "log", "sqrt"])
def test_derivatives_are_checked_inside_the_domain(name):
    assert _hard.run(ctp.find_backend("jax"), name, "derivatives", 0) > 0
