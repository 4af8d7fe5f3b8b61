"""Fourier transforms. Dask's refuse an axis with several chunks, and widen single precision.

A transform over several axes is one over each in turn, so only one axis is whole at a time.
"""

import operator
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from ctp._adapter_api import Array
from ctp._portable.arguments import axes_of
from ctp._portable.fft import Sizes, sizes_and_axes
from ctp_adapters.dask._blocks import along_axis
from ctp_adapters.dask._creation import lazy


def transform(
    name: str, x: Array, /, n: int | None = None, axis: int = -1, norm: str = "backward"
) -> Array:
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


def _in_turn(name: str, x: Array, steps: Sequence[tuple[Any, int]], norm: str) -> Array:
    for n, axis in steps:
        x = transform(name, x, n, axis, norm)
    return x.astype(np.result_type(x.dtype, np.complex64))


def transform_axes(
    name: str, x: Array, /, *, s: Sizes = None, axes: Sizes = None, norm: str = "backward"
) -> Array:
    x = lazy(x)
    sizes, axes = sizes_and_axes(x, s, axes)
    steps = list(zip_longest(sizes or [], axes))
    if name == "rfftn":
        return _in_turn("fft", transform("rfft", x, *steps[-1], norm), steps[-2::-1], norm)
    if name == "irfftn":
        return transform("irfft", _in_turn("ifft", x, steps[:-1], norm), *steps[-1], norm)
    return _in_turn(name[:-1], x, steps[::-1], norm)
