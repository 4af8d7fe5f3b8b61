"""The rows of `ctp.special`: SciPy's functions, where it is installed."""

from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from ctp._adapter_api import Array, native

FROM_SCIPY = "SciPy has it, if it is installed."
ELEMENTWISE = (
    *("betainc", "betaln", "digamma", "erf", "erfc", "erfinv", "expit", "gammainc", "gammaincc"),
    *("gammaln", "log_ndtr", "logit", "ndtr", "ndtri", "xlogy"),
)


@cache
def scipy_module(name: str) -> Any:
    try:
        return import_module(f"scipy.{name}")
    except ImportError:
        return None


def _from_scipy(name: str, *arrays: Array) -> Array:
    if (special := scipy_module("special")) is None:
        return NotImplemented
    if name == "betainc":  # In float32 its intermediate values underflow.
        return special.betainc(*[x.astype(np.float64) for x in arrays]).astype(arrays[0].dtype)
    return getattr(special, name)(*arrays)


ROWS = {f"special.{name}": native(partial(_from_scipy, name), FROM_SCIPY) for name in ELEMENTWISE}
