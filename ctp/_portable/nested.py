"""Python scalars and nested sequences, read here so that every backend reads them alike."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

from ctp._backends.lookup import default_dtype_of, find_adapter
from ctp._backends.selection import resolve
from ctp._base import dtypes as _dtypes
from ctp._base.errors import DTypeError, RangeError, ShapeError
from ctp._base.sizes import MAX_RANK, check_python_data, too_deep
from ctp._base.types import Array, Device, DType
from ctp._seam.devices import if_named
from ctp._transfer.moves import is_array_like, transfer

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter

SCALARS = (bool, int, float, complex)
ROWS = frozenset({list, tuple})
_BUILT_IN = (*SCALARS, list, tuple, range)
_LIMITS = {
    name: float(_dtypes.overflow_threshold(name))
    for name, real in _dtypes.REAL_PART.items()
    if real != "float64"
}
PYTHON_TYPES: dict[str, type] = {
    name: cls
    for cls, names in zip(
        SCALARS,
        (_dtypes.BOOL, _dtypes.INTEGER, _dtypes.REAL_FLOATING, _dtypes.COMPLEX),
        strict=True,
    )
    for name in names
}


def python_data(obj: Any) -> Any:
    """Turn an array, or a number or sequence of another class, into Python's own."""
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


def flatten(
    obj: Any, unwrap: Callable[[Any], Any] = python_data, unpacks_arrays: bool = True
) -> tuple[Sequence[Any], set[type], list[int]]:
    """Return the scalars in `obj`, their types, and its shape.

    `unwrap` turns anything that is not Python data into such, or gives `None` to leave it out.
    """
    if type(obj) in SCALARS:
        return [obj], {type(obj)}, []
    check_python_data(obj, unpacks_arrays=unpacks_arrays)
    # Made here, since `torch.compile` of 2.6 cannot read a global set of classes.
    scalars, built_in = set(SCALARS), set(_BUILT_IN)
    level, shape = (obj, [len(obj)]) if type(obj) in (list, tuple) else ([obj], [])
    while (types := set(map(type, level))).difference(scalars):
        if types.difference(built_in):
            level = _without_gaps([x if type(x) in built_in else unwrap(x) for x in level])
            continue
        if not types.isdisjoint(scalars):
            raise ShapeError(
                f"Ragged input: in shape {tuple(shape)}, scalars mix with nested rows."
            )
        if len(shape) == MAX_RANK:
            raise too_deep()
        rows, level, length = level, [], len(level[0])
        for row in rows:
            if len(row) != length:
                lengths = sorted(set(map(len, rows)))
                raise ShapeError(
                    f"Ragged input: below shape {tuple(shape)}, rows have lengths {lengths}."
                )
            level += row
        shape.append(length)
    return level, types, shape


def _without_gaps(items: list[Any]) -> list[Any]:
    kept = [x for x in items if x is not None]
    if len(kept) == len(items) or ROWS.isdisjoint(map(type, kept)):
        return kept
    # With items left out, a list that holds itself is no longer ragged. So read each only once.
    return list({id(x): x for x in kept}.values())


def contents(obj: Any) -> tuple[Sequence[Any], set[type], list[Any]]:
    """Return the scalars in `obj`, their types, and all else that it holds, such as arrays."""
    others: list[Any] = []

    def set_aside(x: Any) -> Any:
        return list(x) if isinstance(x, (list, tuple)) else others.append(x)

    scalars, types, _ = flatten(obj, set_aside, unpacks_arrays=False)
    return scalars, types, others


def holds(obj: Any, cls: type) -> bool:
    """Tell whether this is a list or tuple with an instance of `cls` in it, at any depth."""
    return isinstance(obj, (list, tuple)) and any(isinstance(x, cls) for x in contents(obj)[2])


def samples(obj: Any) -> list[Any]:
    """Return one element of each class and dtype in `obj`, which decide its common dtype."""
    _, types, others = contents(obj)
    by_kind = {(type(x), getattr(x, "dtype", None)): x for x in others}
    return [*by_kind.values(), *[cls() for cls in types]]


def nest(values: Sequence[Any], shape: list[int]) -> Any:
    """Undo `flatten`."""
    if len(shape) < 2:
        return values if shape else values[0]
    if not values:
        return [nest(values, shape[1:]) for _ in range(shape[0])]
    for n in shape[:0:-1]:
        values = [values[i : i + n] for i in range(0, len(values), n)]
    return values


