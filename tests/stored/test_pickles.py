"""Pickles that release 646815e made. The archive has each one that names ctp; never remake it."""

import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_same, each, needs, python

import ctp
from ctp._evidence import manifest, probing

LIBRARIES = each("numpy", "torch", "jax", "mlx", "dask", "array_api_strict")

with zipfile.ZipFile(Path(__file__).with_name("pickles-646815e.zip")) as archive:
    STORED = {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("library", LIBRARIES)
def test_stored_functions_give_the_manifests_results(library):
    backend, prefix = ctp.find_backend(library), f"{library}/functions/"
    names = [name.removeprefix(prefix) for name in STORED if name.startswith(prefix)]
    assert names
    for name in names:
        loaded = pickle.loads(STORED[prefix + name])
        if name == "__array_namespace_info__":
            assert "float32" in loaded().dtypes()
        elif name in ("finfo", "iinfo"):
            assert (
                loaded(getattr(backend._xp, "float32" if name == "finfo" else "int32")).bits == 32
            )
        else:
            operation, dtype = manifest.FUNCTIONS[name], probing.usual_dtype(backend, name)
            sample = operation.sample_for(dtype)
            args, kwargs = probing.arguments(backend, sample, dtype)
            # It may be stored again.
            for function in (loaded, pickle.loads(pickle.dumps(loaded))):
                result = function(*args, **kwargs)
                result = operation.pick(result, backend._xp) if operation.pick else result
                problem = probing.difference(
                    backend, result, sample.expected, operation.result, dtype
                )
                assert problem is None, name


@pytest.mark.parametrize("library", LIBRARIES)
def test_stored_namespaces_backends_and_generators(library):
    xp = ctp.namespace(library)
    assert pickle.loads(STORED[f"{library}/namespace"]) is xp
    assert pickle.loads(STORED[f"{library}/linalg"]) is xp.linalg
    assert pickle.loads(STORED[f"{library}/backend"]) is ctp.find_backend(library)
    generator = pickle.loads(STORED[f"{library}/generator"])
    assert repr(generator).endswith(f"on {library}: seed 7, stream 2, counter 5>")


@needs("mlx", "torch")
def test_stored_results():
    assert_same(pickle.loads(STORED["mlx/array"]), np.array([[1.5, 2.0]]))
    assert pickle.loads(STORED["torch/unique_counts"]).counts == [2, 1]


def test_the_migration_acts_only_when_an_old_pickle_is_loaded():
    python(
        """
        import pickle, sys, pytest, ctp
        ctp.namespace("numpy")
        ours = [module for name, module in sys.modules.items() if name.startswith("ctp_adapters")]
        assert all(module.__file__ and "_old_pickles" not in module.__file__ for module in ours)
        arange = pickle.loads(b"cctp_adapters.numpy.creation\\narange\\n.")
        assert arange(3).tolist() == [0, 1, 2]
        with pytest.raises(ModuleNotFoundError):
            import ctp_adapters.numpy.misspelt
        """
    )
