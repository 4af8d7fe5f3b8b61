"""Reading an index key, by NumPy's rules."""

import math
import operator
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from ctp._backends.lookup import find_adapter
from ctp._base import dtypes as _dtypes
from ctp._base.errors import BoundsError, IndexTypeError, ShapeError
from ctp._base.types import Array
from ctp._portable import nested
from ctp._portable.arguments import Shape, broadcast, differ, known, slice_in_range
from ctp._portable.toolkit import Toolkit
from ctp._transfer.moves import is_array_like

Kind = Literal["new", "ellipsis", "slice", "integer", "array", "mask"]
ADVANCED = ("integer", "array", "mask")
WHOLE = slice(None)


class Entry(NamedTuple):
    kind: Kind
    #: A slice has its bounds in range. An array is the backend's, or NumPy's if it was host data.
    value: Any
    #: The axes of the indexed array that it stands for.
    axes: range


def parse(kit: Toolkit, key: Any, shape: Shape) -> list[Entry]:
    """Return the entries of a key. Refuse it if its shapes or its host data do not fit.

    The values in the backend's own arrays are left to `check_range`.
    """
    given, rest, ellipses = [], len(shape), 0
    for entry in key if isinstance(key, tuple) else (key,):
        kind, value, rank = _classified(kit, entry)
        given.append((kind, value, rank))
        rest, ellipses = rest - rank, ellipses + (entry is ...)
    if rest < 0 or ellipses > 1:
        raise BoundsError(f"The key has too many entries for shape {shape}.")
    entries, axis = [], 0
    for kind, value, rank in given:
        axes = range(axis, axis + (rest if kind == "ellipsis" else rank))
        if kind == "slice":
            value = slice_in_range(value, shape[axis])
        elif kind == "mask":
            own = tuple(value.shape)
            if any(map(differ, own, shape[axis:])) and 0 not in own:
                raise BoundsError(f"A mask of shape {own} does not fit {shape} at axis {axis}.")
        elif kind == "integer":
            _check_ends((value,), shape[axis], axis)
        elif kind == "array" and 0 not in value.shape:
            if shape[axis] == 0:
                raise BoundsError(f"Axis {axis} is empty, so every index is out of range.")
            if isinstance(value, np.ndarray):
                check_range(kit, value, shape[axis], axis)
        entries.append(Entry(kind, value, axes))
        axis = axes.stop
    return entries


def _classified(kit: Toolkit, entry: Any) -> tuple[Kind, Any, int]:
    """Return the kind of an entry, its value, and how many axes it needs."""
    if type(entry) is int:
        return "integer", entry, 1
    if isinstance(entry, slice):
        return "slice", entry, 1
    if entry is None or entry is ...:
        return "new" if entry is None else "ellipsis", entry, 0
    if isinstance(entry, (int, np.integer)) and not isinstance(entry, bool):
        return "integer", int(entry), 1
    if find_adapter(entry) is kit.adapter:
        dtype = kit.dtype(entry)
    elif isinstance(entry, (bool, list, tuple, range)) or is_array_like(entry):
        entry = _from_host(entry)
        dtype = entry.dtype.name
    elif hasattr(entry, "__index__"):
        return "integer", operator.index(entry), 1
    else:
        raise IndexTypeError(f"A {type(entry).__name__} is no index.")
    if dtype == "bool":
        return "mask", entry, len(entry.shape)
    if dtype not in _dtypes.INTEGER:
        raise IndexTypeError(f"An index must be integral or bool, not {dtype}.")
    return "array", entry, 1


def _from_host(data: Any) -> Any:
    if isinstance(data, np.ndarray):
        return data
    values, types, shape = nested.flatten(data)
    if types == {int} and max(map(abs, values)) >= 2**63:
        raise BoundsError(f"Index {max(values, key=abs)} is out of range for any axis.")
    return np.array(values, None if values else int).reshape(shape)


def is_whole(part: slice, length: int | None) -> bool:
    return part == WHOLE if length is None else range(length)[part] == range(length)


def _check_ends(ends: tuple[int, ...], length: int | None, axis: int) -> None:
    for end in ends:
        if length is not None and not -length <= end < length:
            raise BoundsError(f"Index {end} is out of range for axis {axis}, of size {length}.")


def check_range(kit: Toolkit, index: Array, length: int, axis: int) -> bool | None:
    """Refuse an index array that is out of range, and tell whether it has negative elements.

    Return `None` if its values cannot be read.
    """
    if 0 in index.shape:
        return False
    if (values := index if isinstance(index, np.ndarray) else kit.values_of(index)) is None:
        return None
    ends = int(values.min()), int(values.max())
    _check_ends(ends, length, axis)
    return ends[0] < 0


def clamped(kit: Toolkit, index: Array, x: Array, axis: int) -> tuple[Array, Array]:
    """Return an index that is in range for this axis, and where it is the given one."""
    index, length = signed_index(kit, index), kit.adapter.transforms.length(x, axis)
    safe = kit.xp.clip(index, -length, length - (length > 0))
    return safe, safe == index


