"""The arrays that a function is given: their backend, their dtypes, and new ones beside them."""

from collections.abc import Callable, Collection
from functools import reduce
from typing import Any

import numpy as np

from ctp._backends.lookup import (
    adapter_of,
    default_dtype_of,
    find_adapter,
    lender_for,
    mixed,
    no_array,
    not_an_array,
)
from ctp._base import dtypes as _dtypes
from ctp._base.errors import DTypeError
from ctp._base.types import Array, Device
from ctp._generics import rules
from ctp._transforms.gradients import stop_gradient
from ctp._transforms.operands import hides_values

_KINDS = ("bool", "integral", "real floating", "complex floating")
_CATEGORIES = (_dtypes.BOOL, _dtypes.INTEGER, _dtypes.REAL_FLOATING, _dtypes.COMPLEX)
_LEVELS = {name: level for level, names in enumerate(_CATEGORIES) for name in names}


def together(*values: Any) -> list[Any]:
    """Return the values, having checked that their arrays have one backend and device.

    Python data and `None` stay as they are. One of NumPy's scalars becomes an array among NumPy's
    arrays, and a number among others.
    """
    owners = [find_adapter(x) for x in values]
    arrays = [(x, owner) for x, owner in zip(values, owners, strict=True) if owner is not None]
    if not arrays:
        raise not_an_array(values[0]) if len(values) == 1 else no_array()
    proper = [owner for x, owner in arrays if not isinstance(x, owner.library.scalar_types)]
    adapter = lender_for(proper[0] if proper else arrays[0][1])
    results, first = [], None
    for x, owner in zip(values, owners, strict=True):
        if owner is not None:
            is_scalar = isinstance(x, owner.library.scalar_types)
            if lender_for(owner) is not adapter:
                if not is_scalar:
                    raise mixed(adapter.name, owner.name)
                x = x.item()
            else:
                x = adapter.xp.asarray(x) if is_scalar or owner is not adapter else x
                if first is not None and not adapter.devices.same(first, x):
                    raise rules.two_devices(adapter, first, x)
                first = x if first is None else first
        results.append(x)
    return results


def promoted(*values: Any, within: Collection[str], floating: bool = False) -> list[Array]:
    """Return arrays of one dtype, by the rules of the generics. With `floating`, it is floating."""
    values = tuple(together(*values))
    arrays = [x for x in values if is_array(x)]
    names = [dtype_of(x) for x in arrays]
    level = max(_LEVELS["float32"] * floating, *[_level_of(x) for x in values])
    if level >= _LEVELS["float32"]:
        names = [name for name in names if name in _dtypes.FLOATING]
    names = [name for name in names if name != "bool"]
    if names:
        dtype = reduce(_dtypes.promote, names)
        dtype = _dtypes.complex_of(dtype) if level == _LEVELS["complex64"] else dtype
    else:
        dtype = default_dtype(_KINDS[level], arrays[0]) if level else "bool"
    require_dtype(dtype, within)
    return [cast(x, dtype) if is_array(x) else constant(x, dtype, arrays[0]) for x in values]


def _level_of(value: Any) -> int:
    if is_array(value):
        return _LEVELS[dtype_of(value)]
    return _KINDS.index(rules.kind_of_data(value))


def assignable(value: Any, x: Array) -> Array:
    """Return `value` as an array with the dtype of `x`, unless its kind of number does not fit."""
    dtype = dtype_of(x)
    level = _level_of(value)
    if level > _LEVELS[dtype] and not (level == 1 and not is_array(value) and value in (0, 1)):
        raise DTypeError(
            f"A {_KINDS[level]} value does not fit an array of {dtype}. Convert one with "
            "ctp.as_dtype."
        )
    return cast(value, dtype) if is_array(value) else constant(value, dtype, x)


def require_dtype(dtype: str, within: Collection[str], what: str = "The input") -> None:
    if dtype not in within:
        kinds = [
            kind for kind, names in zip(_KINDS, _CATEGORIES, strict=True) if names[0] in within
        ]
        raise DTypeError(
            f"{what} must be {' or '.join(kinds)}, not {dtype}. Convert it with ctp.as_dtype."
        )


