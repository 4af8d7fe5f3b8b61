"""`associative_scan`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ctp._backends.lookup import adapter_of
from ctp._base import trees
from ctp._base.errors import DTypeError, RefusedError, ShapeError
from ctp._base.types import Array
from ctp._portable import arguments
from ctp._transforms.batching import move_axis
from ctp._transforms.blocks import on_block
from ctp._transforms.calling import Caller, Words, calling
from ctp._transforms.operands import Operands, traced
from ctp._transforms.results import unshared

Combine = Callable[[Sequence[Array], Sequence[Array]], list[Array]]


def associative_scan(combine: Callable[[Any, Any], Any], xs: Any, axis: Any, reverse: bool) -> Any:
    if not callable(combine):
        raise RefusedError(f"Expected a function, not {combine!r:.60}.")
    given = Operands(xs)
    adapter = given.adapter
    if adapter is None or not given.has_only_arrays():
        raise DTypeError("xs is a tree of arrays. Make one of a list with ctp.tensor.")
    axes = [arguments.axes_of(arguments.integers(axis, "axis"), x.ndim)[0] for x in given.arrays]
    arrays = [move_axis(adapter, x, a, 0) for x, a in zip(given.drop_arrays(), axes, strict=True)]
    lengths = {adapter.arrays.shape(x)[0] for x in arrays}
    if len(lengths) > 1:
        raise ShapeError(f"The arrays of xs must have one length along the axis, not {lengths}.")
    arrays = [adapter.xp.flip(x, axis=0) for x in arrays] if reverse else arrays
    flat, tracer = _Flat(combine, given, axes), adapter.transforms.tracer
    if (chunks := adapter.transforms.chunks) is not None:
        results = chunks.scan(partial(_scan_chunk, flat), partial(_join_chunks, flat), arrays)
    elif tracer and tracer.loops:
        whole = partial(flat, Caller(None))
        results = tracer.loops.associative_scan(partial(traced, "scan", adapter, whole), arrays)
    else:
        results = _scan_chunk(flat, arrays)
    results = [adapter.xp.flip(x, axis=0) for x in results] if reverse else results
    results = [move_axis(adapter, x, 0, a) for x, a in zip(results, axes, strict=True)]
    return given.with_arrays(unshared(results))


class _Flat:
    """Combines lists of arrays that have the axis first, and checks the result."""

    def __init__(self, combine: Callable[[Any, Any], Any], given: Operands, axes: Any) -> None:
        self.combine, self._axes = combine, axes
        self._structure, self._places, self._size = given.structure, given.places, len(given.leaves)

    def __call__(self, caller: Caller, earlier: Sequence[Array], later: Sequence[Array]) -> Any:
        adapter, count = adapter_of(later[0]), len(later)
        if later[0].shape[0] == 0:
            return list(later)
        pairs = zip([*earlier, *later], self._axes * 2, strict=True)
        arrays = [move_axis(adapter, x, 0, axis) for x, axis in pairs]
        result = caller.call(
            lambda a: self.combine(self._tree(a[:count]), self._tree(a[count:])), arrays
        )
        leaves = trees.leaves_like(self._structure, result, "The result of combine")
        results = [leaves[place] for place in self._places]
        for x, like in zip(results, arrays, strict=False):
            if (shape := getattr(x, "shape", None)) != like.shape:
                raise ShapeError(
                    f"combine must keep the shapes, but made {like.shape} into {shape}."
                )
            if x.dtype != like.dtype:
                raise DTypeError(
                    f"combine must keep the dtypes, but made {like.dtype} into {x.dtype}."
                )
        results = [on_block(adapter, x) for x in results]
        return [move_axis(adapter, x, a, 0) for x, a in zip(results, self._axes, strict=True)]

    def _tree(self, arrays: Sequence[Array]) -> Any:
        placed = dict(zip(self._places, arrays, strict=True))
        return trees.unflatten(self._structure, map(placed.get, range(self._size)))


def _scan_chunk(flat: _Flat, arrays: Sequence[Array]) -> list[Array]:
    adapter = adapter_of(arrays[0])
    with calling(adapter, Words(flat.combine)) as caller:
        return adapter.devices.routed(_by_pairs)(adapter.xp, partial(flat, caller), list(arrays))


def _join_chunks(flat: _Flat, before: Sequence[Array], arrays: Sequence[Array]) -> list[Array]:
    """Combine one row with each of the rows that follow it."""
    adapter = adapter_of(arrays[0])
    rows = [adapter.xp.broadcast_to(x, y.shape) for x, y in zip(before, arrays, strict=True)]
    with calling(adapter, Words(flat.combine)) as caller:
        return flat(caller, rows, arrays)


def _by_pairs(xp: Any, combine: Combine, arrays: list[Array]) -> list[Array]:
    """Scan the combined neighbours, and then fill in between: Ladner and Fischer (1980)."""
    if (n := arrays[0].shape[0]) < 2:
        return arrays
    half = n // 2
    pairs = combine([x[0 : n - 1 : 2, ...] for x in arrays], [x[1::2, ...] for x in arrays])
    odd = _by_pairs(xp, combine, pairs)
    if n == 2:
        return [xp.concat([x[:1, ...], y]) for x, y in zip(arrays, odd, strict=True)]
    count = (n - 1) // 2
    even = combine([y[:count, ...] for y in odd], [x[2::2, ...] for x in arrays])
    results = []
    for x, y, z in zip(arrays, odd, even, strict=True):
        middle = xp.reshape(xp.stack([y[:count, ...], z], axis=1), (2 * count, *x.shape[1:]))
        results.append(xp.concat([x[:1, ...], middle, *([y[count:, ...]] if half > count else [])]))
    return results
