"""JAX's devices. A sharding stands for the device of an array that spans several."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, wraps
from typing import Any

import jax

from ctp import _adapter_api as api
from ctp._adapter_api import Array, Device, Function, Place


@cache
def _places() -> dict[Device, Place]:
    """Return the place of each of this process's devices. They are fixed once JAX has started."""
    places: dict[Device, Place] = {}
    for devices in (jax.local_devices(), cpu_devices()):
        places |= {device: _place(device, i) for i, device in enumerate(devices)}
    return places


@cache
def has_one_cpu() -> bool:
    """Tell whether one CPU is the only device. Asking an array for its own takes microseconds."""
    return list(_places().values()) == [("cpu", 0)]


def cpu_devices() -> Sequence[Device]:
    try:
        return jax.local_devices(backend="cpu")
    except RuntimeError:  # JAX_PLATFORMS leaves the CPU out.
        return []


def _place(device: Device, position: int) -> Place:
    if device.platform != "gpu":
        return device.platform.lower(), position
    # DLPack and the other libraries count every GPU, also those that JAX was told to leave out.
    kind = "rocm" if "rocm" in device.client.platform_version.lower() else "cuda"
    return kind, device.local_hardware_id


def on_own_device(function: Function) -> Function:
    """For a function that would work on the default device first, and there reserve a GPU."""

    @wraps(function)
    def placed(*args: Any, **kwargs: Any) -> Any:
        if not has_one_cpu():
            device = kwargs.get("device") or (args and getattr(args[0], "device", None))
            if isinstance(device, jax.Device):
                with jax.default_device(device):
                    return function(*args, **kwargs)
        return function(*args, **kwargs)

    return placed


class JaxDevices(api.Devices):
    several = True

    def default(self) -> Device:
        chosen = jax.config.jax_default_device
        if isinstance(chosen, str):
            return jax.local_devices(backend=chosen)[0]
        return chosen or next(iter(_places()))

    def all(self) -> Sequence[Device]:
        return list(_places())

    def of(self, x: Array) -> Device:
        # A tracer has no device, and a sharded array has a sharding for one.
        return None if isinstance(x, jax.core.Tracer) else x.device

    def same(self, x: Array, y: Array) -> bool:
        if has_one_cpu() or isinstance(x, jax.core.Tracer) or isinstance(y, jax.core.Tracer):
            return True
        a, b = x.devices(), y.devices()
        # An array that was never placed joins a sharded one, as it does in JAX.
        return a == b or (len(a) > 1 and not y.committed) or (len(b) > 1 and not x.committed)

    def computing_on(self, device: Device) -> AbstractContextManager[object]:
        return jax.default_device(device) if isinstance(device, jax.Device) else nullcontext()

    def is_on(self, x: Array, device: Device) -> bool:
        return self.of(x) == device

    def is_host(self, device: Device) -> bool:
        return has_one_cpu() or super().is_host(device)

    def first(self, device: Device) -> Device:
        if isinstance(device, jax.sharding.Sharding):
            return min(device.addressable_devices, key=_places().__getitem__)
        return device

    def place(self, device: Device) -> Place:
        return _places()[self.default() if device is None else self.first(device)]

    def describe(self, device: Device) -> str:
        vendor = {"cuda": "NVIDIA ", "rocm": "AMD "}.get(self.place(device)[0], "")
        return vendor + device.device_kind
