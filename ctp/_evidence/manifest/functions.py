"""The standard's main namespace, apart from the elementwise functions."""

from typing import Any

from ctp._base.dtypes import ALL, BITS, FLOATING, INTEGER, NUMERIC, REAL, REAL_FLOATING, STANDARD
from ctp._evidence.manifest.model import DEVICE, DTYPE, Index, Mask, define, with_all_digits

M = [[1, 0, 3], [4, 5, 0]]
T = [[1, 4], [0, 5], [3, 0]]
V = [3, 0, 2]
SQUARE = [[1, 2], [3, 4]]
ZEROS, ONES = [[0, 0, 0], [0, 0, 0]], [[1, 1, 1], [1, 1, 1]]
REPEATS = [1, 0, 1]
NEW: dict[str, Any] = {"dtype": DTYPE, "device": DEVICE}
PYTHON: dict[str, Any] = {"result": "python"}


def _zeroed(x: Any, xp: Any) -> Any:
    return xp.zeros_like(x)


def _info_has_the_dtype(backend: Any, dtype: str, native: Any) -> bool:
    return backend._xp.__array_namespace_info__().dtypes(device=backend._device)[dtype] == native


def _bits(function: str) -> Any:
    def call(backend: Any, dtype: str, native: Any) -> bool:
        parts = 2 if dtype.startswith("complex") else 1
        return getattr(backend._xp, function)(native).bits * parts == BITS[dtype]

    return call


CREATION = (
    define("arange", "A", REAL, (1, 7, 2), [1, 3, 5], **NEW),
    define("asarray", "A", ALL, (M,), M, degree=1),
    define("empty", "A", ALL, ((2, 3),), ZEROS, pick=_zeroed, **NEW),
    define("empty_like", "A", ALL, (M,), ZEROS, pick=_zeroed),
    define("eye", "A", ALL, (2, 3), [[0, 1, 0], [0, 0, 1]], k=1, **NEW),
    define("from_dlpack", "A", STANDARD, (M,), M, degree=1),
    define("full", "A", ALL, ((2, 3), True), ONES, **NEW),
    define("full_like", "A", ALL, (M, True), ONES),
    define("linspace", "A", FLOATING, (0, 1, 5), [0, 0.25, 0.5, 0.75, 1], **NEW),
    define("meshgrid", "A", NUMERIC, ([1, 2], [3]), ([[1, 2]], [[3, 3]]), degree=1),
    define("ones", "A", ALL, ((2, 3),), ONES, **NEW),
    define("ones_like", "A", ALL, (M,), ONES),
    define("tril", "A", ALL, (SQUARE,), [[1, 0], [3, 4]], degree=1),
    define("triu", "A", ALL, (SQUARE,), [[1, 2], [0, 4]], degree=1),
    define("zeros", "A", ALL, ((2, 3),), ZEROS, **NEW),
    define("zeros_like", "A", ALL, (M,), ZEROS),
    define(
        "__array_namespace_info__",
        "A",
        STANDARD,
        (DTYPE,),
        True,
        call=_info_has_the_dtype,
        **PYTHON,
    ),
)

MANIPULATION = (
    define("broadcast_arrays", "B", ALL, ([1], [0, 2]), ([1, 1], [0, 2]), degree=1),
    define("broadcast_shapes", "B", ALL, ((2, 1), (3,)), (2, 3), **PYTHON),
    define("broadcast_to", "B", ALL, (V, (2, 3)), [V, V], degree=1),
    define("concat", "B", ALL, ((V, [1]),), [3, 0, 2, 1], degree=1),
    define("expand_dims", "B", ALL, (V,), [[3], [0], [2]], degree=1, axis=1),
    define("flip", "B", ALL, (M,), [[3, 0, 1], [0, 5, 4]], degree=1, axis=1),
    define("moveaxis", "B", ALL, (M, 0, 1), T, degree=1),
    define("permute_dims", "B", ALL, (M, (1, 0)), T, degree=1),
    define("repeat", "B", ALL, ([1, 0], 2), [1, 1, 0, 0], degree=1),
    define("reshape", "B", ALL, (M, (3, 2)), [[1, 0], [3, 4], [5, 0]], degree=1),
    define("roll", "B", ALL, (V, 1), [2, 3, 0], degree=1),
    define("squeeze", "B", ALL, ([V],), V, degree=1, axis=0),
    define("stack", "B", ALL, (tuple(M),), T, degree=1, axis=1),
    define("tile", "B", ALL, (V, (2,)), V + V, degree=1),
    define("unstack", "B", ALL, (M,), tuple(M), degree=1),
    define("take", "B", ALL, (V, Index([1, 0, -1])), [0, 3, 2], degree=1),
    define("take_along_axis", "B", ALL, (M, Index([[1], [0]])), [[0], [4]], degree=1),
)

