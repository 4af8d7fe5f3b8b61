"""Aliases for annotations. Arrays, dtypes and devices are native objects of any library."""

from typing import Any, TypeAlias

Array: TypeAlias = Any
DType: TypeAlias = Any
Device: TypeAlias = Any
#: A namespace, as the code that is generic over namespaces sees it.
XP: TypeAlias = Any
#: A `Backend`, a name, a device type, a name with a device, or a namespace.
BackendKey: TypeAlias = Any
#: A device's type, and its position among the library's devices of that type.
Place: TypeAlias = tuple[str, int]
Axes: TypeAlias = int | tuple[int, ...] | None
