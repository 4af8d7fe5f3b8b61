"""Set functions. Dask's `unique` takes NaNs for equal, and quadratic time.

Each chunk is summarised in a table of its distinct values, and only the tables meet in one chunk.
"""

import math
from typing import Any

import numpy as np

from ctp._adapter_api import Array, UniqueAllResult, UniqueCountsResult, UniqueInverseResult
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask._blocks import bare, blockwise
from ctp_adapters.dask._creation import lazy
from ctp_adapters.dask._manipulation import flatten, unflatten
from ctp_adapters.dask._searching import positions


def _row(dtype: Any) -> Any:
    return np.dtype([("value", dtype), ("first", np.intp), ("count", np.intp)])


def _summary(values: Any, places: Any, counts: Any = 1) -> Any:
    """Return each distinct value, sorted, with its first place and the sum of its counts."""
    distinct, first, inverse = np.unique(values, True, True, equal_nan=False)
    table = np.zeros(len(distinct), _row(values.dtype))
    table["value"], table["first"] = distinct, places[first]
    np.add.at(table["count"], inverse, counts)
    return table


def _merged(tables: Any) -> Any:
    return _summary(tables["value"], tables["first"], tables["count"])


def _table(name: str, flat: Array) -> Array:
    row = _row(flat.dtype)
    operands = (flat, [0]), (positions(flat), [0])
    unknown = {0: (math.nan,) * flat.numblocks[0]}
    tables = blockwise(name, _summary, [0], row, *operands, adjust_chunks=unknown)
    return blockwise(name, _merged, [0], row, (chunks.whole(name, tables, [0]), [0]))


def _look_up(values: Any, places: Any, table: Any) -> Any:
    table = bare(table)
    rows = np.searchsorted(table["value"], values)
    # A NaN equals nothing, so it is found by its place.
    if (lone := values != values).any():
        order = np.argsort(table["first"])
        rows[lone] = order[np.searchsorted(table["first"], places[lone], sorter=order)]
    return rows


def _inverse(x: Array, flat: Array, table: Array) -> Array:
    operands = (flat, [0]), (positions(flat), [0]), (table, [1])
    rows = blockwise("inverse", _look_up, [0], np.intp, *operands, align_arrays=False)
    return unflatten(rows, x)


def unique_all(x: Array, /) -> UniqueAllResult:
    flat = flatten(x := lazy(x))
    table = _table("unique_all", flat)
    return UniqueAllResult(table["value"], table["first"], _inverse(x, flat, table), table["count"])


def unique_counts(x: Array, /) -> UniqueCountsResult:
    table = _table("unique_counts", flatten(lazy(x)))
    return UniqueCountsResult(table["value"], table["count"])


def unique_inverse(x: Array, /) -> UniqueInverseResult:
    flat = flatten(x := lazy(x))
    table = _table("unique_inverse", flat)
    return UniqueInverseResult(table["value"], _inverse(x, flat, table))


def unique_values(x: Array, /) -> Array:
    return _table("unique_values", flatten(lazy(x)))["value"]
