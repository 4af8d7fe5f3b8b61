"""The members of MLX's array class that are silently wrong or end the process, corrected.

Each gives the usual operands straight to MLX's own member, and so costs under a microsecond.
"""

import copy
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np

from ctp._adapter_api import Array, DType, RangeError
from ctp._portable.keys import require_fit
from ctp._portable.nested import check_fits, kind_of_data
from ctp._portable.products import LONG
from ctp_adapters.mlx import _keys as keys
from ctp_adapters.mlx._adapter import kit, xp
from ctp_adapters.mlx._dtypes import FLOATS, INTEGERS
from ctp_adapters.mlx._keys import is_safe, native_get, native_set
from ctp_adapters.mlx._methods import METHODS, narrowed
from ctp_adapters.mlx._streams import has_float64

Method = Callable[[Any, Any], Any]
_array = mx.array
#: Beside another dtype, they may be too small for its values.
_NARROWING = frozenset({mx.complex64, mx.float16})
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
#: The operators that must not round an operand.
_EXACT = ("add", "sub", "mod", "floordiv", *COMPARISONS)
#: Their results may need the wider dtype of two.
_GROWING = ("add", "sub", "mul", "matmul", "pow", "lshift")
_OWN = dict(vars(_array))


def _get_item(x: Array, key: Any, /, *_: Any) -> Array:
    # With a star: CPython 3.13.0 caches a plain `__getitem__`, and may go on calling it under the
    # patch.
    if is_safe(x, key) or _has_mask(key):
        return native_get(x, key)
    return keys.read(*keys.resolved(x, key))


def _set_item(x: Array, key: Any, value: Any, /) -> None:
    if isinstance(value, np.ndarray):
        value = xp.asarray(value, dtype=x.dtype)
    elif not (type(value) is _array or (type(value) in (int, float) and 0 <= value < 128)):
        check_fits(value, x.dtype)
        # MLX would go by way of float32.
        value = int(value) if isinstance(value, float) and x.dtype in INTEGERS else value
    if is_safe(x, key) or _has_mask(key):
        if type(key) is _array and np.ndim(value) > x.ndim - key.ndim:
            _check_count(key, np.shape(value)[: np.ndim(value) - x.ndim + key.ndim])
        native_set(x, key, value)
    else:
        keys.assign(x, key, value)


def _check_count(mask: Array, shape: tuple[int, ...]) -> None:
    """MLX would ignore values that are left over."""
    if (values := kit.values_of(mask)) is not None:
        require_fit((math.prod(shape),), (int(values.sum()),))


def _buffer(x: Array, flags: int, /) -> memoryview:
    """An update of `x` would free its memory. The copy shares that, and is never updated."""
    return _OWN["__buffer__"](copy.copy(x), flags)


def _has_mask(key: Any) -> bool:
    """MLX checks those masks that it takes. The others wait for `ctp.patch`."""
    entries = key if type(key) is tuple else (key,)
    return any(
        type(e) is bool
        or (e.dtype == mx.bool_ if type(e) is _array else getattr(e, "dtype", None) == np.bool_)
        for e in entries
    )


def operator(function: Method, *, reflected: bool = False) -> Method:
    """Make an operator of a function of the namespace."""

    def method(x: Array, other: Any, /) -> Any:
        if not isinstance(other, mx.array | int | float | complex):
            if not (hasattr(other, "__array__") or isinstance(other, list | tuple | range)):
                return NotImplemented
            if not isinstance(other, np.generic):
                other = xp.asarray(other, dtype=_dtype_for_list(x, other))
        return function(other, x) if reflected else function(x, other)

    return method


def _dtype_for_list(x: Array, other: Any) -> DType:
    """Python's floats take the precision of floats beside them, and keep theirs beside integers."""
    if not isinstance(other, list | tuple) or kind_of_data(other) != "real floating":
        return None
    is_rounded = x.dtype in INTEGERS and has_float64() and np.abs(other).max(initial=0) > 2**22
    return mx.float64 if x.dtype == mx.float64 or is_rounded else None


def _corrected(name: str, function: Method, is_usual: Method) -> dict[str, Method]:
    """Return an operator's forms. They use `function`, unless the operands are usual."""
    is_exact = name in _EXACT

    def result(x: Array, other: Any, reflected: bool = False) -> Any:
        combine = operator(function, reflected=reflected)
        is_small = x.dtype in INTEGERS and x.itemsize < 8
        if name in _GROWING and is_small and _is_numpys(other, "iu") and other.dtype != np.uint64:
            return narrowed(combine(x, other), x.dtype)
        if not (is_exact and x.dtype in FLOATS and _is_numpys(other, "iuf")):
            return combine(x, _as_mlx_reads(x, other))
        found = combine(x, other)
        return found.astype(x.dtype) if found.dtype in FLOATS else found

    def update(x: Array, other: Any) -> Any:
        if (found := result(x, other)) is NotImplemented:
            return found
        # As in MLX, `x` may take another shape and dtype. Only its own operator can give it those.
        native_set(_OWN["__iadd__"](x, mx.zeros_like(found)), ..., found)
        return x

    def form(native: Method, careful: Method) -> Method:
        def method(x: Array, other: Any, /) -> Any:
            return native(x, other) if is_usual(x, other) else careful(x, other)

        return method

    forms: dict[str, Method] = {
        f"__{name}__": result,
        f"__r{name}__": partial(result, reflected=True),
    }
    forms |= {} if name == "matmul" else {f"__i{name}__": update}
    return {k: form(_OWN[k], f) for k, f in forms.items() if k in _OWN}


