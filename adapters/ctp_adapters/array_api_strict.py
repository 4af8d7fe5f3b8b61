"""array-api-strict: the standard and nothing more, with fake devices. It is there for tests."""

from collections.abc import Hashable, Sequence
from typing import Any

import array_api_strict as strict

from ctp import _dtypes
from ctp._adapter import Adapter
from ctp._namespace import NamespaceModule
from ctp._transfer import is_foreign, receive
from ctp._types import Array, Device, DType, Place

_INFO = strict.__array_namespace_info__()
_DEVICES = list(_INFO.devices())
_DTYPES = [_INFO.dtypes(device=device) for device in _DEVICES]


def asarray(
    obj: Any, /, *, dtype: DType = None, device: Device = None, copy: bool | None = None
) -> Array:
    # The library's own reads foreign memory as NumPy does, which is not always safe.
    if is_foreign(obj, "array_api_strict"):
        return receive("array_api_strict", obj, device, dtype, copy)
    return strict.asarray(obj, dtype=dtype, device=device, copy=copy)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    return receive("array_api_strict", x, device, None, copy)


class StrictAdapter(Adapter):
    built_in = True
    has_devices = True
    array_types = (type(strict.asarray(0)),)

    def state(self) -> Hashable:
        return repr(strict.get_array_api_strict_flags())

    def default_device(self) -> Device:
        return _DEVICES[0]

    def devices(self) -> Sequence[Device]:
        return _DEVICES

    def place(self, device: Device) -> Place:
        return "cpu", 0 if device is None else _DEVICES.index(device)

    def dtype(self, name: str, device: Device = None) -> DType:
        if name not in _DTYPES[self.place(device)[1]]:
            raise self.cannot_hold(name, f" on {device}" if name in _dtypes.STANDARD else "")
        return self.dtypes[name]

    def share(self, host: Any, device: Device) -> Array:
        return strict.asarray(
            host, dtype=self.dtypes[_dtypes.numpy_name(host.dtype)], device=device
        )


xp = NamespaceModule("array_api_strict", strict, "array_api_strict")
xp.extend("linalg", strict.linalg)
xp.extend("fft", strict.fft)
vars(xp).update(asarray=asarray, from_dlpack=from_dlpack)

adapter = StrictAdapter("array_api_strict", xp)
