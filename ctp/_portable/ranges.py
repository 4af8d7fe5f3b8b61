"""Operands that the result's floating dtype would make infinite, or zero.

Libraries convert an operand before they compute, so that float16's 0.001 times 1e6 is infinite.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError
from ctp._base.types import Array
from ctp._portable import nested
from ctp._portable.toolkit import Toolkit, is_array
from ctp._seam.table import Function, Row
from ctp._transfer.routes import fitting

REASON = "It converts an operand that does not fit the result's dtype."
_NEGATIVE_POWER = "It lets integers have negative exponents."
_NUMBERS = (int, float, complex)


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


def widened(kit: Toolkit, operands: Sequence[Any], dtype: str) -> list[Any]:
    """Convert the floating arrays. Integers follow them, and are converted if they are alone."""
    floating = [is_array(x) and kit.dtype(x) in _dtypes.FLOATING for x in operands]
    chosen = floating if any(floating) else map(is_array, operands)
    return [kit.cast(x, dtype) if c else x for x, c in zip(operands, chosen, strict=True)]


def where(kit: Toolkit, native: Function) -> Function:
    """Refuse a Python number that does not fit."""

    def check(x: Any, other: Any) -> None:
        if (type(x) is int and 0 <= x < 128) or (type(x) is float and abs(x) < 6e4):
            return
        if type(x) in _NUMBERS and is_array(other) and kit.adapter.dtypes.knows(other.dtype):
            nested.check_fits(x, other.dtype if type(x) is int else kit.xp.result_type(other, x))

    def function(condition: Array, /, *operands: Any, **kwargs: Any) -> Array:
        if len(operands) == 2 and type(operands[0]) is not type(operands[1]):
            check(*operands)
            check(*operands[::-1])
        return native(condition, *operands, **kwargs) if kwargs else native(condition, *operands)

    return function


def with_checked_integers(kit: Toolkit, table: dict[str, Row]) -> dict[str, Row]:
    """For a library that converts any integers to float16, and takes their negative powers."""
    half = kit.adapter.dtypes.native("float16")

    def checking(name: str, native: Function) -> Function:
        def function(*args: Any, **kwargs: Any) -> Array:
            result = native(*args, **kwargs)
            if getattr(result, "dtype", 0) == half:
                for x in args[0] if name in ("concat", "stack") else args:
                    if isinstance(x, np.generic):
                        nested.check_fits(x, half)
                    elif isinstance(x, kit.adapter.library.array_types):
                        fitting(x, kit.adapter, "float16")
            return result

        return function

    def power(native: Function) -> Function:
        def function(x1: Any, x2: Any, /, *args: Any, **kwargs: Any) -> Array:
            result = native(x1, x2, *args, **kwargs)
            if type(x2) is not float and not (type(x2) is int and x2 >= 0):
                is_whole = _dtypes.spelling(result.dtype) in _dtypes.INTEGER
                if is_whole and kit.fails(lambda exponents: exponents >= 0, x2):
                    raise ArgumentError("Integers have no negative powers. Convert them to floats.")
            return result

        return function

    names = ("concat", "matmul", "stack", "tensordot", "vecdot", "where")
    rows = {name: on_top(kit, table, name, partial(checking, name), REASON) for name in names}
    return table | rows | {"pow": on_top(kit, table, "pow", power, _NEGATIVE_POWER)}


def on_top(
    kit: Toolkit, table: dict[str, Row], name: str, wrap: Callable[[Function], Function], why: str
) -> Row:
    """Return a row that corrects the adapter's own, or else the library's function."""
    row = table.get(name) or Row(getattr(kit.xp, name), "native", "")
    return Row(wrap(row.function), row.route, f"{row.reason} {why}".strip())
