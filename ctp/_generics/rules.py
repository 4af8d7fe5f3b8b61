"""What the generics mean, for an adapter that is already chosen.

Whatever libraries disagree on is settled here, before the native call. Native errors pass through;
`functions` translates them.
"""

from __future__ import annotations

import builtins
import math
from typing import TYPE_CHECKING, Any

from ctp._backends.lookup import default_dtype_of, two_devices
from ctp._backends.selection import resolve
from ctp._base import dtypes as _dtypes
from ctp._base.errors import CopyError, DTypeError, ShapeError
from ctp._base.types import Array, DType
from ctp._portable import nested
from ctp._portable.arguments import integers, slice_in_range
from ctp._portable.nested import SCALARS
from ctp._portable.nested import tensor_from as tensor_from
from ctp._transfer.moves import check_copy, transfer
from ctp._transfer.routes import fitting

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter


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
    if type(entry) is not builtins.slice:
        kind, *bounds = entry if isinstance(entry, (tuple, list)) and entry else (None,)
        if not isinstance(kind, str) or (kind, len(bounds)) not in (("all", 0), ("range", 3)):
            raise ShapeError(
                f'Expected a slice, ("all",) or ("range", start, stop, step), not {entry!r}.'
            )
        entry = builtins.slice(*bounds or [None])
    return slice_in_range(entry, length)


def add(adapter: Adapter, x: Any, y: Any) -> Array:
    first, second = _operands(adapter, x, y)
    if (first is x and second is y) or not _is_rounded(adapter, x, y, first):
        return adapter.xp.add(first, second)
    # The namespace rounds only the sum, which may be far smaller than the integers.
    total, name = adapter.xp.add(x, y), adapter.dtypes.name
    return _cast(adapter, total, name(total.dtype), name(first.dtype))


def _is_rounded(adapter: Adapter, x: Any, y: Any, promoted: Array) -> bool:
    """Tell whether to convert the operands to the dtype of `promoted` may round an integer.

    If ctp has not replaced the namespace's `add`, that would do no better.
    """
    common = adapter.dtypes.name(promoted.dtype)
    if common not in _dtypes.REAL_FLOATING or "add" not in adapter.table:
        return False
    # Not at the top, since they import NumPy.
    from ctp._portable.exact import is_within
    from ctp._portable.toolkit import toolkit_of

    kit, exact_up_to = toolkit_of(adapter), 2 / _dtypes.epsilon(common)
    return any(
        type(a) is int and abs(a) > 256
        if type(a) in SCALARS
        else not (_dtypes.holds(common, kit.dtype(a)) or is_within(kit, a, exact_up_to))
        for a in (x, y)
    )


def mul(adapter: Adapter, x: Any, y: Any) -> Array:
    first, second = _operands(adapter, x, y)
    number = y if type(y) is float else x
    if type(number) is float and 0 < abs(number) < 1e-4 and "multiply" in adapter.table:
        second = number  # The namespace keeps it from becoming zero.
    return adapter.xp.multiply(first, second)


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


def _with_scalar(adapter: Adapter, x: Array, scalar: Any) -> tuple[Any, Any]:
    current = common = _numeric(adapter.dtypes.name(x.dtype))
    if type(scalar) is float and current in _dtypes.INTEGER:
        common = default_dtype_of(adapter, "real floating", adapter.devices.of(x))
    elif type(scalar) is complex and current in _dtypes.INTEGER:
        common = default_dtype_of(adapter, "complex floating", adapter.devices.of(x))
    elif type(scalar) is complex:
        common = _dtypes.complex_of(current)
    x = _cast(adapter, x, current, common)
    (scalar,) = nested.convert((scalar,), {type(scalar)}, common)
    is_taken = common in adapter.arrays.takes_scalars
    return x, scalar if is_taken else adapter.arrays.scalar_like(scalar, common, x)


def _numeric(dtype: str) -> str:
    if dtype == "bool":
        raise DTypeError("Arithmetic needs numbers, not bool. Convert with ctp.as_dtype.")
    return dtype


def _cast(adapter: Adapter, x: Array, current: str, wanted: str) -> Array:
    if current == wanted:
        return x
    x = fitting(x, adapter, wanted) if wanted == "float16" else x
    return adapter.xp.astype(x, adapter.dtypes.native_for(wanted, x))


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
