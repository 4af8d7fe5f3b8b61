"""`Backend`: one array library on one device."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from ctp._base import errors
from ctp._base.errors import ArgumentError
from ctp._base.types import XP, Device, DType, Place

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter

    class Evidence(Protocol):
        """What a backend asks about itself. The answers take probes, from a later layer."""

        def supports(self, backend: Backend, capability: str, *, dtype: DType = None) -> bool: ...
        def capabilities(self, backend: Backend) -> frozenset[str]: ...
        def capability_names(self, names: Iterable[str]) -> list[str]: ...
        def default_backend(self, *, prefer: str) -> Backend: ...


class Backend:
    """An Array API namespace, whole or partial, under a name.

    `capabilities` declares what works; without it, ctp finds out by probing.
    """

    #: Set by `ctp/__init__.py`. This is the only way in which a layer reaches one above it.
    _evidence: ClassVar[Evidence]

    def __init__(
        self,
        name: str,
        namespace: XP,
        *,
        device_type: str = "cpu",
        capabilities: Iterable[str] | None = None,
    ) -> None:
        from ctp._seam.adapter import Adapter  # Here, to keep `import ctp` quick.

        name, device_type = _word(name, "name"), _word(device_type, "device_type")
        adapter = Adapter(name, namespace, built_in=False, device_type=device_type)
        declared = None
        if capabilities is not None:
            declared = frozenset(self._evidence.capability_names(capabilities))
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
            self._key = "{}:{}:{}".format(adapter.name, *adapter.devices.place(device))
            self._xp = adapter.devices.bind(self._key, device)

    @property
    def name(self) -> str:
        """The library's name, in lower case."""
        return self._adapter.name

    @property
    def device(self) -> Device:
        """The library's own object for the device."""
        return self._adapter.devices.default() if self._device is None else self._device

    @property
    def device_type(self) -> str:
        """The kind of device: "cpu", "cuda", "rocm", "metal", or what the backend declared."""
        return self._place[0]

    @property
    def features(self) -> frozenset[str]:
        """Every capability: the same as `ctp.capabilities(self)`."""
        return self._evidence.capabilities(self)

    @property
    def _place(self) -> Place:
        return self._adapter.devices.place(self._device)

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
        return partial(self._evidence.default_backend, prefer=self._key), ()

    def __deepcopy__(self, memo: object = None) -> Backend:
        return self

    __copy__ = __deepcopy__


def backend_on(adapter: Adapter, device: Device = None) -> Backend:
    """Return the one backend of `adapter` on `device`, or the one that names no device."""
    place = None if device is None else adapter.devices.place(device)
    backend = adapter.backends.get(place)
    if backend is None:
        backend = Backend.__new__(Backend)
        backend._attach(adapter, device, None)
        backend = adapter.backends.setdefault(place, backend)
    return backend


def lacking(
    backend: Backend,
    missing: list[str],
    *,
    context: str | None = None,
    prefix: str = "",
    suffix: str = "",
) -> errors.NotImplementedError:
    """Return the error for a backend that lacks capabilities."""
    purpose = f" (needed by {context})" if context else ""
    return errors.NotImplementedError(
        f"{prefix}{backend._key} lacks {', '.join(missing)}{suffix}{purpose}. "
        "Run `ctp capabilities` to see what each backend has.",
        backend=backend,
        missing_capabilities=missing,
        context=context,
    )


def _word(value: object, what: str) -> str:
    if not isinstance(value, str) or not value or any(c in ":," or c.isspace() for c in value):
        raise ArgumentError(
            f"A backend's {what} is a string with no spaces, colons or commas, not {value!r}."
        )
    return value.lower()
