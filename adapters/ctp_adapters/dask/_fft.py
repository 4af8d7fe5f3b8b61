"""Fourier transforms. Dask's refuse an axis with several chunks, and widen single precision.

A transform over several axes is one over each in turn, so only one axis is whole at a time.
"""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ctp._adapter_api import Array
from ctp_adapters.common.arguments import axes_of
from ctp_adapters.dask._blocks import along_axis
from ctp_adapters.dask._creation import lazy

Sizes = Sequence[int] | None


def _transform(name: str, x: Array, n: int | None, axis: int, norm: str) -> Array:
    x = lazy(x)
    (axis,) = axes_of(axis, x.ndim)
    if n is not None:
        points = operator.index(n)
    else:
        points = 2 * (x.shape[axis] - 1) if name in ("irfft", "hfft") else x.shape[axis]
    if points < 1:
        raise ValueError(f"{name} needs at least one point, not {points}.")
    length = points // 2 + 1 if name in ("rfft", "ihfft") else points
    return along_axis(f"fft.{name}", x, axis, length, n=n, norm=norm)


def fft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Array:
    return _transform("fft", x, n, axis, norm)


def ifft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Array:
    return _transform("ifft", x, n, axis, norm)


def rfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Array:
    return _transform("rfft", x, n, axis, norm)


def irfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Array:
    return _transform("irfft", x, n, axis, norm)


def hfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Array:
    return _transform("hfft", x, n, axis, norm)


def ihfft(x: Array, /, *, n: int | None = None, axis: int = -1, norm: str = "backward") -> Array:
    return _transform("ihfft", x, n, axis, norm)


def _steps(x: Array, s: Sizes, axes: Sizes) -> list[tuple[Any, int]]:
    """Return the number of points, or `None` for the default, and the axis of each transform."""
    if axes is None:
        axes = range(x.ndim) if s is None else range(-len(s), 0)
    if s is None:
        return [(None, axis) for axis in axes]
    if len(s) != len(axes):
        raise ValueError(f"s={s} and axes={axes} differ in length.")
    return [(x.shape[axis] if n == -1 else n, axis) for n, axis in zip(s, axes, strict=True)]


def _in_turn(name: str, x: Array, steps: Sequence[tuple[Any, int]], norm: str) -> Array:
    for n, axis in steps:
        x = _transform(name, x, n, axis, norm)
    return x.astype(np.result_type(x.dtype, np.complex64))


def fftn(x: Array, /, *, s: Sizes = None, axes: Sizes = None, norm: str = "backward") -> Array:
    x = lazy(x)
    return _in_turn("fft", x, _steps(x, s, axes)[::-1], norm)


def ifftn(x: Array, /, *, s: Sizes = None, axes: Sizes = None, norm: str = "backward") -> Array:
    x = lazy(x)
    return _in_turn("ifft", x, _steps(x, s, axes)[::-1], norm)


def rfftn(x: Array, /, *, s: Sizes = None, axes: Sizes = None, norm: str = "backward") -> Array:
    x = lazy(x)
    *others, last = _steps(x, s, axes)
    return _in_turn("fft", _transform("rfft", x, *last, norm), others[::-1], norm)


def irfftn(x: Array, /, *, s: Sizes = None, axes: Sizes = None, norm: str = "backward") -> Array:
    x = lazy(x)
    *others, last = _steps(x, s, axes)
    return _transform("irfft", _in_turn("ifft", x, others, norm), *last, norm)
