"""Which accelerators this machine may have, and which of them the user lets ctp offer."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from ctp._base import settings as _settings
from ctp._base.types import Device

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter

_DRIVER_FILES = {
    # Linux, Jetson, WSL and Windows.
    "cuda": ("/dev/nvidiactl", "/dev/nvgpu", "/dev/dxg", r"C:\Windows\System32\nvcuda.dll"),
    "rocm": ("/dev/kfd", "/dev/dxg"),
}


def may_have(device_type: str) -> bool:
    """Tell, without importing any library, whether looking for such a device is worth it."""
    if device_type == "metal":
        return sys.platform == "darwin" and os.uname().machine == "arm64"
    return device_type not in _DRIVER_FILES or any(map(os.path.exists, _DRIVER_FILES[device_type]))


def offered(adapter: Adapter) -> list[Device]:
    """Return the accelerators that pass the CTP_DEVICE_* filters, then the first CPU."""
    from fnmatch import fnmatchcase

    include, exclude = _settings.device_include(), _settings.device_exclude()
    spans = _settings.device_indices()

    def matches(device: Device, patterns: list[str]) -> bool:
        return any(
            fnmatchcase(adapter.devices.describe(device).lower(), f"*{p}*") for p in patterns
        )

    devices = [(device, *adapter.devices.place(device)) for device in adapter.devices.all()]
    ranked = []
    for device, kind, index in devices:
        if kind == "cpu" or matches(device, exclude) or (include and not matches(device, include)):
            continue
        positions = [i for i, span in enumerate(spans) if index in span] if spans else [0]
        if positions:
            ranked.append((positions[0], index, device))
    ranked.sort(key=lambda item: item[:2])
    cpus = [device for device, kind, _ in devices if kind == "cpu"]
    return [device for *_, device in ranked] + cpus[:1]
