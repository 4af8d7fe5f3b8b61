"""Running the functions of ctp's NumPy namespace on chunks."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from operator import attrgetter
from typing import Any

import dask.array as da
import numpy as np
from dask.utils import is_arraylike

from ctp._adapter_api import STEPS, Array, DType
from ctp._portable.arguments import is_known
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.numpy._adapter import kit
from ctp_adapters.numpy._adapter import xp as host

Shape = tuple[Any, ...]


def task(name: str, /, **options: Any) -> Callable[..., Any]:
    """Return a NumPy function, such as "linalg.svd", in a form that reaches workers by name."""
    return partial(_call, name, **options)


def _call(name: str, /, *operands: Any, **options: Any) -> Any:
    return attrgetter(name)(host)(*map(bare, operands), **options)


def step(name: str, /, **options: Any) -> Callable[..., Any]:
    """Like `task`, for a step of `ctp.extra` or `ctp.special`, such as "extra.quantile"."""
    return partial(_call_step, STEPS[name].__module__, name, **options)


def _call_step(module: str, name: str, /, *operands: Any, **options: Any) -> Any:
    import_module(module)  # On a worker, this declares the step.
    return STEPS[name](kit, *map(bare, operands), **options)


def bare(block: Any) -> Any:
    """Take a chunk out of the lists that `da.blockwise` puts around it for each axis it drops."""
    while isinstance(block, list):
        (block,) = block
    return block


def blockwise(
    name: str,
    function: Callable[..., Any],
    labels: Sequence[Any],
    dtype: DType,
    *operands: tuple[Any, Sequence[Any] | None],
    **options: Any,
) -> Array:
    """`da.blockwise`, for operands paired with their labels, and a known dtype or meta."""
    flat = [part for x, own in operands for part in (x, None if own is None else tuple(own))]
    meta = dtype if is_arraylike(dtype) else chunks.blank(len(labels), dtype)
    return da.blockwise(function, tuple(labels), *flat, token=name, meta=meta, **options)


def on_last_axes(
    name: str, x: Array, rank: int, shapes: Sequence[Shape], /, **options: Any
) -> list[Array]:
    """Apply a function that needs the last `rank` axes whole, and treats the others as a batch.

    `shapes` are those of its results, without the batch.
    """
    # On a sample, so that a bad dtype or option is refused now, and not when computing.
    sample = task(name, **options)(np.empty((0, *[2] * rank), x.dtype))
    dtypes = [part.dtype for part in _parts(sample)]
    batch = range(x.ndim - rank)
    x = chunks.whole(name, x, range(len(batch), x.ndim))
    grown = max(math.prod(s) * d.itemsize for s, d in zip(shapes, dtypes, strict=True))
    x = _with_room(name, x, rank, grown)
    both = blockwise(name, task(name, **options), batch, object, (x, range(x.ndim)))
    results = []
    for position, (shape, dtype) in enumerate(zip(shapes, dtypes, strict=True)):
        added = {len(batch) + i: (n,) for i, n in enumerate(shape)}
        pick = partial(_part, position)
        results.append(
            blockwise(name, pick, [*batch, *added], dtype, (both, batch), new_axes=added)
        )
    return results


def _with_room(name: str, x: Array, rank: int, grown: float) -> Array:
    """Cut the batch finer, or refuse, if a result of `grown` bytes far outgrows its input."""
    batch = x.ndim - rank
    own = math.prod(x.shape[batch:]) * x.itemsize
    # Twice the input is what turning it complex takes.
    if not (is_known(grown, own) and grown > 2 * own):
        return x
    chunks.check_size(name, grown, chunks.limit())
    count = max(1, min(chunks.limit(), chunks.usual_size()) // int(grown))
    if not (is_known(*x.shape) and x.size and math.prod(x.chunksize[:batch]) > count):
        return x
    return x.rechunk(dict.fromkeys(range(batch), "auto"), block_size_limit=count * own)


def _parts(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _part(position: int, result: Any) -> Any:
    return _parts(result)[position]


def along_axis(name: str, x: Array, axis: int, length: Any, /, **options: Any) -> Array:
    """Apply a function that needs one axis whole, and gives it the size `length`."""
    (result,) = on_last_axes(name, da.moveaxis(x, axis, -1), 1, [(length,)], **options)
    return da.moveaxis(result, -1, axis)


def merged_in_tree(
    graph: dict[Any, Any], label: tuple[Any, ...], keys: Sequence[Any], merge: Any, most: int
) -> Sequence[Any]:
    """Add tasks that merge neighbours, `most` at a time, until no more than that are left."""
    while len(keys) > most:
        groups = [keys[i : i + most] for i in range(0, len(keys), most)]
        keys = [(*label, len(groups), i) for i in range(len(groups))]
        graph.update((key, (merge, *group)) for key, group in zip(keys, groups, strict=True))
    return keys
