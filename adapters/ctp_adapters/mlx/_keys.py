"""Keys that MLX reads rightly. Its own `[]` has no masks, and may read or write any address."""

from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array
from ctp._portable import keys
from ctp._portable.arguments import slice_in_range
from ctp_adapters.mlx._adapter import kit, xp
from ctp_adapters.mlx._dtypes import INTEGERS
from ctp_adapters.mlx._streams import for_scattering

native_get = mx.array.__getitem__
native_set = mx.array.__setitem__
Key = tuple[Any, ...]


def clamped(indices: Array, length: int) -> Array:
    """Clamp indices: MLX reads any address that it is given."""
    if indices.dtype not in INTEGERS:
        raise TypeError(f"Indices must be integers, not {indices.dtype}.")
    limits = mx.iinfo(indices.dtype)
    return mx.clip(
        mx.stop_gradient(indices), max(-length, limits.min), min(max(length - 1, 0), limits.max)
    )


def resolved(x: Array, key: Any) -> tuple[Array, Key]:
    """Return the array to index, and an equal key without masks, whose indices are in range."""
    if type(key) is int and x.ndim and -x.shape[0] <= key < x.shape[0]:
        return x, (key,)
    if type(key) is slice and x.ndim:
        return x, (slice_in_range(key, x.shape[0]),)
    shape, entries = x.shape, list[Any]()
    for kind, value, axes in keys.parse(kit, key, shape):
        if kind == "mask":
            mask = xp.asarray(value)
            if mask.ndim == 0:  # It picks none or all of a new axis.
                x, mask = mx.expand_dims(x, axes.start + x.ndim - len(shape)), mask[None]
            entries += xp.nonzero(mask)
        elif kind == "array":
            is_own = isinstance(value, mx.array)
            entries.append(clamped(value, shape[axes[0]]) if is_own else xp.asarray(value))
        else:
            entries.append(value)
    return x, tuple(entries)


def is_basic(key: Key) -> bool:
    return mx.array not in map(type, key)


def assign(x: Array, key: Any, value: Any) -> Key | None:
    """Do `x[key] = value`. Return a basic key that covers all that changed, if anything did."""
    value = (value if isinstance(value, mx.array) else xp.asarray(value, dtype=x.dtype)).astype(
        x.dtype
    )
    if isinstance(key, mx.array) and key.dtype == mx.bool_ and value.size == 1:
        # This needs no count of the elements, so it stays lazy and traceable.
        keys.parse(kit, key, x.shape)
        mask = mx.reshape(key, (*key.shape, *[1] * (x.ndim - key.ndim)))
        native_set(x, ..., mx.where(mask, mx.reshape(value, ()), x))
        return (...,)
    target, entries = resolved(x, key)
    if native_get(target, entries).size == 0:
        return None
    changed = (*entries, None) if is_basic(entries) else (...,)
    if _is_scattered(entries):
        # MLX lays the values out differently from how it reads them, so go by what it reads.
        entries = (native_get(mx.reshape(mx.arange(target.size), target.shape), entries),)
        target = mx.flatten(target)
    with for_scattering(x.dtype):
        native_set(target, entries, value)
    if target is not x:
        native_set(x, ..., mx.reshape(target, x.shape))
    return changed


def _is_scattered(key: Key) -> bool:
    """Tell whether a key has arrays together with new axes, or with something between them."""
    if is_basic(key):
        return False
    places = [i for i, entry in enumerate(key) if isinstance(entry, mx.array | int)]
    return places[-1] - places[0] >= len(places) or any(entry is None for entry in key)
