"""array-api-strict: the standard and nothing more, with fake devices. It is there for tests."""

from collections.abc import Hashable, Sequence
from typing import Any

import array_api_strict as strict

from ctp import _adapter_api as api
from ctp._adapter_api import (
    Array,
    Device,
    DType,
    Place,
    build,
    is_foreign,
    native,
    transfer,
    transfer_by_dlpack,
)
from ctp._adapter_api import dtypes as _dtypes
from ctp._portable.deviations import NO_AUTODIFF

_INFO = strict.__array_namespace_info__()
_DEVICES = list(_INFO.devices())
_DTYPES = [_INFO.dtypes(device=device) for device in _DEVICES]


def asarray(
    obj: Any, /, *, dtype: DType = None, device: Device = None, copy: bool | None = None
) -> Array:
    if is_foreign(obj, adapter):
        return transfer(obj, adapter, device, dtype, copy)
    api.check_python_data(obj)
    return strict.asarray(obj, dtype=dtype, device=device, copy=copy)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    return transfer_by_dlpack(x, adapter, device, copy)


class _Library(api.Library):
    array_types = (type(strict.asarray(0)),)

    def state(self) -> Hashable:
        return repr(strict.get_array_api_strict_flags())

    def gaps(self, device: Device) -> Sequence[api.Gap]:
        absent = set(_dtypes.ALL) - set(_DTYPES[self.adapter.devices.place(device)[1]])
        return [
            api.Gap(("*",), absent, "The standard, or this fake device, does not have it."),
            NO_AUTODIFF,
        ]


class _Devices(api.Devices):
    several = True

    def default(self) -> Device:
        return _DEVICES[0]

    def all(self) -> Sequence[Device]:
        return _DEVICES

    def place(self, device: Device) -> Place:
        return "cpu", 0 if device is None else _DEVICES.index(device)


class _DTypes(api.DTypes):
    def native(self, name: str, device: Device = None) -> DType:
        if name not in _DTYPES[self.adapter.devices.place(device)[1]]:
            raise self.cannot_hold(name, f" on {device}" if name in _dtypes.STANDARD else "")
        return self.known[name]


class _Memory(api.Memory):
    def share(self, host: Any, device: Device) -> Array:
        dtype = getattr(strict, _dtypes.numpy_name(host.dtype))
        return strict.asarray(host, dtype=dtype, device=device)


_UNSAFE = "It reads foreign memory as NumPy does, which is not always safe."
TABLE = {"asarray": native(asarray, _UNSAFE), "from_dlpack": native(from_dlpack, _UNSAFE)}

xp = api.NamespaceModule("array_api_strict", "array_api_strict", strict)
adapter = api.Adapter(
    "array_api_strict", xp, library=_Library, devices=_Devices, dtypes=_DTypes, memory=_Memory
)
build(adapter, TABLE)
