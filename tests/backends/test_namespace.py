"""Finding a namespace, and what kind of object it is."""

import copy
import importlib
import pickle
import types
from types import SimpleNamespace

import array_api_compat
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from helpers import cpu_devices, each, name_of, needs, python

import ctp

NATIVE = {"jax": "jax.numpy", "mlx": "mlx.core", "dask": "dask.array"}


def test_arrays_names_backends_and_modules_agree(xp):
    name, x = name_of(xp), ctp.tensor(xp, [1.0])
    native = importlib.import_module(NATIVE.get(name, name))
    for arguments in [(x,), (x, x), (x, x, x), (name,), (f" {name.upper()} ",), (native,), (xp,)]:
        assert ctp.namespace(*arguments) is xp
    assert ctp.namespace(ctp.backend_of(x)) is xp
    assert ctp.namespace(None, 1, x, 2.5, [1], (2,), 1j, pd.DataFrame()) is xp


@pytest.mark.parametrize("alone", [None, 1, 2.5, [1], pd.DataFrame({"a": [1]}), np.float32(1)])
def test_plain_data_alone_means_numpy(alone):
    assert ctp.namespace(alone) is ctp.namespace("numpy")


def test_subclasses_count():
    class Sub(np.ndarray):
        pass

    assert ctp.namespace(np.ones(2).view(Sub), np.ones(2)) is ctp.namespace("numpy")


def test_no_argument_means_the_default_backend():
    assert ctp.namespace() is ctp.namespace(ctp.default_backend())


def test_an_unknown_array_brings_its_own_namespace():
    own = types.SimpleNamespace(asarray=lambda data: Array(), __name__="own")

    class Array:
        def __array_namespace__(self, api_version=None):
            return own if api_version is None else api_version

    assert ctp.namespace(Array(), 2, Array()) is own
    assert ctp.namespace(Array(), api_version="2023.12") == "2023.12"
    assert isinstance(Array(), ctp.Tensor)
    with pytest.raises(TypeError, match="own and numpy"):
        ctp.namespace(Array(), np.ones(1))


def test_two_libraries_are_refused(xp):
    other = "dask" if name_of(xp) == "numpy" else "numpy"
    with pytest.raises(ctp.BackendError, match=f"{name_of(xp)} and {other}.*to_backend") as caught:
        ctp.namespace(ctp.tensor(xp, 1), ctp.tensor(other, 1))
    assert isinstance(caught.value, TypeError)
    assert "Multiple namespaces" in str(caught.value)  # Callers of array-api-compat match this.


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "make, name",
    [
        (np.matrix, "np.matrix"),
        (np.ma.masked_array, "masked array"),
        (scipy.sparse.csr_matrix, "sparse matrix"),
        (scipy.sparse.coo_array, "sparse array"),
        (lambda data: {}, "dict"),
    ],
)
def test_look_alikes_are_refused_by_name(make, name):
    x = make(np.eye(2))
    for function in (ctp.namespace, ctp.shape, lambda x: ctp.to_backend(x, "numpy")):
        with pytest.raises(ctp.BackendError, match=name) as caught:
            function(x)
        assert isinstance(caught.value, TypeError)
    assert not isinstance(x, ctp.Tensor)


def test_api_version(xp):
    assert xp.__array_api_version__ == "2025.12"
    assert ctp.namespace(ctp.tensor(xp, 1), api_version="2023.12") is xp
    with pytest.raises(ValueError, match="2025.12"):
        ctp.namespace(xp, api_version="2099.1")


@pytest.mark.filterwarnings("ignore")
def test_it_is_a_module_and_a_superset_of_the_native_one(xp):
    native = importlib.import_module(NATIVE.get(name_of(xp), name_of(xp)))
    assert isinstance(xp, types.ModuleType)
    assert xp.__name__ == native.__name__
    for ours, theirs in [(xp, native), (xp.linalg, native.linalg), (xp.fft, native.fft)]:
        public = [name for name in dir(theirs) if name[0] != "_" and hasattr(theirs, name)]
        assert [name for name in public if not hasattr(ours, name)] == []
    assert not hasattr(xp, "no_such_function")


