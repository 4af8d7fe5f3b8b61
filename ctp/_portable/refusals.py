"""Refusing a value that a library would put into a result whose dtype cannot hold it."""

from functools import partial, wraps
from math import inf
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError
from ctp._base.types import Array
from ctp._portable import nested
from ctp._portable.ranges import REASON, is_plain, result_dtype
from ctp._portable.toolkit import Toolkit
from ctp._seam.table import Function, Row, on_top
from ctp._transfer.routes import fitting

NEGATIVE_POWER = "It lets integers have negative exponents."


def with_checked_values(kit: Toolkit, table: dict[str, Row]) -> dict[str, Row]:
    """Make the functions that put a value into their result refuse one that does not fit."""
    wrappers: dict[str, Function] = {
        "full": partial(_filling, is_like=False),
        "full_like": partial(_filling, is_like=True),
        "linspace": _spacing,
        "where": _where,
    }
    return table | {
        name: on_top(kit.xp, table, name, partial(wrap, kit), REASON)
        for name, wrap in wrappers.items()
    }


def _filling(kit: Toolkit, native: Function, *, is_like: bool) -> Function:
    """The adapters see to Python's numbers, and this to an array."""

    @wraps(native, assigned=(), updated=())  # For its signature.
    def function(*args: Any, **kwargs: Any) -> Array:
        if len(args) == 2 and isinstance(args[1], kit.adapter.library.array_types):
            dtype = kwargs.get("dtype")
            dtype = getattr(args[0], "dtype", None) if dtype is None and is_like else dtype
            if (name := _dtypes.spelling(dtype)) in _dtypes.BITS:
                args = args[0], fitting(args[1], kit.adapter, name)
        return native(*args, **kwargs)

    return function


def _spacing(kit: Toolkit, native: Function) -> Function:
    """Integers are exact, and checked, between ends that are Python's numbers."""

    def number(x: Any) -> Any:
        is_single = is_plain(kit, x) and not x.ndim
        return value.item() if is_single and (value := kit.values_of(x)) is not None else x

    @wraps(native, assigned=(), updated=())  # For its signature.
    def function(*args: Any, **kwargs: Any) -> Array:
        if _dtypes.spelling(kwargs.get("dtype")) in _dtypes.INTEGER:
            args = tuple(map(number, args))
        return native(*args, **kwargs)

    return function


def _where(kit: Toolkit, native: Function) -> Function:
    """Refuse a Python number that does not fit."""

    def check(x: Any, other: Any) -> None:
        if (type(x) is int and 0 <= x < 128) or (type(x) is float and not 6e4 < abs(x) < inf):
            return
        if type(x) in (int, float) and is_plain(kit, other):
            nested.check_fits(x, other.dtype if type(x) is int else result_dtype(kit, other, x))

    @wraps(native, assigned=(), updated=())
    def function(condition: Array, /, *operands: Any, **kwargs: Any) -> Array:
        if len(operands) == 2 and type(operands[0]) is not type(operands[1]):
            check(*operands)
            check(*operands[::-1])
        return native(condition, *operands, **kwargs) if kwargs else native(condition, *operands)

    return function


def with_checked_integers(kit: Toolkit, table: dict[str, Row], *others: str) -> dict[str, Row]:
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

    products = ("matmul", "tensordot", "linalg.cross", "linalg.outer", *others)
    names = (*products, "concat", "stack", "where")
    rows = {name: on_top(kit.xp, table, name, partial(checking, name), REASON) for name in names}
    return table | rows | {"pow": on_top(kit.xp, table, "pow", partial(power, kit), NEGATIVE_POWER)}


def power(kit: Toolkit, native: Function) -> Function:
    """Refuse a negative exponent for integers, if it is at hand."""

    def function(x1: Any, x2: Any, /, *args: Any, **kwargs: Any) -> Array:
        result = native(x1, x2, *args, **kwargs)
        if type(x2) is not float and not (type(x2) is int and x2 >= 0):
            is_whole = _dtypes.spelling(result.dtype) in _dtypes.INTEGER
            if is_whole and kit.fails(lambda exponents: exponents >= 0, x2):
                raise ArgumentError("Integers have no negative powers. Convert them to floats.")
        return result

    return function
