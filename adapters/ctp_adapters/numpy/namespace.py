"""NumPy's namespace: array-api-compat's, with the functions of this package."""

from collections.abc import Callable
from typing import Any

import array_api_compat.numpy as compat
import numpy as np

from ctp import _dtypes
from ctp._namespace import NamespaceModule
from ctp._types import Array, DType
from ctp_adapters.numpy import creation, functions, statistics
from ctp_adapters.shared import bind, complex_limits, install, limits, reductions

#: Before NumPy 2.3, acosh(0 + NaN j) has NaN for its imaginary part too.
ACOSH_STRAYS = np.lib.NumpyVersion(np.__version__) < "2.3.0"
_STRAY = ("expm1", "tan", "tanh", *(["acosh"] if ACOSH_STRAYS else []))


def _join(real: Array, imag: Array) -> Array:
    result = np.empty(np.shape(real), np.result_type(real, np.complex64))
    result.real, result.imag = real, imag
    return result


def _is_complex(x: Any) -> bool:
    return isinstance(x, np.ndarray | np.generic) and x.dtype.kind == "c"


def _quietly(function: Callable[[Array], Array], x: Array) -> Array:
    # The formulas compute with NaN on purpose.
    with np.errstate(invalid="ignore"):
        return function(x)[()]


def _finfo(dtype: DType) -> Any:
    if _dtypes.spelling(dtype) == "bfloat16":
        import ml_dtypes

        return ml_dtypes.finfo(dtype)
    return np.finfo(dtype)


def _finite_only(native: Callable[..., Any], x: Array, /, *args: Any, **kwargs: Any) -> Any:
    # As `np.linalg.eig` does. The others may hang, or return finite nonsense.
    if not np.isfinite(x).all():
        raise np.linalg.LinAlgError("The matrix has a NaN or an infinity.")
    return native(x, *args, **kwargs)


xp = NamespaceModule("numpy", compat, "numpy", np)
linalg = xp.extend("linalg", compat.linalg, np.linalg)
xp.extend("fft", compat.fft, np.fft)

install(xp, creation, functions, statistics)
vars(xp)["finfo"] = bind(limits.finfo, xp, _finfo)
vars(xp)["vecdot"] = vars(linalg)["vecdot"] = bind(statistics.vecdot, xp)
for module, name in [(xp, "mean"), (xp, "std"), (xp, "var"), (linalg, "vector_norm")]:
    native, shared = getattr(module, name), getattr(reductions, name)
    setattr(module, name, bind(statistics.accurate, xp, native, shared, like=native))
vars(linalg)["matrix_norm"] = bind(
    statistics.matrix_norm, xp, linalg.matrix_norm, like=linalg.matrix_norm
)
for name in ("eigh", "eigvalsh", "matrix_rank", "pinv", "svd", "svdvals"):
    setattr(linalg, name, bind(_finite_only, getattr(linalg, name), like=getattr(linalg, name)))
complex_limits.correct(xp, _join, _is_complex, *_STRAY, fuse=lambda f: bind(_quietly, f))
