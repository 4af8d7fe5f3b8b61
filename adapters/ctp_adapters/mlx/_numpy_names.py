"""Functions beyond the standard that SciPy looks for, and expects to be as NumPy's are."""

from typing import Any

import mlx.core as mx

import ctp
from ctp._adapter_api import Array
from ctp._portable import keys
from ctp_adapters.mlx._adapter import kit
from ctp_adapters.mlx._creation import asarray
from ctp_adapters.mlx._dtypes import HALVES, result_type
from ctp_adapters.mlx._streams import for_scattering
from ctp_adapters.mlx.patch import aliases


def put_along_axis(
    x: Array, /, indices: Array, values: Any, axis: int | None = None, **options: Any
) -> Array:
    """Return `x` with values put at indices. Under `ctp.patch`, also write them to `x`."""
    if not aliases.tracking:
        return mx.put_along_axis(x, indices, values, axis, **options)
    indices, length = asarray(indices), x.size if axis is None else x.shape[axis]
    if keys.check_range(kit, indices, length, axis or 0) is None:
        indices = keys.clamped(kit, indices, length)[0]
    with for_scattering(x.dtype):
        result = mx.put_along_axis(x, indices, asarray(values, dtype=x.dtype), axis, **options)
    x[...] = result
    return result


def convolve(a: Array, v: Array, /, mode: str = "full", **options: Any) -> Array:
    """The convolution of two vectors. MLX's own has only half and single precision."""
    if result_type(a, v) in (*HALVES, mx.float32) or not a.ndim == v.ndim == 1:
        return mx.convolve(a, v, mode, **options)
    longer, shorter = (v, a) if v.size > a.size else (a, v)
    return ctp.extra.convolve(longer, shorter, mode=mode)
