"""The steps of the generics that are no plain call to the namespace."""

from __future__ import annotations

from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.types import Array, Device
from ctp._seam.devices import if_named
from ctp._seam.part import Part

#: PyTorch does not round a scalar to half precision first, and MLX cannot read the largest uint64.
USUAL_SCALARS = frozenset({*_dtypes.SIGNED, "uint8", "uint16", "uint32", "float32", "float64"})


class Arrays(Part):
    #: The dtypes beside which the library reads a Python scalar as a value of that very dtype.
    takes_scalars: frozenset[str] = frozenset()

    def shape(self, x: Array) -> tuple[Any, ...]:
        """Return a plain tuple, with `None` for a size that is not yet known."""
        return tuple(x.shape)

    def from_python(self, data: Any, dtype: str, device: Device) -> Array:
        """Make an array from a Python scalar or nested lists, whose values fit `dtype`."""
        native = self.adapter.dtypes.native(dtype, device)
        return self.xp.asarray(data, dtype=native, **if_named(device))

    def scalar_like(self, value: complex, dtype: str, x: Array) -> Array:
        """Make an array of rank 0 that can be combined with `x`."""
        return self.from_python(value, dtype, getattr(x, "device", None))

    def is_complex(self, x: Any) -> bool:
        """Tell quickly whether an operand, which may be any value, is a complex array."""
        return _dtypes.spelling(getattr(x, "dtype", "")) in _dtypes.COMPLEX

    def join(self, real: Array, imag: Array) -> Array:
        """Put a complex array together. Arithmetic, as here, makes NaN of an infinite part."""
        return real + 1j * imag

    def deliver(self, result: Array, /, *args: Any, **kwargs: Any) -> Array:
        """Honour the library's `out=` and the like, for a result that took several steps."""
        return self.xp.positive(result, *args, **kwargs)

    def matmul(self, a: Array, b: Array) -> Array:
        """Multiply two arrays of one dtype, and keep that dtype."""
        return self.xp.matmul(a, b)

    def arrange(self, x: Array, order: str) -> Array:
        """Lay `x` out in "c" or "f" order, if the library lets callers choose."""
        return x

    def slice(self, x: Array, slices: tuple[Any, ...]) -> Array:
        """Index `x` with one slice per axis; each has its bounds in range."""
        return x[slices]
