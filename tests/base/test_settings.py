"""Environment variables and logging."""

import json
import logging
import re
import sys

import numpy as np
import pytest
from helpers import ROOT, needs, run

import ctp
from ctp._backends import hardware, selection
from ctp._base import settings as _settings
from ctp._seam.adapter import Adapter
from ctp._seam.devices import Devices


@pytest.fixture(autouse=True)
def fresh_warnings(monkeypatch):
    monkeypatch.setattr(selection, "_warned", set())


@pytest.mark.parametrize(
    "value, name", [(" DASK ", "dask"), ("numpy:cuda, dask", "dask"), ("Cpu", "numpy")]
)
def test_ctp_backend_sets_the_default(monkeypatch, value, name):
    monkeypatch.setenv("CTP_BACKEND", value)
    assert ctp.namespace() is ctp.namespace(name)
    assert ctp.default_backend(prefer="array_api_strict").name == "array_api_strict"
    assert ctp.namespace([1.0]) is ctp.namespace("numpy")


def test_an_unavailable_default_falls_back_with_one_warning(monkeypatch):
    monkeypatch.setenv("CTP_BACKEND", "dask:cuda")
    with pytest.warns(
        RuntimeWarning, match="CTP_BACKEND=dask:cuda.*names no device.*CPU"
    ) as caught:
        assert [ctp.default_backend().name for _ in range(3)] == ["numpy"] * 3
    assert len(caught) == 1
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "variable, value, read, choices",
    [
        ("CTP_BACKEND", "numpy,pytorch", ctp.default_backend, "auto.*torch.*cuda"),
        ("CTP_DEVICE_INDICES", "1-", ctp.available_backends, "2,0,4-6"),
        ("CTP_DEVICE_INDICES", "3-1", ctp.available_backends, "2,0,4-6"),
        ("CTP_LOG_LEVEL", "loud", _settings.log_level, "debug, info"),
        ("CTP_LOG_FORMAT", "xml", _settings.log_format, "text, json"),
        ("CTP_CACHE_DISABLE", "maybe", lambda: ctp.capabilities("numpy"), "true"),
        ("CTP_HOST_FALLBACK", "never", _settings.host_fallback_allowed, "allow, error"),
    ],
)
def test_a_bad_value_names_the_variable_and_the_choices(
    monkeypatch, variable, value, read, choices
):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ctp.Error, match=f"{variable}='{value}'.*{choices}"):
        read()


class ListedDevices(Devices):
    """Made-up device names: this tests the filters, and says nothing of any GPU."""

    def all(self):
        models = ["NVIDIA A100", "NVIDIA T4", "AMD MI300", "NVIDIA H100"]
        return [*(("cuda", i, model) for i, model in enumerate(models)), ("cpu", 0, "cpu")]

    def place(self, device):
        return device[:2]

    def describe(self, device):
        return device[2]


@pytest.mark.parametrize(
    "environment, indices",
    [
        ({}, [0, 1, 2, 3]),
        ({"INCLUDE": " nvidia "}, [0, 1, 3]),
        ({"INCLUDE": "?100, AMD"}, [0, 2, 3]),
        ({"INCLUDE": "nvidia", "EXCLUDE": "t4"}, [0, 3]),
        ({"EXCLUDE": "*"}, []),
        ({"INDICES": "3, 0 - 1, 3, 9"}, [3, 0, 1]),
        ({"INDICES": "2,1", "EXCLUDE": "amd"}, [1]),
    ],
)
def test_device_filters_choose_accelerators_and_leave_the_cpu(monkeypatch, environment, indices):
    for name, value in environment.items():
        monkeypatch.setenv(f"CTP_DEVICE_{name}", value)
    offered = [
        device[:2] for device in hardware.offered(Adapter("listed", np, devices=ListedDevices))
    ]
    assert offered == [*(("cuda", i) for i in indices), ("cpu", 0)]


WORK = """
import ctp, numpy as np
ctp.default_backend(require=["sort"])
xp = ctp.namespace("mlx")
xp.linalg.qr(ctp.to_backend(np.eye(2, dtype="complex64"), xp))
"""


@needs("mlx")
def test_logging_is_silent_until_asked_for():
    def log(**environment):
        return run(sys.executable, "-c", WORK, CTP_BACKEND="cpu", **environment).stderr

    assert log() == ""
    assert log(CTP_LOG_LEVEL="Info").startswith("ctp INFO: chose <ctp.Backend numpy:cpu:0>")
    lines = log(CTP_LOG_LEVEL="debug", CTP_LOG_FORMAT=" JSON").splitlines()
    assert {json.loads(line)["event"] for line in lines} == {"selection", "probe", "copy", "host"}


def test_records_go_to_the_standard_logger(caplog):
    with caplog.at_level(logging.DEBUG, "ctp"):
        ctp.to_backend(np.ones(3), "numpy", copy=True)
    assert caplog.messages == ["copying 24 bytes to numpy: copy=True"]


def test_one_module_reads_the_variables_and_one_table_lists_them():
    def variables(path):
        return set(re.findall(r"CTP_[A-Z_]*[A-Z]\b", path.read_text()))

    assert variables(ROOT / "ctp" / "_base" / "settings.py") == variables(
        ROOT / "docs" / "settings.md"
    )
    readers = [
        path.name for path in (ROOT / "ctp").rglob("*.py") if "os.environ" in path.read_text()
    ]
    assert readers == ["settings.py"]
