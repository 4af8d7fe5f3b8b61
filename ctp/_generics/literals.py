"""Python scalars and nested sequences, checked here so that every backend reads them alike."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.errors import DTypeError, RangeError, ShapeError
from ctp._base.sizes import MAX_RANK, check_python_data, too_deep

SCALARS = (bool, int, float, complex)
_SCALARS = set(SCALARS)
ROWS = frozenset({list, tuple})
_BUILT_IN = {*SCALARS, *ROWS, range}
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


def flatten(obj: Any, unwrap: Callable[[Any], Any]) -> tuple[Sequence[Any], set[type], list[int]]:
    """Return the scalars in `obj`, their types, and its shape.

    `unwrap` turns anything that is not Python data into such.
    """
    check_python_data(obj, unpacks_arrays=True)
    level, shape = (obj, [len(obj)]) if type(obj) in ROWS else ([obj], [])
    while not (types := set(map(type, level))) <= _SCALARS:
        if not types <= _BUILT_IN:
            level = [x if type(x) in _BUILT_IN else unwrap(x) for x in level]
            continue
        if not types.isdisjoint(_SCALARS):
            raise ShapeError(f"Ragged input: below shape {tuple(shape)}, scalars mix with rows.")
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


def convert(
    values: Sequence[Any], types: set[type], dtype: str, allow_overflow: bool = False
) -> Sequence[Any]:
    """Return `values` as the Python type that matches `dtype`, or raise if one does not fit.

    With `allow_overflow`, a float may round to infinity.
    """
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
                raise _does_not_fit(value, dtype)
    elif dtype in _LIMITS and not allow_overflow:
        limit = _LIMITS[dtype]
        for value in values if cls is float else [p for z in values for p in (z.real, z.imag)]:
            if limit <= abs(value) < math.inf:
                raise _does_not_fit(value, dtype)
    return values


def _does_not_fit(value: float, dtype: str) -> DTypeError:
    return RangeError(f"{value} does not fit {dtype}. Use a wider dtype.")
