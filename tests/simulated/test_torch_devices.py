"""Every function on PyTorch's meta and fake CUDA tensors, which have a device and no values.

This finds a result on the wrong device, a read, or an upload. It validates no kernel.
"""

from contextlib import nullcontext

import pytest
from helpers import before

import ctp
from ctp._evidence import manifest, probing

torch = pytest.importorskip("torch")
tree_leaves, tree_map_only = torch.utils._pytree.tree_leaves, torch.utils._pytree.tree_map_only
xp = ctp.namespace("torch")

NEED_CUDA = ("__getitem__", "__invert__", "contiguous", "conv1d")
#: Their shapes depend on the values, or they exist to move data.
READING = ("__array_namespace_info__", "nonzero", "unique_", "repeat", "from_dlpack", "extra.cdist")
#: They are given Python data, or need a table of constants. The docs list them.
UPLOADING = ("asarray", "extra.histogram", "extra.quantile", "special.gammainc", "special.betainc")


def like(tree, device):
    """Put an empty tensor on the device in the place of each tensor."""
    return tree_map_only(
        torch.Tensor, lambda x: torch.empty(x.shape, dtype=x.dtype, device=device), tree
    )


class Uploads(torch.overrides.TorchFunctionMode):
    """Notes each tensor that is made from data on the host, for which CUDA would wait."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if getattr(function, "__name__", None) in NEED_CUDA and args[0].is_cuda:
            # A build without CUDA cannot do these on a fake tensor, so meta gives the shape.
            devices = {x.device for x in tree_leaves(args) if isinstance(x, torch.Tensor)}
            self.found += ["an index"] * (len(devices) > 1)
            return like(function(*like(args, "meta")), args[0].device)
        result = function(*args, **kwargs or {})
        converts = function in (torch.asarray, torch.as_tensor, torch.tensor, torch.Tensor.to)
        if converts and not result.is_cpu and getattr(args[0], "is_cpu", True):
            self.found.append(function.__name__)
        return result


def calls():
    backend = ctp.find_backend("torch:cpu")
    for name, operation in manifest.CALLABLES.items():
        kinds = [d for d in ("float32", "int32", "complex64", "bool") if d in operation.dtypes]
        for dtype in () if name.startswith(READING) else kinds:
            args, options = probing.arguments(backend, operation.sample_for(dtype), dtype)
            yield name, dtype, args, options
            if operation.tier == "C" and len(args) == 2 and name != "matmul" and "dot" not in name:
                scalar = {"float32": 2.0, "int32": 2, "complex64": 2j, "bool": True}[dtype]
                yield name, dtype, (args[0], scalar), options
                yield name, dtype, (scalar, args[1]), options


@pytest.mark.parametrize("device", [torch.device("meta"), torch.device("cuda", 0)], ids=str)
def test_every_function_stays_on_the_device(device):
    faults = []
    for name, dtype, args, options in list(calls()):
        if name.startswith("fft.") and device.type == "cuda" and before("torch", "2.13"):
            continue  # Its fake real transforms need a build with CUDA.
        with torch._subclasses.FakeTensorMode() if device.type == "cuda" else nullcontext():
            args, options = like((args, options), device)
            options |= {"device": device} if "device" in options else {}
            try:
                with Uploads() as uploads:
                    result = manifest.CALLABLES[name].function(xp)(*args, **options)
            except Exception as error:
                faults.append((name, dtype, repr(error)[:200]))
                continue
        parts = result if isinstance(result, tuple | list) else [result]
        if any(isinstance(x, torch.Tensor) and x.device != device for x in parts):
            faults.append((name, dtype, "is on another device"))
        if uploads.found and not name.startswith(UPLOADING):
            faults.append((name, dtype, "uploads"))
    assert not faults, "\n".join(map(str, faults))


def test_integer_products_on_cuda_use_only_floating_kernels():
    class Products(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            if function.overloadpacket.__name__ in ("mm", "bmm", "mv", "dot", "addmm"):
                dtypes.add(args[0].dtype)
            return function(*args, **kwargs or {})

    for product in (
        xp.matmul,
        xp.tensordot,
        xp.linalg.tensordot,
        ctp.mm,
        lambda x, y: ctp.extra.einsum("ij,jk", x, y),
    ):
        dtypes = set()
        with torch._subclasses.FakeTensorMode():
            x = torch.empty((2, 2), dtype=torch.int32, device="cuda:0")
            with Products(), Uploads():
                assert product(x, x).dtype is torch.int32
        assert dtypes == {torch.float64}


def test_a_gpu_that_the_driver_cannot_run_is_not_offered(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ctp.BackendError, match="names no device"):
        ctp.namespace("torch:cuda")


def test_float64_is_refused_if_apples_gpu_is_the_default(monkeypatch):
    devices = ctp.find_backend("torch")._adapter.devices
    monkeypatch.setattr(devices, "default", lambda: torch.device("mps", 0))
    with pytest.raises(ctp.DTypeError, match="Apple's GPU"):
        ctp.tensor("torch", [1.0], dtype="float64")


@pytest.mark.parametrize("name", ["eig", "eigh", "eigvals", "eigvalsh"])
def test_apples_gpu_leaves_eigenvalues_to_the_cpu_and_says_so(name, monkeypatch):
    class OnMetal(torch.Tensor):
        is_mps = True

    x = torch.diag(torch.tensor([1.0, 2.0])).as_subclass(OnMetal)
    result = getattr(xp.linalg, name)(x)
    assert getattr(result, "eigenvalues", result).tolist() == [1, 2]
    monkeypatch.setenv("CTP_HOST_FALLBACK", "error")
    with pytest.raises(ctp.NotImplementedError, match=name):
        getattr(xp.linalg, name)(x)
