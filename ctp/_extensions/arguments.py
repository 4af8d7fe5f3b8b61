"""Checking axes, shapes and options."""

import math
import operator
from collections.abc import Collection, Sequence
from typing import Any

from ctp._base.errors import ArgumentError, ShapeError, suggestion
from ctp._base.types import Array
from ctp._extensions.operands import shape_of
from ctp._generics.rules import integers

Shape = tuple[Any, ...]


def axes_of(axis: Any, x: Array) -> tuple[int, ...]:
    """Return the axes in the given order, none negative. `None` means all."""
    rank = len(x.shape)
    if axis is None:
        return tuple(range(rank))
    axes = tuple([a + rank if a < 0 else a for a in integers(axis, "axis")])
    if len(set(axes)) != len(axes) or not all(0 <= a < rank for a in axes):
        raise ShapeError(f"axis={axis} does not name distinct axes of shape {shape_of(x)}.")
    return axes


def reduced_shape(shape: Shape, axes: Collection[int], keepdims: bool) -> Shape:
    return tuple(1 if a in axes else n for a, n in enumerate(shape) if keepdims or a not in axes)


def known(sizes: Sequence[Any], function: str) -> tuple[int, ...]:
    if None in sizes:
        raise ShapeError(
            f"{function} needs sizes that shape {tuple(sizes)} lacks until it is computed. "
            "On Dask, call x.compute_chunk_sizes() first."
        )
    return tuple(sizes)


def differ(m: int | None, n: int | None) -> bool:
    """Tell whether two sizes are known to differ."""
    return m != n and None not in (m, n)


def broadcast(*shapes: Shape) -> Shape:
    """Return the shape that these broadcast to. An unknown size is taken to fit."""
    rank, sizes = max(map(len, shapes)), []
    for column in zip(*[(1,) * (rank - len(shape)) + shape for shape in shapes], strict=True):
        found = set(column) - {1, None}
        if len(found) > 1:
            raise ShapeError(f"Shapes {' and '.join(map(str, shapes))} do not broadcast.")
        sizes.append(found.pop() if found else None if None in column else 1)
    return tuple(sizes)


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
