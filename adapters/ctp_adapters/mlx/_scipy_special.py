"""`xp.special`, where SciPy looks for a function before it computes one with NumPy."""

import importlib
from types import ModuleType
from typing import Any

import mlx.core as mx
import numpy as np

import ctp
from ctp._adapter_api import Array, DType, Function, announce_host_trip
from ctp_adapters.mlx._adapter import adapter, xp
from ctp_adapters.mlx._dtypes import HALVES
from ctp_adapters.mlx._streams import routed

_NAMES = (
    *("betainc", "betaln", "digamma", "erf", "erfc", "erfinv", "expit", "gammainc", "gammaincc"),
    *("gammaln", "log_ndtr", "logit", "ndtr", "ndtri", "xlogy"),
)
_SINGLE = HALVES | {mx.float32}


def _as_scipys(name: str) -> Function:
    def function(*operands: Any, **options: Any) -> Array:
        arrays = [x if type(x) in (bool, int, float) else xp.asarray(x) for x in operands]
        dtypes = {x.dtype for x in arrays if isinstance(x, mx.array)}
        if options or mx.complex64 in dtypes:
            return _on_host(name, operands, options)
        dtype = _result_dtype(dtypes)
        # Routed here, as integers become float64, which a GPU does not have.
        return routed(getattr(ctp.special, name))(*(xp.asarray(x, dtype=dtype) for x in arrays))

    function.__name__ = name
    function.__doc__ = f"`ctp.special.{name}`, with the dtypes that SciPy gives."
    return function


def _result_dtype(dtypes: set[DType]) -> DType:
    """SciPy computes in double precision unless every array is a narrower float."""
    return mx.float32 if dtypes <= _SINGLE else mx.float64


def _on_host(name: str, operands: tuple[Any, ...], options: dict[str, Any]) -> Array:
    """Do as SciPy does without this module, for complex input and the keywords of a ufunc."""
    announce_host_trip(adapter, f"special.{name}")
    scipys = getattr(importlib.import_module("scipy.special"), name)
    values = [np.asarray(x) if isinstance(x, mx.array) else x for x in operands]
    return xp.asarray(scipys(*values, **options))


module = ModuleType("mlx.core.special", __doc__)
vars(module).update({name: _as_scipys(name) for name in _NAMES})
vars(module).update(psi=module.digamma, __all__=[*_NAMES, "psi"])
