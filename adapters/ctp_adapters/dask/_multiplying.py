"""`prod`. A chunk's product may be out of range, so it is kept as a fraction and an exponent."""

from typing import Any

import dask.array as da
import numpy as np

from ctp._adapter_api import Array, Axes, DType
from ctp_adapters.dask._chunks import wide
from ctp_adapters.dask._creation import lazy
from ctp_adapters.dask._moments import record
from ctp_adapters.dask._statistics import accumulated, reduction

_Axes = tuple[int, ...]


def prod(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DType = None,
    *,
    keepdims: bool = False,
    split_every: Any = None,
) -> Array:
    x, dtype = accumulated(lazy(x), dtype)
    if dtype.kind in "biu":
        return da.prod(x, axis, dtype, keepdims, split_every)
    stages = _product, _merged, _finished
    return reduction("prod", x, axis, dtype, keepdims, split_every, _whole, stages)


def _whole(block: Any, axis: _Axes) -> Any:
    return _finished(_product(block, axis), axis)


def _scaled(x: Any, exponent: Any) -> Any:
    # The clip is for `ldexp` alone: beyond it, every number overflows or underflows.
    exponent = np.clip(exponent, -5000, 5000).astype(np.int32)
    if x.dtype.kind != "c":
        return np.ldexp(x, exponent)
    return np.ldexp(np.stack([x.real, x.imag], -1), exponent[..., None]).view(x.dtype)[..., 0]


def _exponent(x: Any) -> Any:
    return np.frexp(np.maximum(np.abs(x.real), np.abs(x.imag)))[1].astype(np.int64)


def _product(block: Any, axis: _Axes) -> Any:
    block = np.asarray(block, wide(block.dtype))
    try:
        with np.errstate(over="raise", under="raise"):
            return record(fraction=np.prod(block, axis, keepdims=True), exponent=0)
    except FloatingPointError:
        exponents = _exponent(block)
    fractions, total = _scaled(block, -exponents), exponents.sum(axis, keepdims=True)
    for a in axis:
        while fractions.shape[a] > 1:  # So few fractions at a time cannot leave the range.
            fractions = np.multiply.reduceat(fractions, range(0, fractions.shape[a], 512), a)
            exponents = _exponent(fractions)
            fractions = _scaled(fractions, -exponents)
            total = total + exponents.sum(axis, keepdims=True)
    return record(fraction=fractions, exponent=total)


def _merged(parts: Any, axis: _Axes) -> Any:
    product = _product(parts["fraction"], axis)
    product["exponent"] += parts["exponent"].sum(axis, keepdims=True)
    return product


def _finished(parts: Any, axis: _Axes) -> Any:
    product = _merged(parts, axis)
    return _scaled(product["fraction"], product["exponent"])
