"""What the generics mean, for an adapter that is already chosen.

Whatever libraries disagree on is settled here, before the native call. Native errors pass through;
`functions` translates them.
"""

from __future__ import annotations

import builtins
import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ctp._backends.lookup import default_dtype_of, find_adapter
from ctp._backends.selection import resolve
from ctp._base import dtypes as _dtypes
from ctp._base.errors import BackendError, CopyError, DTypeError, ShapeError
from ctp._base.types import Array, Device, DType
from ctp._generics import literals
from ctp._generics.literals import SCALARS
from ctp._seam.devices import if_named
from ctp._transfer.moves import check_copy, is_array_like, transfer

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter


def tensor_from(
    adapter: Adapter, obj: Any, dtype: DType, device: Device, allow_overflow: bool = False
) -> Array:
    own: list[Array] = []
    values, types, shape = literals.flatten(obj, partial(_unless_own, adapter, own))
    if dtype is not None:
        name = adapter.dtypes.name(dtype)
        adapter.dtypes.native(name, device)  # Raises if the device cannot hold it.
    elif (name := literals.kind_of(types)) != "bool":
        name = default_dtype_of(adapter, name, device)
    if own and name not in _dtypes.FLOATING:
        values = literals.flatten(obj, python_data)[0]  # Each must fit, and none has a gradient.
    values = literals.convert(values, types, name, allow_overflow)
    if own and name in _dtypes.FLOATING:
        return joined(adapter, obj, adapter.dtypes.native(name, device), device)
    return adapter.arrays.from_python(literals.nest(values, shape), name, device)


def _unless_own(adapter: Adapter, own: list[Array], obj: Any) -> Any:
    """Like `python_data`, but an array that may have a gradient is noted, and counts as zeros."""
    if adapter.transforms.tracer is None or find_adapter(obj) is not adapter:
        return python_data(obj)
    own.append(obj)
    return _zeros_like(adapter, obj)


def _zeros_like(adapter: Adapter, x: Array) -> Any:
    zero = literals.PYTHON_TYPES[adapter.dtypes.name(x.dtype)]()
    return literals.nest([zero] * math.prod(x.shape), list(x.shape))


def kind_of_data(obj: Any) -> str:
    """Return the standard's name for the widest kind in Python data. No array in it is read."""

    def unwrap(x: Any) -> Any:
        adapter = find_adapter(x)
        return _zeros_like(adapter, x) if adapter and adapter.transforms.tracer else python_data(x)

    return literals.kind_of(literals.flatten(obj, unwrap)[1])


def joined(adapter: Adapter, obj: Any, dtype: DType, device: Device) -> Array:
    """Make one array of nested lists that hold the library's arrays, with their gradients."""
    xp = adapter.xp
    if find_adapter(obj) is adapter:
        return xp.asarray(xp.astype(obj, dtype), **if_named(device))
    if type(obj) in SCALARS:
        return tensor_from(adapter, obj, dtype, device, allow_overflow=True)
    if type(obj) not in literals.ROWS:
        return joined(adapter, python_data(obj), dtype, device)
    if not obj:
        return tensor_from(adapter, obj, dtype, device)
    return xp.stack([joined(adapter, item, dtype, device) for item in obj])


def python_data(obj: Any) -> Any:
    if not isinstance(obj, (str, bytes)):
        if is_array_like(obj):
            return transfer(obj, resolve("numpy")._adapter).tolist()
        cls: Any
        for cls in SCALARS:
            if isinstance(obj, cls):
                return cls(obj)
        if isinstance(obj, Sequence):
            return list(obj)
    raise DTypeError(f"A tensor holds numbers, not the {type(obj).__name__} {obj!r:.40}.")


def to_array(adapter: Adapter, x: Array, dtype: DType, copy: bool | None) -> Any:
    array = transfer(x, resolve("numpy")._adapter, None, dtype, copy, adapter)
    return array if array.ndim else array[()]


def shape(adapter: Adapter, x: Array) -> tuple[Any, ...]:
    return adapter.arrays.shape(x)


def copy(adapter: Adapter, x: Array) -> Array:
    return adapter.xp.asarray(x, copy=True)


