"""Reading the key of `at`, by NumPy's rules."""

import math
import operator
from dataclasses import dataclass, field
from typing import Any

from ctp._backends.lookup import adapter_of, borrower_of
from ctp._base import dtypes as _dtypes
from ctp._base.errors import BoundsError, ShapeError
from ctp._base.types import XP, Array
from ctp._extensions.arguments import Shape, broadcast, differ, known
from ctp._extensions.dispatch import portable
from ctp._extensions.operands import (
    cast,
    constant,
    default_dtype,
    dtype_of,
    extremes,
    is_array,
    is_readable,
    require_dtype,
    shape_of,
)
from ctp._generics import literals, rules
from ctp._transforms.as_numpy import in_range
from ctp._transforms.gradients import stop_gradient

#: The start, stop and positive step of a slice; `None` for a whole axis.
Range = tuple[int, int, int] | None


@dataclass(frozen=True)
class Key:
    #: The shape of `x[key]`. With a mask, the shape that a value may have.
    shape: Shape
    #: A mask that broadcasts to the shape of `x`. The other fields are then unused.
    mask: Array = None
    #: For each axis of `x`, what its slice selects.
    ranges: tuple[Range, ...] = ()
    #: The index arrays, by axis of `x`.
    indices: dict[int, Array] = field(default_factory=dict)
    #: For each index array, whether it has negative elements; `None` if it was not checked.
    signs: tuple[bool | None, ...] = ()
    #: The axes of `x[key]` that come from index arrays, and then those that come from slices.
    order: tuple[int, ...] = ()
    #: The axes of `x[key]` that come from `None`, and from a slice with a negative step.
    added: tuple[int, ...] = ()
    flipped: tuple[int, ...] = ()


def parse(x: Array, entries: list[Any]) -> Key:
    shape = shape_of(x)
    given = [_entry(entry) for entry in entries]
    arrays = [_as_array(entry, x) if isinstance(entry, (list, bool)) else entry for entry in given]
    masks = [entry for entry in arrays if is_array(entry) and dtype_of(entry) == "bool"]
    used = sum(entry is not None and entry is not ... for entry in given)
    used += sum(len(mask.shape) - 1 for mask in masks)
    if used > len(shape) or sum(entry is ... for entry in given) > 1:
        raise BoundsError(f"The key has too many entries for shape {shape}.")
    if masks:
        return _parse_mask(shape, arrays, masks[0], used)

    selected: list[Any] = []
    ranges: list[Range] = []
    indices, signs, sliced, added, flipped = {}, [], [], [], []
    has_ellipsis = any(entry is ... for entry in given)
    pairs = [*zip(given, arrays, strict=True), *([] if has_ellipsis else [(..., ...)])]
    places = [i for i, (entry, _) in enumerate(pairs) if not _is_basic(entry)]
    # NumPy puts the axes of index arrays first, unless the arrays stand side by side.
    indexed = broadcast((), *[shape_of(a) for _, a in pairs if is_array(a)])
    first = places[0] if places and places[-1] - places[0] < len(places) else 0
    for place, (entry, array) in enumerate(pairs):
        if place == first:
            start = len(selected)
            selected += indexed
        if entry is None:
            added.append(len(selected))
            selected.append(1)
        elif _is_basic(entry):
            for part in [slice(None)] * (len(shape) - used) if entry is ... else [entry]:
                length = shape[len(ranges)]
                span = _span(part, shape, length)
                sliced.append(len(selected))
                flipped += [len(selected)] if span is not None and span.step < 0 else []
                selected.append(length if span is None else len(span))
                ranges.append(_ascending(span, length))
        else:
            axis = len(ranges)
            signs.append(_has_negatives(entry, known(shape, "at")[axis], axis))
            indices[axis] = array if is_array(array) else _as_array(entry, x)
            require_dtype(dtype_of(indices[axis]), _dtypes.INTEGER, "An index")
            if signs[-1] is None and borrower_of(adapter_of(x)) is not adapter_of(x):
                indices[axis] = in_range(indices[axis], shape[axis])
            ranges.append(None)
    order = (*range(start, start + len(indexed)), *sliced)
    parts = tuple(ranges), indices, tuple(signs), order, tuple(added), tuple(flipped)
    return Key(tuple(selected), None, *parts)


