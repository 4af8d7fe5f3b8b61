"""Where the elements of a view lie in its base, and reading and writing them there.

A layout is a NumPy array with the view's shape, strides and address, as if the base were row-major.
NumPy thus works out the layout of a view of a view, and which reshapes need a copy. It has no
memory behind it: its elements are records without fields, so that even printing one reads nothing.
"""

import math
from functools import cache, lru_cache
from typing import Any, NamedTuple

import mlx.core as mx
import numpy as np
from numpy.lib.stride_tricks import as_strided

from ctp._adapter_api import Array, DType
from ctp_adapters.mlx._adapter import adapter
from ctp_adapters.mlx._keys import native_get, native_set
from ctp_adapters.mlx._streams import for_scattering

Layout = np.ndarray[Any, Any]

_ORIGIN = np.zeros(8, np.uint8)
_ADDRESS = _ORIGIN.__array_interface__["data"][0]
#: How long NumPy may search for a common element, before it assumes that there is one.
_MOST_WORK = 200


@cache
def element(itemsize: int) -> np.dtype[Any]:
    return np.dtype({"names": [], "formats": [], "itemsize": itemsize})


@lru_cache(maxsize=256)
def row_major(shape: tuple[int, ...], itemsize: int) -> Layout:
    strides = [itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return as_strided(_ORIGIN.view(element(itemsize)), shape, strides)


def offset(layout: Layout) -> int:
    """Return how many bytes into the base the first element lies."""
    return layout.__array_interface__["data"][0] - _ADDRESS


def same(first: Layout, second: Layout) -> bool:
    return first.__array_interface__ == second.__array_interface__


def overlap(first: Layout, second: Layout) -> bool:
    return np.may_share_memory(first, second, _MOST_WORK)  # type: ignore[arg-type]


def read(base: Array, layout: Layout, dtype: DType) -> Array:
    """Return the elements of `base` that a view with this layout and dtype has."""
    with for_scattering(base.dtype, dtype):
        place = _locate(base, layout, dtype)
        block = native_get(mx.reshape(_as_units(base, place.unit), place.frame), place.key)
        block = mx.reshape(block, [place.shape[axis] for axis in place.order])
        values = mx.flip(mx.transpose(block, np.argsort(place.order).tolist()), place.backwards)
        if place.unit != dtype:
            values = mx.view(values, dtype)
        return mx.broadcast_to(mx.squeeze(values, -1), layout.shape)


def written(base: Array, layout: Layout, view: Array) -> Array:
    """Return `base`, with the values of `view` in their places."""
    with for_scattering(base.dtype, view.dtype):
        place = _locate(base, layout, view.dtype)
        values = _as_units(mx.expand_dims(view, -1), place.unit)
        block = mx.transpose(mx.flip(values, place.backwards), place.order)
        units = mx.reshape(_as_units(base, place.unit), place.frame)
        native_set(units, place.key, mx.reshape(block, native_get(units, place.key).shape))
        return mx.reshape(_from_units(mx.flatten(units), base.dtype), base.shape)


class _Place(NamedTuple):
    """A view as a block of its base: `_as_units(base, unit).reshape(frame)[key]`."""

    unit: DType
    frame: tuple[int, ...]
    key: tuple[Any, ...]
    #: The view's shape, with 1 for a broadcast axis, and a last axis for the units of an element.
    shape: list[int]
    #: Those axes, as the block orders them; and the ones that run backwards through it.
    order: list[int]
    backwards: list[int]


def _locate(base: Array, layout: Layout, dtype: DType) -> _Place:
    start = offset(layout)
    aligned = not any(n % layout.itemsize for n in (start, *layout.strides))
    # Bytes serve for any pair of dtypes, but have no derivatives.
    has_derivatives = dtype == base.dtype or (base.dtype, dtype) == (mx.complex64, mx.float32)
    unit = dtype if aligned and has_derivatives else mx.uint8
    strides = [stride // unit.size for stride in (*layout.strides, unit.size)]
    shape = [n if stride else 1 for n, stride in zip(layout.shape, layout.strides, strict=True)]
    shape.append(dtype.size // unit.size)
    order = sorted(range(len(shape)), key=lambda axis: -abs(strides[axis]))
    backwards = [axis for axis, stride in enumerate(strides) if stride < 0]
    start = start // unit.size + sum((shape[axis] - 1) * strides[axis] for axis in backwards)
    runs = _merged([(shape[axis], abs(strides[axis])) for axis in order if shape[axis] > 1])
    size = base.nbytes // unit.size
    frame, key = _by_slices(size, start, runs) or ((size,), (_by_indices(start, runs),))
    return _Place(unit, frame, key, shape, order, backwards)


def _merged(runs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Given counts and falling strides, join each run to the last if it fills that one's steps."""
    merged: list[tuple[int, int]] = []
    for count, stride in runs:
        if merged and merged[-1][1] == count * stride:
            count *= merged.pop()[0]
        merged.append((count, stride))
    return merged


def _by_slices(
    size: int, start: int, runs: list[tuple[int, int]]
) -> tuple[tuple[int, ...], tuple[Any, ...]] | None:
    """Find a shape for the base in which each run is a slice. That is quicker than indices."""
    frame, key = [], []
    for count, stride in (*runs, (1, 1)):
        inner = math.gcd(size, stride)
        first, start = divmod(start, inner)
        last = first + (count - 1) * stride // inner
        if last >= size // inner:
            return None
        frame.append(size // inner)
        key.append(slice(first, last + 1, stride // inner))
        size = inner
    return tuple(frame), tuple(key)


def _by_indices(start: int, runs: list[tuple[int, int]]) -> Array:
    indices = mx.array(start, mx.int64)
    for count, stride in runs:
        indices = mx.expand_dims(indices, -1) + mx.arange(count, dtype=mx.int64) * stride
    return indices


def _as_units(x: Array, unit: DType) -> Array:
    if unit == x.dtype:
        return x
    if unit == mx.float32:
        return mx.stack([mx.real(x), mx.imag(x)], axis=-1)
    return mx.view(mx.atleast_1d(x), unit)


def _from_units(units: Array, dtype: DType) -> Array:
    if units.dtype == dtype:
        return units
    if units.dtype == mx.float32:
        return adapter.arrays.join(*mx.unstack(mx.reshape(units, (-1, 2)), axis=1))
    return mx.view(units, dtype)
