"""The library as a whole: its version, its classes, its settings and its known faults."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from ctp._base.hooks import is_immutable
from ctp._base.types import Device
from ctp._seam.part import Part

if TYPE_CHECKING:
    from ctp._seam.deviations import Gap


def release_of(version: str) -> tuple[int, ...]:
    """Return the numbers with which a version starts: (2, 6, 0) for "2.6.0a0+cpu"."""
    numbers = version[: len(version) - len(version.lstrip("0123456789."))]
    return tuple(int(number) for number in numbers.split(".") if number)


class Library(Part):
    #: The classes of the library's arrays.
    array_types: tuple[type, ...] = ()
    #: Those among them that also pass for numbers.
    scalar_types: tuple[type, ...] = ()
    #: The members that are silently wrong, and are replaced on first use; in the form of `patches`.
    corrections: Sequence[tuple[type, str, object]] = ()
    #: Makes the corrections that are no member of a class.
    correcting: Callable[[], object] = nullcontext
    #: What `ctp.patch` sets: a class, a member's name and its new value.
    patches: Sequence[tuple[type, str, object]] = ()
    #: Gives a context that makes, and then undoes, the patch's other changes.
    patching: Callable[[], AbstractContextManager[object]] = nullcontext
    #: Defaults for the environment of a conformance run, so that it covers all that it can.
    conformance_environment: Mapping[str, str] = MappingProxyType({})

    def version(self) -> str:
        package = sys.modules.get(getattr(self.xp, "__name__", "").partition(".")[0])
        return str(getattr(self.xp, "__version__", getattr(package, "__version__", "unknown")))

    def check(self) -> None:
        """Raise, with the reason, unless the library can make an array here."""
        self.xp.asarray([0.0])

    def refusal(self, cls: type) -> str | None:
        """Say why instances of `cls` are refused, though they look like arrays."""
        return None

    def correct_classes(self) -> None:
        """Make the corrections for good, unless the classes are immutable."""
        if not any(is_immutable(cls) for cls, _, _ in self.corrections):
            for cls, name, member in self.corrections:
                setattr(cls, name, member)
            self.correcting()

    def why_unpatchable(self) -> str | None:
        """Say why `patches` cannot be applied here, if they cannot."""
        for cls, _, _ in self.patches:
            if is_immutable(cls):
                # Classes that are bound with nanobind are frozen from this version on.
                older = " It needs Python 3.14 or earlier." if sys.version_info >= (3, 15) else ""
                return f"Its class {cls.__name__} is immutable.{older}"
        return None

    def state(self) -> Hashable:
        """Return the library's settings that change what probes find."""
        return None

    @property
    def deviations(self) -> Sequence[Any]:
        """A `Deviation`, or a tuple like one, for each test that is known to fail."""
        return getattr(self.xp, "__ctp_deviations__", ())

    def gaps(self, device: Device) -> Sequence[Gap]:
        """Return what the library lacks on `device`, with its present settings."""
        return ()

    def why_lacking(self, capability: str, dtype: str, device: Device) -> str | None:
        """Return the reason of the gap that covers this, if there is one."""
        for gap in self.gaps(device):
            if dtype in gap.dtypes and (capability in gap.capabilities or "*" in gap.capabilities):
                return gap.reason
        return None
