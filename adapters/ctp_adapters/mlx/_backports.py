"""MLX's functions under their current names, with a stand-in for each that an older MLX lacks."""

from collections.abc import Sequence
from functools import reduce
from types import SimpleNamespace
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array, Axes, DType, DTypeError, Function, release_of
from ctp_adapters.common.arguments import axes_of
from ctp_adapters.mlx import _older as older

#: Before this, MLX rounds float64 to single precision in `sin`, `exp` and the like, its compiler
#: fails or crashes, and its array class lacks members on which the patch builds.
IS_COMPLETE = release_of(mx.__version__) >= (0, 32, 5)
NEEDS_NEWER = f"It needs MLX 0.32.5 or later, and this is {mx.__version__}."

_KINDS = {
    "signed integer": mx.signedinteger,
    "unsigned integer": mx.unsignedinteger,
    "integral": mx.integer,
    "real floating": mx.floating,
    "complex floating": mx.complexfloating,
    "numeric": mx.number,
}


def refusing_float64(function: Function) -> Function:
    def checked(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        if isinstance(result, mx.array) and result.dtype == mx.float64:
            raise DTypeError(f"mlx cannot compute in float64. {NEEDS_NEWER} Convert to float32.")
        return result

    return function if IS_COMPLETE else checked


def _isdtype(dtype: DType, kind: Any) -> bool:
    if isinstance(kind, tuple):
        return any(_isdtype(dtype, one) for one in kind)
    if not isinstance(kind, str):
        return dtype == kind
    if kind != "bool" and kind not in _KINDS:
        raise ValueError(f"{kind!r} is no kind of dtype.")
    return dtype == mx.bool_ if kind == "bool" else mx.issubdtype(dtype, _KINDS[kind])


def _result_type(*arrays_and_dtypes: Any) -> DType:
    if not arrays_and_dtypes or not all(
        isinstance(x, mx.array | mx.Dtype) for x in arrays_and_dtypes
    ):
        raise ValueError("result_type takes arrays and dtypes.")
    with mx.stream(mx.cpu):
        samples = [mx.zeros((), getattr(x, "dtype", x)) for x in arrays_and_dtypes]
        return reduce(mx.add, samples).dtype


def _can_cast(from_: Any, to: DType, /) -> bool:
    return _result_type(from_, to) == to


def _trunc(x: Array, /) -> Array:
    return mx.where(x < 0, mx.ceil(x), mx.floor(x))


def _flip(x: Array, /, axis: Axes = None) -> Array:
    axes = axes_of(axis, x.ndim)
    steps = [-1 if a in axes and n > 1 else 1 for a, n in enumerate(x.shape)]
    return x[(..., *[slice(None, None, step) for step in steps])]


def _unstack(x: Array, /, axis: int = 0) -> Sequence[Array]:
    return tuple(mx.moveaxis(x, axis, 0))


def _count_nonzero(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return mx.sum(x != 0, axis, keepdims)


def _searchsorted(table: Array, queries: Array, /, *, side: str) -> Array:
    """Find each position bit by bit, from the highest. A NaN comes last."""
    if table.ndim != 1:
        raise ValueError(f"The table must have one axis, not shape {table.shape}.")
    found = mx.zeros(queries.shape, mx.int32)
    for bit in reversed(range(table.size.bit_length())):
        tried = found + 2**bit
        entry = mx.take(table, mx.minimum(tried, table.size) - 1)
        if side == "left":
            before = (entry < queries) | (mx.isnan(queries) & ~mx.isnan(entry))
        else:
            before = (entry <= queries) | mx.isnan(queries)
        found = mx.where(before & (tried <= table.size), tried, found)
    return found


def _pivots(x: Array, stream: Any) -> tuple[Array, Array]:
    """Return the sign of the row exchanges, and the diagonal of the upper factor."""
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise ValueError(f"A determinant needs square matrices, not shape {x.shape}.")
    if x.dtype in (mx.float16, mx.bfloat16):
        raise ValueError(f"A determinant needs float32, not {x.dtype}.")
    x = x if mx.issubdtype(x.dtype, mx.floating) else x.astype(mx.float32)
    if x.size == 0:
        return mx.ones(x.shape[:-2], x.dtype), mx.ones(x.shape[:-1], x.dtype)
    lu, rows = older.FACTORISATIONS["lu_factor"](x, stream)
    exchanges = mx.sum(rows != mx.arange(x.shape[-1]), -1)
    return (1 - 2 * (exchanges % 2)).astype(x.dtype), lu.diagonal(0, -2, -1)


def _det(x: Array, /, *, stream: Any) -> Array:
    sign, diagonal = _pivots(x, stream)
    return sign * mx.prod(diagonal, -1)


def _slogdet(x: Array, /, *, stream: Any) -> tuple[Array, Array]:
    sign, diagonal = _pivots(x, stream)
    return sign * mx.prod(mx.sign(diagonal), -1), mx.sum(mx.log(mx.abs(diagonal)), -1)


_STAND_INS: dict[str, Function] = {
    **{f"a{name}": getattr(mx, f"arc{name}") for name in ("cos", "sin", "tan", "tan2")},
    **{f"a{name}": getattr(mx, f"arc{name}") for name in ("cosh", "sinh", "tanh")},
    "astype": lambda x, dtype, /, copy=True: x.astype(dtype),
    "bitwise_left_shift": mx.left_shift,
    "bitwise_right_shift": mx.right_shift,
    "can_cast": _can_cast,
    "count_nonzero": _count_nonzero,
    "device_count": lambda kind: int(mx.is_available(kind)),
    "device_info": lambda device: {},
    "flip": _flip,
    "isdtype": _isdtype,
    "logical_xor": lambda x1, x2, /: mx.not_equal(mx.logical_not(x1), mx.logical_not(x2)),
    "matrix_transpose": lambda x, /: mx.swapaxes(x, -2, -1),
    "positive": lambda x, /: mx.array(x),
    "result_type": _result_type,
    "searchsorted": _searchsorted,
    "trunc": _trunc,
    "unstack": _unstack,
}
#: What takes the place of MLX's own function, or of a missing one.
ADDED = {name: function for name, function in _STAND_INS.items() if not hasattr(mx, name)}
if not IS_COMPLETE:
    ADDED |= older.FUNCTIONS | {"unstack": _unstack}  # Its first one returns a list.

#: `mlx.core`, as the current release has it.
current = SimpleNamespace(**vars(mx) | ADDED)
if not IS_COMPLETE:
    current.fft = SimpleNamespace(**older.TRANSFORMS)
    current.linalg = SimpleNamespace(
        **vars(mx.linalg) | older.FACTORISATIONS | {"det": _det, "slogdet": _slogdet}
    )
