"""`finfo` and `iinfo` with the standard's types, and integers held to those limits."""

from collections.abc import Callable
from typing import Any

from ctp._base import dtypes as _dtypes
from ctp._base.types import XP, Array, DType
from ctp._portable.nested import check_fits, does_not_fit

FIELDS = "Its fields are NumPy scalars, which change a result's dtype, or a string for the dtype."
WRAPS = "It wraps a Python integer that does not fit."


class Limits:
    """The standard's fields as Python numbers and a dtype; the library's own fields as they are."""

    def __init__(self, native: Any, **fields: Any) -> None:
        self._native = native
        for name, value in fields.items():
            setattr(self, name, value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._native, name)

    def __repr__(self) -> str:
        return repr(self._native)


def _dtype_of(type_: Any) -> DType:
    return type_ if isinstance(type_, type) else getattr(type_, "dtype", type_)


def _native_dtype(xp: XP, dtype: Any) -> DType:
    return getattr(xp, dtype) if isinstance(dtype, str) else dtype


def finfo(xp: XP, native: Callable[[DType], Any], type: Any, /) -> Any:
    """Machine limits of a floating dtype, or of an array's."""
    info = native(_dtype_of(type))
    if info.bits > 64:
        return info  # A Python float cannot hold these.
    return Limits(
        info,
        bits=info.bits,
        dtype=_native_dtype(xp, info.dtype),
        eps=float(info.eps),
        max=float(info.max),
        min=float(info.min),
        smallest_normal=float(info.smallest_normal),
    )


def iinfo(xp: XP, native: Callable[[DType], Any], type: Any, /) -> Any:
    """Machine limits of an integer dtype, or of an array's."""
    info = native(_dtype_of(type))
    return Limits(
        info, bits=info.bits, dtype=_native_dtype(xp, info.dtype), max=info.max, min=info.min
    )


def checked_fill(native: Callable[..., Array], *args: Any, **kwargs: Any) -> Array:
    """Call `full` or `full_like`, unless the value does not fit."""
    value, dtype = args[1] if len(args) > 1 else kwargs.get("fill_value"), kwargs.get("dtype")
    if dtype is None and len(args) in (1, 2) and native.__name__ == "full_like":
        dtype = getattr(args[0], "dtype", None)
    if dtype is not None:
        check_fits(value, dtype)  # Before the library warns, or raises an error of its own.
    result = native(*args, **kwargs)
    if result.dtype is not dtype:
        check_fits(value, result.dtype)
    return result


#: For a comparison of an array with a larger number, and with a smaller one.
_COMPARISONS = {
    "equal": (False, False),
    "not_equal": (True, True),
    "less": (True, False),
    "less_equal": (True, False),
    "greater": (False, True),
    "greater_equal": (False, True),
}


def beyond_dtype(xp: XP, name: str, x1: Any, x2: Any) -> Array | None:
    """Settle the function `name` for a Python integer that the other operand's dtype would wrap.

    As in NumPy, a comparison is exact and anything else is an error. For other operands this
    returns `None`, and the caller goes on.
    """
    x, value = (x2, x1) if type(x1) is int else (x1, x2)
    if type(value) is not int or 0 <= value < 128:
        return None
    dtype = _dtypes.spelling(getattr(x, "dtype", ""))
    low, high = _dtypes.INTEGER_RANGE.get(dtype, (value, value))
    if low <= value <= high:
        return None
    if name not in _COMPARISONS:
        raise does_not_fit(value, dtype)
    first_is_larger = (value < low) == (x is x1)
    return xp.full_like(x, _COMPARISONS[name][first_is_larger], dtype=xp.bool)
