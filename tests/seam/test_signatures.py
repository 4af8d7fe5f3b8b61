"""Names, signatures, help and pickles of the functions, against array-api-strict's."""

import importlib
import inspect
import pickle
import pydoc
import re

import array_api_strict
import numpy as np
import pytest
from helpers import each, name_of, needs, python

import ctp
from ctp._evidence.manifest import FUNCTIONS

# NumPy's compiled functions stay NumPy's own objects, which have signatures from 2.4 on.
OLD_NUMPY = np.lib.NumpyVersion(np.__version__) < "2.4.0"
# CuPy's namespace can be looked at without a GPU.
LIBRARIES = each("numpy", "torch", "jax", "mlx", "dask", "cupy", "array_api_strict")


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_function_is_there_and_takes_the_standards_arguments(library):
    xp = importlib.import_module(f"ctp_adapters.{library}").adapter.xp
    problems = []
    for name, operation in FUNCTIONS.items():
        if OLD_NUMPY and not inspect.isfunction(operation.function(xp)):
            continue
        ours = inspect.signature(operation.function(xp))
        standard = inspect.signature(operation.function(array_api_strict)).parameters.values()
        positional = [p for p in standard if p.kind == p.POSITIONAL_ONLY]
        keywords = [p for p in standard if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        problems += [f"{name} hides {p.name}" for p in keywords if p.name not in ours.parameters]
        try:
            ours.bind(*positional, **{p.name: p for p in keywords})
        except TypeError as error:
            problems.append(f"{name}: {error}")
    assert problems == []


@needs("cupy")
def test_cupys_limits_have_python_types():
    from ctp_adapters.cupy._table import xp

    assert (type(xp.finfo(xp.float32).eps), xp.finfo(xp.complex64).dtype) == (float, np.float32)
    assert xp.__name__ == "cupy"


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_function_has_help(library):
    adapter = importlib.import_module(f"ctp_adapters.{library}").adapter
    for name, operation in FUNCTIONS.items():
        function = operation.function(adapter.xp)
        assert function.__doc__, name
        if getattr(function, "__module__", None) == "ctp":
            text = pydoc.plain(pydoc.render_doc(function))
            assert f"\n{name.rpartition('.')[2]}(" in text and "(*args, **kwargs)\n" not in text, (
                name
            )
            assert name not in adapter.table or adapter.table[name].reason in function.__doc__
        else:
            assert library == "numpy" and function.__name__, name


@pytest.mark.parametrize("bound", [False, True])
@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_every_function_pickles_as_itself_and_names_nothing_private(xp, bound, protocol):
    xp = ctp.namespace(name_of(xp) + (f":{ctp.find_backend(xp).device_type}" if bound else ""))
    for name, operation in FUNCTIONS.items():
        stored = pickle.dumps(operation.function(xp), protocol)
        assert pickle.loads(stored) is operation.function(xp), name
        assert not re.search(rb"ctp[._]_|ctp_adapters|array_api_compat", stored), name


@pytest.mark.slow
def test_a_pickled_function_loads_in_a_fresh_process(xp):
    stored = pickle.dumps((xp.asarray, xp.linalg.vector_norm))
    code = (
        f"import pickle; make, norm = pickle.loads({stored!r}); print(float(norm(make([3., 4.]))))"
    )
    assert float(python(code)) == pytest.approx(5)
