"""Keys that MLX reads rightly. Its own `[]` has no masks, and may read or write any address."""

import math
from functools import reduce
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array
from ctp._portable import keys
from ctp_adapters.mlx._adapter import kit, xp
from ctp_adapters.mlx._streams import for_scattering

native_at = mx.array.at.fget
native_get = mx.array.__getitem__
native_set = mx.array.__setitem__
Key = tuple[Any, ...]
_BOUNDS = frozenset({int, type(None)})


def resolved(x: Array, key: Any) -> tuple[Array, Key, dict[int, Array]]:
    """Return the array to index, and an equal key without masks, whose indices are in range.

    An index array that cannot be read is clamped. The last result has, by its place in the key,
    where it was in range.
    """
    if is_safe(x, key):
        return x, key if type(key) is tuple else (key,), {}
    given, shape, entries, valid = x, x.shape, list[Any](), {}
    for kind, value, axes in keys.parse(kit, key, shape):
        if kind == "mask":
            mask = xp.asarray(value)
            if mask.ndim == 0:  # It picks none or all of a new axis.
                x, mask = mx.expand_dims(x, axes.start + x.ndim - len(shape)), mask[None]
            entries += xp.nonzero(mask)
            continue
        if kind == "array":
            if keys.check_range(kit, value, shape[axes[0]], axes[0]) is None:
                value, valid[len(entries)] = keys.clamped(kit, value, given, axes[0])
            value = mx.stop_gradient(value) if isinstance(value, mx.array) else xp.asarray(value)
        entries.append(value)
    return x, tuple(entries), valid


def is_safe(x: Array, key: Any) -> bool:
    """Tell quickly whether this is a usual key, which MLX can be given as it is."""
    shape, axis = x.shape, 0
    try:
        for entry in key if type(key) is tuple else (key,):
            if type(entry) is int:
                if not -shape[axis] <= entry < shape[axis]:
                    return False
            elif type(entry) is slice:
                if entry.step is not None or not _BOUNDS.issuperset(
                    map(type, (entry.start, entry.stop))
                ):
                    return False
            elif entry is None:
                continue
            elif (
                entry is ...
                and axis == 0
                and type(key) is tuple
                and len(key) == 2
                and key[1] is not ...
            ):
                axis = -2  # The one entry that follows is for the last axis.
            else:
                return False
            axis += 1
    except IndexError:
        return False
    return axis <= len(shape)


def read(x: Array, key: Key, valid: dict[int, Array]) -> Array:
    """Return `x[key]`, given the results of `resolved`."""
    is_parted = _is_scattered(key) and keys.stand_apart(keys.parse(kit, key, x.shape))
    # The arrays' axes then go first. MLX overlooks an ellipsis of no axes, but not a first index.
    result = native_get(mx.expand_dims(x, 0), (0, *key)) if is_parted else native_get(x, key)
    if not valid:
        return result
    selection = keys.Selection(keys.parse(kit, key, x.shape), x.shape)
    after = result.ndim - selection.start - len(selection.indexed)
    inside = reduce(mx.logical_and, valid.values())
    return keys.with_missing(kit, result, mx.expand_dims(inside, list(range(-after, 0))))


def is_basic(key: Key) -> bool:
    return mx.array not in map(type, key)


def assign(x: Array, key: Any, value: Any) -> Key | None:
    """Do `x[key] = value`. Return a basic key that covers all that changed, if anything did."""
    is_own = isinstance(value, mx.array)
    value = value.astype(x.dtype) if is_own else xp.asarray(value, dtype=x.dtype)
    if isinstance(key, mx.array) and key.dtype == mx.bool_ and value.size == 1:
        # This needs no count of the elements, so it stays lazy and traceable.
        keys.parse(kit, key, x.shape)
        mask = mx.reshape(key, (*key.shape, *[1] * (x.ndim - key.ndim)))
        native_set(x, ..., mx.where(mask, mx.reshape(value, ()), x))
        return (...,)
    target, entries, valid = resolved(x, key)
    if native_get(target, entries).size == 0:
        return None
    changed = (*entries, None) if is_basic(entries) else (...,)
    if valid or _is_scattered(entries):
        # MLX lays the values out differently from how it reads them, so go by what it reads.
        target, entries = flat_with_spare(target, entries, valid)
    with for_scattering(x.dtype):
        native_set(target, entries, value)
    if target is not x:
        native_set(x, ..., without_spare(target, x.shape))
    return changed


def flat_with_spare(x: Array, key: Key, valid: dict[int, Array]) -> tuple[Array, Key]:
    """Return a flat copy and a key for it. One more element takes what is out of range."""
    places = read(mx.reshape(mx.arange(x.size), x.shape), key, valid)
    flat = mx.concatenate([mx.flatten(x), mx.zeros(1, x.dtype)])
    return flat, (mx.where(places < 0, x.size, places),)


def without_spare(x: Array, shape: tuple[int, ...]) -> Array:
    if x.shape == shape:
        return x
    return mx.reshape(native_get(mx.flatten(x), slice(math.prod(shape))), shape)


def _is_scattered(key: Key) -> bool:
    """Tell whether a key has arrays together with new axes, or with something between them."""
    if is_basic(key):
        return False
    places = [i for i, entry in enumerate(key) if isinstance(entry, mx.array | int)]
    return places[-1] - places[0] >= len(places) or any(entry is None for entry in key)