def kind_of(types: set[type]) -> str:
    """Return the standard's name for the widest kind among scalars of these types."""
    if complex in types:
        return "complex floating"
    if float in types or not types:
        return "real floating"
    return "integral" if int in types else "bool"


def convert(values: Sequence[Any], types: set[type], dtype: str) -> Sequence[Any]:
    """Return `values` as the Python type that matches `dtype`, or raise if one does not fit."""
    cls = PYTHON_TYPES[dtype]
    if len(types) > 1 or cls not in types:
        if complex in types and dtype in _dtypes.REAL:
            raise DTypeError(f"A complex number does not fit {dtype}. Pass a complex dtype.")
        try:
            values = list(map(cls, values))
        except (OverflowError, ValueError) as error:
            raise RangeError(f"A value does not fit {dtype}: {error}.") from error
    if cls is int:
        low, high = _dtypes.INTEGER_RANGE[dtype]
        for value in values:
            if value < low or value > high:
                raise does_not_fit(value, dtype)
    elif dtype in _LIMITS:
        limit = _LIMITS[dtype]
        for value in values if cls is float else [p for z in values for p in (z.real, z.imag)]:
            if limit <= abs(value) < math.inf:
                raise does_not_fit(value, dtype)
    return values


def does_not_fit(value: float, dtype: str) -> DTypeError:
    return RangeError(f"{value} does not fit {dtype}. Use a wider dtype.")


def check_fits(data: Any, dtype: DType) -> None:
    """Refuse numbers, alone or in lists, that `dtype` would wrap, make infinite or make real."""
    name = "" if dtype is None else _dtypes.spelling(dtype)
    if name in _dtypes.INTEGER_RANGE or name in _LIMITS:
        values, types, others = contents(data)
        convert(values, types, name)
        numbers = [x.item() for x in others if isinstance(x, Real) and hasattr(x, "item")]
        convert(numbers, set(map(type, numbers)), name)  # NumPy's scalars.


def kind_of_data(obj: Any) -> str:
    """Return the standard's name for the widest kind in Python data. No tracer in it is read."""

    def unwrap(x: Any) -> Any:
        adapter = find_adapter(x)
        return _zeros_like(adapter, x) if adapter and adapter.transforms.tracer else python_data(x)

    return kind_of(flatten(obj, unwrap)[1])


def _zeros_like(adapter: Adapter, x: Array) -> Any:
    zero = PYTHON_TYPES[adapter.dtypes.name(x.dtype)]()
    return nest([zero] * math.prod(x.shape), list(x.shape))


def tensor_from(adapter: Adapter, obj: Any, dtype: DType, device: Device) -> Array:
    """Make an array of Python data. The library's own arrays in it keep their gradients."""
    own: list[Array] = []

    def unwrap(x: Any) -> Any:
        if adapter.transforms.tracer is None or find_adapter(x) is not adapter:
            return python_data(x)
        own.append(x)
        return _zeros_like(adapter, x)

    values, types, shape = flatten(obj, unwrap)
    if dtype is not None:
        name = adapter.dtypes.name(dtype)
        adapter.dtypes.native(name, device)  # Raises if the device cannot hold it.
    elif (name := kind_of(types)) != "bool":
        name = default_dtype_of(adapter, name, device)
    if own and name not in _dtypes.FLOATING:
        values = flatten(obj)[0]  # Each must fit, and none has a gradient.
    values = convert(values, types, name)
    if own and name in _dtypes.FLOATING:
        return joined(adapter, obj, adapter.dtypes.native(name, device), device)
    return adapter.arrays.from_python(nest(values, shape), name, device)


def joined(adapter: Adapter, obj: Any, dtype: DType, device: Device) -> Array:
    """Make one array of nested lists that hold the library's arrays, without reading those."""
    xp = adapter.xp
    if find_adapter(obj) is adapter:
        return xp.asarray(xp.astype(obj, dtype), **if_named(device))
    if type(obj) in SCALARS or (type(obj) in ROWS and not contents(obj)[2]):
        return tensor_from(adapter, obj, dtype, device)
    if type(obj) not in ROWS:
        return joined(adapter, python_data(obj), dtype, device)
    return xp.stack([joined(adapter, item, dtype, device) for item in obj])
