"""What ctp replaces in array-api-compat's PyTorch namespace."""

from functools import partial

import array_api_compat.torch as compat
import torch

from ctp._adapter_api import Function, Row, build, composed, native, through_host
from ctp._portable import (
    complex_limits,
    elementwise,
    exact,
    limits,
    linalg,
    mixed,
    products,
    refusals,
    sets,
    sums,
)
from ctp._portable.arguments import broadcast
from ctp._portable.creation import MISCOUNTS, arange, checked_linspace, from_dlpack
from ctp._portable.derivatives import rules
from ctp._portable.options import with_python_options
from ctp_adapters.torch import _creation as creation
from ctp_adapters.torch import _extra as extra
from ctp_adapters.torch import _fft as fft
from ctp_adapters.torch import _functions as functions
from ctp_adapters.torch import _indexing as indexing
from ctp_adapters.torch import _metal as metal
from ctp_adapters.torch import _moments as moments
from ctp_adapters.torch import _older as older
from ctp_adapters.torch import _promotion as promotion
from ctp_adapters.torch import _special as special
from ctp_adapters.torch import _statistics as statistics
from ctp_adapters.torch._adapter import adapter, kit, xp

_TAKE_SCALARS = (
    *("add", "subtract", "multiply", "divide", "copysign"),
    *("not_equal", "greater", "greater_equal", "less", "less_equal"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift"),
)
_TAKE_TENSORS = (
    *("maximum", "minimum", "atan2", "hypot", "logaddexp", "nextafter"),
    *("logical_and", "logical_or", "logical_xor"),
)
_REFUSE_NUMPYS_INTEGERS = (
    *("all", "any", "count_nonzero", "max", "min"),
    *("expand_dims", "squeeze", "linalg.vector_norm"),
)
_PROMOTION = (
    "It ignores the dtype at rank 0, does not promote the wider unsigned dtypes, and wraps or "
    "refuses some Python scalars. array-api-compat's is slow, and breaks `torch.compile`."
)
_UNSIGNED = "It does not promote uint16, uint32 and uint64."
_INDEX_DTYPES = "It refuses most integer dtypes as indices or counts."
_FILLS = f"{limits.WRAPS} It refuses a value that has a gradient."
_SLOW = "array-api-compat's is slow."
_COMPILER_WARNS = "array-api-compat's makes `torch.compile` warn."
_SPREAD = (
    "It is inexact far from zero, its squares leave the range, and it gives infinity for no "
    "degrees of freedom. array-api-compat's refuses a fractional correction."
)
_TOTAL = "It gives int64 for uint64, and has no kernel for a wider unsigned `dtype`."
_NORM = "Its powers leave the range. On the CPU it adds one by one: 2% off at 20 million elements."
_UNIQUE = "It cannot sort complex numbers, and miscounts NaNs."


def _binary(name: str, function: Function, *, takes_scalar: bool = True) -> Row:
    return native(promotion.binary(name, function, takes_scalar=takes_scalar), _PROMOTION)


def _with_complex_limits(name: str) -> Row:
    function = complex_limits.corrected(kit, name, getattr(torch, name), older.in_range(name))
    return native(function, complex_limits.REASON)


def _unique(function: Function, portable: Function) -> Row:
    return composed(partial(statistics.unique, function, portable), _UNIQUE)


_REMAINDER = _binary("remainder", older.dividing_safely(functions.remainder)).function

TABLE = {
    "arange": native(partial(arange, kit, compat.arange), MISCOUNTS),
    "asarray": native(
        creation.asarray,
        "It reads any buffer as float32, wraps negative integers, and drops the gradients of the "
        "tensors in a list.",
    ),
    "from_dlpack": native(
        partial(from_dlpack, kit), "It aborts on negative strides, and writes to read-only memory."
    ),
    "full": native(creation.full, _FILLS),
    "full_like": native(creation.full_like, _FILLS),
    "linspace": native(
        partial(checked_linspace, kit, creation.linspace),
        "The distance between its ends may overflow. It drops their gradients, and rounds a "
        "negative integer up.",
    ),
    "zeros": native(creation.zeros, _SLOW),
    "astype": native(functions.astype, _SLOW),
    "can_cast": native(promotion.can_cast, "It allows every narrowing within a kind."),
    "finfo": native(partial(limits.finfo, xp, torch.finfo), limits.FIELDS),
    "iinfo": native(partial(limits.iinfo, xp, torch.iinfo), limits.FIELDS),
    "isdtype": native(functions.isdtype, _SLOW),
    "result_type": native(promotion.result_type, f"{_UNSIGNED} `torch.compile` cannot trace it."),
    **{name: _binary(name, getattr(torch, name)) for name in _TAKE_SCALARS},
    **{name: _binary(name, getattr(torch, name), takes_scalar=False) for name in _TAKE_TENSORS},
    **{
        name: _with_complex_limits(name)
        for name in ("acos", "expm1", "log1p", "tan", "tanh", *older.STRAYING)
    },
    **{
        name: native(older.in_range(name), "It overflows if complex.") for name in older.OVERFLOWING
    },
    "equal": _binary("equal", torch.eq),
    "pow": native(
        promotion.binary("pow", functions.pow, takes_scalar=True),
        f"{_PROMOTION} Its complex 0 ** 0 is NaN. {elementwise.TAKES_ROOT}",
    ),
    "floor_divide": _binary(
        "floor_divide",
        partial(exact.floor_divide, kit, older.dividing_safely(functions.floor_divide)),
    ),
    "remainder": native(
        partial(functions.with_out, elementwise.remainder, xp, _REMAINDER),
        f"{elementwise.ZERO_REMAINDER} It gives NaN if the quotient overflows.",
    ),
    "clip": native(
        functions.clip, "It wraps a negative bound for uint8, and lets an array widen the result."
    ),
    "round": native(
        functions.round,
        "array-api-compat's lets an infinite imaginary part make the real part NaN.",
    ),
    "sign": native(
        partial(elementwise.sign, kit, torch.sign),
        "array-api-compat's breaks `torch.vmap`. A complex magnitude may overflow.",
    ),
    **{
        name: native(
            partial(functions.with_out, functions.hyperbolic, getattr(torch, name)),
            "It overflows early.",
        )
        for name in ("cosh", "sinh")
    },
    "matmul": native(
        functions.matmul,
        f"It does not promote, and on CUDA refuses integers. {products.ONE_BY_ONE}",
    ),
    "linalg.det": native(
        partial(functions.with_out, functions.det), "Its product of pivots may overflow."
    ),
    "tensordot": native(
        promotion.promoting(functions.tensordot),
        f"{_UNSIGNED} On CUDA it refuses integers. {products.ONE_BY_ONE}",
    ),
    "vecdot": composed(
        partial(sums.vecdot, xp), "array-api-compat's loses precision on a long axis."
    ),
    "broadcast_shapes": composed(broadcast, "It raises RuntimeError."),
    "concat": native(functions.concat, f"{_UNSIGNED} {_SLOW}"),
    "diff": native(functions.diff, _UNSIGNED),
    "stack": native(functions.stack, _UNSIGNED),
    "moveaxis": native(torch.movedim, "`torch.vmap` has no rule for it."),
    "repeat": native(indexing.repeat, _INDEX_DTYPES),
    "roll": native(functions.roll, "It does not use one shift for several axes."),
    "take": native(indexing.take, _INDEX_DTYPES),
    "flip": native(functions.flip, "It refuses the wider unsigned dtypes."),
    "reshape": native(functions.reshape, _SLOW),
    "take_along_axis": native(indexing.take_along_axis, "It wraps an index that is out of range."),
    "isin": native(
        indexing.isin, "It rounds or wraps operands of two dtypes, and fails on strides."
    ),
    "searchsorted": native(
        indexing.searchsorted,
        "A NaN in the table leads it astray, it rounds or wraps operands of two dtypes, and "
        "strides make it warn.",
    ),
    "sort": native(functions.sort, _SLOW),
    "where": native(older.choosing_any_dtype(promotion.where), _PROMOTION),
    "unique_all": composed(partial(sets.unique_all, xp), "PyTorch has none."),
    "unique_counts": _unique(compat.unique_counts, sets.unique_counts),
    "unique_inverse": _unique(compat.unique_inverse, sets.unique_inverse),
    "unique_values": _unique(compat.unique_values, sets.unique_values),
    "cumulative_prod": native(
        partial(sums.cumulative, xp, statistics.cumprod, 1), f"{_TOTAL} {_COMPILER_WARNS}"
    ),
    "cumulative_sum": native(
        partial(sums.cumulative, xp, statistics.cumsum, 0),
        f"{_TOTAL} On a GPU it adds one by one. {_COMPILER_WARNS}",
    ),
    "std": composed(partial(moments.variance, True), _SPREAD),
    "var": composed(partial(moments.variance, False), _SPREAD),
    "count_nonzero": native(statistics.count_nonzero, "It takes `axis=()` for all axes."),
    "mean": native(moments.mean, "Its sum overflows where the mean does not."),
    "prod": native(statistics.prod, _TOTAL),
    "sum": native(statistics.sum, f"{_TOTAL} {_SLOW}"),
    "linalg.trace": composed(partial(linalg.trace, xp), _TOTAL),
    "linalg.matrix_norm": composed(moments.matrix_norm, _NORM),
    "linalg.vector_norm": composed(moments.vector_norm, _NORM),
    **{
        f"linalg.{name}": through_host(
            linalg.nan_unless_finite(xp, partial(metal.factorise, name)),
            f"{linalg.NOT_FINITE} {metal.REASON}",
        )
        for name in linalg.ITERATIVE
    },
    "linalg.cross": native(promotion.promoting(compat.linalg.cross), _UNSIGNED),
    "linalg.outer": native(promotion.promoting(torch.outer), _UNSIGNED),
    **{
        f"fft.{name}": native(
            fft.transform(getattr(compat.fft, name)), "It refuses an empty batch."
        )
        for name in fft.TRANSFORMS
    },
    **{
        f"fft.{name}": native(
            partial(fft.shift, getattr(compat.fft, name)), "It refuses `axes=()`."
        )
        for name in ("fftshift", "ifftshift")
    },
    **extra.ROWS,
    **special.ROWS,
}

_WRONG_DERIVATIVES = {
    rules.KINK: "hypot",
    rules.TAIL: "acosh asinh atan2 expm1 logaddexp tanh special.expit",
    rules.TIES: (
        "linalg.eig linalg.eigh linalg.eigvalsh linalg.matrix_norm linalg.svd linalg.svdvals"
    ),
    rules.SINGULAR: "linalg.det",
    "In forward mode it takes the tangent for Hermitian.": "linalg.cholesky",
    "Forward mode over forward mode is wrong.": "cumulative_prod linalg.slogdet linalg.solve",
    "Its complete form has no derivative.": "linalg.qr",
}
_ROWS = refusals.with_checked_integers(kit, mixed.with_exact_operands(kit, TABLE))
_ROWS = rules.with_rules(kit, _ROWS, _WRONG_DERIVATIVES)
build(adapter, with_python_options(xp, _ROWS, *_REFUSE_NUMPYS_INTEGERS))
