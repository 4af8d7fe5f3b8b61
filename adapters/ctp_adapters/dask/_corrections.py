"""The members of Dask's array class that are silently wrong, and their replacements."""

from functools import wraps
from typing import Any

import dask.array as da

from ctp._adapter_api import Array, Function
from ctp_adapters.dask import _indexing as indexing
from ctp_adapters.dask._calls import prepared
from ctp_adapters.dask._fallbacks import is_unusual
from ctp_adapters.dask._table import xp

_ARITHMETIC = "add sub mul truediv floordiv mod divmod pow and or xor lshift rshift"
_OPERATORS = (
    *(f"__{side}{name}__" for name in _ARITHMETIC.split() for side in ("", "r")),
    *(f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge")),
)
_OWN = dict(vars(da.Array))
_REDUCTIONS = ("argmax", "argmin", "max", "mean", "min", "prod", "std", "sum", "var")


@wraps(_OWN["__matmul__"])
def _matmul(x: Array, other: Any, /) -> Array:
    if isinstance(other, da.Array) and not (is_unusual(x) or is_unusual(other)):
        return xp.matmul(x, other)
    return _OWN["__matmul__"](x, other)


@wraps(_OWN["__pow__"])
def _power(x: Array, other: Any, /) -> Array:
    is_root = isinstance(other, float) and other == 0.5 and not is_unusual(x)
    return xp.pow(x, other) if is_root else _OWN["__pow__"](x, other)


def _method(name: str) -> Function:
    """The namespace's function takes Dask's arguments too."""

    @wraps(_OWN[name])
    def method(x: Array, /, *args: Any, **kwargs: Any) -> Array:
        return (_OWN[name] if is_unusual(x) else getattr(xp, name))(x, *args, **kwargs)

    return method


_MEMBERS = {
    **{name: prepared("add", _OWN[name]) for name in _OPERATORS},
    **{name: _method(name) for name in _REDUCTIONS},
    "__getitem__": indexing.get_item,
    "__setitem__": indexing.set_item,
    "__matmul__": _matmul,
    "__pow__": prepared("add", _power),
}
CORRECTIONS = [(da.Array, name, member) for name, member in _MEMBERS.items()]