@pytest.mark.parametrize("library", each("numpy", "jax"))
def test_a_ufunc_keeps_its_methods(library):
    xp = ctp.namespace(library)
    assert int(xp.multiply.reduce(xp.asarray([2, 3, 4]))) == 24
    assert library != "numpy" or (xp.maximum is np.maximum and xp.add.at == np.add.at)


def test_array_api_compat_recognises_it(xp):
    for library in ("numpy", "torch", "jax", "dask", "cupy", "array_api_strict"):
        recognise = getattr(array_api_compat, f"is_{library}_namespace")
        assert recognise(xp) == (library == name_of(xp))


def test_it_pickles_and_copies_as_itself(xp):
    for original in (xp, xp.linalg, xp.fft, ctp.find_backend(xp)):
        assert pickle.loads(pickle.dumps(original)) is original
        assert copy.deepcopy(original) is original


def test_a_stored_namespace_names_only_public_functions():
    assert pickle.loads(b"cctp\nnamespace\n(Vnumpy\ntR.") is ctp.namespace("numpy")
    for stored in (ctp.namespace("numpy").linalg, ctp.find_backend("numpy")):
        assert b"ctp._" not in pickle.dumps(stored)


CREATE_EVERYWHERE = """
    import pickle, numpy as np, ctp

    xp = pickle.loads(pickle.dumps(ctp.namespace(KEY)))
    backend, elsewhere = ctp.find_backend(KEY), ctp.tensor(KEY.partition(":")[0], [1.0, 2.0])
    wanted = list(filter(None, xp.__array_namespace_info__().devices()))[1]
    assert xp is ctp.namespace(KEY) and xp.__array_namespace_info__().default_device() == wanted
    made = [
        xp.arange(3), xp.asarray([1]), xp.asarray(np.ones(2, "f4")), xp.asarray(elsewhere),
        xp.empty(2), xp.empty_like(elsewhere), xp.eye(2), xp.from_dlpack(np.ones(2, "f4")),
        xp.full(2, 1), xp.full_like(elsewhere, 1), xp.linspace(0, 1, 3), xp.ones(2),
        xp.ones_like(elsewhere), xp.zeros(2), xp.zeros_like(elsewhere), xp.fft.fftfreq(4),
        xp.fft.rfftfreq(4), ctp.tensor(KEY, [1]), ctp.tensor(xp, np.ones(2, "f4")),
        ctp.add(xp.ones(2), 2), ctp.random.Generator(KEY, 0).normal(3),
    ]
    assert [i for i, x in enumerate(made) if x.device != wanted] == []
    assert all(ctp.backend_of(x) == backend for x in made)
    assert xp.zeros(2, device=elsewhere.device).device == elsewhere.device != wanted
    assert ctp.supports(KEY, "linalg.solve")
"""


@pytest.mark.parametrize(
    "key", ["array_api_strict:cpu:1", pytest.param("jax:cpu:1", marks=needs("jax"))]
)
def test_a_named_device_is_the_default_of_every_creation_function(key):
    python(CREATE_EVERYWHERE.replace("KEY", repr(key)), **cpu_devices(2))


@needs("torch")
def test_a_named_device_outranks_the_librarys_default():
    import torch

    with torch.device("meta"):
        assert ctp.namespace("torch").zeros(2).is_meta
        assert ctp.namespace("torch:cpu").zeros(2).is_cpu


def test_a_class_becomes_a_tensor_when_its_backend_is_registered(registry):
    class Cells:
        pass

    assert not isinstance(Cells(), ctp.Tensor)
    ctp.register_backend(ctp.Backend("cells", SimpleNamespace(asarray=lambda data: Cells())))
    assert isinstance(Cells(), ctp.Tensor)
