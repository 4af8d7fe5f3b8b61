"""What can be asked of CuPy's adapter with no device at all."""

from types import SimpleNamespace

import numpy as np
import pytest

import ctp
from ctp._evidence import probing
from ctp_conformance import _checks, _claims

cupy = pytest.importorskip("cupy")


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
