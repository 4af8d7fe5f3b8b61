"""Operands that share an axis of unknown size.

Dask pairs their chunks by position, and NumPy then broadcasts each pair on its own. That is right
only if the chunks of each pair are equally long, which is checked here when they are computed.
"""

from collections import defaultdict
from collections.abc import Container, Sequence
from functools import partial
from typing import Any

import numpy as np

from ctp._adapter_api import Array, ShapeError
from ctp._portable.arguments import is_known
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask._blocks import bare, blockwise
from ctp_adapters.dask._private import meta_of

_WAY_OUT = "Call compute_chunk_sizes() on them first."


def broadcastable(*arrays: Array) -> list[Array]:
    """Return the operands of an elementwise function, whose last axes go together."""
    return aligned(*[(x, range(-x.ndim, 0)) for x in arrays])


def aligned(*operands: tuple[Array, Sequence[Any]], summed: Container[Any] = ()) -> list[Array]:
    """Return arrays whose axes of one label can be paired. The `summed` ones do not broadcast."""
    arrays = [x for x, _ in operands]
    if all(is_known(*x.shape) for x in arrays):
        return arrays
    places = defaultdict(list)
    for i, (x, labels) in enumerate(operands):
        for axis, label in enumerate(labels):
            if x.shape[axis] != 1 or label in summed:
                places[label].append((is_known(x.shape[axis]), x.numblocks[axis], i, axis))
    for label, shared in places.items():
        # The others follow an axis of known size, or else the one with the most chunks.
        *others, (_, _, leader, its_axis) = sorted(shared)
        for has_size, _, i, axis in others:
            if not has_size:
                arrays[i] = _follow(arrays[i], axis, arrays[leader], its_axis, label not in summed)
    return arrays


def _follow(x: Array, axis: int, leader: Array, its_axis: int, broadcasts: bool) -> Array:
    if is_known(size := leader.shape[its_axis]):
        x = chunks.whole("An operand of unknown size", x, [axis])
        return _with_size(x, axis, size, broadcasts)
    if broadcasts and x.numblocks[axis] == 1:
        return x if leader.numblocks[its_axis] == 1 else _with_size(x, axis, 1, broadcasts)
    if x.numblocks[axis] != leader.numblocks[its_axis]:
        raise ShapeError(f"Arrays of unknown size have different numbers of chunks. {_WAY_OUT}")
    if (x.name, axis) == (leader.name, its_axis):
        return x
    # One line of the leader's chunks has all the lengths.
    if leader.npartitions > leader.numblocks[its_axis]:
        leader = leader.blocks[(*[0] * its_axis, slice(None), *[0] * (leader.ndim - its_axis - 1))]
    labels = range(x.ndim)
    its_labels = [axis if a == its_axis else x.ndim + a for a in range(leader.ndim)]
    check, operands = partial(_as_long_as, axis, its_axis), ((x, labels), (leader, its_labels))
    return blockwise("align", check, labels, meta_of(x), *operands, align_arrays=False)


def _as_long_as(axis: int, its_axis: int, block: Any, other: Any) -> Any:
    if (m := block.shape[axis]) != (n := bare(other).shape[its_axis]):
        raise ShapeError(f"Arrays of unknown size have chunks of {m} and {n} elements. {_WAY_OUT}")
    return block


def _with_size(x: Array, axis: int, size: int, broadcasts: bool) -> Array:
    """Declare the size of an axis that is in one chunk."""
    labels, fit = range(x.ndim), partial(_fit, axis, size, broadcasts)
    return blockwise("align", fit, labels, meta_of(x), (x, labels), adjust_chunks={axis: size})


def _fit(axis: int, size: int, broadcasts: bool, block: Any) -> Any:
    if (n := block.shape[axis]) == size:
        return block
    if not (broadcasts and n == 1):
        raise ShapeError(f"An axis of unknown size has {n} elements, not {size}. {_WAY_OUT}")
    return np.repeat(block, size, axis)