def as_option(value: Any) -> Any:
    """Return NumPy's arrays as Python data, so that any backend takes them for an option."""
    return value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value


def is_array(value: Any) -> bool:
    return find_adapter(value) is not None


def dtype_of(x: Array) -> str:
    return adapter_of(x).dtypes.name(x.dtype)


def shape_of(x: Array) -> tuple[Any, ...]:
    """Return the sizes, with `None` for one that is not yet known."""
    return adapter_of(x).arrays.shape(x)


def cast(x: Array, dtype: str) -> Array:
    adapter = adapter_of(x)
    if adapter.dtypes.name(x.dtype) == dtype:
        return x
    return adapter.xp.astype(x, adapter.dtypes.native_for(dtype, x))


def widened(x: Array) -> Array:
    """Return half precision as float32, and any other array as it is."""
    return cast(x, "float32") if dtype_of(x) in _dtypes.HALF else x


def widest(dtype: str, like: Array) -> str:
    """Return the most precise dtype of this floating kind that the device of `like` holds."""
    single, double = _dtypes.COMPLEX if dtype in _dtypes.COMPLEX else ("float32", "float64")
    adapter = adapter_of(like)
    return double if adapter.dtypes.holds(double, adapter.devices.of(like)) else single


def default_dtype(kind: str, like: Array) -> str:
    return default_dtype_of(adapter_of(like), kind, device_of(like))


def device_of(x: Array) -> Device:
    """Return the device for a new array that is to be combined with `x`, or `None`."""
    adapter = adapter_of(x)
    if not adapter.built_in:
        return getattr(x, "device", None)
    return adapter.devices.beside(x)


def constant(data: Any, dtype: str, like: Array) -> Array:
    """Make an array of Python data, beside `like`."""
    return rules.tensor_from(adapter_of(like), data, dtype, device_of(like))


def arange(n: int, like: Array) -> Array:
    return adapter_of(like).xp.arange(n, device=device_of(like))


def full(shape: tuple[int, ...], value: complex, like: Array, dtype: str | None = None) -> Array:
    """Make an array beside `like`, by default of its dtype."""
    adapter = adapter_of(like)
    native = like.dtype if dtype is None else adapter.dtypes.native_for(dtype, like)
    return adapter.xp.full(shape, value, dtype=native, device=device_of(like))


def is_readable(x: Array) -> bool:
    """Tell whether a look at the values is cheap, as it must be for a mere check."""
    return adapter_of(x).transforms.is_readable(x)


def fails(test: Callable[[Array], Array], value: Any) -> bool:
    """Tell whether a test is false anywhere in Python data, or in an array that is readable."""
    if is_array(value) and not is_readable(value):
        return False
    x = value if is_array(value) else np.asarray(value)
    return not adapter_of(x).xp.all(test(x))


def read(x: Array) -> float | None:
    """Return a number, even if that means waiting or computing; but `None` in a trace."""
    tracer = adapter_of(x).transforms.tracer
    if tracer and hides_values():
        return None
    try:
        return float(stop_gradient(x))
    except Exception as error:
        if tracer and tracer.reads_a_value(error):
            return None
        raise


def is_empty(x: Array) -> bool:
    """Tell whether there are no elements. If a size is unknown, this computes it."""
    shape, xp = shape_of(x), adapter_of(x).xp
    return not xp.any(xp.ones_like(x, dtype=xp.bool)) if None in shape else 0 in shape


def extremes(x: Array) -> tuple[Any, Any]:
    """Read the least and the greatest of some elements, as Python numbers."""
    adapter, x = adapter_of(x), stop_gradient(x)
    low, high = adapter.transforms.evaluate([adapter.xp.min(x), adapter.xp.max(x)])
    number = float if dtype_of(x) in _dtypes.FLOATING else int
    return number(low), number(high)