def _is_basic(entry: Any) -> bool:
    return entry is None or entry is ... or isinstance(entry, slice)


def _entry(entry: Any) -> Any:
    if _is_basic(entry) or is_array(entry) or isinstance(entry, bool):
        return entry
    if isinstance(entry, (list, tuple, range)):
        return list(entry)
    if not hasattr(entry, "__index__"):
        raise BoundsError(f"A {type(entry).__name__} is no index.")
    return operator.index(entry)


def _as_array(data: Any, x: Array) -> Array:
    values, types, _ = literals.flatten(data, rules.python_data)
    kind = literals.kind_of(types) if values else "integral"
    return constant(data, kind if kind == "bool" else default_dtype(kind, x), x)


def _span(part: slice, shape: Shape, length: int | None) -> range | None:
    if part == slice(None):
        return None
    known(shape, "at")
    try:
        return range(length or 0)[part]
    except (TypeError, ValueError) as error:
        raise ShapeError(f"Bad {part} for an axis of length {length}: {error}.") from error


def _ascending(span: range | None, length: int) -> Range:
    if not span or len(span) == length:
        return None
    low, high = sorted((span[0], span[-1]))
    return low, high + 1, abs(span.step) if high > low else 1


def _has_negatives(index: Any, length: int, axis: int) -> bool | None:
    """Refuse an index that is out of range, if it can be read."""
    if not is_array(index):
        values = literals.flatten(index, rules.python_data)[0]
        ends: tuple[Any, ...] = (min(values), max(values)) if values else ()
    elif 0 in index.shape or dtype_of(index) not in _dtypes.INTEGER:
        ends = ()
    elif length == 0:
        raise BoundsError(f"Axis {axis} is empty, so every index is out of range.")
    elif is_readable(index):
        ends = extremes(signed_index(index))
    else:
        return None
    for end in ends:
        if not -length <= end < length:
            raise BoundsError(f"Index {end} is out of range for axis {axis}, of size {length}.")
    return any(end < 0 for end in ends)


def _parse_mask(shape: Shape, entries: list[Any], mask: Array, used: int) -> Key:
    before = after = 0
    for entry in entries:
        if entry is mask and after == 0:
            after = len(shape) - before - len(mask.shape)
            axis = before
        elif entry is ... or (isinstance(entry, slice) and entry == slice(None)):
            before += len(shape) - used if entry is ... else 1
        else:
            raise BoundsError("Beside a mask, a key can hold only `:` and `...`. Use xp.nonzero.")
    own = shape_of(mask)
    if any(map(differ, own, shape[axis:])):
        raise BoundsError(f"A mask of shape {own} does not fit shape {shape} at axis {axis}.")
    return Key(shape[len(shape) - after :], mask[(..., *[None] * after)] if after else mask)


def signed_index(index: Array) -> Array:
    """Return an index in the default integer dtype. One that does not fit stays out of range."""
    dtype, own = default_dtype("integral", index), dtype_of(index)
    signed = cast(stop_gradient(index), dtype)
    if _dtypes.INTEGER_RANGE[own][1] <= _dtypes.INTEGER_RANGE[dtype][1]:
        return signed
    xp, largest = adapter_of(index).xp, _dtypes.INTEGER_RANGE[dtype][1]
    changed = cast(signed, own) != index
    return xp.where(changed | (signed < 0) if own in _dtypes.UNSIGNED else changed, largest, signed)


@portable("extra.at.rows")
def flat_rows(
    xp: XP, *indices: Array, lengths: tuple[int, ...], signs: tuple[bool | None, ...]
) -> Array:
    """Return a vector of row-major positions. Out of range, it is the position after the last."""
    rows = valid = None
    for index, length, has_negatives in zip(
        map(signed_index, indices), lengths, signs, strict=True
    ):
        if has_negatives is not False:
            index = xp.where(index < 0, index + length, index)
        if has_negatives is None:
            inside = (index >= 0) & (index < length)
            valid = inside if valid is None else xp.logical_and(valid, inside)
        rows = index if rows is None else xp.add(rows * length, index)
    if valid is not None:
        rows = xp.where(valid, rows, math.prod(lengths))
    return rows if len(shape_of(rows)) == 1 else xp.reshape(rows, (-1,))