def as_dtype(adapter: Adapter, x: Array, dtype: DType) -> Array:
    name = adapter.dtypes.name(dtype)
    current = adapter.dtypes.name(x.dtype)
    _dtypes.check_cast(current, name)
    if name == "bool" and current in _dtypes.COMPLEX:
        return x != 0  # Some libraries refuse this conversion.
    return adapter.xp.astype(x, adapter.dtypes.native_for(name, x))


def reshape(adapter: Adapter, x: Array, shape: Any, copy: bool | None) -> Array:
    if type(shape) is not tuple:
        shape = integers(shape, "shape")
    for n in shape:
        # Libraries differ on what is left: some take any negative size, or guess for empty arrays.
        if type(n) is not int or n < 0:
            shape = _resolve_shape(adapter.arrays.shape(x), integers(shape, "shape"))
            break
    if copy is None or (not (copy := check_copy(copy)) and 0 in shape):
        return adapter.xp.reshape(x, shape)
    try:
        return adapter.xp.reshape(x, shape, copy=copy)
    except (AttributeError, RuntimeError, ValueError) as error:
        if copy or mismatch("reshape", adapter, x, shape):
            raise
        raise CopyError(
            f"copy=False, but this array of shape {adapter.arrays.shape(x)} is laid out so that "
            f"reshaping it to {shape} needs a copy. Pass copy=None."
        ) from error


def integers(values: Any, what: str) -> tuple[int, ...]:
    try:
        several = isinstance(values, (tuple, Sequence)) or getattr(values, "ndim", 0) > 0
        return tuple(map(operator.index, values if several else [values]))
    except TypeError as error:
        raise ShapeError(f"Expected integers for {what}, not {values!r}.") from error


