"""Draws whose location or scale is an array, and so may have a gradient, or be traced.

They are standard draws, shifted and scaled afterwards.
"""

import math
from typing import Any

from ctp._base.errors import ArgumentError
from ctp._base.types import Array
from ctp._portable.derivatives.attaching import following
from ctp._portable.toolkit import Toolkit
from ctp._transforms.reading import read


def draw(
    kit: Toolkit,
    generator: Any,
    kind: str,
    shape: tuple[int, ...],
    dtype: str,
    parameters: dict[str, Any],
) -> Array:
    """Return what the generator's method `kind` gives. In a trace, bad parameters give NaN."""
    method, working = getattr(generator, kind), "float64" if dtype == "float64" else "float32"
    fixed = {"a": parameters.pop("a")} if kind == "gamma" else {}
    arrays = {name: _number(kit, generator, x, working, name) for name, x in parameters.items()}
    values = {name: read(kit, x) for name, x in arrays.items()}
    if None not in values.values():
        method(0, dtype=dtype, **dict.fromkeys(fixed, 1), **values)  # It checks, and draws nothing.
    # In half precision, `uniform` takes fewer bits. The others compute in float32 anyway.
    x = kit.cast(method(shape, dtype=dtype if kind == "uniform" else working, **fixed), working)
    xp = kit.xp
    if kind == "uniform":
        low, high = arrays.values()
        step = x * (high / 2 - low / 2)  # In two halves, as the width itself may overflow.
        x = _within(kit, step + low + step, low, high, dtype)
        is_valid = low < high
    else:
        scale = arrays["scale"]
        x = x * scale + arrays["loc"] if kind == "normal" else x * scale
        is_valid = scale >= 0 if kind == "normal" else scale > 0
    return kit.cast(xp.where(is_valid, x, math.nan), dtype)


def _within(kit: Toolkit, x: Array, low: Array, high: Array, dtype: str) -> Array:
    """Round to `dtype`. Where that leaves the interval, take the neighbour inside it."""
    xp, working, fixed = kit.xp, kit.dtype(x), kit.stop_gradient(x)
    rounded = kit.cast(fixed, dtype)
    is_low, is_high = kit.cast(rounded, working) < low, kit.cast(rounded, working) >= high
    toward = xp.where(is_high, -math.inf, xp.where(is_low, math.inf, rounded))
    return following(kit, kit.cast(xp.nextafter(rounded, toward), working), x)


def _number(kit: Toolkit, generator: Any, value: Any, dtype: str, name: str) -> Array:
    x = generator._operand(value, dtype, name)
    if math.prod(x.shape) != 1:
        raise ArgumentError(f"{name} must be one number, not an array of shape {tuple(x.shape)}.")
    return kit.xp.reshape(x, ())
