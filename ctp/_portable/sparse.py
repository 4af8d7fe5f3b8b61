"""Index structures for the libraries' sparse kernels."""

import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ctp._base.types import XP, Array
from ctp._portable.arrays import device_keyword
from ctp._portable.toolkit import Toolkit
from ctp._seam.table import Function

T = TypeVar("T")
#: So many additions to one float32 are within about 2e-5.
_LONGEST_ROW = 2048


def once_for_indices(build: Callable[..., T]) -> Callable[..., T]:
    """Keep `build(*arrays, **options)` while the arrays live. It must not refer to them.

    A matrix cannot keep it: transformations take the matrix apart, and pass on only its arrays.
    """
    kept: dict[Any, tuple[T, list[Any]]] = {}

    def remembered(*arrays: Array, **options: Any) -> T:
        key = (*map(id, arrays), *options.values())
        if (found := kept.get(key)) is None:
            watchers = [weakref.ref(x, lambda _: kept.pop(key, None)) for x in arrays]
            found = kept[key] = build(*arrays, **options), watchers
        return found[0]

    return remembered


@once_for_indices
def compressed_rows(
    rows: Array, columns: Array, *, xp: XP, shape: tuple[int, int]
) -> tuple[Array, Array, Array | None]:
    """Return the row starts and columns of strict CSR, and the slot there of each entry.

    The slots are `None` if the entries are in order and distinct already.
    """
    places, slots = xp.astype(rows, xp.int64) * shape[1] + columns, None
    if not xp.all(places[1:] > places[:-1]):
        places, slots = xp.unique_inverse(places)
    firsts = xp.arange(shape[0] + 1, dtype=xp.int64, **device_keyword(rows)) * shape[1]
    dtype = xp.int32 if max(places.shape[0], *shape) < 2**31 else xp.int64
    starts = xp.astype(xp.searchsorted(places, firsts), dtype)
    return starts, xp.astype(places % shape[1], dtype), slots


def accurately(kit: Toolkit, kernel: Function) -> Function:
    """For a kernel that adds a row one by one. If one is long, it gets double precision."""

    def product(values: Array, rows: Array, columns: Array, x: Array, *, length: int) -> Array:
        wide = dtype = kit.dtype(x)
        if dtype in ("float32", "complex64") and kit.is_readable(rows) and _has_long_row(rows):
            wide = kit.widest(dtype, x)
        result = kernel(kit.cast(values, wide), rows, columns, kit.cast(x, wide), length=length)
        return result if result is NotImplemented else kit.cast(result, dtype)

    return product


@once_for_indices
def _has_long_row(rows: Array) -> bool:
    return bool(np.bincount(np.asarray(rows)).max() > _LONGEST_ROW)
