"""What ctp replaces in array-api-compat's NumPy namespace."""

from functools import partial

import array_api_compat.numpy as compat
import numpy as np

from ctp._adapter_api import Function, build, native
from ctp_adapters.common import complex_limits, limits, linalg, reductions
from ctp_adapters.numpy import _creation as creation
from ctp_adapters.numpy import _functions as functions
from ctp_adapters.numpy import _statistics as statistics
from ctp_adapters.numpy._adapter import adapter

_SLOW = "array-api-compat's wrapper is slow, and only NumPy 1 needs it."
_ONE_BY_ONE = "It adds pairwise only along contiguous memory, and elsewhere loses precision."
_STRAY = ("expm1", "tan", "tanh", *(["acosh"] if functions.ACOSH_STRAYS else []))

TABLE = {
    "arange": native(creation.arange, "It may leave out the last of a few large integers."),
    "asarray": native(creation.asarray, "It reads some libraries' memory unsafely, or not at all."),
    "from_dlpack": native(
        creation.from_dlpack, "It loses PyTorch's lazy signs, and may return a read-only copy."
    ),
    "empty": native(np.empty, _SLOW),
    "ones": native(np.ones, _SLOW),
    "zeros": native(np.zeros, _SLOW),
    "matmul": native(np.matmul, _SLOW),
    "astype": native(functions.astype, _SLOW),
    "reshape": native(functions.reshape, "The method takes a third of the function's time."),
    "clip": native(functions.clip, "array-api-compat's is slow, and writes to integer bounds."),
    "finfo": native(functions.finfo, limits.FIELDS),
    "isdtype": native(functions.isdtype, "It takes microseconds, and does not know bfloat16."),
    "sort": native(functions.sort, "A stable sort takes up to 15 times as long as it must."),
    "sum": native(statistics.sum, _ONE_BY_ONE),
    "mean": native(statistics.accurate(np.mean, reductions.mean), _ONE_BY_ONE),
    "std": native(statistics.accurate(compat.std, reductions.std), _ONE_BY_ONE),
    "var": native(statistics.accurate(compat.var, reductions.var), _ONE_BY_ONE),
    "cumulative_sum": native(statistics.cumulative_sum, "It adds one by one, and loses precision."),
    "vecdot": native(statistics.vecdot, "BLAS keeps too few running sums for a very long vector."),
    "linalg.matrix_norm": native(statistics.matrix_norm, _ONE_BY_ONE),
    "linalg.vector_norm": native(
        statistics.accurate(np.linalg.vector_norm, reductions.vector_norm), _ONE_BY_ONE
    ),
    **{name: native(functions.with_complex_limits(name), complex_limits.REASON) for name in _STRAY},
    **{
        f"linalg.{name}": native(
            partial(functions.finite_only, getattr(compat.linalg, name)), linalg.NOT_FINITE
        )
        for name in ("eigh", "eigvalsh", "matrix_rank", "pinv", "svd", "svdvals")
    },
}


def _is_numpys_own(function: Function) -> bool:
    """These have their help and their pickles, and other libraries recognise them by identity."""
    module = None if isinstance(function, type) else getattr(function, "__module__", None)
    return isinstance(function, np.ufunc) or module in ("numpy", "numpy.linalg")


build(adapter, TABLE, keep=_is_numpys_own)
