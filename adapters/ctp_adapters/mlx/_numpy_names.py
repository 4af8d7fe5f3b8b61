"""Functions beyond the standard that NumPy has too, and that callers expect to be as its are."""

from typing import Any

import mlx.core as mx

import ctp
from ctp._adapter_api import Array
from ctp._portable import keys
from ctp._portable.arrays import along
from ctp_adapters.mlx._adapter import kit, xp
from ctp_adapters.mlx._creation import asarray
from ctp_adapters.mlx._dtypes import HALVES, result_type
from ctp_adapters.mlx._streams import for_scattering
from ctp_adapters.mlx.patch import aliases


def put_along_axis(
    x: Array, /, indices: Array, values: Any, axis: int | None = None, **options: Any
) -> Array:
    """Return `x` with values put at indices. Under `ctp.patch`, also write them to `x`."""
    flat, axis = (mx.flatten(x), 0) if axis is None else (x, axis)
    indices, length = asarray(indices), flat.shape[axis]
    if keys.check_range(kit, indices, length, axis) is None:
        # One more place takes what is out of range.
        indices, valid = keys.clamped(kit, indices, flat, axis)
        indices = mx.where(valid, indices % length, length)
        flat = mx.concatenate([flat, along(flat, axis % flat.ndim, 0, 1)], axis)
    with for_scattering(x.dtype):
        result = mx.put_along_axis(flat, indices, asarray(values, dtype=x.dtype), axis, **options)
    result = mx.reshape(along(result, axis % flat.ndim, 0, length), x.shape)
    if aliases.tracking:
        x[...] = result
    return result


def divmod(x1: Any, x2: Any, /, **options: Any) -> list[Array]:
    """In MLX's own, the smallest integer over -1 ends the process."""
    return [xp.floor_divide(x1, x2, **options), xp.remainder(x1, x2, **options)]


def convolve(a: Array, v: Array, /, mode: str = "full", **options: Any) -> Array:
    """The convolution of two vectors. MLX's own has only half and single precision."""
    if result_type(a, v) in (*HALVES, mx.float32) or not a.ndim == v.ndim == 1:
        return mx.convolve(a, v, mode, **options)
    longer, shorter = (v, a) if v.size > a.size else (a, v)
    return ctp.extra.convolve(longer, shorter, mode=mode)
