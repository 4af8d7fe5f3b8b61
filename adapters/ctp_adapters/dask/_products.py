"""Products, on Dask's blocked ones."""

import math
from collections.abc import Sequence
from functools import partial
from string import ascii_letters
from typing import Any

import dask.array as da
import numpy as np

import ctp
from ctp._adapter_api import Array, DType
from ctp._portable.arguments import differ
from ctp._portable.products import LONG, check_matmul, contracted_axes
from ctp_adapters.dask import _statistics as statistics
from ctp_adapters.dask._alignment import aligned
from ctp_adapters.dask._blocks import bare, blockwise
from ctp_adapters.dask._creation import lazy
from ctp_adapters.dask._private import meta_of
from ctp_adapters.numpy._adapter import xp as host


def _operands(x1: Array, x2: Array) -> tuple[Array, Array, Any]:
    """Return the operands, and the dtype of their product."""
    x1, x2 = lazy(x1), lazy(x2)
    dtype = np.result_type(x1.dtype, x2.dtype)
    if dtype.itemsize == 2 and dtype.kind not in "iu":  # Half precision overflows at once.
        x1, x2 = x1.astype(np.float32), x2.astype(np.float32)
    return x1, x2, dtype


def matmul(x1: Array, x2: Array, /) -> Array:
    x1, x2, dtype = _operands(x1, x2)
    check_matmul(x1, x2)
    left = [*range(2 - x1.ndim, 0), "row", "inner"][-x1.ndim :]
    right = [*range(2 - x2.ndim, 0), "inner", "column"][: x2.ndim]
    x1, x2 = aligned((x1, left), (x2, right), summed=["inner"])
    if x2.ndim <= 2 and x1.numblocks[-1] == x2.numblocks[0] == 1:
        # There are no partial products to add up, so one task makes each chunk.
        *outer, inner = range(x1.ndim)
        columns = [x1.ndim] * (x2.ndim - 1)
        operands = (x1, [*outer, inner]), (x2, [inner, *columns])
        return blockwise("matmul", partial(_product, dtype), outer + columns, dtype, *operands)
    if x1.chunksize[-1] > LONG and dtype.char in "fF":  # Dask's leaves each chunk to NumPy's.
        first, second = "...ij" if x1.ndim > 1 else "j", "...jk" if x2.ndim > 1 else "j"
        return ctp.extra.einsum(f"{first},{second}", x1, x2).astype(dtype)
    x1, x2 = (x.map_blocks(_dense, meta=meta_of(x)) for x in (x1, x2))
    return da.matmul(x1, x2).astype(dtype)


def _product(dtype: DType, a: Any, b: Any) -> Any:
    return host.matmul(_dense(bare(a)), _dense(bare(b))).astype(dtype, copy=False)


def _dense(block: Any) -> Any:
    # A chunk of `ones` is one broadcast value. For that NumPy skips BLAS, and adds one by one.
    return np.ascontiguousarray(block) if 0 in block.strides else block


def tensordot(x1: Array, x2: Array, /, *, axes: int | Sequence[Any] = 2) -> Array:
    x1, x2, dtype = _operands(x1, x2)
    left, right = contracted_axes(x1, x2, axes)
    labels = [left[right.index(a)] if a in right else x1.ndim + a for a in range(x2.ndim)]
    x1, x2 = aligned((x1, range(x1.ndim)), (x2, labels), summed=left)
    if math.prod(x1.chunksize[a] for a in left) > LONG and dtype.char in "fF":
        first, second = ascii_letters[: x1.ndim], "".join(ascii_letters[a] for a in labels)
        subscripts = f"{first},{second}->{_unpaired(first + second)}"
        return ctp.extra.einsum(subscripts, x1, x2).astype(dtype)
    return da.tensordot(x1, x2, (left, right)).astype(dtype)


def _unpaired(letters: str) -> str:
    return "".join(letter for letter in letters if letters.count(letter) == 1)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    x1, x2, dtype = _operands(x1, x2)
    x1, x2 = (da.moveaxis(x, axis, -1) for x in (x1, x2))
    if differ(x1.shape[-1], x2.shape[-1]):
        raise ValueError(f"vecdot needs vectors of one length, not {x1.shape} and {x2.shape}.")
    x1, x2 = aligned(*[(x, range(-x.ndim, 0)) for x in (x1, x2)], summed=[-1])
    return statistics.sum((da.conj(x1) if x1.dtype.kind == "c" else x1) * x2, -1).astype(dtype)