def _is_numpys(x: Any, kinds: str) -> bool:
    return isinstance(x, np.ndarray) and x.dtype.kind in kinds


def _as_mlx_reads(x: Array, other: Any) -> Any:
    """MLX gives NumPy's array the dtype of `x`. That stays so, if the numbers are of its kind."""
    if _is_numpys(other, "biuf" if x.dtype in FLOATS else "biu") and x.dtype != mx.bool_:
        with suppress(RangeError):
            return xp.asarray(other, dtype=x.dtype)
    return other.__mlx_array__() if hasattr(other, "__mlx_array__") else other


def _is_read_rightly(x: Array, other: Any) -> bool:
    """MLX casts what comes from NumPy, wraps a large integer, and has no complex128."""
    cls = type(other)
    if cls is _array:
        first, second = x.dtype, other.dtype
        return first == second or not (first in _NARROWING or second in _NARROWING)
    if cls is int:
        return -60_000 < other < 60_000 or (-(2**31) <= other < 2**31 and x.dtype != mx.float16)
    return cls is float and _is_in_range(x, other)


def _is_in_range(x: Array, number: float) -> bool:
    size = abs(number)
    return 1e-4 < size < 6e4 or not size or (1e-37 < size < 1e38 and x.dtype != mx.float16)


def _is_safe_power(x: Array, other: Any) -> bool:
    """Integers have no negative powers."""
    return (type(other) is int and 0 <= other < 128) or _has_floats(x, other)


def _has_floats(x: Array, other: Any) -> bool:
    return (x.dtype in FLOATS or type(other) is float) and _is_read_rightly(x, other)


def _is_exact_sum(x: Array, other: Any) -> bool:
    cls = type(other)
    if cls is int:
        return -256 <= other <= 256 or (x.dtype not in FLOATS and -(2**31) <= other < 2**31)
    if cls is _array:
        return x.dtype == other.dtype
    return cls is float and x.dtype in FLOATS and _is_in_range(x, other)


def _has_one_kind(x: Array, other: Any) -> bool:
    """MLX rounds integers beside floats."""
    cls = type(other)
    if cls is _array:
        return x.dtype == other.dtype
    if cls is int:
        return 0 <= other < 128
    return cls is float and x.dtype in FLOATS and _is_in_range(x, other)


def _is_safe_remainder(x: Array, other: Any) -> bool:
    return x.dtype in FLOATS and _has_one_kind(x, other)


def _is_short(x: Array, other: Any) -> bool:
    is_short = x.size <= LONG or x.dtype not in FLOATS
    return type(other) is _array and is_short and _is_read_rightly(x, other)


#: For each operator: the namespace's function, and the test of operands that do not need it.
OPERATORS: dict[str, tuple[Method, Method]] = {
    "add": (xp.add, _is_exact_sum),
    "mul": (xp.multiply, _is_read_rightly),
    "truediv": (xp.divide, _is_read_rightly),
    "pow": (xp.pow, _is_safe_power),
    "and": (xp.bitwise_and, _is_read_rightly),
    "or": (xp.bitwise_or, _is_read_rightly),
    "xor": (xp.bitwise_xor, _is_read_rightly),
    "lshift": (xp.bitwise_left_shift, _is_read_rightly),
    "rshift": (xp.bitwise_right_shift, _is_read_rightly),
    "sub": (xp.subtract, _has_one_kind),
    "eq": (xp.equal, _has_one_kind),
    "ne": (xp.not_equal, _has_one_kind),
    "lt": (xp.less, _has_one_kind),
    "le": (xp.less_equal, _has_one_kind),
    "gt": (xp.greater, _has_one_kind),
    "ge": (xp.greater_equal, _has_one_kind),
    "mod": (xp.remainder, _is_safe_remainder),
    "floordiv": (xp.floor_divide, lambda x, other: False),
    "matmul": (xp.matmul, _is_short),
}
MEMBERS: dict[str, Any] = {
    "__getitem__": _get_item,
    "__setitem__": _set_item,
    **METHODS,
    **({"__buffer__": _buffer} if "__buffer__" in _OWN else {}),
    **{k: f for name, row in OPERATORS.items() for k, f in _corrected(name, *row).items()},
    "__rpow__": _corrected("pow", xp.pow, _has_floats)["__rpow__"],
}
