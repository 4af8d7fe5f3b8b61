"""Calls whose operands differ in type: Python scalars, indices of every dtype, and mixed dtypes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp_conformance._hard.calls import Calls
from ctp_conformance._hard.variations import Call, Data, call

_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
_BINARY = (*_COMPARISONS, "add", "subtract", "multiply", "maximum", "minimum", "bitwise_and")
_DIVISIONS = ("floor_divide", "remainder")


def _scalars(d: Data) -> list[tuple[int, bool]]:
    """Return Python integers, each with whether the dtype cannot hold it."""
    if d.dtype not in _dtypes.INTEGER:
        return [(3, False), *([(2**40, False), (2**70, True)] if d.dtype == "float32" else [])]
    low, high = _dtypes.INTEGER_RANGE[d.dtype]
    return [
        (high, False),
        (low or 1, False),
        (high + 1, True),
        (low - 1, True),
        (2 * high + 3, True),
    ]


def _with_scalar(name: str, d: Data) -> Iterator[Call]:
    x = d()
    if name in _DIVISIONS:
        x = np.where((x == 0) | (x == -1), np.ones_like(x), x)
    for value, outside in _scalars(d):
        forms: dict[str, Any] = {
            "where": [(x > 1, x, value), (x > 1, value, x)],
            "clip": [(x, value) if value < 0 else (x, None, value)],
            "searchsorted": [(np.sort(x), value)],
            "isin": [(x, value), (value, x)],
            "full_like": [(x, value)],
        }
        for args in forms.get(name, [(x, value), (value, x)]):
            yield Call(args, may_refuse=outside)


def _with_indices(name: str, d: Data) -> Iterator[Call]:
    for dtype in _dtypes.INTEGER:
        low, high = _dtypes.INTEGER_RANGE[dtype]
        # The axis is longer than the small dtypes can count.
        indices = np.array([0, min(high, 299), max(low, -300), -1 if low else 1], dtype)
        if name == "take":
            yield call(d(), indices, axis=0)
        elif name == "take_along_axis":
            yield call(d(), indices.reshape(2, 2), axis=0)
        elif name == "repeat":
            yield call(d((3,)), np.array([127, 0, 127], dtype))
        else:
            table = d((100,))
            yield call(table, d((4,)), sorter=np.argsort(table).astype(dtype))


_INTEGER_PAIRS = [("int8", "uint8"), ("uint16", "int16"), ("uint32", "int32"), ("int8", "int32")]
_INTEGER_PAIRS += [("uint8", "uint32"), ("int64", "uint32")]
_FLOATING_PAIRS = [("float32", "float64"), ("complex64", "float32"), ("float64", "complex64")]


def _mixed(name: str, d: Data) -> Iterator[Call]:
    for pair in _INTEGER_PAIRS if d.dtype == "int32" else _FLOATING_PAIRS:
        x, y = (replace(d, dtype=dtype)() for dtype in pair)
        forms: dict[str, Any] = {
            "where": [(x.real > 1, x, y)],
            "concat": [((x, y),)],
            "stack": [((x, y),)],
            "searchsorted": [(np.sort(x), y)],
            "result_type": [(x.dtype, y.dtype), (y, x)],
            **{product: [(x, y)] for product in ("matmul", "vecdot", "linalg.outer")},
        }
        for args in forms.get(name, [(x, y), (x, np.asarray(y[0])), (np.asarray(x[0]), y)]):
            yield Call(args, result=_dtypes.promote(*pair))
    if d.dtype == "int32" and name in ("isin", "searchsorted"):
        # 8193 is 8192 in half precision.
        table, value = np.arange(40, dtype="float16") + np.float16(8160), np.array([8193], "int32")
        yield Call((table, value) if name == "searchsorted" else (value, table), may_refuse=True)


SCALAR_CALLS: dict[str, Calls] = {
    name: partial(_with_scalar, name)
    for name in (*_BINARY, *_DIVISIONS, "where", "clip", "searchsorted", "isin", "full_like")
}
INDEX_CALLS: dict[str, Calls] = {
    name: partial(_with_indices, name)
    for name in ("take", "take_along_axis", "repeat", "searchsorted")
}
MIXED_CALLS: dict[str, Calls] = {
    name: partial(_mixed, name)
    for name in (
        *_BINARY,
        "where",
        "concat",
        "stack",
        "searchsorted",
        "isin",
        "result_type",
        "matmul",
        "vecdot",
        "linalg.outer",
    )
}
