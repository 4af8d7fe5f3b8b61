"""CuPy's devices and memory."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import array_api_compat.cupy as compat
import cupy as cp
import numpy as np

from ctp import _adapter_api as api
from ctp._adapter_api import Array, BackendError, Device, Gap, Host, Place, host_memory, summary
from ctp._adapter_api import dtypes as _dtypes
from ctp_adapters.cupy._deviations import DEVIATIONS, GAPS
from ctp_adapters.numpy._adapter import NumPyDTypes, NumPyLikeArrays

_DEVICE_TYPE = "rocm" if cp.cuda.runtime.is_hip else "cuda"
#: DLPack's device type for CUDA's managed memory.
_MANAGED = 13


def selected(device: Device) -> Any:
    """Return a context in which CuPy allocates on `device`; `None` is the current one."""
    # A new object, since each remembers the device to return to, and threads would share that.
    return cp.cuda.Device(None if device is None else int(device))


class _Library(api.Library):
    array_types = (cp.ndarray,)
    deviations = DEVIATIONS

    def gaps(self, device: Device) -> Sequence[Gap]:
        return GAPS

    def why_lacking(self, capability: str, dtype: str, device: Device) -> str | None:
        reason = super().why_lacking(capability, dtype, device)
        if reason is None and capability == "grad":  # Only this question imports the engines.
            return api.why_no_lender(self.adapter.devices.place(device))
        return reason

    def check(self) -> None:
        # CuPy imports, and names a default device, with no driver at all.
        try:
            float(cp.ones(1).sum())
        except Exception as error:
            raise BackendError(
                f"it is installed but cannot compute ({summary(error)}). "
                "It needs a GPU, its driver and the CUDA libraries."
            ) from error


class _Devices(api.Devices):
    several = True

    def default(self) -> Device:
        return cp.cuda.Device()

    def computing_on(self, device: Device) -> AbstractContextManager[object]:
        return selected(device)

    def all(self) -> Sequence[Device]:
        return [cp.cuda.Device(i) for i in range(cp.cuda.runtime.getDeviceCount())]

    def of(self, x: Array) -> Device:
        return x.device

    def same(self, x: Array, y: Array) -> bool:
        return x.data.device_id == y.data.device_id

    def is_on(self, x: Array, device: Device) -> bool:
        return x.data.device_id == int(device)

    def place(self, device: Device) -> Place:
        return _DEVICE_TYPE, selected(device).id

    def describe(self, device: Device) -> str:
        model = cp.cuda.runtime.getDeviceProperties(int(device))["name"].decode()
        return f"{'AMD' if _DEVICE_TYPE == 'rocm' else 'NVIDIA'} {model}"


class _Arrays(NumPyLikeArrays):
    def arrange(self, x: Array, order: str) -> Array:
        with selected(x.device):
            return cp.asarray(x, order=order.upper())


class _Memory(api.Memory):
    def to_host(self, x: Array) -> Host:
        array = host_memory.aligned_empty(x.shape, self.adapter.dtypes.name(x.dtype))
        x.get(out=array)
        return Host(array, copied=True)

    def upload(self, host: Any, dtype: str, device: Device) -> Array:
        if not host.dtype.isnative or _dtypes.numpy_name(host.dtype) != dtype:
            host = host_memory.aligned_copy(host, dtype)
        with selected(device):
            # Pinned memory is otherwise read after this returns. At rank 0, CuPy would make a
            # zero of either sign by clearing memory.
            return cp.array(np.atleast_1d(host), order="C", blocking=True).reshape(host.shape)

    def move(self, x: Array, device: Device) -> Array:
        with selected(device):
            return x.copy()


class _Exchange(api.Exchange):
    imports = True

    def place_of(self, x: Array) -> Place | None:
        # PyTorch and JAX refuse managed memory, so that goes through the host.
        return None if x.__dlpack_device__()[0] == _MANAGED else (_DEVICE_TYPE, x.data.device_id)

    @contextmanager
    def exporting(self, x: Array, *, copy: bool) -> Iterator[tuple[Array, bool]]:
        # Negative strides abort PyTorch, and CuPy refuses `__dlpack__(copy=True)` on one device.
        copy = copy or any(stride < 0 or stride % x.itemsize for stride in x.strides)
        with selected(x.device):
            yield (x.copy(order="C") if copy else x), copy

    def is_compact(self, x: Array) -> bool:
        return x.flags.c_contiguous

    def address(self, x: Array) -> int:
        return x.data.ptr

    def adopt(self, x: Any) -> Array:
        # CuPy refuses `device=`, and orders its work on the current device's stream.
        with selected(x.__dlpack_device__()[1]):
            return cp.from_dlpack(x)


xp = api.NamespaceModule("cupy", "cupy", compat, cp)
adapter = api.Adapter(
    "cupy",
    xp,
    library=_Library,
    devices=_Devices,
    dtypes=NumPyDTypes,
    arrays=_Arrays,
    memory=_Memory,
    exchange=_Exchange,
)
kit = api.toolkit_of(adapter)
