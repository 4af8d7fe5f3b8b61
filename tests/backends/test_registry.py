"""Registration, plugins and selection."""

import pickle
import shutil
import sys

import numpy as np
import pytest
from helpers import ROOT, in_threads, install_plugin, needs, numpy_with, python, run

import ctp
from ctp._backends import hardware

no_accelerator = pytest.mark.skipif(
    any(map(hardware.may_have, ("cuda", "rocm", "metal"))), reason="this machine has a GPU"
)


@no_accelerator
def test_numpy_is_first_and_choosing_it_imports_nothing_else():
    assert ctp.available_backends()[0] is ctp.find_backend("cpu") is ctp.find_backend("numpy")
    python("""
        import sys, ctp
        assert ctp.default_backend().name == "numpy" and ctp.namespace().__name__ == "numpy"
        ctp.namespace(ctp.tensor("numpy", [1]), None, [2])
        assert not ctp._backends.registry._plugins_read
        heavy = {"torch", "jax", "mlx", "cupy", "dask", "ctp._evidence.probing"}
        assert not heavy & set(sys.modules), heavy & set(sys.modules)
    """)


@no_accelerator
@needs("cupy")
def test_cupy_without_a_gpu_is_unavailable_with_the_reason():
    assert ctp.find_backend("cupy") is None
    assert "cupy" not in [backend.name for backend in ctp.available_backends()]
    with pytest.raises(ctp.BackendError, match="installed but cannot compute.*CUDA"):
        ctp.namespace("cupy")


def test_a_missing_library_says_what_to_install():
    python("""
        import sys, ctp, pytest
        sys.modules["jax"] = None
        with pytest.raises(ctp.BackendError, match="pip install jax"):
            ctp.namespace("jax")
    """)


@pytest.mark.parametrize(
    "key, message",
    [
        ("nmupy", "Did you mean 'numpy'"),
        ("", "Unknown backend"),
        ("numpy:cuda", "names no device"),
        ("numpy:cpu:1", "names no device"),
        ("numpy:cpu:0:0", "names no device"),
        pytest.param("cuda", "no such device", marks=no_accelerator),
    ],
)
def test_a_backend_named_in_code_never_falls_back(key, message):
    assert ctp.find_backend(key) is None
    for function in (ctp.namespace, lambda key: ctp.default_backend(prefer=[key])):
        with pytest.raises(ctp.BackendError, match=message):
            function(key)


@pytest.mark.parametrize("key", [3, None, np.ones(2)])
def test_what_is_no_key_is_a_type_error(key):
    with pytest.raises(TypeError, match="does not name a backend"):
        ctp.find_backend(key)


def test_prefer_and_require():
    assert ctp.default_backend(prefer=["nothing", "dask", "cpu"]).name == "dask"
    assert ctp.default_backend(prefer="Dask").name == "dask"
    strict_first = ["array-api-strict", "numpy"]
    assert ctp.default_backend(prefer=strict_first, require=["float16"]).name == "numpy"


def test_an_unmet_requirement_names_the_closest_backend(registry):
    ctp.register_backend(ctp.Backend("far", np, capabilities=[]))
    ctp.register_backend(ctp.Backend("near", np, capabilities=["add"]))
    with pytest.raises(ctp.NotImplementedError, match="closest, near lacks mm") as caught:
        ctp.default_backend(prefer=["far", "near"], require=["add", "mm"])
    assert caught.value.backend.name == "near"
    assert caught.value.missing_capabilities == ["mm"]


@no_accelerator
def test_device_type_comes_before_priority(registry):
    ctp.register_backend(ctp.Backend("equal", numpy_with()))
    assert ctp.default_backend().name == "numpy"
    ctp.register_backend(ctp.Backend("keen", numpy_with()), priority=1)
    assert ctp.default_backend() is ctp.available_backends()[0] is ctp.find_backend("keen")
    ctp.register_backend(ctp.Backend("card", numpy_with(), device_type="cuda"), priority=-99)
    assert ctp.default_backend() is ctp.find_backend("cuda") is ctp.find_backend("card")


