"""Functions that take indices, or search."""

from functools import partial
from typing import Any

import torch

from ctp._adapter_api import Array, Function
from ctp._portable import exact, keys, sets
from ctp._portable.arguments import axes_of, only_axis
from ctp._portable.toolkit import as_option
from ctp_adapters.torch._adapter import IS_OLDER, into, kit, xp
from ctp_adapters.torch._promotion import RANGES, WIDE_UNSIGNED
from ctp_adapters.torch._reading import is_traced


def rearrange(native: Function, x: Array, /, *args: Any, **kwargs: Any) -> Array:
    """Call a function that only moves elements, and has no kernel for the wider unsigned dtypes."""
    if x.dtype in WIDE_UNSIGNED:
        return native(x.view(WIDE_UNSIGNED[x.dtype]), *args, **kwargs).view(x.dtype)
    return native(x, *args, **kwargs)


def _int64(indices: Array) -> Array:
    if indices.dtype is torch.uint64:
        # From 2**63 on they would turn negative, and count from the end.
        indices = indices.to(torch.int64)
        return indices.masked_fill(indices < 0, RANGES[torch.int64][1])
    return indices if indices.dtype is torch.int64 else indices.to(torch.int64)


def _from_start(indices: Array, length: int) -> Array:
    return torch.where(indices < 0, indices + length, indices)


def take(x: Array, indices: Array, /, *, axis: int | None = None, out: Array = None) -> Array:
    axis = only_axis(axis, x.ndim)
    # Under `vmap`, an older PyTorch takes only int64.
    takes_int32 = indices.dtype is torch.int32 and x.shape[axis] < 2**31 and not IS_OLDER
    if indices.dtype in RANGES and not takes_int32:
        indices = _int64(indices)

    def gather(indices: Array) -> Array:
        return rearrange(torch.index_select, x, axis, _from_start(indices, x.shape[axis]))

    return into(out, _gathered(gather, x, indices, axis, x.ndim - axis - 1))


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    (axis,) = axes_of(axis, x.ndim)
    pairs = enumerate(zip(x.shape, indices.shape, strict=True))
    sizes = [-1 if a == axis else n if m == 1 else m for a, (m, n) in pairs]

    def gather(indices: Array) -> Array:
        indices = _from_start(indices, x.shape[axis]).expand(sizes)
        return rearrange(torch.gather, x.expand(sizes), axis, indices)

    return _gathered(gather, x, _int64(indices), axis, 0)


def _gathered(gather: Function, x: Array, indices: Array, axis: int, after: int) -> Array:
    """On a CPU PyTorch checks the indices itself. A GPU would be unusable after a bad one.

    A trace gives NaN, as on the other libraries. For a dtype without NaN, the error is better.
    """
    has_nan = x.is_floating_point() or x.is_complex()
    if indices.is_cpu and not (has_nan and (torch.compiler.is_compiling() or is_traced(indices))):
        return gather(indices)
    return keys.gathered(kit, gather, x, indices, axis, after)


def repeat(x: Array, repeats: Any, /, *, axis: int | None = None) -> Array:
    if isinstance(repeats, torch.Tensor) and repeats.dtype in RANGES:
        repeats = repeats.to(torch.int64)
    return rearrange(torch.repeat_interleave, x, repeats, axis)


def _searchable(x: Any) -> Any:
    """PyTorch cannot search these dtypes, and int64 holds them."""
    if not isinstance(x, torch.Tensor):
        return as_option(x)
    return x.to(torch.int64) if x.dtype in (torch.bool, torch.uint16, torch.uint32) else x


def isin(x1: Array, x2: Array, /, *, invert: bool = False, **kwargs: Any) -> Array:
    def find(x1: Array, x2: Array) -> Array:
        if x1.is_complex():
            return sets.find_by_parts(xp, x1, x2)
        return torch.isin(x1.contiguous(), x2.contiguous(), **kwargs)  # It fails on strides.

    return exact.isin(kit, find, _searchable(x1), _searchable(x2), invert=invert)


def searchsorted(
    x1: Array, x2: Array, /, *, side: Any = None, sorter: Array = None, **kwargs: Any
) -> Array:
    is_right, out = kwargs.pop("right", False), kwargs.pop("out", None)
    if is_right and side == "left":
        raise ValueError("side='left' contradicts right=True.")
    if sorter is not None:
        sorter = (_int64(sorter) if sorter.dtype in RANGES else sorter).contiguous()
    search = partial(_search, sorter=sorter, **kwargs)
    side = side or ("right" if is_right else "left")
    return into(out, exact.searchsorted(kit, search, _searchable(x1), _searchable(x2), side))


def _search(table: Array, values: Array, side: str, **options: Any) -> Array:
    if not torch.compiler.is_compiling() and is_traced(table):
        values = values + table.new_zeros(())  # Or `vmap` repeats them with a stride of 0.
    table, values = table.contiguous(), values.contiguous()  # Or it warns.
    if not table.is_floating_point():
        return torch.searchsorted(table, values, side=side, **options)
    # A NaN at the end of the table leads its search astray, for any value.
    nan, length = table.isnan(), table.shape[-1]
    found = torch.searchsorted(table.masked_fill(nan, torch.inf), values, side=side, **options)
    numbers = (length - nan.sum(-1, keepdim=table.ndim > 1)).to(found.dtype)
    return torch.where(
        values.isnan(), length if side == "right" else numbers, found.minimum(numbers)
    )
