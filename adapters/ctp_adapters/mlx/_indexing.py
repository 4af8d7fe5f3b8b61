"""The standard's indexing, for `ctp.patch`. MLX's own may read or write any address."""

import operator
from collections.abc import Iterator
from typing import Any

import mlx.core as mx
import numpy as np

from ctp._adapter_api import Array
from ctp_adapters.mlx import _aliases as aliases
from ctp_adapters.mlx._adapter import xp
from ctp_adapters.mlx._layouts import native_get, native_set
from ctp_adapters.mlx._manipulation import in_range
from ctp_adapters.mlx._streams import for_scattering, lock


def get(x: Array, key: Any, /) -> Array:
    entries: tuple[Any, ...]
    if type(key) is int and x.ndim and -x.shape[0] <= key < x.shape[0]:
        source, entries = x, (key,)
    elif type(key) is slice and x.ndim:
        source, entries = x, (_checked(key, False, x.shape[0], 0),)
    else:
        source, entries = _resolve(x, key)
    with lock:
        result = native_get(source, entries)
        # Where every axis gets an integer, NumPy gives a scalar, which is a copy.
        if result.size and _is_basic(entries) and (result.ndim or ... in entries):
            aliases.add_view(result, x, aliases.layout_of(x)[entries])
    return result


def rows(x: Array, /) -> Iterator[Array]:
    if x.ndim == 0:
        raise TypeError("An array of rank 0 cannot be iterated over.")
    return (x[i] for i in range(x.shape[0]))


def set(x: Array, key: Any, value: Any, /) -> None:
    if not isinstance(value, mx.array):
        value = xp.asarray(value, dtype=x.dtype)
    with lock:
        aliases.check_writable(x)
        if (changed := _assign(x, key, value)) is not None:
            aliases.spread_write(x, changed)


def _assign(x: Array, key: Any, value: Array) -> tuple[Any, ...] | None:
    """Write to `x` alone. Return a basic key for a view with all that changed, if anything did."""
    if _is_mask(key) and value.size == 1:
        # This needs no count of the elements, so it stays lazy and traceable.
        _check_mask(x, key, 0)
        mask = mx.reshape(key, (*key.shape, *[1] * (x.ndim - key.ndim)))
        native_set(x, ..., mx.where(mask, mx.reshape(value, ()).astype(x.dtype), x))
        return (...,)
    target, entries = _resolve(x, key)
    if native_get(target, entries).size == 0:
        return None
    basic = _is_basic(entries)
    if basic and aliases.is_at(value, x, entries):
        return None  # This ends `x[key] += 1`, which has already written through the view.
    if _is_scattered(entries):
        # MLX lays the values out differently from how it reads them, so go by what it reads.
        entries = (native_get(mx.reshape(mx.arange(target.size), target.shape), entries),)
        target = mx.flatten(target)
    with for_scattering(x.dtype):
        native_set(target, entries, value.astype(x.dtype))
    if target is not x:
        native_set(x, ..., mx.reshape(target, x.shape))
    return (*entries, None) if basic else (...,)


def _is_basic(entries: tuple[Any, ...]) -> bool:
    return mx.array not in map(type, entries)


def _is_scattered(entries: tuple[Any, ...]) -> bool:
    """Tell whether a key has arrays together with new axes, or with something between them."""
    if _is_basic(entries):
        return False
    places = [i for i, entry in enumerate(entries) if isinstance(entry, mx.array | int)]
    return places[-1] - places[0] >= len(places) or any(entry is None for entry in entries)


def _is_mask(entry: Any) -> bool:
    return isinstance(entry, mx.array) and entry.dtype == mx.bool_


def _as_entry(entry: Any) -> Any:
    if entry is None or entry is ... or type(entry) in (int, slice, mx.array):
        return entry
    if isinstance(entry, bool | np.bool_ | list | tuple | range | np.ndarray):
        return xp.asarray(entry) if np.size(entry) else mx.zeros(np.shape(entry), mx.int32)
    try:
        return operator.index(entry)
    except TypeError:
        raise IndexError(f"A {type(entry).__name__} is no index.") from None


def _resolve(x: Array, key: Any) -> tuple[Array, tuple[Any, ...]]:
    """Return the array to index, and a key that MLX reads correctly and safely."""
    given = key if isinstance(key, tuple) else (key,)
    entries = [_as_entry(entry) for entry in given]
    used = sum(e.ndim if _is_mask(e) else e is not None and e is not ... for e in entries)
    if used > x.ndim or sum(entry is ... for entry in entries) > 1:
        raise IndexError(f"Too many indices for shape {x.shape}.")
    resolved: list[Any] = []
    axis = 0
    for entry, original in zip(entries, given, strict=True):
        if entry is None or entry is ...:
            resolved.append(entry)
            axis += x.ndim - used if entry is ... else 0
        elif _is_mask(entry):
            if entry.ndim == 0:  # It picks none or all of a new axis.
                x, entry = mx.expand_dims(x, axis), entry[None]
                used += 1
            _check_mask(x, entry, axis)
            resolved += xp.nonzero(entry)
            axis += entry.ndim
        else:
            resolved.append(_checked(entry, entry is not original, x.shape[axis], axis))
            axis += 1
    return x, tuple(resolved)


def _check_mask(x: Array, mask: Array, axis: int) -> None:
    if mask.shape != x.shape[axis : axis + mask.ndim] and (mask.size or mask.ndim > x.ndim - axis):
        raise IndexError(
            f"A mask of shape {mask.shape} does not fit shape {x.shape} at axis {axis}."
        )


def _checked(entry: Any, from_host: bool, length: int, axis: int) -> Any:
    if isinstance(entry, slice):
        # This also reads bounds that are arrays, and refuses a step of 0.
        start, stop, step = entry.indices(length)
        count = len(range(start, stop, step))
        if count <= 1:
            return slice(start, start + 1) if count else slice(0, 0)
        return slice(start, None if stop < 0 else stop, step)
    if isinstance(entry, int):
        ends = [entry]
    elif not mx.issubdtype(entry.dtype, mx.integer):
        raise IndexError(f"Indices must be integers or bools, not {entry.dtype}.")
    elif entry.size and (from_host or length == 0):
        ends = [entry.min().item(), entry.max().item()]
    else:
        # Checking would force the values, and fail in a trace.
        return in_range(entry, length)
    for index in ends:
        if not -length <= index < length:
            raise IndexError(f"Index {index} is out of range for axis {axis}, of size {length}.")
    return entry
