"""How a library's arrays reach other memory: through the host, or by DLPack on an accelerator."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from ctp._base import dtypes as _dtypes
from ctp._base.types import Array, Device, Place
from ctp._seam.devices import if_named
from ctp._seam.part import Part


class Host(NamedTuple):
    """An array's values as a NumPy array, which is read-only unless writing to it is safe."""

    array: Any
    #: Whether `array` is a copy that nothing else refers to, and not the source's own memory.
    copied: bool = False


class Memory(Part):
    #: Whether assigning to an array writes to its memory.
    writes_in_place = True
    #: Whether the library's arrays are NumPy's, so that every move into it is a host move.
    is_numpy = False

    def check_readable(self, x: Array) -> None:
        """Refuse an array whose values are gone."""

    def to_host(self, x: Array) -> Host:
        from ctp._base.host import view

        return Host(*view(x))

    def obstacle(self, host: Any, device: Device) -> str | None:
        """Say why an array of this library cannot share the memory of `host`, if it cannot."""
        if not self.adapter.devices.is_host(device):
            return "the target is not in host memory"
        if not host.flags.writeable:
            return f"the memory is read-only, and {self.adapter.name}'s arrays are writable"
        if not (host.dtype.isnative and host.flags.aligned):
            return "the memory is byte-swapped or unaligned"
        size = host.itemsize
        for stride in host.strides:
            if stride < 0 or stride % size:
                return "the strides are negative, or not a whole number of elements"
        return None

    def share(self, host: Any, device: Device) -> Array:
        """Return an array on the memory of `host`, for which there is no obstacle."""
        return self._asarray(host, device)

    def share_strictly(self, host: Any, device: Device) -> Array:
        """Like `share`, but fail if the library would copy after all."""
        if self.adapter.built_in:
            return self.share(host, device)
        return self._asarray(host, device, copy=False)

    def _asarray(self, host: Any, device: Device, **options: Any) -> Array:
        dtypes, name = self.adapter.dtypes, _dtypes.numpy_name(host.dtype)
        x = self.xp.asarray(host, dtype=dtypes.native(name, device), **if_named(device), **options)
        if dtypes.name(x.dtype) != name:
            raise dtypes.cannot_hold(name)
        return x

    def upload(self, host: Any, dtype: str, device: Device) -> Array:
        """Return an array with a copy of `host`, in any layout, converted to `dtype`."""
        from ctp._base.host import aligned_copy

        return self.share(aligned_copy(host, dtype), device)

    def move(self, x: Array, device: Device) -> Array:
        """Return a copy of one of the library's own arrays on another of its devices."""
        return self.xp.asarray(x, device=device, copy=True)

    def evaluated(self, x: Array) -> Array:
        """Return `x` once it no longer depends on memory, or a thread, that it came from."""
        return x


class Exchange(Part):
    """Handing arrays to another library on the same accelerator. By default, none can be."""

    #: Whether `adopt` takes arrays that are on an accelerator.
    imports = False
    #: Whether `adopt` needs the elements in C order, with no gaps.
    needs_compact = False
    #: `adopt` needs the first element's address to be a multiple of this.
    alignment = 1

    def place_of(self, x: Array) -> Place | None:
        """Return the accelerator from which DLPack can hand `x` over, if there is one."""
        return None

    def is_compact(self, x: Array) -> bool:
        return True

    def address(self, x: Array) -> int:
        """Return the address of the first element, or 0 if the library aligns every array."""
        return 0

    def exporting(self, x: Array, *, copy: bool) -> AbstractContextManager[tuple[Array, bool]]:
        """Give `x` in a state that consumers read correctly, and whether that took a copy.

        With `copy`, the copy is compact. This is asked only if `place_of` gave a place.
        """
        raise NotImplementedError

    def adopt(self, x: Any) -> Array:
        """Import `x` through DLPack, on the accelerator where it is, without a copy."""
        return self.xp.from_dlpack(x)
