"""Dask's shapes, and its way to and from memory: out of it computes, into it chunks."""

import math
import uuid
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import accumulate
from typing import Any

import array_api_compat.dask.array as compat
import dask
import dask.array as da
import numpy as np

from ctp import _adapter_api as api
from ctp._adapter_api import Array, Device, Gap, Host, host_memory, transfer
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask._deviations import DEVIATIONS, GAPS, UNPATCHED
from ctp_adapters.dask._evaluation import evaluate
from ctp_adapters.dask._private import meta_of
from ctp_adapters.dask._rows import Rows
from ctp_adapters.numpy import adapter as numpy_adapter
from ctp_adapters.numpy._adapter import NumPyDTypes, NumPyLikeArrays


def _chunk(elements: Callable[..., Array], offset: int, shape: tuple[int, ...], dtype: str) -> Any:
    def shifted(adapter: Any, device: Device, start: int, stop: int) -> Array:
        return elements(adapter, device, offset + start, offset + stop)

    return numpy_adapter.transforms.tabulate(shifted, shape, dtype, None)


class _Library(api.Library):
    array_types = (da.Array,)
    deviations = DEVIATIONS

    def gaps(self, device: Device) -> Sequence[Gap]:
        return GAPS if self.state() else (*GAPS, UNPATCHED)

    def version(self) -> str:
        return dask.__version__

    def state(self) -> Hashable:
        return hasattr(da.Array, "__dlpack__")  # Whether `ctp.patch` is in force.


class _Arrays(NumPyLikeArrays):
    def shape(self, x: Array) -> tuple[Any, ...]:
        return tuple([int(n) if n == n else None for n in x.shape])  # An unknown size is NaN.

    def from_python(self, data: Any, dtype: str, device: Device) -> Array:
        return self.adapter.memory.share(
            np.asarray(data, self.adapter.dtypes.native(dtype)), device
        )

    def slice(self, x: Array, slices: tuple[Any, ...]) -> Array:
        # For whole axes Dask returns the array itself, which an assignment would then change.
        result = chunks.tidy(x)[slices]
        return result.copy() if result is x else result


class _Memory(api.Memory):
    writes_in_place = False

    def to_host(self, x: Array) -> Host:
        blocks = dask.compute(*x.to_delayed().flat)
        blocks = [transfer(np.asarray(b) if np.isscalar(b) else b, numpy_adapter) for b in blocks]
        # The blocks' own shapes, since Dask may not know them in advance.
        grid = np.arange(len(blocks)).reshape(x.numblocks)
        edges = []
        for axis in range(x.ndim):
            line = grid[tuple(slice(None) if i == axis else 0 for i in range(x.ndim))]
            edges.append([0, *accumulate(blocks[i].shape[axis] for i in line)])
        array = host_memory.aligned_empty(
            tuple(e[-1] for e in edges), self.adapter.dtypes.name(x.dtype)
        )
        for index, block in zip(np.ndindex(*x.numblocks), blocks, strict=True):
            array[tuple(slice(e[i], e[i + 1]) for e, i in zip(edges, index, strict=True))] = block
        return Host(array, copied=True)

    def obstacle(self, host: Any, device: Device) -> str | None:
        return "it reads its chunks later, when the source may have changed"

    def share(self, host: Any, device: Device) -> Array:
        return chunks.from_host(host)


def _checked(block: Any, check: Callable[[Any], object]) -> Any:
    if isinstance(block, np.ndarray | np.generic):
        check(np.asarray(np.ma.filled(block, 0)))
    return block


class _Transforms(api.Transforms):
    evaluate = staticmethod(evaluate)
    chunks = Rows()

    def is_readable(self, x: Array) -> bool:
        return False

    def checked(self, x: Array, check: Callable[[Any], object]) -> Array:
        return x.map_blocks(_checked, check, meta=meta_of(x))

    def eagerly(self) -> AbstractContextManager[object]:
        # A probe is too small to send to a cluster.
        return dask.config.set(scheduler="synchronous")

    def check_room(self, shape: tuple[int, ...], dtype: str, device: Device) -> None:
        size = math.prod(shape) * np.dtype(self.adapter.dtypes.native(dtype)).itemsize
        chunks.check_count(size // chunks.usual_size())

    def tabulate(
        self, elements: Callable[..., Array], shape: tuple[int, ...], dtype: str, device: Device
    ) -> Array:
        native, size = self.adapter.dtypes.native(dtype), math.prod(shape)
        if size <= 1:
            return self.adapter.memory.share(_chunk(elements, 0, shape, dtype), device)
        # Each chunk is one run of the flat array: whole along the last axes, thin along the first.
        room = max(1, chunks.usual_size() // np.dtype(native).itemsize)
        sides: list[int] = []
        for n in reversed(shape):
            sides.insert(0, max(1, min(n, room)))
            room //= n
        layout = da.core.normalize_chunks(tuple(sides), shape)
        name = f"generate-{uuid.uuid4().hex}"
        graph = {}
        for index in np.ndindex(*map(len, layout)):
            start = int(np.ravel_multi_index(tuple(np.multiply(index, sides)), shape))
            block = tuple(c[i] for c, i in zip(layout, index, strict=True))
            graph[name, *index] = (partial(_chunk, elements, start, block, dtype),)
        return da.Array(graph, name, layout, meta=chunks.blank(len(shape), native))


xp = api.NamespaceModule("dask.array", "dask", compat, da)
adapter = api.Adapter(
    "dask",
    xp,
    library=_Library,
    devices=api.OneCpu,
    dtypes=NumPyDTypes,
    arrays=_Arrays,
    memory=_Memory,
    transforms=_Transforms,
)
kit = api.toolkit_of(adapter)
