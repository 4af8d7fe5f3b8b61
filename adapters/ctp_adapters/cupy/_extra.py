"""The rows of `ctp.extra` and `ctp.special`."""

from functools import partial
from importlib import import_module

import cupy as cp

from ctp._adapter_api import Array
from ctp._portable import kernels
from ctp_adapters.cupy._adapter import xp

#: The dtypes that `ufunc.at` takes for each of add, minimum and maximum.
_ATOMIC = ("int32", "uint32", "uint64", "float32", "float64")
_SPECIAL = ("digamma", "erf", "erfc", "erfinv", "expit", "gammaln", "ndtri")


def _update(x: Array, rows: Array, values: Array, operation: str) -> Array:
    result, values = x.copy(), cp.broadcast_to(values, (rows.size, *x.shape[1:]))
    if operation == "set":
        result[rows] = values
    else:
        getattr(cp, operation).at(result, rows, values)
    return result


def _scatter(x: Array, rows: Array, values: Array, *, operation: str, drops: bool) -> Array:
    if x.dtype == cp.int64 and operation == "add":  # Unsigned, the sums have the same bits.
        x, values = x.astype(cp.uint64), values.astype(cp.uint64)
        return _scatter(x, rows, values, operation="add", drops=drops).astype(cp.int64)
    # It has no product, and its extremes may pass over a NaN.
    exact = operation == "add" or (operation != "multiply" and x.dtype.kind != "f")
    if rows.size >= 2**31 or (operation != "set" and not (exact and x.dtype.name in _ATOMIC)):
        return NotImplemented
    return kernels.scatter(xp, _update, x, rows, values, operation=operation, drops=drops)


def _solve_triangular(a: Array, b: Array, *, upper: bool, unit_diagonal: bool) -> Array:
    if a.ndim > 2 or b.ndim > 2:
        return NotImplemented
    solve = import_module("cupyx.scipy.linalg").solve_triangular
    return solve(a, b, lower=not upper, unit_diagonal=unit_diagonal)


def _special(name: str, x: Array) -> Array:
    return getattr(import_module("cupyx.scipy.special"), name)(x)


ROWS = kernels.rows_for(
    {
        "extra.at.scatter": _scatter,
        "extra.at.slices": partial(kernels.replace_slices, xp),
        "extra.sliding_windows": partial(kernels.strided_windows, cp.lib.stride_tricks.as_strided),
        "extra.solve_triangular": _solve_triangular,
        **{f"special.{name}": partial(_special, name) for name in _SPECIAL},
    }
)
