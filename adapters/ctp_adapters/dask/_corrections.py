"""The members of Dask's array class that are silently wrong, and their replacements."""

from functools import partial, wraps
from typing import Any

import dask.array as da
import numpy as np

from ctp._adapter_api import Array, Function
from ctp._portable.operators import ARITHMETIC, COMPARISONS
from ctp_adapters.dask import _indexing as indexing
from ctp_adapters.dask._calls import prepared
from ctp_adapters.dask._elementwise import may_lose, numpys_binary
from ctp_adapters.dask._fallbacks import is_unusual
from ctp_adapters.dask._table import xp

_REFLECTING = "add sub mul truediv floordiv mod divmod pow and or xor lshift rshift"
_OPERATORS = (
    *(f"__{side}{name}__" for name in _REFLECTING.split() for side in ("", "r")),
    *(f"__{name}__" for name in COMPARISONS),
)
_OWN = dict(vars(da.Array))
_REDUCTIONS = ("argmax", "argmin", "max", "mean", "min", "prod", "std", "sum", "var")


def _is_usual(*operands: Any) -> bool:
    """Tell whether these are arrays of numbers, Dask's or NumPy's, that the namespace takes."""
    lazy = [x for x in operands if not (type(x) is np.ndarray and x.dtype.kind in "biufc")]
    return all(isinstance(x, da.Array) and not is_unusual(x) for x in lazy)


@wraps(_OWN["__matmul__"])
def _matmul(x: Array, other: Any, /) -> Array:
    return xp.matmul(x, other) if _is_usual(x, other) else _OWN["__matmul__"](x, other)


@wraps(_OWN["dot"])
def _dot(x: Array, other: Any) -> Array:
    if np.isscalar(other):
        return x * other
    if not (_is_usual(x, other) and x.ndim and other.ndim):
        return _OWN["dot"](x, other)
    return xp.tensordot(x, other, axes=((-1,), (-min(2, other.ndim),)))


@wraps(_OWN["__array_ufunc__"])
def _ufunc(x: Array, ufunc: Any, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
    """NumPy's functions come here, and so do its operators that have a Dask array on the right."""
    if ufunc is np.matmul and method == "__call__" and not kwargs and _is_usual(*inputs):
        return xp.matmul(*inputs)
    if method != "__call__" or ufunc.signature is not None:
        return _OWN["__array_ufunc__"](x, ufunc, method, *inputs, **kwargs)
    return prepared("add", partial(_OWN["__array_ufunc__"], x, ufunc, method))(*inputs, **kwargs)


def _running(name: str, function: Function) -> Function:
    @wraps(_OWN[name])
    def method(x: Array, axis: Any, dtype: Any = None, out: Any = None, **kwargs: Any) -> Array:
        if kwargs or is_unusual(x):
            return _OWN[name](x, axis, dtype, out, **kwargs)
        x = xp.reshape(x, (-1,)) if axis is None else x
        return da.core.handle_out(out, function(x, axis=axis, dtype=dtype))

    return method


@wraps(_OWN["__pow__"])
def _power(x: Array, other: Any, /) -> Array:
    is_root = isinstance(other, float) and other == 0.5 and not is_unusual(x)
    return xp.pow(x, other) if is_root else _OWN["__pow__"](x, other)


def _operator(name: str, function: str, *, reflected: bool) -> Function:
    own = _power if name == "__pow__" else _OWN[name]

    @wraps(_OWN[name])
    def operator(x: Array, other: Any, /) -> Array:
        if not may_lose(x, other) or is_unusual(x) or is_unusual(other):
            return own(x, other)
        return numpys_binary(function, *((other, x) if reflected else (x, other)))

    return prepared("add", operator)


@wraps(_OWN["moment"])
def _moment(
    x: Array, order: int, axis: Any = None, dtype: Any = None, *args: Any, **kwargs: Any
) -> Array:
    """Dask rounds the mean of each chunk to the dtype."""
    if dtype is not None or args or "out" in kwargs or x.dtype != np.float32:
        return _OWN["moment"](x, order, axis, dtype, *args, **kwargs)
    return _OWN["moment"](x.astype(float), order, axis, **kwargs).astype(x.dtype)


def _method(name: str) -> Function:
    """The namespace's function takes Dask's arguments too."""

    @wraps(_OWN[name])
    def method(x: Array, /, *args: Any, **kwargs: Any) -> Array:
        return (_OWN[name] if is_unusual(x) else getattr(xp, name))(x, *args, **kwargs)

    return method


_MEMBERS = {
    **{name: prepared("add", _OWN[name]) for name in _OPERATORS},
    **{name: _method(name) for name in _REDUCTIONS},
    **{
        f"__{side}{name}__": _operator(f"__{side}{name}__", function, reflected=bool(side))
        for name, function in (ARITHMETIC | COMPARISONS).items()
        for side in ("", "r")
        if f"__{side}{name}__" in _OPERATORS
    },
    "choose": prepared("add", _OWN["choose"]),
    "moment": _moment,
    "clip": prepared("clip", _OWN["clip"]),
    "cumprod": _running("cumprod", xp.cumulative_prod),
    "cumsum": _running("cumsum", xp.cumulative_sum),
    "dot": _dot,
    "__array_ufunc__": _ufunc,
    "__getitem__": indexing.get_item,
    "__setitem__": indexing.set_item,
    "__matmul__": _matmul,
}
CORRECTIONS = [(da.Array, name, member) for name, member in _MEMBERS.items()]
