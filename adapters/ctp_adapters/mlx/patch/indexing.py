"""Indexing that gives views where NumPy's does, and writes through them."""

from collections.abc import Iterator
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array
from ctp_adapters.mlx import _keys as keys
from ctp_adapters.mlx._streams import lock
from ctp_adapters.mlx.patch import aliases


def get(x: Array, key: Any, /) -> Array:
    source, entries, valid = keys.resolved(x, key)
    with lock:
        result = keys.read(source, entries, valid)
        # Where every axis gets an integer, NumPy gives a scalar, which is a copy.
        if result.size and keys.is_basic(entries) and (result.ndim or ... in entries):
            aliases.add_view(result, x, aliases.layout_of(x)[entries])
    return result


def rows(x: Array, /) -> Iterator[Array]:
    if x.ndim == 0:
        raise TypeError("An array of rank 0 cannot be iterated over.")
    return (x[i] for i in range(x.shape[0]))


def set(x: Array, key: Any, value: Any, /) -> None:
    with lock:
        aliases.check_writable(x)
        if not _is_there_already(x, key, value) and (changed := keys.assign(x, key, value)):
            aliases.spread_write(x, changed)


def _is_there_already(x: Array, key: Any, value: Any) -> bool:
    """Tell whether `value` is the view `x[key]`, as at the end of `x[key] += 1`."""
    if not isinstance(value, mx.array) or aliases.base_of(value) is not aliases.base_of(x):
        return False
    entries = keys.resolved(x, key)[1]
    return keys.is_basic(entries) and aliases.is_at(value, x, entries)
