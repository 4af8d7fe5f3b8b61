"""The methods of MLX's array class that would round, wrap or lose a value, corrected."""

from functools import partialmethod
from typing import Any

import mlx.core as mx
import numpy as np

import ctp
from ctp._adapter_api import Array, DType, DTypeError, Function, RangeError
from ctp._portable.sums import LONGEST_RUN
from ctp_adapters.mlx import _keys as keys
from ctp_adapters.mlx import _statistics as statistics
from ctp_adapters.mlx._adapter import kit, xp
from ctp_adapters.mlx._dtypes import HALVES, INTEGERS
from ctp_adapters.mlx._keys import native_at
from ctp_adapters.mlx._streams import has_float64
from ctp_adapters.mlx._tracing import is_shapeless

_OWN = dict(vars(mx.array))
_SMALL = (mx.int8, mx.int16, mx.uint8, mx.uint16)


def narrowed(x: Array, dtype: DType) -> Array:
    """Return integers in the dtype that MLX would give them, if they can be seen to fit it."""
    if kit.values_of(x) is None:
        return x
    try:
        return kit.assignable(x, mx.zeros((), dtype))
    except RangeError:
        return x


class _At:
    """`x.at`, whose updates MLX makes at any address."""

    def __init__(self, x: Array, key: Any = ...) -> None:
        self._x, self._key = x, key

    def __getitem__(self, key: Any) -> "_At":
        return _At(self._x, key)

    def _update(self, operation: str, value: Any) -> Array:
        x, value = self._x, _update_for(self._x, operation, value)
        target, key, valid = keys.resolved(x, self._key)
        if valid:
            target, key = keys.flat_with_spare(target, key, valid)
        entries = key if type(key) is tuple else (key,)
        is_long = any(type(entry) is mx.array and entry.size > LONGEST_RUN for entry in entries)
        if is_long and x.dtype in (*HALVES, mx.float32) and has_float64():  # It adds one by one.
            target = target.astype(mx.float64)
        result = getattr(native_at(target)[key], operation)(value)
        return keys.without_spare(result, x.shape).astype(x.dtype)

    add, subtract = partialmethod(_update, "add"), partialmethod(_update, "subtract")
    multiply, divide = partialmethod(_update, "multiply"), partialmethod(_update, "divide")
    maximum, minimum = partialmethod(_update, "maximum"), partialmethod(_update, "minimum")


def _update_for(x: Array, operation: str, value: Any) -> Any:
    """MLX takes the negative or the reciprocal in the value's own dtype, and then truncates it."""
    if isinstance(value, np.ndarray | np.generic):
        value = xp.asarray(value) if value.ndim else value.item()
    if x.dtype not in INTEGERS:
        is_integers = type(value) is mx.array and value.dtype in INTEGERS
        return value.astype(x.dtype) if is_integers else value
    if operation == "divide":
        raise DTypeError("A quotient does not fit an array of integers. Convert it to floats.")
    if isinstance(value, float):
        value = int(value) if value.is_integer() else value
    elif type(value) is mx.array and value.dtype not in INTEGERS:
        is_whole = not kit.fails(lambda values: values % 1 == 0, value)
        value = value.astype(x.dtype) if is_whole else value
    return value if type(value) is int and abs(value) < 128 else kit.assignable(value, x)


def _reduction(name: str, function: Function) -> Function:
    """Correct a method that adds one by one. `function` is quicker for a large array."""
    native = _OWN[name]

    def method(x: Array, axis: Any = None, *args: Any, **kwargs: Any) -> Array:
        if name == "cumsum" and x.itemsize < 4 and (x.size <= LONGEST_RUN or x.dtype in _SMALL):
            return _running(native, x, axis, *args, **kwargs)
        if name.endswith("sum") and (x.size <= LONGEST_RUN or statistics.is_exact(x)):
            return native(x, axis, *args, **kwargs)
        if x.size < 2**16 or args or kwargs.keys() - {"keepdims"}:
            return statistics.in_double(native, x, axis, *args, **kwargs)
        return function(
            x.flatten() if name == "cumsum" and axis is None else x, axis=axis, **kwargs
        )

    return method


def _running(native: Function, x: Array, /, *args: Any, **kwargs: Any) -> Array:
    """MLX's running sums and products keep small integers small, and half precision half."""
    if x.dtype in HALVES:
        return native(x.astype(mx.float32), *args, **kwargs).astype(x.dtype)
    if x.dtype not in _SMALL:
        return native(x, *args, **kwargs)
    return narrowed(native(x.astype(mx.int32), *args, **kwargs), x.dtype)


def _round(x: Array, decimals: int = 0, **kwargs: Any) -> Array:
    """MLX scales by a power of ten in float32, or in half precision."""
    if not decimals or x.dtype in (mx.bool_, mx.complex64):
        return _OWN["round"](x, decimals, **kwargs)
    if x.dtype in INTEGERS:
        if decimals > 0:
            return mx.array(x)
        unit, wide = 10**-decimals, x if x.itemsize == 8 else x.astype(mx.int64)
        whole, rest = xp.floor_divide(wide, unit), xp.remainder(wide, unit)
        is_up = xp.greater(rest + (whole & 1), unit // 2)  # A tie goes to the even one.
        return narrowed(xp.multiply(whole + is_up, unit), x.dtype)
    if x.dtype == mx.float64:
        scale = xp.asarray(10.0 ** abs(decimals), dtype=x.dtype)
        result = mx.round(x * scale) / scale if decimals > 0 else mx.round(x / scale) * scale
    else:
        result = _OWN["round"](x.astype(mx.float32), decimals, **kwargs).astype(x.dtype)
    return mx.where(mx.isfinite(result), result, x) if decimals > 0 else result


def _logsumexp(x: Array, axis: Any = None, keepdims: bool = False, **kwargs: Any) -> Array:
    """MLX's loses small terms beside a dominant one."""
    if kwargs or x.dtype in (mx.bool_, mx.complex64) or is_shapeless():
        return _OWN["logsumexp"](x, axis, keepdims, **kwargs)
    return ctp.special.logsumexp(x, axis=axis, keepdims=keepdims)


def reduce_array(x: Array, protocol: int, /) -> tuple[Any, ...]:
    """The pickle names only public functions, and loads with no patch in force."""
    return ctp.to_backend, (ctp.to_backend(x, "numpy"), "mlx:cpu")


def _reduce(x: Array, protocol: int, /) -> Any:
    """MLX's own pickle narrows float64 to float32."""
    return (reduce_array if x.dtype == mx.float64 else object.__reduce_ex__)(x, protocol)


METHODS: dict[str, Any] = {
    "__reduce_ex__": _reduce,
    "at": property(_At),
    **{name: _reduction(name, getattr(xp, name)) for name in ("sum", "mean", "var", "std")},
    "cumsum": _reduction("cumsum", xp.cumulative_sum),
    "cumprod": lambda x, *args, **kwargs: _running(_OWN["cumprod"], x, *args, **kwargs),
    "logsumexp": _logsumexp,
    "round": _round,
}
