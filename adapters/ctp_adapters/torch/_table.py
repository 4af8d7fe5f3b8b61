"""What ctp replaces in array-api-compat's PyTorch namespace."""

from functools import partial

import array_api_compat.torch as compat
import torch

from ctp._adapter_api import Function, Row, build, composed, native
from ctp_adapters.common import (
    complex_limits,
    elementwise,
    limits,
    linalg,
    manipulation,
    reductions,
    sets,
)
from ctp_adapters.torch import _creation as creation
from ctp_adapters.torch import _functions as functions
from ctp_adapters.torch import _statistics as statistics
from ctp_adapters.torch._adapter import adapter, xp

_TAKE_SCALARS = (
    *("add", "subtract", "multiply", "divide", "floor_divide", "pow", "copysign"),
    *("not_equal", "greater", "greater_equal", "less", "less_equal"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift"),
)
_TAKE_TENSORS = (
    *("maximum", "minimum", "atan2", "hypot", "logaddexp", "nextafter"),
    *("logical_and", "logical_or", "logical_xor"),
)
_PROMOTION = (
    "It ignores the dtype at rank 0, and refuses some Python scalars. array-api-compat's is slow, "
    "and its scalars break `torch.compile`."
)
_SLOW = "array-api-compat's is slow."
_COMPILER_WARNS = "array-api-compat's makes `torch.compile` warn."
_CORRECTION = "array-api-compat's refuses a fractional correction."
_ONE_BY_ONE = "On the CPU it adds one by one: 2% off at 20 million elements."
_UNIQUE = "It cannot sort complex numbers, and miscounts NaNs."


def _binary(function: Function, *, takes_scalar: bool = True) -> Row:
    return native(functions.binary(function, takes_scalar=takes_scalar), _PROMOTION)


def _with_complex_limits(name: str) -> Row:
    function = complex_limits.corrected(
        xp, torch.complex, torch.is_complex, name, getattr(torch, name)
    )
    return native(function, complex_limits.REASON)


def _unique(function: Function, portable: Function) -> Row:
    return composed(partial(statistics.unique, function, portable), _UNIQUE)


TABLE = {
    "arange": native(creation.arange, "It miscounts large integers."),
    "asarray": native(
        creation.asarray, "It reads any buffer as float32, and wraps negative integers."
    ),
    "from_dlpack": native(
        creation.from_dlpack, "It aborts on negative strides, and writes to read-only memory."
    ),
    "full": native(partial(limits.checked_fill, compat.full), limits.WRAPS),
    "full_like": native(partial(limits.checked_fill, compat.full_like), limits.WRAPS),
    "zeros": native(creation.zeros, _SLOW),
    "astype": native(functions.astype, _SLOW),
    "can_cast": native(functions.can_cast, "It allows every narrowing within a kind."),
    "finfo": native(partial(limits.finfo, xp, torch.finfo), limits.FIELDS),
    "iinfo": native(partial(limits.iinfo, xp, torch.iinfo), limits.FIELDS),
    "isdtype": native(functions.isdtype, _SLOW),
    "result_type": native(functions.result_type, "`torch.compile` cannot trace it."),
    **{name: _binary(getattr(torch, name)) for name in _TAKE_SCALARS},
    **{name: _binary(getattr(torch, name), takes_scalar=False) for name in _TAKE_TENSORS},
    **{name: _with_complex_limits(name) for name in ("acos", "expm1", "log1p", "tan", "tanh")},
    "equal": _binary(torch.eq),
    "remainder": native(
        partial(elementwise.remainder, xp, _binary(torch.remainder).function),
        elementwise.ZERO_REMAINDER,
    ),
    "clip": native(
        functions.clip, "array-api-compat's lets a bound that is an array widen the result."
    ),
    "round": native(
        functions.round,
        "array-api-compat's lets an infinite imaginary part make the real part NaN.",
    ),
    "sign": native(
        partial(elementwise.sign, xp, torch.sign), "array-api-compat's breaks `torch.vmap`."
    ),
    "matmul": native(functions.matmul, "It does not promote, and on CUDA refuses integers."),
    "vecdot": composed(
        partial(reductions.vecdot, xp), "array-api-compat's loses precision on a long axis."
    ),
    "broadcast_shapes": composed(manipulation.broadcast_shapes, "It raises RuntimeError."),
    "concat": native(functions.concat, _SLOW),
    "flip": native(functions.flip, "It refuses the wider unsigned dtypes."),
    "reshape": native(functions.reshape, _SLOW),
    "take_along_axis": native(functions.take_along_axis, "It wraps an index that is out of range."),
    "isin": native(functions.isin, "It fails on a tensor that is not contiguous."),
    "searchsorted": native(
        functions.searchsorted, "A NaN in the table leads it astray, and strides make it warn."
    ),
    "sort": native(functions.sort, _SLOW),
    "where": native(functions.where, _SLOW),
    "unique_all": composed(partial(sets.unique_all, xp), "PyTorch has none."),
    "unique_counts": _unique(compat.unique_counts, sets.unique_counts),
    "unique_inverse": _unique(compat.unique_inverse, sets.unique_inverse),
    "unique_values": _unique(compat.unique_values, sets.unique_values),
    "cumulative_prod": native(
        partial(reductions.cumulative, xp, statistics.cumprod, 1), _COMPILER_WARNS
    ),
    "cumulative_sum": native(
        partial(reductions.cumulative, xp, statistics.cumsum, 0), _COMPILER_WARNS
    ),
    "std": native(partial(statistics.spread, torch.std, reductions.std), _CORRECTION),
    "var": native(partial(statistics.spread, torch.var, reductions.var), _CORRECTION),
    "sum": native(statistics.sum, _SLOW),
    "linalg.matrix_norm": native(partial(statistics.norm, compat.linalg.matrix_norm), _ONE_BY_ONE),
    "linalg.vector_norm": native(partial(statistics.norm, compat.linalg.vector_norm), _ONE_BY_ONE),
    **{
        f"linalg.{name}": native(
            linalg.nan_unless_finite(xp, getattr(compat.linalg, name)), linalg.NOT_FINITE
        )
        for name in linalg.ITERATIVE
    },
}

build(adapter, TABLE)
