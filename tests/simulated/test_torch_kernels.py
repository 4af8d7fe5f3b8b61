"""PyTorch's devices by their kernels: which they lack, and which of them are inexact.

The CPU and the meta device play the part of the others. This validates no kernel of theirs.
"""

from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import from_release
from simulated.test_torch_devices import calls, like

import ctp
from ctp._evidence import manifest
from ctp_conformance import _claims

torch = pytest.importorskip("torch")
DispatchMode = torch.utils._python_dispatch.TorchDispatchMode
tree_leaves = torch.utils._pytree.tree_leaves
xp = ctp.namespace("torch")


class OneByOne(DispatchMode):
    """Makes running sums as CUDA does along an outer axis: one by one, in the tensor's dtype."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function.overloadpacket is not torch.ops.aten.cumsum:
            return function(*args, **kwargs or {})
        x = args[0].to((kwargs or {}).get("dtype") or args[0].dtype)
        with torch._C.DisableTorchFunction():
            return torch.asarray(np.cumsum(x.numpy(), args[1], x.numpy().dtype))


@pytest.mark.parametrize(
    "dtype, length, rtol",
    [("float32", 700_001, 1e-5), ("complex64", 70_001, 1e-5), ("float16", 200, 1e-3)],
)
def test_running_sums_are_accurate_on_a_gpu(dtype, length, rtol, monkeypatch):
    values = np.full((length, 2), 0.1, dtype)
    x = torch.asarray(values)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)
    with OneByOne():
        results = [xp.cumulative_sum(x, axis=0, dtype=wanted) for wanted in (None, x.dtype)]
    for result in results:
        assert result.dtype is x.dtype
        np.testing.assert_allclose(result.numpy(), np.cumsum(values, 0, complex), rtol)


@cache
def operators():
    """Return PyTorch's own list of its operators and their kernels."""
    yaml, torchgen = pytest.importorskip("yaml"), pytest.importorskip("torchgen")
    path = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
    rows = yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return {f"aten::{row['func'].partition('(')[0]}": row for row in rows}


def runs_on_mps(name):
    row = operators()[name]
    kernels = " ".join(row.get("dispatch", ()))
    if "MPS" in kernels or "Composite" in kernels:
        return "pinv" not in name  # That one is composed of an SVD.
    if "structured_delegate" in row:
        return runs_on_mps(f"aten::{row['structured_delegate']}")
    return not kernels


class Restricted(DispatchMode):
    """Refuses on the meta device what `refusal` objects to, and lets its tensors be downloaded."""

    def __init__(self, refusal):
        super().__init__()
        self.refusal = refusal

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.ops.aten._to_copy.default and str(kwargs.get("device")) == "cpu":
            return torch.ones(args[0].shape, dtype=args[0].dtype, device="cpu")
        result = function(*args, **kwargs)
        tensors = [x for x in tree_leaves([args, result]) if getattr(x, "is_meta", False)]
        if tensors and (reason := self.refusal(function, tensors)):
            raise RuntimeError(reason)
        return result


def no_double(function, tensors):
    return any(x.dtype in (torch.float64, torch.complex128) for x in tensors) and "no float64"


def faults_under(refusal):
    matrix = torch.eye(2)
    more = [("linalg.matrix_norm", "float32", (matrix,), {"ord": ord}) for ord in (2, -2, "nuc")]
    more += [("linalg.pinv", "float32", (matrix,), {"rtol": torch.tensor(0.1)})]
    more += [("searchsorted", "int32", (torch.arange(3), matrix), {})]
    faults = []
    for name, dtype, args, options in [*calls(), *more]:
        args, options = like((args, options), "meta")
        try:
            with Restricted(refusal):
                result = manifest.CALLABLES[name].function(xp)(*args, **options)
        except RuntimeError as error:
            faults.append((name, dtype, str(error)[:80]))
            continue
        if "device" not in options and any(getattr(x, "is_cpu", 0) for x in tree_leaves(result)):
            faults.append((name, dtype, "left the device"))
    return faults


@from_release("torch", "2.13", "older releases have fewer kernels for Apple's GPU")
def test_every_function_reaches_only_kernels_that_apples_gpu_has(monkeypatch):
    def refusal(function, tensors):
        name = function.name()
        return no_double(function, tensors) or (not runs_on_mps(name) and name)

    monkeypatch.setattr(torch.Tensor, "is_mps", property(lambda x: x.is_meta), raising=False)
    assert faults_under(refusal) == []


def test_any_device_without_float64_is_found_out_and_gets_none():
    # For these, PyTorch itself picks the dtype of a tolerance, by the type of the device.
    pytorchs_own = {"linalg.matrix_rank", "linalg.pinv", "extra.lstsq"}
    assert {name for name, *_ in faults_under(no_double)} <= pytorchs_own
    adapter, meta = ctp.find_backend("torch")._adapter, torch.device("meta")
    with Restricted(no_double):
        with pytest.raises(ctp.DTypeError, match="float64 on meta"):
            ctp.as_dtype(torch.ones(1, device=meta), "float64")
        assert adapter.library.why_lacking("add", "complex128", meta)
        assert _claims.claims(ctp.find_backend("torch:cpu"), "add", "complex128")


def test_a_device_with_float64_holds_it():
    assert ctp.as_dtype(torch.ones(1, device="meta"), "float64").dtype is torch.float64


def test_intels_gpus_can_be_named(monkeypatch):
    with pytest.raises(ctp.BackendError, match="names no device"):
        ctp.namespace("torch:xpu:5")
    stand_in = SimpleNamespace(
        device_count=lambda: 2, current_device=lambda: 1, get_device_name=lambda device: "Intel Arc"
    )
    for name, function in vars(stand_in).items():
        monkeypatch.setattr(torch.xpu, name, function)
    monkeypatch.setattr("ctp._backends.selection._by_name", {})
    for key, index in [("torch:xpu", 0), ("torch:xpu:1", 1)]:
        backend = ctp.find_backend(key)
        assert (backend.device, backend.device_type) == (torch.device("xpu", index), "xpu")
    devices = backend._adapter.devices
    assert (devices.place("xpu"), devices.describe(backend.device)) == (("xpu", 1), "Intel Arc")
