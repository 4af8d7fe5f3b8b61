"""NumPy's methods, for an engine whose own of that name mean something else.

PyTorch's `std` divides by one less, and its `repeat` tiles. JAX's `cumsum` keeps bytes as bytes.
Each function here takes the namespace, and then the arguments of NumPy's method.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from ctp._base.types import XP, Array, Axes, DType


def _reduce(name: str, xp: XP, x: Array, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return getattr(xp, name)(x, axis=axis, keepdims=keepdims)


def _spread(
    name: str, xp: XP, x: Array, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False
) -> Array:
    return getattr(xp, name)(x, axis=axis, correction=ddof, keepdims=keepdims)


def _running(name: str, xp: XP, x: Array, axis: int | None = None, dtype: DType = None) -> Array:
    x = xp.reshape(x, (-1,)) if axis is None else x
    return getattr(xp, name)(x, axis=axis or 0, dtype=dtype)


def _dot(xp: XP, x: Array, other: Any, /) -> Array:
    if not (x.ndim and getattr(other, "ndim", 0)):
        return xp.multiply(x, other)
    return xp.tensordot(x, other, axes=((x.ndim - 1,), (max(other.ndim - 2, 0),)))


def _repeat(xp: XP, x: Array, repeats: Any, /, axis: int | None = None) -> Array:
    return xp.repeat(x, repeats if isinstance(repeats, int) else xp.asarray(repeats), axis=axis)


def _transpose(xp: XP, x: Array, /, *axes: Any) -> Array:
    order = axes[0] if len(axes) == 1 and hasattr(axes[0], "__len__") else axes
    order = () if len(order) == 1 else order  # It is `None`, or the only axis.
    return xp.permute_dims(x, tuple(map(int, order)) or tuple(range(x.ndim))[::-1])


METHODS: dict[str, Callable[..., Array]] = {
    **{
        name: partial(_reduce, name)
        for name in ("argmax", "argmin", "max", "mean", "min", "prod", "sum")
    },
    **{name: partial(_spread, name) for name in ("std", "var")},
    "cumprod": partial(_running, "cumulative_prod"),
    "cumsum": partial(_running, "cumulative_sum"),
    "dot": _dot,
    "nonzero": lambda xp, x: xp.nonzero(x),
    "repeat": _repeat,
    "transpose": _transpose,
}
