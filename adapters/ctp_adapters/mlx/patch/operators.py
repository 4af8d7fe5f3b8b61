"""The operators that `ctp.patch` replaces. They follow the standard and write through views."""

from functools import partial
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array, DTypeError, ShapeError
from ctp_adapters.mlx._corrections import COMPARISONS, OPERATORS, Method, operator
from ctp_adapters.mlx._dtypes import NAMES
from ctp_adapters.mlx._keys import native_set
from ctp_adapters.mlx._streams import lock, routed
from ctp_adapters.mlx.patch import aliases

_KINDS = ("bool", "unsigned integer", "signed integer", "real floating", "complex floating")
#: As in NumPy, a result can be stored in a dtype of its own kind, or of a later one.
_KIND = {dtype: i for dtype in NAMES for i, kind in enumerate(_KINDS) if mx.isdtype(dtype, kind)}


class _CastingError(DTypeError, ValueError):
    """NumPy refuses such a cast with a `TypeError`, and MLX with a `ValueError`."""


def _update(function: Method, x: Array, other: Any) -> Array:
    with lock:
        aliases.check_writable(x)
        result = function(x, other)
        if result.shape != x.shape:
            raise ShapeError(f"Cannot store a result of shape {result.shape} in shape {x.shape}.")
        if _KIND[result.dtype] > _KIND[x.dtype]:
            raise _CastingError(
                f"Cannot store a result of dtype {NAMES[result.dtype]} in {NAMES[x.dtype]}. "
                "Convert the array first, or use the operator that is not in place."
            )
        native_set(x, ..., result.astype(x.dtype))
        aliases.spread_write(x)
    return x


_ARITHMETIC = {
    name: function for name, (function, _) in OPERATORS.items() if name not in COMPARISONS
}
MEMBERS = {
    **{f"__{name}__": operator(_ARITHMETIC[name]) for name in ("floordiv", "matmul", "mod")},
    **{
        f"__r{name}__": operator(_ARITHMETIC[name], reflected=True)
        for name in ("floordiv", "matmul", "mod", "and", "or", "xor", "lshift", "rshift")
    },
    **{f"__i{name}__": operator(routed(partial(_update, f))) for name, f in _ARITHMETIC.items()},
}
