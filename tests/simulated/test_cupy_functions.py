"""ctp's corrections for CuPy, with NumPy in its place. This validates no kernel of CuPy's."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

import ctp
from ctp._evidence import probing
from ctp_conformance import _checks, _claims

cupy = pytest.importorskip("cupy")


@pytest.fixture
def functions(monkeypatch):
    from ctp_adapters.cupy import _arithmetic

    monkeypatch.setattr(_arithmetic, "cp", np)
    with np.errstate(all="ignore"):
        yield _arithmetic


@pytest.mark.parametrize("name", ["remainder", "floor_divide"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8"])
def test_division_is_exact(functions, name, dtype):
    values = [1e10, 7, 1, 0.1, 5, np.inf, 0.0, np.nan, 0.3] if "float" in dtype else [7, 2, 100]
    values = np.array([sign * value for value in values for sign in (1, -1)]).astype(dtype)
    x, y = np.array(list(itertools.product(values, repeat=2))).T
    for operands in [(x, y), (x, 3), (3, y)]:
        result, wanted = getattr(functions, name)(*operands), getattr(np, name)(*operands)
        np.testing.assert_array_equal(result, wanted, strict=True)
        np.testing.assert_array_equal(
            np.signbit(result[wanted == 0]), np.signbit(wanted[wanted == 0])
        )


def test_long_columns_are_accurate(functions):
    """NumPy, too, adds the rows one by one."""
    x = np.full((2_000_000, 2), 0.1, "float32")
    for result, wanted in [
        (functions.sum(x, 0), 2e5),
        (functions.sum(x, axis=0, dtype=np.float32, out=np.empty(2, "float32")), 2e5),
        (functions.mean(x, axis=0), 0.1),
    ]:
        np.testing.assert_allclose(result, np.float32([wanted] * 2), 1e-6, strict=True)
    assert functions.sum(np.ones(300, "int8")).dtype == "int64"


def test_complex_ends_are_spaced(functions):
    for ends, dtype in [((1, 3j), None), ((0, 2), np.complex64)]:
        wanted = np.linspace(*ends, 4, endpoint=False, dtype=dtype)
        result = functions.linspace(*ends, 4, endpoint=False, dtype=dtype)
        np.testing.assert_allclose(result, wanted, strict=True)


def test_managed_memory_goes_through_the_host():
    from ctp_adapters.cupy import adapter

    def array(kind):
        return SimpleNamespace(
            __dlpack_device__=lambda: (kind, 1), data=SimpleNamespace(device_id=1)
        )

    assert [adapter.exchange.place_of(array(kind)) for kind in (2, 13)] == [("cuda", 1), None]


def test_the_members_that_its_arrays_lack_are_listed():
    from ctp_adapters.cupy import adapter

    backend = SimpleNamespace(_adapter=adapter)
    for member in ("__index__", "to_device", "__array_namespace__", "__add__"):
        test = f"test_has_names.py::test_has_names[array_method-{member}]"
        listed = _claims.judge(backend, test, "failed", "")[0] == "deviation"
        assert listed or hasattr(cupy.ndarray, member)
        assert not listed or member != "__add__"


def test_the_probes_and_the_checks_see_a_product_with_three_digits(monkeypatch):
    def coarse(x1, x2):
        return np.matmul(*[(x.view("uint32") >> 13 << 13).view("float32") for x in (x1, x2)])

    monkeypatch.setattr(ctp.namespace("numpy"), "matmul", coarse)
    monkeypatch.setattr(probing, "_answers", {})
    assert ctp.missing_capabilities("numpy", ["mm", "matmul"]) == ["mm", "matmul"]
    with pytest.raises(AssertionError, match="TF32"):
        _checks.mm(_checks.Case(ctp.find_backend("numpy"), "float32", 0))