def with_missing(kit: Toolkit, found: Array, valid: Array) -> Array:
    """Mark what an index out of range has read: as NaN, or the integer furthest from zero."""
    dtype = kit.dtype(found)
    low, high = _dtypes.INTEGER_RANGE.get(dtype, (0, True if dtype == "bool" else math.nan))
    return kit.xp.where(valid, found, kit.constant(low or high, dtype, found))


def gathered(
    kit: Toolkit, gather: Callable[[Array], Array], x: Array, index: Array, axis: int, after: int
) -> Array:
    """Call a `gather(index)` that trusts its index. Its result has `after` more axes at the end."""
    if kit.dtype(index) not in _dtypes.INTEGER:
        raise IndexTypeError(f"An index must be integral, not {kit.dtype(index)}.")
    if x.shape[axis] == 0 and 0 not in index.shape:
        raise BoundsError(f"Axis {axis} is empty, so every index is out of range.")
    if check_range(kit, index, x.shape[axis], axis) is not None:
        return gather(index)
    index, valid = clamped(kit, index, x, axis)
    return with_missing(kit, gather(index), valid[(..., *[None] * after)])


def signed_index(kit: Toolkit, index: Array) -> Array:
    """Return an index in the default integer dtype. One that does not fit stays out of range."""
    dtype, own = kit.default_dtype("integral", index), kit.dtype(index)
    signed, largest = kit.cast(kit.stop_gradient(index), dtype), _dtypes.INTEGER_RANGE[dtype][1]
    if _dtypes.INTEGER_RANGE[own][1] <= largest:
        return signed
    changed = kit.cast(signed, own) != index
    is_lost = changed | (signed < 0) if own in _dtypes.UNSIGNED else changed
    return kit.xp.where(is_lost, largest, signed)


def stand_apart(entries: list[Entry]) -> bool:
    """Tell whether something is between the advanced entries. NumPy then puts their axes first."""
    places = [i for i, entry in enumerate(entries) if entry.kind in ADVANCED]
    return bool(places) and places[-1] - places[0] >= len(places)


class Selection:
    """What a key without masks selects, in the form that a write needs."""

    def __init__(self, entries: list[Entry], shape: Shape) -> None:
        #: For each axis of the array, a slice with a positive step. An integer becomes one too.
        self.slices = [WHOLE] * len(shape)
        #: The index arrays, by axis. Their axes are whole in `slices`.
        self.indices: dict[int, Array] = {}
        #: The shape of `x[key]`, without the axes of the index arrays.
        sizes: list[Any] = []
        # A key that leads from those axes to the ones of `slices`, and those that run backwards.
        self._view: list[Any] = []
        self._backwards: list[int] = []
        #: Where in `x[key]` the axes of the index arrays are.
        self.start = 0
        for kind, value, axes in entries:
            if kind == "array":
                self.start = 0 if stand_apart(entries) else len(sizes)
                self.indices[axes[0]] = value
            elif kind == "integer":
                start = value if value >= 0 else value + known(shape, "A negative index")[axes[0]]
                self.slices[axes[0]] = slice(start, start + 1, 1)
                self._view.append(None)
            elif kind == "new":
                sizes.append(1)
                self._view.append(0)
            else:
                for axis in axes:
                    self._add_slice(sizes, axis, value if kind == "slice" else WHOLE, shape[axis])
        for axis in range(entries[-1].axes.stop if entries else 0, len(shape)):
            self._add_slice(sizes, axis, WHOLE, shape[axis])
        shapes = [index.shape for index in self.indices.values()]
        #: The shape to which the index arrays broadcast, and that of `x[key]`.
        self.indexed: Shape = broadcast(*shapes) if shapes else ()
        self.shape: Shape = (*sizes[: self.start], *self.indexed, *sizes[self.start :])

    def _add_slice(self, sizes: list[Any], axis: int, part: slice, length: int | None) -> None:
        if part != WHOLE:
            (length,) = known([length], "A slice")
            span = range(length)[part]
            if span.step < 0:
                self._backwards.append(len(sizes))
                span = span[::-1]
            if len(span) != length:
                self.slices[axis] = slice(span.start, min(span.stop, length), span.step)
            length = len(span)
        sizes.append(length)
        self._view.append(WHOLE)

    def laid_out(self, xp: Any, values: Array) -> Array:
        """Give values for `x[key]` the axes of the index arrays, and then the array's others."""
        rank, start, count = len(self.shape), self.start, len(self.indexed)
        if (extra := len(values.shape) - rank) != 0:
            values = values[(*[0] * extra, *[None] * -extra, ...)]
        if start and count:
            order = (*range(start, start + count), *range(start), *range(start + count, rank))
            values = xp.permute_dims(values, order)
        if self._backwards:
            values = xp.flip(values, axis=tuple([count + axis for axis in self._backwards]))
        if self._view.count(WHOLE) < len(self._view):
            values = values[(*[WHOLE] * count, *self._view, ...)]
        return values


def require_fit(values: Shape, selected: Shape, hint: str = "") -> None:
    """Refuse values that do not broadcast to a selection. They may have more axes, of size 1."""
    padded = (1,) * (len(values) - len(selected)) + selected
    for m, n in zip(values[::-1], padded[::-1], strict=False):
        if m != 1 and differ(m, n):
            raise ShapeError(
                f"Values of shape {values} do not fit a selection of shape {selected}. {hint}"
            )
