"""A library's devices, and where its arrays are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from ctp._base.types import XP, Array, Device, Place
from ctp._seam.part import Part

T = TypeVar("T")


class Devices(Part):
    #: Whether a backend can be tied to one of several devices.
    several = False

    def default(self) -> Device:
        info = getattr(self.xp, "__array_namespace_info__", None)
        return self.of(self.xp.asarray([0.0])) if info is None else info().default_device()

    def all(self) -> Sequence[Device]:
        return [self.default()]

    def of(self, x: Array) -> Device:
        return getattr(x, "device", self.adapter.device_type)

    def beside(self, x: Array) -> Device:
        """Return the device to name for a new array that is to be combined with `x`, if any."""
        device = self.of(x) if self.several else None
        # A sharding fits only the shape that it was made for.
        return device if device is None or self.first(device) is device else None

    def is_on(self, x: Array, device: Device) -> bool:
        return self.of(x) == device

    def same(self, x: Array, y: Array) -> bool:
        return self.of(x) == self.of(y)

    def place(self, device: Device) -> Place:
        return self.adapter.device_type, 0

    def is_host(self, device: Device) -> bool:
        return self.place(device)[0] == "cpu"

    def first(self, device: Device) -> Device:
        """Return the first device of a placement that spans several."""
        return device

    def describe(self, device: Device) -> str:
        """Return the device's vendor and model, as far as they are known."""
        return str(device)

    def computing_on(self, device: Device) -> AbstractContextManager[object]:
        """Return a context in which operators run on `device`, if arrays do not decide that."""
        return nullcontext()

    def routed(self, function: Callable[..., T]) -> Callable[..., T]:
        """Make a function run on a device on which operators can compute with its arguments."""
        return function

    def bind(self, key: str, device: Device) -> XP:
        """Return the namespace whose creation functions default to `device`."""
        from ctp._seam.builder import bind_to_device

        return bind_to_device(self.xp, key, device)


class OneCpu(Devices):
    """For a library that has no other device."""

    def default(self) -> Device:
        return "cpu"

    def of(self, x: Array) -> Device:
        return "cpu"

    def same(self, x: Array, y: Array) -> bool:
        return True


def if_named(device: Device) -> dict[str, Device]:
    """Return the `device` keyword only if one is named: a partial backend may not take it."""
    return {} if device is None else {"device": device}
