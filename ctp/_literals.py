"""Python scalars and nested sequences, checked here so that every backend reads them alike."""

import math
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from ctp import _dtypes
from ctp._errors import DTypeError, RangeError, ShapeError

SCALARS = (bool, int, float, complex)
_SCALARS = set(SCALARS)
ROWS = frozenset({list, tuple})
_BUILT_IN = {*SCALARS, *ROWS, range}
_LIMITS = {
    name: float(_dtypes.overflow_threshold(name))
    for name, real in _dtypes.REAL_PART.items()
    if real != "float64"
}
_MAX_RANK = 64
KINDS = {complex: "complex floating", float: "real floating", int: "integral"}
#: For some dtypes, the types and the range of the scalars that every library reads rightly.
PLAIN: dict[str, tuple[tuple[type, ...], float, float]] = {
    "bool": ((bool,), False, True),
    **{name: ((int,), *limits) for name, limits in _dtypes.INTEGER_RANGE.items()},
    # Beyond this, an integer may be rounded once or twice.
    **dict.fromkeys(("float32", "float64"), ((float, int), -(2.0**53), 2.0**53)),
}


def innermost(obj: Any) -> Any:
    """Return the innermost items of nested lists or tuples; none unless they form a box."""
    first, depth = obj, 0
    while first and type(first := first[0]) in ROWS:
        depth += 1
        if depth == _MAX_RANK:
            return ()
    while depth:
        rows, obj, length, depth = obj, [], len(obj[0]), depth - 1
        for row in rows:
            if type(row) not in ROWS or len(row) != length:
                return ()
            obj += row
    return obj


def are_plain(values: Iterable[Any], dtype: str) -> bool:
    """Tell whether `values` can go to a library as they are."""
    types, low, high = PLAIN[dtype]
    for value in values:  # noqa: SIM110 (a generator takes twice as long)
        if type(value) not in types or value < low or value > high:
            return False
    return True


def flatten(obj: Any, unwrap: Callable[[Any], Any]) -> tuple[list[Any], list[int]]:
    """Return the scalars in `obj` and its shape. `unwrap` turns anything else into Python data."""
    first, depth = obj, 0
    # Depth first: taken level by level, a list that holds itself twice would fill the memory.
    while type(first) in ROWS and first:
        first, depth = first[0], depth + 1
        if depth > _MAX_RANK:
            raise _too_deep()
    level = [obj]
    shape: list[int] = []
    while level:
        types = set(map(type, level))
        if not types <= _BUILT_IN:
            level = [x if type(x) in _BUILT_IN else unwrap(x) for x in level]
            types = set(map(type, level))
        if types <= _SCALARS:
            break
        if types & _SCALARS:
            raise ShapeError(f"Ragged input: below shape {tuple(shape)}, scalars mix with rows.")
        lengths = set(map(len, level))
        if len(lengths) > 1:
            raise ShapeError(
                f"Ragged input: below shape {tuple(shape)}, rows have lengths {sorted(lengths)}."
            )
        if len(shape) == _MAX_RANK:
            raise _too_deep()
        shape.append(len(level[0]))
        level = list(chain.from_iterable(level))
    return level, shape


def nest(values: list[Any], shape: list[int]) -> Any:
    """Undo `flatten`."""
    for axis in range(len(shape) - 1, 0, -1):
        n = shape[axis]
        values = [values[i * n : (i + 1) * n] for i in range(math.prod(shape[:axis]))]
    return values if shape else values[0]


def kind_of(values: list[Any]) -> str:
    """Return the standard's name for the widest kind among `values`."""
    types = set(map(type, values))
    for cls, kind in KINDS.items():
        if cls in types:
            return kind
    return "bool" if values else "real floating"


def convert(values: list[Any], dtype: str, *, allow_overflow: bool = False) -> list[Any]:
    """Return `values` as the Python type that matches `dtype`, or raise if one does not fit.

    With `allow_overflow`, a float may round to infinity.
    """
    if dtype == "bool":
        return list(map(bool, values))
    if dtype not in _dtypes.COMPLEX and complex in set(map(type, values)):
        raise DTypeError(f"A complex number does not fit {dtype}. Pass a complex dtype.")
    cls = int if dtype in _dtypes.INTEGER else complex if dtype in _dtypes.COMPLEX else float
    try:
        values = list(map(cls, values))
    except (OverflowError, ValueError) as error:
        raise RangeError(f"A value does not fit {dtype}: {error}.") from error
    if cls is int:
        low, high = _dtypes.INTEGER_RANGE[dtype]
        for value in (min(values), max(values)) if values else ():
            if not low <= value <= high:
                raise _does_not_fit(value, dtype)
    elif not allow_overflow:
        _check_finite(
            values if cls is float else [p for z in values for p in (z.real, z.imag)], dtype
        )
    return values


def _check_finite(values: Iterable[float], dtype: str) -> None:
    if dtype in _LIMITS:
        limit = _LIMITS[dtype]
        for value in values:
            if limit <= abs(value) < math.inf:
                raise _does_not_fit(value, dtype)


def _too_deep() -> ShapeError:
    return ShapeError(f"The input is nested more than {_MAX_RANK} deep.")


def _does_not_fit(value: float, dtype: str) -> DTypeError:
    return RangeError(f"{value} does not fit {dtype}. Use a wider dtype.")
