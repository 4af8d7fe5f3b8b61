"""Checking axes, shapes and options, and bringing them into one form."""

import math
import operator
from collections.abc import Collection, Sequence
from typing import Any

from ctp._base.errors import ArgumentError, ShapeError, suggestion

#: A size is `None` if it is unknown until the array is computed. Dask's own shapes have NaN.
Shape = tuple[Any, ...]


def integers(values: Any, what: str) -> tuple[int, ...]:
    """Read one integer, or several."""
    try:
        several = isinstance(values, (tuple, Sequence)) or getattr(values, "ndim", 0) > 0
        return tuple(map(operator.index, values if several else [values]))
    except TypeError as error:
        raise ShapeError(f"Expected integers for {what}, not {values!r}.") from error


def axes_of(axis: Any, rank: int) -> tuple[int, ...]:
    """Return the axes in the given order, none negative. `None` means all."""
    if axis is None:
        return tuple(range(rank))
    if type(axis) is int and -rank <= axis < rank:
        return (axis % rank,)
    axes = tuple([a + rank if a < 0 else a for a in integers(axis, "axis")])
    if len(set(axes)) != len(axes) or not all(0 <= a < rank for a in axes):
        raise ShapeError(f"axis={axis} repeats, or is out of range for an array of rank {rank}.")
    return axes


def only_axis(axis: int | None, rank: int) -> int:
    """Return an axis that may be left out only for a vector."""
    if axis is None and rank > 1:
        raise ShapeError(f"An array of rank {rank} needs axis=.")
    return axes_of(0 if axis is None else axis, rank)[0]


def count_along(shape: Shape, axes: Collection[int]) -> Any:
    """Return how many elements a reduction over the axes combines."""
    return math.prod([shape[a] for a in axes])


def reduced_shape(shape: Shape, axes: Collection[int], keepdims: bool) -> Shape:
    return tuple([1 if a in axes else n for a, n in enumerate(shape) if keepdims or a not in axes])


def slice_in_range(part: slice, length: int | None) -> slice:
    """Return an equal slice of the kind that the standard guarantees: no bound is outside."""
    try:
        chosen = range(length or 0)[part]  # PyTorch 2.6 cannot trace `part.indices`.
        start, stop, step = chosen.start, chosen.stop, chosen.step
    except (TypeError, ValueError) as error:
        raise ShapeError(f"Bad {part} for an axis of length {length}: {error}.") from error
    if length is None:
        return part
    if (stop - start) * step <= 0:
        return slice(0, 0, 1)
    if abs(step) >= length:
        return slice(start, start + 1, 1)
    return slice(start, None if stop < 0 else stop, step)


def is_known(*sizes: Any) -> bool:
    return all([n is not None and n == n for n in sizes])  # noqa: C419, as a generator is slower.


def known(sizes: Sequence[Any], function: str) -> tuple[int, ...]:
    if not is_known(*sizes):
        raise ShapeError(
            f"{function} needs sizes that shape {tuple(sizes)} lacks until it is computed. "
            "On Dask, call x.compute_chunk_sizes() first."
        )
    return tuple(sizes)


def differ(m: int | None, n: int | None) -> bool:
    """Tell whether two sizes are known to differ."""
    return m != n and is_known(m, n)


def broadcast(*shapes: Sequence[Any]) -> Shape:
    """The shape to which arrays of these shapes broadcast. An unknown size is taken to fit."""
    result = []
    for axis in range(-max([0] + [len(shape) for shape in shapes]), 0):
        sizes = [shape[axis] for shape in shapes if len(shape) >= -axis and shape[axis] != 1]
        found = [n for n in sizes if is_known(n)]
        if found[1:] != found[:-1]:
            raise ShapeError(f"Shapes {' and '.join(map(str, shapes))} do not broadcast.")
        result.append([*found, *sizes, 1][0])
    return tuple(result)


def count(value: Any, name: str, *, least: int = 0) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or operator.index(value) < least:
        raise ArgumentError(f"{name} is an integer of at least {least}, not {value!r}.")
    return operator.index(value)


def number(value: Any, name: str, *, least: float = -math.inf) -> float:
    if not (hasattr(value, "__float__") and not getattr(value, "ndim", 0) and value >= least):
        bound = "" if least == -math.inf else f" of at least {least}"
        raise ArgumentError(f"{name} is a number{bound}, not {value!r}.")
    return float(value)


def choice(value: Any, name: str, choices: Collection[str]) -> str:
    if not (isinstance(value, str) and value in choices):
        listed = ", ".join(map(repr, choices))
        hint = suggestion(str(value), choices)
        raise ArgumentError(f"{name} is one of {listed}, not {value!r}.{hint}")
    return value
