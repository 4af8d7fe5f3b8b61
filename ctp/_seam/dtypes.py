"""From ctp's names for dtypes to a library's own objects, and back."""

from __future__ import annotations

from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.errors import DTypeError
from ctp._base.types import Array, Device, DType
from ctp._seam.devices import if_named
from ctp._seam.part import Part


class DTypes(Part):
    def __init__(self, adapter: Any) -> None:
        super().__init__(adapter)
        found = {name: getattr(self.xp, name, None) for name in _dtypes.ALL}
        #: The dtypes that the namespace names. A device or a setting may still lack one.
        self.known: dict[str, DType] = {name: d for name, d in found.items() if d is not None}

    def native(self, name: str, device: Device = None) -> DType:
        """Return the library's dtype, or raise `DTypeError` if the device cannot hold it."""
        if name not in self.known:
            raise self.cannot_hold(name)
        return self.known[name]

    def native_for(self, name: str, x: Array) -> DType:
        """Like `native`, for the device that `x` is on."""
        return self.native(name, self.adapter.devices.of(x))

    def holds(self, name: str, device: Device) -> bool:
        try:
            self.native(name, device)
        except DTypeError:
            return False
        return True

    def name(self, dtype: DType) -> str:
        """Return the name of a dtype, which may be a name already, or another library's."""
        name = _dtypes.spelling(dtype)
        if name in _dtypes.BITS:
            return name
        for name, native in self.known.items():
            if type(native) is type(dtype) and native == dtype:
                return name
        raise _dtypes.unknown(dtype)

    def knows(self, dtype: DType) -> bool:
        """Tell whether this is one of ctp's dtypes, and not one of text or dates."""
        try:
            return bool(self.name(dtype))
        except DTypeError:
            return False

    def default(self, kind: str, device: Device = None) -> str:
        """Name the default "integral", "real floating" or "complex floating" dtype."""
        sample = {"integral": 0, "real floating": 0.0, "complex floating": 0j}[kind]
        return self.name(self.xp.asarray([sample], **if_named(device)).dtype)

    def cannot_hold(self, name: str, condition: str = "", remedy: str = "") -> DTypeError:
        """Return the error for a dtype that the library lacks, perhaps only under a condition."""
        narrower = {"complex128": "complex64", "int64": "int32", "uint64": "uint32"}
        other = "another dtype" if name == "float32" else f'dtype="{narrower.get(name, "float32")}"'
        way_out = f"{remedy}, or pass {other}" if remedy else f"Pass {other} to convert"
        return DTypeError(f"{self.adapter.name} cannot hold {name}{condition}. {way_out}.")
