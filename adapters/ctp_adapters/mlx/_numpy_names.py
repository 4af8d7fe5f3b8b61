"""Functions beyond the standard that SciPy looks for, and expects to be as NumPy's are."""

from functools import reduce
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array
from ctp_adapters.mlx import _aliases as aliases
from ctp_adapters.mlx._creation import asarray
from ctp_adapters.mlx._dtypes import REAL_FLOATS, result_type
from ctp_adapters.mlx._manipulation import in_range
from ctp_adapters.mlx._streams import for_scattering


def put_along_axis(
    x: Array, /, indices: Array, values: Any, axis: int | None = None, **options: Any
) -> Array:
    """Return `x` with values put at indices. Under `ctp.patch`, also write them to `x`."""
    if not aliases.tracking:
        return mx.put_along_axis(x, indices, values, axis, **options)
    indices = in_range(asarray(indices), x.size if axis is None else x.shape[axis])
    with for_scattering(x.dtype):
        result = mx.put_along_axis(x, indices, asarray(values, dtype=x.dtype), axis, **options)
    x[...] = result
    return result


def convolve(a: Array, v: Array, /, mode: str = "full", **options: Any) -> Array:
    """The convolution of two vectors, of any dtype."""
    dtype = result_type(a, v)
    if dtype in REAL_FLOATS - {mx.float64}:
        return mx.convolve(a, v, mode, **options)
    if not (a.ndim == v.ndim == 1 and a.size and v.size):
        raise ValueError(f"convolve needs vectors with elements, not {a.shape} and {v.shape}.")
    a, v = (v, a) if v.size > a.size else (a, v)
    n, m = a.size, v.size
    cuts = {"full": (0, n + m - 1), "same": ((m - 1) // 2, n), "valid": (m - 1, n - m + 1)}
    if mode not in cuts:
        raise ValueError(f"mode is 'full', 'same' or 'valid', not {mode!r}.")
    start, length = cuts[mode]
    full = reduce(mx.add, (mx.pad(a * v[i], (i, m - 1 - i)) for i in range(m)))
    return full[start : start + length].astype(dtype)
