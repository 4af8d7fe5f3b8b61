"""Fourier transforms."""

import warnings
from collections.abc import Callable, Sequence

import mlx.core as mx

from ctp._adapter_api import Array, host_memory
from ctp_adapters.mlx._adapter import kit


def warn_if_narrowed(x: Array, function: str) -> None:
    if x.dtype == mx.float64:
        if (values := kit.values_of(x)) is not None:
            host_memory.check_conversion(values, "float32")
        warnings.warn(
            f"mlx has no complex128, so {function} of float64 has single precision. "
            "Convert to float32 first to accept that.",
            RuntimeWarning,
            stacklevel=3,
        )


def along_axis(
    native: Callable[..., Array],
    x: Array,
    /,
    *,
    n: int | None = None,
    axis: int = -1,
    norm: str = "backward",
) -> Array:
    """A transform along one axis."""
    warn_if_narrowed(x, "an FFT")
    return native(x, n, axis, norm)


def along_axes(
    native: Callable[..., Array],
    x: Array,
    /,
    *,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: str = "backward",
) -> Array:
    """A transform along several axes."""
    warn_if_narrowed(x, "an FFT")
    if s is not None:
        # MLX needs the axes with the sizes, and does not know that -1 keeps a size.
        axes = range(-len(s), 0) if axes is None else axes
        s = tuple(x.shape[axis] if n == -1 else n for n, axis in zip(s, axes, strict=True))
    return native(x, s, None if axes is None else list(axes), norm)
