"""Fourier transforms."""

import math
import warnings
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array, Function
from ctp._portable.arguments import axes_of, integers
from ctp._portable.arrays import along
from ctp._portable.derivatives.attaching import following, may_differentiate
from ctp._portable.fft import Sizes, sizes_and_axes
from ctp_adapters.mlx._adapter import kit
from ctp_adapters.mlx._operands import check_single


def warn_if_narrowed(x: Array, function: str) -> None:
    if x.dtype == mx.float64:
        check_single(x)
        warnings.warn(
            f"mlx has no complex128, so {function} of float64 has single precision. "
            "Convert to float32 first to accept that.",
            RuntimeWarning,
            stacklevel=4,
        )


def along_axis(
    native: Function, x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward"
) -> Array:
    return _transform(native, x, n, axis, norm)


def along_axes(
    native: Function, x: Array, /, *, s: Sizes = None, axes: Sizes = None, norm: str = "backward"
) -> Array:
    return _transform(native, x, *sizes_and_axes(x, s, axes), norm)


def _transform(native: Function, x: Array, sizes: Any, axes: Any, norm: str) -> Array:
    warn_if_narrowed(x, "an FFT")
    # In MLX 0.32.5, the tangent of a real result of odd length is one element short.
    is_odd = sizes is not None and math.prod(integers(sizes, "the size")[-1:]) % 2
    if not (is_odd and native in (mx.fft.irfft, mx.fft.irfftn) and may_differentiate(kit, x)):
        return native(x, sizes, axes, norm)
    result, axes = native(mx.stop_gradient(x), sizes, axes, norm), axes_of(axes, x.ndim)
    last, count = axes[-1], result.shape[axes[-1]] // 2 + 1
    half = along(x, last, 0, count)
    # Each frequency but the first stands for its mirror image too.
    doubled = mx.concatenate([along(half, last, 0, 1), 2 * along(half, last, 1, None)], last)
    whole = mx.fft.ifftn(doubled, [result.shape[axis] for axis in axes], list(axes), norm)
    return following(kit, result, whole.real)
