"""Keys and values for Dask's `[]=`, which matches the value's axes to the wrong entries of a key.

It is right when the key has a forward slice or an index array for each axis, the value has the
array's rank, and something is selected.
"""

import math
from typing import Any

import dask.array as da
import numpy as np

from ctp._adapter_api import Array, BoundsError, ShapeError
from ctp_adapters.dask import _chunks as chunks

_ALL, _BACKWARD = slice(None), slice(None, None, -1)


def simplified(x: Array, key: Any, value: Any) -> tuple[Any, Any] | None:
    """Return an equal key and value of that form, or `None` if nothing is selected."""
    if (entries := _entries(x, key)) is None:
        return key, value
    plain: list[Any] = []
    selected: list[float] = []
    view: list[Any] = []  # From the axes of `x[key]` to those of `x`.
    for entry in entries:
        if entry is None:
            selected.append(1)
            view.append(0)
            continue
        axis, length = len(plain), x.shape[len(plain)]
        if isinstance(entry, slice):
            span = range(length)[entry]
            selected.append(len(span))
            view.append(_ALL if span.step > 0 else _BACKWARD)
            span = span[view[-1]]
            plain.append(slice(span.start, span.stop, span.step))
        elif _is_integer(entry):
            if not -length <= int(entry) < length:
                raise BoundsError(f"Index {entry} is out of range for axis {axis} of {x.shape}.")
            view.append(None)
            plain.append(slice(int(entry) % length, int(entry) % length + 1))
        else:
            selected.append(_count(entry, length))
            view.append(_ALL)
            plain.append(entry)

    if isinstance(value, list | tuple) or np.ndim(value):
        value = _with_axes_of(selected, value, x)
        if 0 in selected:
            return None
        value = value[tuple(view)]
        plain = list(map(_repeating, plain, value.shape))
    return None if 0 in selected else (tuple(plain), value)


def _entries(x: Array, key: Any) -> list[Any] | None:
    """Return the entries of a key, without an ellipsis, or `None` to leave the key to Dask."""
    entries = list(key) if isinstance(key, tuple) else [key]
    entries = [np.asarray(e, None if e else int) if isinstance(e, list) else e for e in entries]
    arrays = [e for e in entries if isinstance(e, da.Array | np.ndarray)]
    basic = [e for e in entries if e is None or e is ... or isinstance(e, slice) or _is_integer(e)]
    ellipses = [i for i, e in enumerate(entries) if e is ...]
    missing = x.ndim - sum(e is not None and e is not ... for e in entries)
    if len(arrays) + len(basic) < len(entries) or [a.ndim for a in arrays] not in ([], [1]):
        return None
    is_whole_mask = isinstance(key, da.Array) and key.dtype == bool and x.ndim == 1
    if is_whole_mask or missing < 0 or len(ellipses) > 1 or not chunks.is_known(*x.shape):
        return None
    place = ellipses[0] if ellipses else len(entries)
    return [*entries[:place], *[_ALL] * missing, *entries[place + 1 :]]


def _is_integer(entry: Any) -> bool:
    return isinstance(entry, int | np.integer) and not isinstance(entry, bool)


def _count(index: Array, length: int) -> float:
    """Return how many elements an index array selects, which may be unknown."""
    if index.dtype != bool:
        return index.size
    if chunks.differ(index.size, length):
        raise BoundsError(f"A mask of size {index.size} does not fit an axis of size {length}.")
    if isinstance(index, da.Array):
        return math.nan if length else 0
    return int(np.count_nonzero(index))


def _with_axes_of(selected: list[float], value: Any, x: Array) -> Array:
    """Give a value the rank of a selection, having checked that it broadcasts to it."""
    if not isinstance(value, da.Array | np.ndarray):
        value = da.asanyarray(value, dtype=x.dtype)
    extra = value.ndim - len(selected)
    pairs = zip(value.shape[::-1], [*[1] * extra, *selected][::-1], strict=False)
    if any(m != 1 and chunks.differ(m, n) for m, n in pairs):
        raise ShapeError(
            f"A value of shape {value.shape} does not fit a selection of shape {tuple(selected)}."
        )
    return value[(*[0] * extra, *[None] * -extra, ...)]


def _repeating(entry: Any, size: float) -> Any:
    """Dask repeats a value of size 1 along lazy integers, but not along a lazy mask."""
    is_lazy_mask = isinstance(entry, da.Array) and entry.dtype == bool
    return da.flatnonzero(entry) if is_lazy_mask and size == 1 else entry
