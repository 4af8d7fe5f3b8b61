"""Means, variances and norms: the portable ones, for all that is an ordinary array of numbers."""

from functools import partial
from typing import Any

import array_api_compat.numpy as compat
import numpy as np

from ctp._adapter_api import Array, Function
from ctp._portable import linalg, moments, numpy_like
from ctp_adapters.numpy._adapter import kit, xp
from ctp_adapters.numpy._sums import is_ordinary, operand


def _for_ordinary(portable: Function, native: Function) -> Function:
    """Leave to NumPy a subclass, which has its own rules, and long doubles."""

    def function(x: Array, /, *args: Any, **kwargs: Any) -> Array:
        x = x if type(x) is np.ndarray else operand(x)
        if not is_ordinary(x) or x.dtype.char in "gG" or (kwargs and _is_unusual(kwargs)):
            return native(x, *args, **kwargs)
        result = portable(x, *args, **kwargs)
        return result if result.ndim or kwargs.get("out") is not None else result[()]

    return function


def _is_unusual(options: dict[str, Any]) -> bool:
    dtype = options.get("dtype")
    return dtype is not None and np.dtype(dtype).char in "gGO"


mean = _for_ordinary(partial(numpy_like.mean, kit), np.mean)
std = _for_ordinary(partial(numpy_like.variance, kit, True), np.std)
var = _for_ordinary(partial(numpy_like.variance, kit, False), np.var)
vector_norm = _for_ordinary(partial(moments.vector_norm, kit), np.linalg.vector_norm)
matrix_norm = _for_ordinary(partial(linalg.matrix_norm, xp), compat.linalg.matrix_norm)
