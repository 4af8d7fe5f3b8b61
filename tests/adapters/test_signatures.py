"""Names and signatures, against array-api-strict's. CuPy's need no GPU."""

import contextlib
import importlib
import inspect
import pickle

import array_api_strict
import numpy as np
import pytest
from helpers import each, needs

import ctp
from ctp._manifest import FUNCTIONS


@pytest.mark.parametrize("library", each("numpy", "torch", "jax", "mlx", "dask", "cupy"))
def test_every_function_is_there_and_takes_the_standards_arguments(library):
    xp = importlib.import_module(f"ctp_adapters.{library}").adapter.xp
    problems, checked = [], 0
    for name, operation in FUNCTIONS.items():
        try:
            ours = inspect.signature(operation.function(xp))
        except (TypeError, ValueError):
            continue  # It is compiled, and the differential test calls it.
        standard = inspect.signature(operation.function(array_api_strict)).parameters.values()
        positional = [p for p in standard if p.kind == p.POSITIONAL_ONLY]
        keywords = [p for p in standard if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        checked += 1
        try:
            ours.bind(*positional, **{p.name: p for p in keywords})
        except TypeError as error:
            problems.append(f"{name}: {error}")
    assert problems == []
    assert checked > 80


@needs("cupy")
def test_cupys_limits_have_python_types():
    from ctp_adapters.cupy.namespace import xp

    assert (type(xp.finfo(xp.float32).eps), xp.finfo(xp.complex64).dtype) == (float, np.float32)
    assert xp.__name__ == "cupy"


@pytest.mark.parametrize("library", each("numpy", "torch"))
def test_what_ctp_wraps_can_be_sent_to_a_worker(library):
    xp = ctp.namespace(library)
    assert pickle.loads(pickle.dumps(xp.finfo))(xp.float32).bits == 32


@needs("mlx")
def test_no_signature_on_mlx_hides_the_standards_keywords():
    xp, hidden = ctp.namespace("mlx"), {}
    for name, operation in FUNCTIONS.items():
        standard = inspect.signature(operation.function(array_api_strict)).parameters.values()
        keywords = {p.name for p in standard if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
        with contextlib.suppress(ValueError):  # Python 3.11 gives a compiled function none.
            hidden[name] = keywords - set(inspect.signature(operation.function(xp)).parameters)
    assert len(hidden) > 80
    assert {name: keywords for name, keywords in hidden.items() if keywords} == {}


@needs("mlx")
def test_mlxs_declared_signatures_are_read():
    import mlx.core as mx

    from ctp_adapters.mlx.signatures import declared

    assert str(declared(mx.roll)) == "(a, /, shift, axis=None, *, stream=None)"
    assert str(declared(mx.meshgrid)) == "(*arrays, sparse=False, indexing='xy', stream=None)"
    assert str(declared(mx.fft.fftshift)) == "(a, axes=None, stream=None)"
