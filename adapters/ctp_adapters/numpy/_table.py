"""What ctp replaces in array-api-compat's NumPy namespace."""

from functools import partial

import array_api_compat.numpy as compat
import numpy as np

from ctp._adapter_api import Function, build, composed, native
from ctp._portable import complex_limits, elementwise, exact, limits, linalg, mixed, products
from ctp._portable.creation import MISCOUNTS, SPACES_BADLY, checked_linspace
from ctp._portable.options import with_python_options
from ctp_adapters.numpy import _creation as creation
from ctp_adapters.numpy import _extra as extra
from ctp_adapters.numpy import _functions as functions
from ctp_adapters.numpy import _moments as moments
from ctp_adapters.numpy import _special as special
from ctp_adapters.numpy import _sums as sums
from ctp_adapters.numpy._adapter import adapter, kit

_SLOW = "array-api-compat's wrapper is slow, and only NumPy 1 needs it."
_ONE_BY_ONE = "It adds pairwise only along contiguous memory, and elsewhere loses precision."
_RANGE = f"{_ONE_BY_ONE} Its intermediate values overflow."
_VARIANCE = f"{_RANGE} It is inexact far from zero, and gives inf with no degrees of freedom."
_HALF_TRANSFORM = "It scales half precision inexactly, or fails to."
_HALF_PRODUCT = "It multiplies in half precision."
_SKIPS_NAN = "A data frame would leave out NaN."
_STRAY = ("expm1", "tan", "tanh", *(["acosh"] if functions.ACOSH_STRAYS else []))

TABLE = {
    "arange": native(creation.arange, MISCOUNTS),
    "asarray": native(creation.asarray, "It reads some libraries' memory unsafely, or not at all."),
    "from_dlpack": native(
        creation.from_dlpack, "It loses PyTorch's lazy signs, and may return a read-only copy."
    ),
    **{
        name: native(creation.of_shape(getattr(np, name)), _SLOW)
        for name in ("empty", "ones", "zeros")
    },
    **{
        name: native(
            partial(limits.checked_fill, getattr(compat, name)), "It makes a large float infinite."
        )
        for name in ("full", "full_like")
    },
    "linspace": native(partial(checked_linspace, kit, compat.linspace), SPACES_BADLY),
    "matmul": native(sums.matmul, products.ONE_BY_ONE),
    "tensordot": native(sums.tensordot, products.ONE_BY_ONE),
    "pow": native(functions.pow, elementwise.TAKES_ROOT),
    "floor_divide": native(partial(exact.floor_divide, kit, np.floor_divide), exact.OFF_BY_ONE),
    "astype": native(functions.astype, _SLOW),
    "reshape": native(functions.reshape, "The method takes a third of the function's time."),
    "clip": native(functions.clip, "array-api-compat's is slow, and writes to integer bounds."),
    "finfo": native(functions.finfo, limits.FIELDS),
    "isdtype": native(functions.isdtype, "It takes microseconds, and does not know bfloat16."),
    "sign": native(
        functions.if_complex("sign"),
        "For complex input it warns at zero, and fails at extreme magnitudes.",
    ),
    "sort": native(functions.sort, "A stable sort takes many times as long as it must."),
    "repeat": native(functions.repeat, "It refuses counts of uint64."),
    "searchsorted": native(
        functions.searchsorted, f"{exact.ROUNDS} It refuses a sorter of uint64."
    ),
    "isin": native(functions.isin, exact.ROUNDS),
    "sum": native(sums.sum, _ONE_BY_ONE),
    "cumulative_sum": native(sums.cumulative_sum, "It adds one by one, and loses precision."),
    "cumulative_prod": native(sums.product(compat.cumulative_prod), _HALF_PRODUCT),
    "prod": native(sums.product(np.prod), f"{_HALF_PRODUCT} {_SKIPS_NAN}"),
    **{
        name: native(sums.reduction(getattr(np, name)), _SKIPS_NAN)
        for name in ("argmax", "argmin", "max", "min")
    },
    "vecdot": native(sums.vecdot, "BLAS keeps too few running sums for a very long vector."),
    "mean": composed(moments.mean, _RANGE),
    "std": composed(moments.std, _VARIANCE),
    "var": composed(moments.var, _VARIANCE),
    "linalg.matrix_norm": composed(moments.matrix_norm, _RANGE),
    "linalg.vector_norm": composed(moments.vector_norm, _RANGE),
    "linalg.matrix_rank": native(
        functions.matrix_rank, f"{linalg.NOT_FINITE} It fails on an empty matrix."
    ),
    **{
        f"fft.{name}": native(
            partial(functions.real_transform, getattr(compat.fft, name)), _HALF_TRANSFORM
        )
        for name in ("ihfft", "rfft", "rfftn")
    },
    "log1p": native(functions.if_complex("log1p"), elementwise.ADDS_ONE),
    **{name: native(functions.if_complex(name), complex_limits.REASON) for name in _STRAY},
    **{
        f"linalg.{name}": native(
            partial(functions.finite_only, getattr(compat.linalg, name)), linalg.NOT_FINITE
        )
        for name in ("eigh", "eigvalsh", "pinv", "svd", "svdvals")
    },
    **extra.ROWS,
    **special.ROWS,
}


def _is_numpys_own(function: Function) -> bool:
    """These have their help and their pickles, and other libraries recognise them by identity."""
    module = None if isinstance(function, type) else getattr(function, "__module__", None)
    return isinstance(function, np.ufunc) or module in ("numpy", "numpy.linalg")


_ROWS = mixed.with_exact_operands(kit, TABLE)
build(adapter, with_python_options(kit.xp, _ROWS), keep=_is_numpys_own)
