"""Checking the arrays of a sparse matrix."""

import math
from typing import Any

from ctp._backends.lookup import find_adapter
from ctp._base import dtypes as _dtypes
from ctp._base.errors import BoundsError, ShapeError
from ctp._base.types import Array
from ctp._portable import arguments
from ctp._portable.dispatch import portable, toolkit_for
from ctp._portable.keys import signed_index
from ctp._portable.toolkit import Toolkit, as_option, is_array, require_dtype
from ctp._transfer.moves import transfer
from ctp._transforms.reading import read


class Shape(tuple[int, int]):
    """A tuple that is one leaf of a tree, so that no transformation makes arrays of its sizes."""

    __slots__ = ()


def shape_of(shape: Any) -> Shape:
    sizes = arguments.integers(shape, "shape")
    if len(sizes) != 2 or min(sizes) < 0:
        raise ShapeError(f"A sparse matrix has two sizes, neither negative, not shape {sizes}.")
    return Shape(sizes)


def values_of(kit: Toolkit, values: Any, like: Array) -> Array:
    if not is_array(values):
        values = kit.constant(as_option(values), None, like)  # type: ignore[arg-type]
    return kit.together(values, like)[0]


def require_vectors(kit: Toolkit, *arrays: Array) -> None:
    shapes = [kit.shape(x) for x in arrays]
    if any(len(shape) != 1 for shape in shapes) or len(set(shapes) - {(None,)}) > 1:
        raise ShapeError(f"Values and indices are vectors of one length, not of shapes {shapes}.")


def checked(
    kit: Toolkit, index: Any, length: int, like: Array, what: str, *, wraps: bool = False
) -> tuple[Array, Array | None]:
    """Return a private copy of indices, and in a trace a mask of those that were in range.

    They are int32 where that holds them, because every backend has it.
    """
    xp, owner = kit.xp, find_adapter(index)
    dtype = "int32" if length < 2**31 else "int64"
    if owner is None or (owner.memory.is_numpy and owner is not kit.adapter):
        host = toolkit_for(())
        array = host.xp.asarray(index)
        array = array if array.size else host.cast(array, dtype)
        array, _ = checked(host, array, length, array, what, wraps=wraps)
        return transfer(array, kit.adapter, kit.device(like)), None
    index = kit.together(index, like)[0]
    require_dtype(kit.dtype(index), _dtypes.INTEGER, what)
    index = (
        kit.cast(index, dtype)
        if _dtypes.holds(dtype, kit.dtype(index))
        else signed_index(kit, index)
    )
    index = xp.where(index < 0, index + length, index) if wraps else index
    if kit.adapter.transforms.chunks:
        return kit.cast(_in_range(kit, index, length=length, what=what), dtype), None
    if not _is_checked(kit, is_valid := (index >= 0) & (index < length), length, what):
        return kit.cast(xp.where(is_valid, index, 0), dtype), is_valid
    index = xp.astype(index, kit.adapter.dtypes.native_for(dtype, like), copy=True)
    if kit.adapter.memory.is_numpy:
        index.flags.writeable = False  # Index structures are built from it only once.
    return index, None


def _is_checked(kit: Toolkit, is_valid: Array, length: int, what: str) -> bool:
    if wrong := read(kit, kit.xp.count_nonzero(~is_valid)):
        raise BoundsError(f"Some {what} are out of range for a length of {length}.")
    return wrong is not None


@portable("sparse.in_range", compiled=False)
def _in_range(kit: Toolkit, index: Array, *, length: int, what: str) -> Array:
    """A lazy library does this to each chunk, when it computes."""
    _is_checked(kit, (index >= 0) & (index < length), length, what)
    return index


def spoiled(kit: Toolkit, values: Array, is_valid: Array | None) -> Array:
    """In a trace no error can be raised, so an entry that is out of range becomes NaN, or 0."""
    if is_valid is None:
        return values
    fill = math.nan if kit.dtype(values) in _dtypes.FLOATING else 0
    return kit.xp.where(is_valid, values, kit.full((), fill, values))
