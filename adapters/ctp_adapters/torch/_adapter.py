"""PyTorch's devices and dtypes."""

from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any

import array_api_compat.torch as compat
import torch

from ctp import _adapter_api as api
from ctp._adapter_api import Array, Device, DType, DTypeError, Gap, Place
from ctp._adapter_api import dtypes as _dtypes
from ctp_adapters.torch._deviations import (
    DEVIATIONS,
    EMPTY_TRANSFORMS,
    GAPS,
    NO_DOUBLE,
    UNSIGNED_MASKS,
)
from ctp_adapters.torch._memory import CPU, TorchExchange, TorchMemory
from ctp_adapters.torch._precision import holds_float64
from ctp_adapters.torch._private import has_function_mode
from ctp_adapters.torch._transforms import TorchTransforms

_DEVICE_TYPES = {"mps": "metal", "cuda": "rocm" if torch.version.hip else "cuda"}
IS_OLDER = api.release_of(torch.__version__) < (2, 13)
NAMES = {getattr(torch, name): name for name in _dtypes.ALL}


def scalar(value: Any, dtype: DType, device: Device) -> Array:
    """Make a tensor of rank 0. On a GPU a kernel fills it, since an upload would wait."""
    if device is None or getattr(device, "type", device) == "cpu":
        return torch.asarray(value, dtype=dtype, device=device)
    on_host = torch.asarray(value, dtype=dtype, device="cpu")
    return torch.empty((), dtype=on_host.dtype, device=device).fill_(on_host)


def into(out: Array, result: Array) -> Array:
    """Honour PyTorch's `out=` for a result that took several steps."""
    if out is None:
        return result
    if not torch.can_cast(result.dtype, out.dtype):
        raise DTypeError(f"A result of {result.dtype} cannot be written to out= of {out.dtype}.")
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)


@cache
def _masks_any_dtype() -> bool:
    try:
        torch.ones(1, dtype=torch.uint16, device=CPU)[torch.ones(1, dtype=torch.bool, device=CPU)]
    except RuntimeError:
        return False
    return True


class _Library(api.Library):
    array_types = (torch.Tensor,)
    deviations = (*DEVIATIONS, EMPTY_TRANSFORMS) if IS_OLDER else DEVIATIONS

    def gaps(self, device: Device) -> Sequence[Gap]:
        gaps = GAPS if _masks_any_dtype() else (*GAPS, UNSIGNED_MASKS)
        return gaps if self.adapter.dtypes.holds("float64", device) else (*gaps, NO_DOUBLE)

    def state(self) -> Hashable:
        return torch.get_default_dtype()


class _Devices(api.Devices):
    several = True

    def default(self) -> Device:
        # `torch.set_default_device` and `with device:` work through a function mode. Asking for
        # the device takes microseconds, and asking whether there is such a mode does not.
        return torch.get_default_device() if has_function_mode() else CPU

    def all(self) -> Sequence[Device]:
        # The count comes from NVML, which also sees a GPU whose driver is too old to compute.
        count = torch.cuda.device_count()
        gpus = [torch.device("cuda", i) for i in range(count and count * torch.cuda.is_available())]
        gpus += [torch.device("xpu", i) for i in range(torch.xpu.device_count())]
        if torch.backends.mps.is_available():
            gpus.append(torch.device("mps", 0))
        return [*gpus, CPU]

    def of(self, x: Array) -> Device:
        return x.device

    def same(self, x: Array, y: Array) -> bool:
        return (x.is_cpu and y.is_cpu) or x.device == y.device

    def is_on(self, x: Array, device: Device) -> bool:
        return self.place(x.device) == self.place(device)

    def is_host(self, device: Device) -> bool:
        return (device or self.default()) is CPU or super().is_host(device)

    def place(self, device: Device) -> Place:
        device = self.default() if device is None else torch.device(device)
        kind, index = device.type, device.index
        if index is None and kind in ("cuda", "xpu"):
            index = getattr(torch, kind).current_device()
        return _DEVICE_TYPES.get(kind, kind), index or 0

    def describe(self, device: Device) -> str:
        if device.type == "cuda":
            return (
                f"{'AMD' if torch.version.hip else 'NVIDIA'} {torch.cuda.get_device_name(device)}"
            )
        if device.type == "xpu":
            return torch.xpu.get_device_name(device)
        return "Apple GPU" if device.type == "mps" else str(device)


class _DTypes(api.DTypes):
    def native(self, name: str, device: Device = None) -> DType:
        if name in ("float64", "complex128") and not self.adapter.devices.is_host(device):
            device = self.adapter.devices.default() if device is None else torch.device(device)
            if not holds_float64(device):
                where = "Apple's GPU" if device.type == "mps" else device
                raise self.cannot_hold(name, f" on {where}", "Use torch:cpu")
        return self.known[name]

    def native_for(self, name: str, x: Array) -> DType:
        return self.known[name] if x.is_cpu else self.native(name, x.device)

    def name(self, dtype: DType) -> str:
        name = NAMES.get(dtype) if type(dtype) is torch.dtype else None
        return name or super().name(dtype)

    def default(self, kind: str, device: Device = None) -> str:
        if kind == "integral":
            return "int64"
        real = NAMES[torch.get_default_dtype()]
        return real if kind == "real floating" else _dtypes.complex_of(real)


class _Arrays(api.Arrays):
    takes_scalars = api.USUAL_SCALARS
    is_complex = staticmethod(torch.is_complex)
    join = staticmethod(torch.complex)

    def deliver(self, result: Array, /, *, out: Array = None) -> Array:
        return into(out, result)

    def from_python(self, data: Any, dtype: str, device: Device) -> Array:
        native = self.adapter.dtypes.known[dtype]
        if type(data) in api.SCALARS:
            return scalar(data, native, device)
        return torch.tensor(data, dtype=native, device=device)

    def slice(self, x: Array, slices: tuple[Any, ...]) -> Array:
        # PyTorch has no negative steps: take the same elements forwards, and flip them.
        backwards = [axis for axis, entry in enumerate(slices) if entry.step < 0]
        if not backwards:
            return x[slices]
        forwards = list(slices)
        for axis in backwards:
            chosen = range(x.shape[axis])[slices[axis]]
            start, stop, step = chosen.start, chosen.stop, chosen.step
            first = start + (start - stop - 1) // -step * step
            forwards[axis] = slice(first, start + 1, -step)
        return self.xp.flip(x[tuple(forwards)], axis=tuple(backwards))


xp = api.NamespaceModule("torch", "torch", compat, torch)
adapter = api.Adapter(
    "torch",
    xp,
    library=_Library,
    devices=_Devices,
    dtypes=_DTypes,
    arrays=_Arrays,
    memory=TorchMemory,
    exchange=TorchExchange,
    transforms=TorchTransforms,
)
kit = api.toolkit_of(adapter)
