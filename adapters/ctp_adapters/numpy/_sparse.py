"""Sparse products by SciPy."""

import copy
from typing import Any

import numpy as np

from ctp._adapter_api import Array
from ctp._portable.sparse import once_for_indices
from ctp_adapters.numpy._special import scipy_module


def product(values: Array, rows: Array, columns: Array, x: Array, *, length: int) -> Array:
    if not scipy_module("sparse"):
        return NotImplemented
    matrix = copy.copy(_pattern(rows, columns, shape=(length, x.shape[0])))
    matrix.data = np.ascontiguousarray(values)
    return np.reshape(matrix @ x, (length, *x.shape[1:]))  # With one row, COO gives a scalar.


@once_for_indices
def _pattern(rows: Array, columns: Array, *, shape: tuple[int, int]) -> Any:
    """Choose the format that has the entries in their own order, so that no product moves them."""
    sparse, nothing = scipy_module("sparse"), np.broadcast_to(False, rows.shape)
    formats = (sparse.csr_array, rows, columns), (sparse.csc_array, columns, rows)
    for (make, outer, inner), length in zip(formats, shape, strict=True):
        if np.all(outer[1:] >= outer[:-1]):
            starts = np.searchsorted(outer, np.arange(length + 1, dtype=outer.dtype))
            starts = starts.astype(inner.dtype if outer.size < 2**31 else np.int64)
            matrix = make((nothing, inner.copy(), starts), shape=shape)
            matrix.check_format()  # The kernel trusts its indices.
            return matrix
    return sparse.coo_array((nothing, (rows.copy(), columns.copy())), shape=shape)
