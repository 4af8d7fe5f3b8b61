"""What the generics need of MLX."""

from typing import Any

import mlx.core as mx

from ctp import _generics
from ctp._errors import CopyError
from ctp._selection import resolve
from ctp._transfer import is_foreign, receive
from ctp._types import Array, Device, DType
from ctp_adapters.shared.products import integer_matmul

__all__ = ["asarray", "astype", "from_dlpack", "matmul", "reshape"]


def asarray(
    obj: Any, /, *, dtype: DType = None, device: Device = None, copy: bool | None = None
) -> Array:
    # MLX narrows float64, and wraps integers that do not fit.
    if is_foreign(obj, "mlx") or isinstance(obj, mx.array):
        return (
            mx.array(obj)
            if copy and dtype is None and isinstance(obj, mx.array)
            else receive("mlx", obj, device, dtype, copy)
        )
    if copy is False:
        raise CopyError("copy=False, but Python data is always copied. Pass copy=None.")
    return _generics.tensor_from(resolve("mlx")._adapter, obj, dtype, device)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    # MLX narrows float64, and refuses negative strides.
    return receive("mlx", x, device, None, copy)


def astype(x: Array, dtype: DType, /, *, copy: bool = True, device: Device = None) -> Array:
    # MLX has no copy=, and drops the imaginary part on the way to bool.
    if x.dtype == dtype:
        return mx.array(x) if copy else x
    return x != 0 if dtype == mx.bool_ else x.astype(dtype, stream=device)


def reshape(x: Array, /, shape: tuple[int, ...], *, copy: bool | None = None) -> Array:
    # MLX has no copy=; its arrays never alias, so each value of it is met.
    return mx.reshape(x, shape)


def matmul(x1: Array, x2: Array, /) -> Array:
    # MLX multiplies only floating-point matrices.
    dtype = mx.result_type(x1.dtype, x2.dtype)
    if mx.issubdtype(dtype, mx.integer):
        return integer_matmul(mx, x1.astype(dtype), x2.astype(dtype), mx.float32)
    return mx.matmul(x1, x2)
