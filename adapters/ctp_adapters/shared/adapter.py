"""What the built-in adapters have in common."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from ctp._adapter import Adapter
from ctp._types import Array, Device, DType


class BuiltInAdapter(Adapter):
    """Defaults for a library with one device, the CPU."""

    built_in = True

    def deviations(self) -> Sequence[Any]:
        return import_module(f"ctp_adapters.{self.name}.deviations").DEVIATIONS

    def default_device(self) -> Device:
        return "cpu"

    def device_of(self, x: Array) -> Device:
        return "cpu"

    def same_device(self, x: Array, y: Array) -> bool:
        return True

    def on_host(self, device: Device) -> bool:
        return not self.has_devices or super().on_host(device)

    def dtype_on(self, name: str, x: Array) -> DType:
        return self.dtype(name, self.device_of(x) if self.has_devices else None)
