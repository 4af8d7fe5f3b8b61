"""The functions of `ctp.extra` and `ctp.special`."""

import math
from dataclasses import replace
from typing import Any

from ctp import extra, special
from ctp._backends.lookup import namespace
from ctp._base.dtypes import FLOATING, NUMERIC, REAL, REAL_FLOATING
from ctp._base.types import Array
from ctp._evidence.manifest.model import Index, Operation, define

NAN, E = math.nan, math.e
SPREAD = [[1, NAN, 5], [2, 8, NAN]]
#: Its rows are swapped, to give [[1, 0], [1/2, 1]] @ [[2, 4], [0, 1]].
SQUARE, FACTORS = [[1, 3], [2, 4]], [[2, 4], [0.5, 1]]
#: Two quantiles of the normal distribution, and the probabilities below them.
SCORES = [-1, 0.5]
BELOW = [math.erfc(-z / math.sqrt(2)) / 2 for z in SCORES]


def _extra(name: str, dtypes: tuple[str, ...], *sample: Any, **more: Any) -> Operation:
    own = more.pop("own", getattr(extra, name))
    return replace(define(f"extra.{name}", "G", dtypes, *sample, **more), own=own)


def _special(name: str, args: tuple[Any, ...], expected: Any, **options: Any) -> Operation:
    operation = define(f"special.{name}", "G", REAL_FLOATING, args, expected, **options)
    return replace(operation, own=getattr(special, name))


def _at(x: Array, key: Any, values: Array, *, method: str = "add") -> Array:
    return getattr(extra.at(x)[key], method)(values)


def _bincount(x: Array, weights: Array, **options: Any) -> Array:
    return extra.bincount(x, weights=weights, **options)


def _square_root(a: Array) -> Array:
    return extra.matrix_function(a, namespace(a).sqrt)


def _lu_solve(lu: Array, pivots: Array, b: Array) -> Array:
    return extra.lu_solve((lu, pivots), b)


OPERATIONS = (
    _extra("at", NUMERIC, ([1, 2, 3], Index([2, 0, -1]), [4, 5, 6]), [6, 2, 13], degree=1, own=_at),
    _extra(
        "bincount",
        NUMERIC,
        (Index([2, 0, 2]), [1, 2, 3]),
        [2, 0, 4],
        degree=1,
        result="widened",
        own=_bincount,
        length=3,
    ),
    _extra(
        "histogram",
        REAL_FLOATING,
        ([0.5, 4, 3, 9],),
        ([1, 2], [0, 2, 4]),
        result=("index", "same"),
        bins=2,
        range=(0, 4),
    ),
    _extra("top_k", REAL, ([3, 9, 1, 5], 2), ([9, 5], [1, 3]), result=("same", "index")),
    _extra("quantile", REAL_FLOATING, ([4, 1, 2], 0.75), 3),
    _extra("median", REAL_FLOATING, ([10, 2, 3, 1],), 2.5),
    _extra("nanvar", REAL_FLOATING, (SPREAD,), [4, 9], axis=1),
    _extra("nanstd", REAL_FLOATING, (SPREAD,), [2, 3], axis=1),
    _extra("interp", REAL_FLOATING, ([1, 9], [0, 4], [10, 20]), [12.5, 20]),
    _extra("convolve", NUMERIC, ([1, 2, 3], [1, 10]), [1, 12, 23, 30], degree=2),
    _extra("einsum", NUMERIC, ("ij,kj->ki", SQUARE, [[1, 2]]), [[7, 10]], degree=2),
    _extra("solve_triangular", FLOATING, ([[2, 7], [1, 4]], [2, 9]), [1, 2], degree=0),
    _extra("lu_factor", FLOATING, (SQUARE,), (FACTORS, [1, 1]), result=("same", "index")),
    _extra("lu_solve", FLOATING, (FACTORS, Index([1, 1]), [7, 10]), [1, 2], own=_lu_solve),
    _extra("lstsq", FLOATING, ([[1, 0], [0, 1], [1, 1]], [0, 1, 4]), [1, 2], degree=0),
    _extra("cumulative_max", REAL, ([1, 3, 2, 5],), [1, 3, 3, 5]),
    _extra("cumulative_min", REAL, ([3, 1, 2, 0],), [3, 1, 1, 0]),
    _extra("cdist", REAL_FLOATING, ([[0, 1], [3, 5]], [[6, 9]]), [[10], [5]]),
    _extra("sliding_windows", REAL, ([1, 2, 3], 2), [[1, 2], [2, 3]]),
    _extra("expm", FLOATING, ([[1, 2], [0, 1]],), [[E, 2 * E], [0, E]]),
    _extra("matrix_function", FLOATING, ([[5, 4], [4, 5]],), [[2, 1], [1, 2]], own=_square_root),
    _special("logsumexp", ([[0, 1], [100, 100]],), [math.log(1 + E), 100 + math.log(2)], axis=1),
    _special("softmax", ([100, 101],), [1 / (1 + E), E / (1 + E)]),
    _special("log_softmax", ([100, 101],), [-math.log(1 + E), 1 - math.log(1 + E)]),
    _special("expit", ([0, -1],), [0.5, 1 / (1 + E)]),
    _special("logit", ([0.125, 0.5],), [-math.log(7), 0]),
    _special("xlogy", ([0, 2], [2, 3]), [0, math.log(9)]),
    _special("erf", ([0, -1],), [0, math.erf(-1)]),
    _special("erfc", ([0, -1],), [1, math.erfc(-1)]),
    _special("erfinv", ([0, math.erf(-0.5)],), [0, -0.5]),
    _special("ndtr", (SCORES,), BELOW),
    _special("log_ndtr", (SCORES,), [math.log(p) for p in BELOW]),
    _special("ndtri", (BELOW,), SCORES),
    _special("gammaln", ([0.5, 5],), [math.log(math.pi) / 2, math.log(24)]),
    _special("digamma", ([1, 2],), [-0.5772156649015329, 1 - 0.5772156649015329]),
    _special("betaln", ([1, 2], [9, 3]), [-math.log(9), -math.log(12)]),
    _special("gammainc", (2, [1, 3]), [1 - 2 / E, 1 - 4 / E**3]),
    _special("gammaincc", (2, [1, 3]), [2 / E, 4 / E**3]),
    _special("betainc", (2, 3, [0.25, 0.5]), [67 / 256, 11 / 16]),
)
