"""Probes, declarations and the manifest."""

import builtins
import inspect
import pickle
import warnings

import array_api_strict
import numpy as np
import pytest
from helpers import CANNOT_HOLD, DTYPES, enable_x64, in_threads, name_of, needs, numpy_with

import ctp
from ctp._evidence import manifest

PROTOCOL = ["tensor_from", "to_array", "copy", "as_dtype", "shape", "reshape", "transpose"]
PROTOCOL += ["slice", "add", "mul", "mm"]


def test_the_manifest_has_every_function_of_the_standard():
    def functions(module, prefix=""):
        names = [
            n
            for n in {*module.__all__, "eig", "eigvals"}
            if inspect.isfunction(getattr(module, n, None))
        ]
        return {prefix + name for name in names if "array_api_strict" not in name}

    strict = array_api_strict
    standard = (
        functions(strict) | functions(strict.linalg, "linalg.") | functions(strict.fft, "fft.")
    )
    assert set(manifest.FUNCTIONS) == standard | {"__array_namespace_info__"}


def test_every_sample_is_right_for_every_dtype_on_the_reference_implementation():
    failures = [
        (name, dtype)
        for name, operation in manifest.OPERATIONS.items()
        for dtype in operation.dtypes
        if name != "grad"
        and "float16" not in dtype
        and not ctp.supports("array_api_strict", name, dtype=dtype)
    ]
    assert failures == []


@pytest.mark.parametrize("name", sorted(set(manifest.FUNCTIONS) - {"positive", "asarray"}))
def test_a_function_that_only_returns_its_argument_fails_its_probe(name):
    extension, _, short = name.rpartition(".")
    lazy = {short: lambda x=None, *args, **kwargs: x}
    if extension:
        lazy = {extension: numpy_with(**lazy)}
    dtype = "complex64" if short in ("conj", "real") else None
    backend = ctp.Backend("lazy", numpy_with(**lazy))
    # These may do just that.
    assert ctp.supports(backend, name, dtype=dtype) == (name in ("from_dlpack", "empty_like"))


@pytest.mark.slow_on("jax", "torch")
def test_every_backend_has_the_protocol_and_every_function(xp):
    found = ctp.capabilities(xp)
    assert isinstance(found, frozenset)
    assert found == ctp.find_backend(xp).features
    assert {*PROTOCOL, *manifest.FUNCTIONS} - found == set()
    assert set(DTYPES) - found == CANNOT_HOLD[name_of(xp)]
    assert ("mutation" in found) == (name_of(xp) != "jax")
    assert ("boolean indexing" in found) == (name_of(xp) != "mlx")
    assert ("data-dependent shapes" in found) == (name_of(xp) != "dask")


@pytest.mark.parametrize(
    "multiply",
    [
        np.add,
        lambda x, y: (x * y).astype("float64"),
        lambda x, y: (x * y)[None],
        lambda x, y: 1 / 0,
    ],
    ids=["values", "dtype", "shape", "raises"],
)
def test_a_wrong_multiply_is_probed_as_lacking_mul(multiply):
    backend = ctp.Backend("wrong", numpy_with(multiply=multiply))
    assert ctp.missing_capabilities(backend, ["add", "mul", "multiply", "mm"]) == [
        "mul",
        "multiply",
    ]


def test_probes_see_lost_precision_and_lost_imaginary_parts():
    single = ctp.Backend("a", numpy_with(exp=lambda x: np.exp(x.astype("float32")).astype(x.dtype)))
    assert ctp.supports(single, "exp")
    assert not ctp.supports(single, "exp", dtype="float64")
    real = ctp.Backend("b", numpy_with(flip=lambda x, axis: np.flip(x.real, axis).astype(x.dtype)))
    assert ctp.supports(real, "flip")
    assert not ctp.supports(real, "flip", dtype="complex64")


def test_probing_is_lazy_remembered_thread_safe_and_quiet():
    calls = []

    def sin(x):
        calls.append(x)
        warnings.warn("noise", stacklevel=1)
        return np.sin(x)

    backend = ctp.Backend("counted", numpy_with(sin=sin))
    ctp.namespace(backend)
    assert ctp.supports(backend, "cos")
    assert calls == []
    assert all(in_threads(lambda i: ctp.supports(backend, "sin")))
    assert len(calls) == 1


@needs("torch", "mlx")
def test_answers_depend_on_the_dtype():
    assert ctp.supports("torch", "uint32")
    assert not ctp.supports("torch", "add", dtype="uint32")
    assert ctp.supports("torch", "sum", dtype="uint8")
    assert not ctp.supports("numpy", "sort", dtype="complex64")
    for name in ("fft.rfft", "linalg.eig"):
        assert ctp.supports("mlx", name, dtype="float32")
        assert not ctp.supports("mlx", name, dtype="float64")


@needs("jax")
def test_answers_follow_the_x64_flag():

    assert not ctp.supports("jax", "add", dtype="float64")
    with enable_x64(True):
        assert ctp.supports("jax", "add", dtype="float64")
    assert not ctp.supports("jax", "float64")


def test_declared_capabilities_replace_the_probes():
    backend = ctp.Backend(
        "declared", numpy_with(multiply=None), capabilities=["mul", "to-array", "int8"]
    )
    assert ctp.capabilities(backend) == {"mul", "to_array", "int8"}
    assert ctp.supports(backend, "mul", dtype="int8")
    assert not ctp.supports(backend, "mul", dtype="float32")
    with pytest.raises(ctp.NotImplementedError, match="lacks tensor_from"):
        ctp.tensor(backend, [1])


@pytest.mark.parametrize(
    "wrong, right", [("srot", "sort"), ("svd", "linalg.svd"), ("flaot64", "float64")]
)
def test_a_misspelt_capability_gets_a_suggestion(wrong, right):
    for ask in (
        lambda: ctp.supports("numpy", wrong),
        lambda: ctp.Backend("b", np, capabilities=[wrong]),
    ):
        with pytest.raises(ctp.Error, match=f"Did you mean '{right}'"):
            ask()


def test_require_capabilities():
    assert ctp.require_capabilities("numpy", ["to-array", "boolean indexing"]) is None
    with pytest.raises(builtins.NotImplementedError, match="float16.*my fit") as caught:
        ctp.require_capabilities("array_api_strict", ["add", "float16"], context="my fit")
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert isinstance(error, ctp.Error)
        assert error.backend is ctp.find_backend("array_api_strict")
        assert (error.missing_capabilities, error.context) == (["float16"], "my fit")
