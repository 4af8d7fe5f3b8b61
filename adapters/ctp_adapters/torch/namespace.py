"""PyTorch's namespace: array-api-compat's, with the functions of this package."""

import array_api_compat.torch as compat
import torch

from ctp._namespace import NamespaceModule
from ctp._routes import composed
from ctp_adapters.shared import (
    bind,
    complex_limits,
    compose,
    elementwise,
    install,
    limits,
    linalg,
    manipulation,
    reductions,
    sets,
)
from ctp_adapters.torch import creation, functions, statistics

_TAKE_SCALARS = (
    *("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "pow", "copysign"),
    *("equal", "not_equal", "greater", "greater_equal", "less", "less_equal"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift"),
)
_TAKE_TENSORS = (
    *("maximum", "minimum", "atan2", "hypot", "logaddexp", "nextafter"),
    *("logical_and", "logical_or", "logical_xor"),
)

xp = NamespaceModule("torch", compat, "torch", torch)
xp.extend("linalg", compat.linalg, torch.linalg)
xp.extend("fft", compat.fft, torch.fft)

install(xp, creation, functions, statistics)
compose(xp, sets.unique_all, reductions.vecdot)
for name in _TAKE_SCALARS + _TAKE_TENSORS:
    native = torch.eq if name == "equal" else getattr(torch, name)
    setattr(xp, name, bind(functions.binary, native, name in _TAKE_SCALARS, name=name))
    getattr(xp, name).__doc__ = native.__doc__
for name in ("std", "var"):
    shared = bind(getattr(reductions, name), xp)
    setattr(xp, name, bind(statistics.spread, getattr(torch, name), shared, like=shared))
for name in ("unique_counts", "unique_inverse", "unique_values"):
    shared = composed(bind(getattr(sets, name), xp))
    setattr(xp, name, bind(statistics.unique, getattr(compat, name), shared, like=shared))
vars(xp).update(
    # PyTorch's raises RuntimeError.
    broadcast_shapes=composed(manipulation.broadcast_shapes),
    # array-api-compat's make `torch.compile` warn, and its `sign` breaks `torch.vmap`.
    cumulative_prod=bind(reductions.cumulative, xp, statistics.cumprod, 1, name="cumulative_prod"),
    cumulative_sum=bind(reductions.cumulative, xp, statistics.cumsum, 0, name="cumulative_sum"),
    sign=bind(elementwise.sign, xp, torch.sign),
    finfo=bind(limits.finfo, xp, torch.finfo),
    iinfo=bind(limits.iinfo, xp, torch.iinfo),
    remainder=bind(elementwise.remainder, xp, xp.remainder),
)
complex_limits.correct(xp, torch.complex, torch.is_complex, "acos", "expm1", "log1p", "tan", "tanh")

vars(xp.linalg).update(matmul=xp.matmul, vecdot=xp.vecdot)
for name in ("matrix_norm", "vector_norm"):
    native = getattr(xp.linalg, name)
    setattr(xp.linalg, name, bind(statistics.norm, native, like=native, name=name))
linalg.guard(xp, *linalg.ITERATIVE)