def test_a_registered_backend_is_found_by_name_and_by_namespace(registry):
    namespace = numpy_with()
    backend = ctp.Backend("My-Lib", namespace)
    ctp.register_backend(backend)
    assert ctp.find_backend("my_lib") is ctp.find_backend(namespace) is backend
    assert ctp.namespace("MY-LIB") is namespace
    assert pickle.loads(pickle.dumps(backend)) is backend
    # It makes NumPy's arrays, which stay NumPy's.
    assert ctp.backend_of(ctp.tensor(backend, [1])).name == "numpy"


def test_bad_registrations(registry):
    for name in ("numpy", "CUDA", "auto"):
        with pytest.raises(ctp.BackendError, match="taken"):
            ctp.register_backend(ctp.Backend(name, np))
    for name in ("", "a:b", "a b", 3):
        with pytest.raises(ValueError, match="name"):
            ctp.Backend(name, np)
    with pytest.raises(TypeError, match="Expected a ctp.Backend"):
        ctp.register_backend(np)
    ctp.register_backend(ctp.Backend("empty", object()))
    with pytest.raises(ctp.BackendError, match="unavailable.*asarray"):
        ctp.namespace("empty")


def test_registering_from_many_threads(registry):
    def work(i):
        ctp.register_backend(ctp.Backend(f"thread{i}", numpy_with()))
        assert ctp.namespace(np.ones(1)).__name__ == "numpy"
        return ctp.find_backend(f"thread{i}")

    assert set(in_threads(work)) <= set(ctp.available_backends())


@needs("mlx")
def test_loading_and_probing_from_many_threads():
    python(
        """
        import ctp
        from helpers import in_threads

        def work(i):
            names = ["numpy", "mlx", "array_api_strict"]
            found = {name: ctp.namespace(name) for name in names[i % 3 :] + names[: i % 3]}
            return [(found[name], ctp.supports(name, "linalg.solve")) for name in names]

        first, *others = in_threads(work)
        assert all(answer for _, answer in first) and all(other == first for other in others)
        """,
        PYTHONPATH=ROOT / "tests",
    )


def test_a_real_package_adds_a_backend(tmp_path):
    source = shutil.copytree(ROOT / "docs" / "examples" / "tiny-backend", tmp_path / "source")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=source)
    shutil.unpack_archive(next((source / "dist").glob("*.whl")), tmp_path / "site", "zip")
    python(
        """
        import ctp, numpy as np, pytest, tiny_backend

        x = tiny_backend.asarray([[1.0, 2.0], [3.0, 4.0]])
        assert ctp.backend_of(x).name == "tiny" and isinstance(x, ctp.Tensor)
        assert ctp.to_array(ctp.mm(x, x)).tolist() == [[7, 10], [15, 22]]
        assert ctp.shape(ctp.to_backend(np.ones((2, 3)), "tiny")) == (2, 3)
        with pytest.raises(ctp.NotImplementedError, match="tiny lacks add"):
            ctp.add(x, x)
        """,
        PYTHONPATH=tmp_path / "site",
    )


def test_a_broken_plugin_keeps_its_reason_and_breaks_nothing(tmp_path):
    good = "import ctp, numpy\nbackend = lambda: ctp.Backend('{}', numpy)\n"
    install_plugin(tmp_path, "good", good.format("good"))
    install_plugin(tmp_path, "raises", "raise OSError('no licence server')")
    install_plugin(tmp_path, "misnamed", good.format("other"))
    install_plugin(tmp_path, "future", good.format("future") + "CTP_INTERFACE = 2")
    python(
        """
        import sys, ctp, pytest
        sys.modules.update(dict.fromkeys(["torch", "jax", "cupy", "dask"]))
        assert ctp.find_backend("good") and "raises_plugin" not in sys.modules
        names = {backend.name for backend in ctp.available_backends()}
        assert {"numpy", "good"} <= names and not {"raises", "misnamed", "future"} & names
        reasons = {
            "raises": "OSError: no licence server",
            "misnamed": "must give a ctp.Backend named 'misnamed'",
            "future": "written for adapter interface 2, and this ctp has interface 1",
        }
        for name, reason in reasons.items():
            with pytest.raises(ctp.BackendError, match=reason):
                ctp.namespace(name)
        """,
        PYTHONPATH=tmp_path,
    )