def _resolve_shape(old: tuple[Any, ...], new: tuple[int, ...]) -> tuple[int, ...]:
    if not new or min(new) >= 0:
        return new
    if min(new) < -1 or sum([n == -1 for n in new]) > 1:
        raise ShapeError(f"Cannot reshape {old} to {new}: one size may be -1, and none is less.")
    if None in old:
        return new
    size, known, place = math.prod(old), -math.prod(new), new.index(-1)
    if known == 0 or size % known:
        raise ShapeError(f"Cannot reshape {old} to {new}: no single size fits in place of -1.")
    return (*new[:place], size // known, *new[place + 1 :])


def transpose(adapter: Adapter, x: Array, axes: Any) -> Array:
    rank = len(x.shape)
    if axes is None:
        return adapter.xp.permute_dims(x, tuple(range(rank - 1, -1, -1)))
    order = tuple([axis + rank if axis < 0 else axis for axis in integers(axes, "axes")])
    if sorted(order) != list(range(rank)):
        raise ShapeError(f"Axes {axes} are not a permutation for shape {adapter.arrays.shape(x)}.")
    return adapter.xp.permute_dims(x, order)


def slice(adapter: Adapter, x: Array, spec: Any) -> Array:
    shape = adapter.arrays.shape(x)
    if not isinstance(spec, (list, tuple)) or len(spec) != len(shape):
        raise ShapeError(f"Shape {shape} needs a list of {len(shape)} slices, not {spec!r}.")
    return adapter.arrays.slice(x, tuple(map(_in_range, spec, shape)))


def _in_range(entry: Any, length: int | None) -> Any:
    """Return an equivalent slice of the kind that the standard guarantees: no bound is outside."""
    if type(entry) is not builtins.slice:
        kind, *bounds = entry if isinstance(entry, (tuple, list)) and entry else (None,)
        if not isinstance(kind, str) or (kind, len(bounds)) not in (("all", 0), ("range", 3)):
            raise ShapeError(
                f'Expected a slice, ("all",) or ("range", start, stop, step), not {entry!r}.'
            )
        entry = builtins.slice(*bounds or [None])
    try:
        chosen = range(length or 0)[entry]  # PyTorch 2.6 cannot trace `entry.indices`.
        start, stop, step = chosen.start, chosen.stop, chosen.step
    except (TypeError, ValueError) as error:
        raise ShapeError(f"Bad {entry} for an axis of length {length}: {error}.") from error
    if length is None:
        return entry
    if (stop - start) * step <= 0:
        return builtins.slice(0, 0, 1)
    if abs(step) >= length:
        return builtins.slice(start, start + 1, 1)
    return builtins.slice(start, None if stop < 0 else stop, step)


def add(adapter: Adapter, x: Any, y: Any) -> Array:
    return adapter.xp.add(*_operands(adapter, x, y))


def mul(adapter: Adapter, x: Any, y: Any) -> Array:
    return adapter.xp.multiply(*_operands(adapter, x, y))


def mm(adapter: Adapter, a: Array, b: Array) -> Array:
    left, right = getattr(a, "shape", ()), getattr(b, "shape", ())
    if not left or not right:
        raise ShapeError(
            f"mm needs arrays of rank 1 or more, not shapes {tuple(left)} and {tuple(right)}. "
            "To scale, use ctp.mul."
        )
    # Dask would broadcast an inner size of 1.
    if left[-1] != right[-2 if len(right) > 1 else 0] and (
        problem := mismatch("mm", adapter, a, b)
    ):
        raise ShapeError(problem)
    return adapter.arrays.matmul(*_operands(adapter, a, b))


def _operands(adapter: Adapter, x: Any, y: Any) -> tuple[Any, Any]:
    """Return the operands of a commutative or two-array operation, in their common dtype."""
    if type(y) in SCALARS:
        return _with_scalar(adapter, x, y)
    if type(x) in SCALARS:
        return _with_scalar(adapter, y, x)
    if not adapter.devices.same(x, y):
        raise two_devices(adapter, x, y)
    a, b = adapter.dtypes.name(x.dtype), adapter.dtypes.name(y.dtype)
    if a == b and a != "bool":
        return x, y
    common = _numeric(_dtypes.promote(a, b))
    return _cast(adapter, x, a, common), _cast(adapter, y, b, common)


def two_devices(adapter: Adapter, x: Array, y: Array) -> BackendError:
    return BackendError(
        f"The operands are on two devices, {adapter.devices.of(x)} and {adapter.devices.of(y)}. "
        "Move one with ctp.to_backend(y, ctp.backend_of(x))."
    )


def _with_scalar(adapter: Adapter, x: Array, scalar: Any) -> tuple[Any, Any]:
    current = common = _numeric(adapter.dtypes.name(x.dtype))
    if type(scalar) is float and current in _dtypes.INTEGER:
        common = default_dtype_of(adapter, "real floating", adapter.devices.of(x))
    elif type(scalar) is complex and current in _dtypes.INTEGER:
        common = default_dtype_of(adapter, "complex floating", adapter.devices.of(x))
    elif type(scalar) is complex:
        common = _dtypes.complex_of(current)
    x = _cast(adapter, x, current, common)
    (scalar,) = literals.convert((scalar,), {type(scalar)}, common)
    return x, scalar if common in adapter.arrays.takes_scalars else adapter.arrays.scalar_like(
        scalar, common, x
    )


def _numeric(dtype: str) -> str:
    if dtype == "bool":
        raise DTypeError("Arithmetic needs numbers, not bool. Convert with ctp.as_dtype.")
    return dtype


def _cast(adapter: Adapter, x: Array, current: str, wanted: str) -> Array:
    return x if current == wanted else adapter.xp.astype(x, adapter.dtypes.native_for(wanted, x))


def mismatch(generic: str, adapter: Adapter, *arguments: Any) -> str | None:
    """Say how the shapes explain the failure of a native call, if they do."""
    if generic == "reshape":
        old, new = adapter.arrays.shape(arguments[0]), integers(arguments[1], "shape")
        if None in old:
            return f"Cannot reshape {old} to {new} before the unknown sizes are computed."
        if -1 not in new and math.prod(old) != math.prod(new):
            return f"Cannot reshape {old} to {new}: the numbers of elements differ."
    elif generic in ("add", "mul", "mm"):
        a, b = (() if type(x) in SCALARS else adapter.arrays.shape(x) for x in arguments)
        if generic != "mm":
            return None if _broadcast(a, b) else f"Shapes {a} and {b} do not broadcast."
        if a[-1] != b[-min(2, len(b))] or not _broadcast(a[:-2], b[:-2]):
            return f"Cannot multiply matrices of shapes {a} and {b}."
    elif generic == "slice" and None in (shape := adapter.arrays.shape(arguments[0])):
        return f"Cannot slice shape {shape} along an axis whose size is not yet computed."
    return None


def _broadcast(a: tuple[Any, ...], b: tuple[Any, ...]) -> bool:
    return all(m == n or 1 in (m, n) for m, n in zip(a[::-1], b[::-1], strict=False))
