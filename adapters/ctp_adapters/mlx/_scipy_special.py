"""`xp.special`, where SciPy looks for a function before it computes one with NumPy."""

import importlib
from functools import partial
from types import ModuleType
from typing import Any

import mlx.core as mx
import numpy as np

import ctp
from ctp._adapter_api import Array, DType, Function, announce_host_trip
from ctp_adapters.mlx import _distributions as distributions
from ctp_adapters.mlx._adapter import adapter, xp
from ctp_adapters.mlx._dtypes import HALVES
from ctp_adapters.mlx._streams import CPU, routed, using
from ctp_adapters.numpy._special import ELEMENTWISE

_DISTRIBUTIONS = ("betaincc", "chdtr", "chdtrc", "stdtr")
_SINGLE = HALVES | {mx.float32}


def _as_scipys(name: str) -> Function:
    def function(*operands: Any, **options: Any) -> Array:
        arrays = [x if type(x) in (bool, int, float) else xp.asarray(x) for x in operands]
        dtypes = {x.dtype for x in arrays if isinstance(x, mx.array)}
        if options or mx.complex64 in dtypes:
            return _on_host(name, *operands, **options)
        # SciPy computes in double precision unless every array is a narrower float.
        return _compute(name, arrays, dtype=mx.float32 if dtypes <= _SINGLE else mx.float64)

    function.__name__ = name
    function.__doc__ = f"SciPy's `{name}`, computed by `ctp.special`."
    return function


@routed
def _compute(name: str, operands: list[Any], *, dtype: DType) -> Array:
    if name not in _DISTRIBUTIONS:
        return getattr(ctp.special, name)(*(xp.asarray(x, dtype=dtype) for x in operands))
    with using(CPU):
        doubles = [xp.asarray(x, dtype=mx.float64) for x in operands]
        return getattr(distributions, name)(*doubles).astype(dtype)


def _on_host(name: str, /, *operands: Any, **options: Any) -> Array:
    """Do as SciPy does without this module."""
    announce_host_trip(adapter, f"special.{name}")
    scipys = getattr(importlib.import_module("scipy.special"), name)
    values = [np.asarray(x) if isinstance(x, mx.array) else x for x in operands]
    return xp.asarray(scipys(*values, **options))


_FUNCTIONS = {
    **{name: _as_scipys(name) for name in (*ELEMENTWISE, *_DISTRIBUTIONS)},
    "psi": _as_scipys("digamma"),
    # SciPy would search for a root of `stdtr`, which is slow and has no gradient either.
    "stdtrit": partial(_on_host, "stdtrit"),
}
module = ModuleType("mlx.core.special", __doc__)
vars(module).update(_FUNCTIONS, __all__=list(_FUNCTIONS))
