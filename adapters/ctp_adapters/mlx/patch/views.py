"""The functions that return a view in NumPy, and under `ctp.patch` do so in MLX.

Each is MLX's own function, with a rule that does the same to a layout. A rule takes the layout of
the argument, the result, and the call's other arguments. It returns `None` where NumPy copies.
"""

from collections.abc import Callable, Sequence
from typing import Any

import mlx.core as mx
import numpy as np

from ctp._adapter_api import Array, Axes, CopyError, DType, Function
from ctp_adapters.mlx._adapter import xp
from ctp_adapters.mlx._dtypes import native_dtype
from ctp_adapters.mlx._streams import lock
from ctp_adapters.mlx.patch import aliases
from ctp_adapters.mlx.patch.layouts import Layout, element

Rule = Callable[..., Any]


def viewing(native: Function, rule: Rule) -> Function:
    """Wrap a function that makes an array, or several, from the elements of its first argument."""

    def function(x: Array, /, *args: Any, **kwargs: Any) -> Any:
        if not (aliases.tracking and isinstance(x, mx.array)):
            return native(x, *args, **kwargs)
        with lock:
            result = native(x, *args, **kwargs)
            kwargs.pop("stream", None)
            _link(x, result, rule, *args, **kwargs)
        return result

    function.__name__, function.__doc__ = native.__name__, native.__doc__
    return function


def _link(x: Array, result: Any, rule: Rule, /, *args: Any, **kwargs: Any) -> None:
    if x.size == 0:
        return
    arranged = rule(aliases.layout_of(x), result, *args, **kwargs)
    if isinstance(arranged, np.ndarray):
        aliases.add_view(result, x, arranged)
    elif arranged is not None:
        for part, layout in zip(result, arranged, strict=True):
            aliases.add_view(part, x, layout)


def viewing_each(native: Function, rule: Rule) -> Function:
    """Wrap a function that makes an array from each of its arguments."""

    def function(*arrays: Array, **options: Any) -> Any:
        if not aliases.tracking:
            return native(*arrays, **options)
        with lock:
            results = native(*arrays, **options)
            listed = [results] if isinstance(results, mx.array) else results
            for x, result in zip(arrays, listed, strict=True):
                _link(x, result, rule)
        return results

    function.__name__, function.__doc__ = native.__name__, native.__doc__
    return function


def _reshaped(layout: Layout, result: Array, /, *args: Any, **kwargs: Any) -> Layout | None:
    try:
        return layout.reshape(result.shape, copy=False)
    except ValueError:
        return None


def _broadcast(layout: Layout, result: Array, /, *args: Any, **kwargs: Any) -> Layout:
    return np.broadcast_to(layout, result.shape)


def _broadcast_if_needed(layout: Layout, result: Array) -> Layout:
    return layout if layout.shape == result.shape else _broadcast(layout, result)


def _transposed(layout: Layout, result: Array, /, *order: Any, axes: Axes = None) -> Layout:
    return layout.transpose(*(order or [axes]))


def _flipped(layout: Layout, result: Array, axis: Axes = None) -> Layout | None:
    return np.flip(layout, axis) if layout.ndim else None


def _swapped(layout: Layout, result: Array, axis1: int = -2, axis2: int = -1) -> Layout:
    return layout.swapaxes(axis1, axis2)


def _unstacked(layout: Layout, results: Sequence[Array], axis: int = 0) -> list[Layout] | None:
    # The elements of a vector are scalars in NumPy, and so are copies.
    return list(np.moveaxis(layout, axis, 0)) if layout.ndim > 1 else None


def _part(layout: Layout, result: Array, index: int) -> Layout:
    return layout[..., None].view(element(result.itemsize))[..., index]


def _real_part(layout: Layout, result: Array) -> Layout:
    return _part(layout, result, 0)


def _imaginary_part(layout: Layout, result: Array) -> Layout | None:
    return _part(layout, result, 1) if result.itemsize < layout.itemsize else None


def _reinterpreted(layout: Layout, result: Array, dtype: DType) -> Layout | None:
    try:
        return layout.view(element(result.itemsize))
    except ValueError:  # The last axis has gaps.
        return None


def _like(numpys: Function) -> Rule:
    return lambda layout, result, /, *args, **kwargs: numpys(layout, *args, **kwargs)


_RULES: dict[str, Rule] = {
    **dict.fromkeys(("expand_dims", "reshape", "squeeze", "unflatten"), _reshaped),
    **dict.fromkeys(("T", "permute_dims", "transpose"), _transposed),
    **dict.fromkeys(("mT", "matrix_transpose", "swapaxes"), _swapped),
    **{name: _like(getattr(np, name)) for name in ("diagonal", "moveaxis", "split")},
    "broadcast_to": _broadcast,
    "flip": _flipped,
    "imag": _imaginary_part,
    "real": _real_part,
    "unstack": _unstacked,
    "view": _reinterpreted,
}

#: By their names in `mlx.core`.
FUNCTIONS: dict[str, Function] = {
    **{
        name: viewing(getattr(mx, name), rule) for name, rule in _RULES.items() if hasattr(mx, name)
    },
    **{f"atleast_{n}d": viewing_each(getattr(mx, f"atleast_{n}d"), _reshaped) for n in (1, 2, 3)},
    "broadcast_arrays": viewing_each(mx.broadcast_arrays, _broadcast_if_needed),
}


def _member(native: Any, rule: Rule) -> Any:
    if isinstance(native, property):
        return property(viewing(native.__get__, rule), doc=native.__doc__)
    return viewing(native, rule)


#: By their names in MLX's array class.
MEMBERS: dict[str, Any] = {
    name: _member(vars(mx.array)[name], rule)
    for name, rule in _RULES.items()
    if name in vars(mx.array)
}
_view = MEMBERS["view"]


def view(x: Array, /, dtype: Any, **options: Any) -> Array:
    """Read the bits of `x` as another dtype. Python's types have NumPy's sizes."""
    return _view(x, native_dtype(dtype), **options)


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    return tuple(FUNCTIONS["broadcast_arrays"](*arrays))


def reshape(x: Array, /, shape: Sequence[int], *, copy: bool | None = None) -> Array:
    if not aliases.tracking:
        return x.reshape(shape)  # No array aliases, so nothing could tell a view from a copy.
    if copy:
        return mx.reshape(xp.astype(x, x.dtype), shape)
    result = x.reshape(shape)
    if copy is not None and x.size and aliases.base_of(result) is result:
        raise CopyError(
            f"copy=False, but reshaping this view to {result.shape} needs a copy. Pass copy=None."
        )
    return result
