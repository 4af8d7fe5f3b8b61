"""`Backend`: one array library on one device."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ctp._adapter import Adapter
from ctp._errors import ArgumentError
from ctp._types import XP, Device, Place


class Backend:
    """An Array API namespace, whole or partial, under a name.

    `capabilities` declares what works; without it, ctp finds out by probing.
    """

    def __init__(
        self,
        name: str,
        namespace: XP,
        *,
        device_type: str = "cpu",
        capabilities: Iterable[str] | None = None,
    ) -> None:
        adapter = Adapter(_word(name, "name"), namespace, _word(device_type, "device_type"))
        declared = None
        if capabilities is not None:
            from ctp._manifest import capability_names

            declared = frozenset(capability_names(capabilities))
        self._attach(adapter, None, declared)
        adapter.backends[None] = self

    def _attach(self, adapter: Adapter, device: Device, declared: frozenset[str] | None) -> None:
        self._adapter = adapter
        self._declared = declared
        #: `None` follows the library's default device, which its user may change.
        self._device = device
        self._key = adapter.name
        self._xp = adapter.xp
        if device is not None:
            self._key = "{}:{}:{}".format(adapter.name, *adapter.place(device))
            self._xp = adapter.bind(self._key, device)

    @property
    def name(self) -> str:
        """The library's name, in lower case."""
        return self._adapter.name

    @property
    def device(self) -> Device:
        """The library's own object for the device."""
        return self._adapter.default_device() if self._device is None else self._device

    @property
    def device_type(self) -> str:
        """The kind of device: "cpu", "cuda", "rocm", "metal", or what the backend declared."""
        return self._place[0]

    @property
    def features(self) -> frozenset[str]:
        """Every capability: the same as `ctp.capabilities(self)`."""
        from ctp._capabilities import capabilities

        return capabilities(self)

    @property
    def _place(self) -> Place:
        return self._adapter.place(self._device)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Backend):
            return NotImplemented
        return self is other or (self._adapter is other._adapter and self._place == other._place)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return "<ctp.Backend {}:{}:{}>".format(self.name, *self._place)

    def __reduce__(self) -> tuple[Any, ...]:
        # Through public names alone, and as an error where the backend is missing.
        from functools import partial

        from ctp._selection import default_backend

        return partial(default_backend, prefer=self._key), ()

    def __deepcopy__(self, memo: object = None) -> Backend:
        return self

    __copy__ = __deepcopy__


def backend_on(adapter: Adapter, device: Device = None) -> Backend:
    """Return the one backend of `adapter` on `device`, or the one that names no device."""
    place = None if device is None else adapter.place(device)
    backend = adapter.backends.get(place)
    if backend is None:
        backend = Backend.__new__(Backend)
        backend._attach(adapter, device, None)
        backend = adapter.backends.setdefault(place, backend)
    return backend


def _word(value: object, what: str) -> str:
    if not isinstance(value, str) or not value or any(c in ":," or c.isspace() for c in value):
        raise ArgumentError(
            f"A backend's {what} is a string with no spaces, colons or commas, not {value!r}."
        )
    return value.lower()
