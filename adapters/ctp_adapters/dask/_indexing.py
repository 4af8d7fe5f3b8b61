"""Dask's `[]` and `[]=`, given only keys that they read rightly.

They misread empty chunks, and a backward slice from before the start. `[]=` also matches the axes
of a value to the wrong entries, unless the key has a forward slice or an index array for each axis.
"""

from typing import Any

import dask.array as da
import numpy as np

import ctp
from ctp._adapter_api import Array, BoundsError
from ctp._portable import keys
from ctp._portable.arguments import is_known
from ctp._portable.nested import check_fits
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask._adapter import kit
from ctp_adapters.dask._fallbacks import is_unusual
from ctp_adapters.dask._searching import checked, take_points

_native_get, _native_set = da.Array.__getitem__, da.Array.__setitem__


def _parsed(x: Array, key: Any) -> tuple[Array, list[keys.Entry] | None]:
    """Return an equal array and the key's entries; `None` for a key such as the name of a field."""
    try:
        entries = keys.parse(kit, key, shape := kit.shape(x))
    except ctp.Error as error:
        if type(error) is BoundsError:
            raise
        return x, None
    indexed: list[int] = []
    for i, (kind, value, axes) in enumerate(entries):
        if kind == "slice" and keys.is_whole(value, shape[axes[0]]):
            entries[i] = entries[i]._replace(value=keys.WHOLE)
        elif kind != "ellipsis":  # Whole axes keep their chunks, which other arrays may share.
            indexed += axes
        if isinstance(value, da.Array) and not is_unusual(value):
            value = chunks.tidy(value if kind == "mask" else checked(value, x, axes[0]))
            entries[i] = entries[i]._replace(value=value)
            # Dask would broadcast such an axis to each of its chunks.
            indexed += [a for a, length in enumerate(x.shape) if length <= 1]
    return chunks.tidy(x, indexed), entries


def _key(entries: list[keys.Entry]) -> Any:
    return entries[0].value if len(entries) == 1 else tuple([entry.value for entry in entries])


def get_item(x: Array, key: Any, /) -> Array:
    x, entries = _parsed(x, key)
    if entries is None:
        return _native_get(x, key)
    arrays = [entry for entry in entries if getattr(entry.value, "ndim", 0)]
    if _picks_points(entries) and not is_unusual(x):
        return _points(x, entries)
    if len(arrays) != 1 or len(arrays[0].axes) != 1:
        return _native_get(x, _key(entries))
    # Dask leaves the axis of an index array in its place, and miscounts new axes beside it.
    result = _native_get(x, _key([entry for entry in entries if entry.kind != "new"]))
    view: list[Any] = []
    for entry in entries:
        if entry is arrays[0]:
            place = len(view)
        if entry.kind not in keys.ADVANCED or entry is arrays[0]:
            view += [None] if entry.kind == "new" else [keys.WHOLE] * len(entry.axes)
    result = _native_get(result, tuple(view)) if None in view else result
    return da.moveaxis(result, place, 0) if keys.stand_apart(entries) else result


def _picks_points(entries: list[keys.Entry]) -> bool:
    """Tell whether there are several integer arrays, or one of a higher rank, as Dask refuses."""
    ranks = [entry.value.ndim for entry in entries if entry.kind == "array"]
    return sum(ranks) > 1 and not any(entry.kind == "mask" for entry in entries)


def _points(x: Array, entries: list[keys.Entry]) -> Array:
    basic: list[Any] = []
    places, indices = [], []
    for entry in entries:
        if entry.kind in keys.ADVANCED:
            places.append(len(basic))
            indices.append(entry.value)
        is_whole = entry.kind in (*keys.ADVANCED, "ellipsis")
        basic += [keys.WHOLE] * len(entry.axes) if is_whole else [entry.value]
    rest = da.moveaxis(_native_get(x, tuple(basic)), places, range(len(places)))
    result, rank = take_points(rest, indices), max(map(np.ndim, indices))
    start = 0 if keys.stand_apart(entries) else places[0]
    return da.moveaxis(result, range(rank), range(start, start + rank))


def set_item(x: Array, key: Any, value: Any, /) -> None:
    target, entries = _parsed(x, key)
    if isinstance(value, np.number | int | float | complex):
        check_fits(value, x.dtype)
    value = chunks.tidy(value) if isinstance(value, da.Array) else value
    if entries is None:
        _native_set(target, key, value)
    elif any(entry.kind == "array" and entry.value.ndim > 1 for entry in entries):
        raise BoundsError("Dask misreads an index array of rank 2 or more. Use ctp.extra.at.")
    elif _is_left_to_dask(target, entries):
        _native_set(target, _key(entries), value)
    else:
        _assign(target, entries, value)
    if target is not x:
        da.core.handle_out(x, target)


def _is_left_to_dask(x: Array, entries: list[keys.Entry]) -> bool:
    arrays = [entry for entry in entries if entry.kind in ("array", "mask")]
    if [entry.value.ndim for entry in arrays] not in ([], [1]) or not is_known(*x.shape):
        return True
    return x.ndim == len(entries) == len(arrays) == 1 and _is_lazy_mask(arrays[0].value)


def _is_lazy_mask(value: Any) -> bool:
    return isinstance(value, da.Array) and value.dtype == bool


def _assign(x: Array, entries: list[keys.Entry], value: Any) -> None:
    masks = [entry.value for entry in entries if entry.kind == "mask"]
    entries = [
        keys.Entry("array", np.flatnonzero(e.value), e.axes) if e.kind == "mask" else e
        for e in entries
    ]
    selection = keys.Selection(entries, x.shape)
    if isinstance(value, list | tuple) or np.ndim(value):
        if not isinstance(value, da.Array | np.ndarray):
            value = kit.xp.asarray(value, dtype=x.dtype)
        keys.require_fit(kit.shape(value), selection.shape)
    if 0 in selection.shape or 0 in x.shape:
        return
    key: list[Any] = list(selection.slices)
    value = selection.laid_out(np, value) if np.ndim(value) else value
    for axis, index in selection.indices.items():
        value = np.moveaxis(value, 0, axis) if np.ndim(value) else value
        # Dask repeats a value of size 1 along lazy integers, but not along a lazy mask.
        is_repeated = np.ndim(value) and value.shape[axis] == 1
        if masks and _is_lazy_mask(masks[0]) and not is_repeated:
            index = _selecting(value.shape[axis], masks[0]) if np.ndim(value) else masks[0]
        key[axis] = index
    _native_set(x, tuple(key), value)


def _selecting(count: float, mask: Array) -> Array:
    """Return a mask that fails unless it selects so many. Dask would ignore spare values."""
    if not is_known(count):
        return mask
    return mask.map_blocks(_if_equal, mask.sum(), count, meta=chunks.blank(1, bool))


def _if_equal(block: Any, selected: int, count: int) -> Any:
    keys.require_fit((count,), (int(selected),))
    return block
