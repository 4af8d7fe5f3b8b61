"""Promotion: of dtypes, and of the operands of a function."""

import operator
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import array_api_compat.torch as compat
import numpy as np
import torch
from torch import Tensor

from ctp._adapter_api import SCALARS, Array, DType, DTypeError, Function
from ctp._adapter_api import dtypes as _dtypes
from ctp._portable.limits import beyond_dtype
from ctp._portable.nested import check_fits
from ctp_adapters.torch._adapter import NAMES, into, scalar

#: The unsigned dtypes that PyTorch does not promote, and the signed ones of the same width.
WIDE_UNSIGNED = {torch.uint16: torch.int16, torch.uint32: torch.int32, torch.uint64: torch.int64}
RANGES = {getattr(torch, name): ends for name, ends in _dtypes.INTEGER_RANGE.items()}
#: They compute in floating point or with truth values, so any integer will do as an operand.
_CONVERSIONS = {
    **dict.fromkeys(("atan2", "copysign", "divide", "hypot", "logaddexp", "nextafter"), float),
    **dict.fromkeys(("logical_and", "logical_or", "logical_xor"), bool),
}


def _missing_promotions() -> dict[tuple[DType, DType], DType]:
    table = {}
    for a, b in product(WIDE_UNSIGNED, NAMES):
        with suppress(DTypeError):  # No dtype holds both uint64 and a signed one.
            name = NAMES[a] if b is torch.bool else _dtypes.promote(NAMES[a], NAMES[b])
            table[a, b] = table[b, a] = getattr(torch, name)
    return table


_MISSING = _missing_promotions()


def result_type(*arrays_and_dtypes: Any) -> DType:
    result: DType = None
    widest = -1
    for x in arrays_and_dtypes:
        if type(x) is not Tensor and isinstance(x, SCALARS):
            widest = max(widest, next(i for i, cls in enumerate(SCALARS) if isinstance(x, cls)))
        elif (dtype := getattr(x, "dtype", x)) is not result:
            result = dtype if result is None else _promote_types(result, dtype)
    if type(result) is not torch.dtype:
        raise ValueError("result_type needs at least one of PyTorch's tensors or dtypes.")
    if widest <= 0 or result.is_complex:
        return result
    if widest == 1:
        return torch.int64 if result is torch.bool else result
    real = result if result.is_floating_point else torch.get_default_dtype()
    return real if widest == 2 else torch.promote_types(real, torch.complex64)


def _promote_types(a: DType, b: DType) -> DType:
    return _MISSING.get((a, b)) or torch.promote_types(a, b)


def can_cast(from_: Any, to: DType, /) -> bool:
    source, target = NAMES.get(getattr(from_, "dtype", from_)), NAMES.get(to)
    for kind in (_dtypes.INTEGER, _dtypes.FLOATING):
        if source and target and source in kind and target in kind:
            mixed = "uint64" in (source, target) and _dtypes.KIND[source] != _dtypes.KIND[target]
            return not mixed and _dtypes.promote(source, target) == target
    return compat.can_cast(from_, to)


def promoted(arrays: Sequence[Array]) -> list[Array]:
    """Return the tensors in their common dtype."""
    dtype = result_type(*arrays)
    return [x if x.dtype is dtype else x.to(dtype) for x in arrays]


def promoting(native: Function) -> Function:
    """Give a product of two tensors both in one dtype."""

    def function(x1: Array, x2: Array, /, **kwargs: Any) -> Array:
        if x1.dtype is not x2.dtype:
            x1, x2 = promoted((x1, x2))
        return native(x1, x2, **kwargs)

    return function


def is_beyond(value: Any, x: Any) -> bool:
    """Tell whether `value` is a Python integer that PyTorch would wrap, or refuse, beside `x`."""
    if type(value) is not int or 0 <= value < 128 or not isinstance(x, Tensor):
        return False
    low, high = RANGES.get(x.dtype) or RANGES[torch.int64]
    return not low <= value <= high


def _is_misread(x1: Array, x2: Array) -> bool:
    """Tell whether PyTorch would not promote two tensors as the standard does."""
    return not (x1.ndim and x2.ndim) or x1.dtype in WIDE_UNSIGNED or x2.dtype in WIDE_UNSIGNED


def _python(x: Any) -> Any:
    return x.item() if isinstance(x, np.generic) else x


def binary(name: str, native: Function, *, takes_scalar: bool) -> Function:
    """Promote the operands as the standard does. `takes_scalar` is about the second one."""

    def function(x1: Array, x2: Array, /, **kwargs: Any) -> Array:
        if not (type(x1) is Tensor is type(x2) and x1.dtype is x2.dtype):
            x1, x2 = _python(x1), _python(x2)
            if type(x1) in SCALARS:
                if is_beyond(x1, x2):
                    return _with_large_integer(name, function, x1, x2, kwargs)
                if isinstance(x2, Tensor):
                    x1 = scalar(x1, result_type(x1, x2), x2.device)
            elif isinstance(x2, Tensor):
                if isinstance(x1, Tensor) and _is_misread(x1, x2):
                    x1, x2 = promoted((x1, x2))
            elif is_beyond(x2, x1):
                return _with_large_integer(name, function, x1, x2, kwargs)
            elif not takes_scalar and isinstance(x1, Tensor):
                x2 = scalar(x2, result_type(x1, x2), x1.device)
        return native(x1, x2, **kwargs) if kwargs else native(x1, x2)

    return function


def _with_large_integer(name: str, function: Function, x1: Any, x2: Any, kwargs: Any) -> Array:
    x, value = (x2, x1) if type(x1) is int else (x1, x2)
    convert: Any = None if kwargs.get("rounding_mode") else _CONVERSIONS.get(name)
    if x.is_floating_point() or x.is_complex():
        convert = float
    if convert:
        value = convert(value)
    elif name == "bitwise_and" and x.dtype in RANGES and not x.dtype.is_signed:
        value &= RANGES[x.dtype][1]  # `x` has no higher bits, so a mask such as ~3 is exact.
    else:
        # `index` makes a constant of an integer that `torch.compile` holds as a symbol.
        x, value = x.to(result_type(x, value)), operator.index(value)
        operands = (value, x) if type(x1) is int else (x, value)
        return into(kwargs.get("out"), beyond_dtype(compat, name, *operands))
    return function(value, x, **kwargs) if type(x1) is int else function(x, value, **kwargs)


def where(condition: Array, x1: Array, x2: Array, /) -> Array:
    if type(x1) is Tensor is type(x2) and x1.dtype is x2.dtype:
        return torch.where(condition, x1, x2)
    if not isinstance(x1, Tensor):
        x1 = _choice(_python(x1), x2)
    elif not isinstance(x2, Tensor):
        x2 = _choice(_python(x2), x1)
    elif _is_misread(x1, x2):
        x1, x2 = promoted((x1, x2))
    return torch.where(condition, x1, x2)


def _choice(value: Any, other: Any) -> Any:
    if not is_beyond(value, other):
        return value
    check_fits(value, result_type(other, value))
    return float(value)
