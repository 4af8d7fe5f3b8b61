"""Operands that the result's floating dtype would make infinite, or zero.

Libraries convert an operand before they compute, so that float16's 0.001 times 1e6 is infinite.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._base.types import Array
from ctp._portable import nested
from ctp._portable.toolkit import Toolkit, is_array
from ctp._seam.table import Function

REASON = "It converts an operand that does not fit the result's dtype."
_NUMBERS, _NUMPY = (int, float, complex), (np.ndarray, np.generic)


def is_moderate(x: Any) -> bool:
    """Tell whether this is a Python number that is in the range of every floating dtype."""
    return type(x) in _NUMBERS and (1e-4 < abs(x) < 6e4 or x == 0)


def is_beyond(kit: Toolkit, x: Any, dtype: str, *, or_below: bool = True) -> bool:
    """Tell whether a floating dtype may make a number or integers infinite; or a number zero."""
    if type(x) not in _NUMBERS:
        is_integers = dtype == "float16" and is_array(x) and kit.dtype(x) in _dtypes.INTEGER
        return is_integers and _dtypes.INTEGER_RANGE[kit.dtype(x)][1] > 2**15
    size, least = max(abs(x.real), abs(x.imag)), _dtypes.smallest_normal(dtype)
    # Subnormal numbers of float16 are everyday ones, and have lost digits.
    least = least if dtype == "float16" else least * _dtypes.epsilon(dtype) / 2
    return _dtypes.overflow_threshold(dtype) <= size < math.inf or (or_below and 0 < size < least)


def roomy_dtype(kit: Toolkit, dtype: str, operands: Sequence[Any], *, or_below: bool = True) -> str:
    """Return `dtype`, or a wider one if that is needed to keep the operands in range."""
    wide = roomiest_dtype(kit, dtype, operands, or_below=or_below)
    for x in operands:
        if is_beyond(kit, x, wide, or_below=or_below):
            raise nested.does_not_fit(x, wide)
    return wide


def roomiest_dtype(kit: Toolkit, dtype: str, operands: Sequence[Any], *, or_below: bool) -> str:
    """Like `roomy_dtype`, but settle for the device's widest."""
    for x in operands:
        if dtype in _dtypes.HALF and is_beyond(kit, x, dtype, or_below=or_below):
            dtype = "float32"
        if is_beyond(kit, x, dtype, or_below=or_below):
            dtype = kit.widest(dtype, next(filter(is_array, operands)))
    return dtype


def result_dtype(kit: Toolkit, x1: Any, x2: Any) -> str:
    try:
        native = kit.xp.result_type(x1, x2)
    except TypeError:  # NumPy 2.1 refuses bfloat16 beside int16. Its ufuncs use float32.
        native = kit.xp.result_type(kit.widened(x1), kit.widened(x2))
    return kit.adapter.dtypes.name(native)


def kept_in_range(kit: Toolkit, function: Function, *, or_below: bool) -> Function:
    """Make a function of two operands compute in a wider dtype, if one of them needs that."""

    def in_range(x1: Any, x2: Any, /, *args: Any, **kwargs: Any) -> Array:
        dtype = result_dtype(kit, x1, x2) if _may_leave_range(kit, x1, x2) else ""
        if dtype not in _dtypes.FLOATING or not (
            is_beyond(kit, x1, dtype, or_below=or_below)
            or is_beyond(kit, x2, dtype, or_below=or_below)
        ):
            return function(x1, x2, *args, **kwargs)

        def compute(*operands: Any, **options: Any) -> Array:
            wide = roomy_dtype(kit, dtype, operands, or_below=or_below)
            return function(*_widened(kit, operands, wide), **options)

        return widely(kit, compute, dtype, x1, x2, *args, **kwargs)

    return in_range


def widely(
    kit: Toolkit, compute: Function, dtype: str, x1: Any, x2: Any, /, *args: Any, **kwargs: Any
) -> Array:
    """Round to `dtype` what `compute` gives with float64 at hand. Honour `out=` and the like."""
    places = {key: kwargs.pop(key) for key in ("out", "where", "dtype") if key in kwargs}
    if places.get("dtype") is not None:
        dtype = kit.adapter.dtypes.name(kit.xp.dtype(places["dtype"]))
    result = kit.in_double(lambda x1, x2: kit.cast(compute(x1, x2, **kwargs), dtype), x1, x2)
    return kit.adapter.arrays.deliver(result, *args, **places) if args or places else result


def is_plain(kit: Toolkit, x: Any) -> bool:
    """Tell whether this is one of the library's arrays of numbers, and no subclass of NumPy's."""
    own = kit.adapter.library.array_types
    is_own = type(x) in own if isinstance(x, _NUMPY) else isinstance(x, own)
    return is_own and kit.adapter.dtypes.knows(x.dtype)


def _may_leave_range(kit: Toolkit, x1: Any, x2: Any) -> bool:
    x, other = (x2, x1) if type(x1) in (int, float) else (x1, x2)
    if type(other) in (int, float):
        return not is_moderate(other) and abs(other) < 2**1023 and is_plain(kit, x)
    are_plain = is_plain(kit, x) and is_plain(kit, other)
    return are_plain and "float16" in (kit.dtype(x), kit.dtype(other))


def _widened(kit: Toolkit, operands: Sequence[Any], dtype: str) -> list[Any]:
    """Convert the floating arrays. Integers follow them, and are converted if they are alone."""
    floating = [is_array(x) and kit.dtype(x) in _dtypes.FLOATING for x in operands]
    chosen = floating if any(floating) else map(is_array, operands)
    return [kit.cast(x, dtype) if c else x for x, c in zip(operands, chosen, strict=True)]