PRODUCTS = (
    with_all_digits(define("matmul", "C", NUMERIC, (M, T), [[10, 4], [4, 41]], degree=2)),
    define("matrix_transpose", "C", ALL, (M,), T, degree=1),
    with_all_digits(
        define("tensordot", "C", NUMERIC, (M, T), [[10, 4], [4, 41]], degree=2, axes=1)
    ),
    define("vecdot", "C", FLOATING, (M, V), [9, 12], degree=0),
)

DATA_TYPES = (
    define("astype", "D", ALL, (Mask([True, False]), DTYPE), [1, 0]),
    define("can_cast", "D", ALL, (DTYPE, DTYPE), True, **PYTHON),
    define("finfo", "D", FLOATING, (DTYPE,), True, call=_bits("finfo"), **PYTHON),
    define("iinfo", "D", INTEGER, (DTYPE,), True, call=_bits("iinfo"), **PYTHON),
    define("isdtype", "D", NUMERIC, (DTYPE, "numeric"), True, **PYTHON),
    define("result_type", "D", ALL, (V, DTYPE), [0], pick=lambda d, xp: xp.zeros(1, dtype=d)),
)

SEARCHING_AND_SETS = (
    define("argmax", "E", REAL, (M,), [2, 1], result="index", axis=1),
    define("argmin", "E", REAL, (M,), [1, 2], result="index", axis=1),
    define("count_nonzero", "E", ALL, (M,), [2, 1, 1], result="index", degree=0, axis=0),
    define("nonzero", "E", ALL, (M,), ([0, 0, 1, 1], [0, 2, 0, 1]), result="index", degree=0),
    define("searchsorted", "E", REAL, ([1, 3, 5], [3, 6]), [1, 3], result="index"),
    define("where", "E", ALL, (Mask([True, False]), [1, 2], [3, 0]), [1, 0], degree=1),
    define("isin", "E", INTEGER, (V, [2, 3]), [1, 0, 1], result="bool"),
    define(
        "unique_all",
        "E",
        ALL,
        (REPEATS,),
        ([0, 1], [1, 0], [1, 0, 1], [1, 2]),
        result=("same", "index", "index", "index"),
    ),
    define("unique_counts", "E", ALL, (REPEATS,), ([0, 1], [1, 2]), result=("same", "index")),
    define("unique_inverse", "E", ALL, (REPEATS,), ([0, 1], [1, 0, 1]), result=("same", "index")),
    define("unique_values", "E", ALL, ([2, 2],), [2], degree=1),
    define("argsort", "E", REAL, ([2, 1, 2, 0],), [0, 2, 1, 3], result="index", descending=True),
    define("sort", "E", REAL, (M,), [[0, 1, 3], [0, 4, 5]]),
)

STATISTICS = (
    define("cumulative_prod", "E", NUMERIC, ([2, 3, 4],), [2, 6, 24], result="widened"),
    define("cumulative_sum", "E", NUMERIC, (V,), [3, 3, 5], result="widened", degree=1),
    define("max", "E", REAL, (M,), [3, 5], axis=1),
    define("mean", "E", FLOATING, (M,), [2.5, 2.5, 1.5], degree=1, axis=0),
    define("min", "E", REAL, (M,), [1, 0, 0], axis=0),
    define("prod", "E", NUMERIC, (SQUARE,), [3, 8], result="widened", degree=2, axis=0),
    define("std", "E", REAL_FLOATING, ([0, 6],), 18**0.5, correction=1),
    define("sum", "E", NUMERIC, (M,), [4, 9], result="widened", degree=1, axis=1),
    define("var", "E", REAL_FLOATING, ([0, 6],), 9),
    define("all", "E", ALL, (M,), [1, 0, 0], result="bool", degree=0, axis=0),
    define("any", "E", ALL, ([[0, 0], [0, 2]],), [0, 1], result="bool", degree=0, axis=1),
    define("diff", "E", NUMERIC, ([1, 3, 7],), [2, 4], degree=1),
)

OPERATIONS = CREATION + MANIPULATION + PRODUCTS + DATA_TYPES + SEARCHING_AND_SETS + STATISTICS
