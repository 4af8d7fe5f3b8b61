"""What ctp replaces in array-api-compat's CuPy namespace."""

from functools import partial

import array_api_compat.cupy as compat
import cupy as cp

from ctp._adapter_api import Function, Row, build, composed, native
from ctp_adapters.common import complex_limits, elementwise, limits, linalg, reductions
from ctp_adapters.cupy import _division as division
from ctp_adapters.cupy import _extra as extra
from ctp_adapters.cupy import _functions as functions
from ctp_adapters.cupy import _searching as searching
from ctp_adapters.cupy import _sums as sums
from ctp_adapters.cupy._adapter import adapter, xp
from ctp_adapters.numpy._functions import isdtype

_IGNORES_DEVICE = "It ignores `device`, and the device of an array to imitate."
_MASKS = "array-api-compat's assigns through masks, which waits for the device."
_ROUNDED = "It floors a rounded quotient, so 1e10 % 7 is not 4 in float32."
_ONE_BY_ONE = "Each thread adds its share of a column one by one, and loses precision."
_SUBTRACTS_ONE = "For complex input it subtracts 1 last, and so loses a small real part."
_HUGE_DIVISOR = "It gives NaN for a complex divisor near the end of the range."
_SHORT_COUNT = "A GPU reads only 32 bits of the count, so 1 << 2**32 is 1."
_TWO_DTYPES = "It wraps or rounds operands of two dtypes."
_CREATION = ("empty", "empty_like", "eye", "ones", "ones_like", "zeros", "zeros_like")


def _on_device(function: Function) -> Function:
    return partial(functions.on_device, function)


def _filling(function: Function) -> Function:
    return partial(limits.checked_fill, _on_device(function))


def _with_complex_limits(name: str, function: Function) -> Function:
    return complex_limits.corrected(xp, functions.join, functions.is_complex, name, function)


def _near_zero(name: str, portable: Function, reason: str) -> Row:
    function = functions.for_complex(portable, getattr(cp, name))
    return native(_with_complex_limits(name, function), reason)


def _scaled(portable: Function, function: Function) -> Row:
    return composed(functions.unless_extended(portable, function), "Its squares overflow.")


TABLE = {
    "arange": native(
        functions.arange,
        "It counts in floating point, needs a step that fits the dtype, and ignores `device`.",
    ),
    "asarray": native(
        functions.asarray,
        "It takes foreign memory as writable, misses PyTorch's lazy signs, and makes -0 into +0.",
    ),
    "from_dlpack": native(
        functions.from_dlpack,
        "It refuses host memory and `device`, and ignores the read-only flag.",
    ),
    **{name: native(_on_device(getattr(compat, name)), _IGNORES_DEVICE) for name in _CREATION},
    "linspace": native(
        _on_device(functions.linspace), f"{_IGNORES_DEVICE} It takes no complex ends."
    ),
    "full": native(_filling(compat.full), f"{_IGNORES_DEVICE} {limits.WRAPS}"),
    "full_like": native(_filling(compat.full_like), f"{_IGNORES_DEVICE} {limits.WRAPS}"),
    "astype": native(functions.astype, "Its result is on the current device, not that of `x`."),
    "finfo": native(partial(limits.finfo, xp, cp.finfo), limits.FIELDS),
    "clip": composed(partial(elementwise.clip, xp), _MASKS),
    "isdtype": native(isdtype, "It takes microseconds, and does not know bfloat16."),
    "sign": native(functions.sign, f"{_MASKS} A complex magnitude may overflow."),
    "bitwise_left_shift": native(partial(functions.shift, cp.left_shift), _SHORT_COUNT),
    "bitwise_right_shift": native(partial(functions.shift, cp.right_shift), _SHORT_COUNT),
    "nextafter": native(functions.nextafter, "In float16 it gives NaN next to an infinity."),
    "divide": native(division.divide, _HUGE_DIVISOR),
    "reciprocal": native(division.reciprocal, _HUGE_DIVISOR),
    "floor_divide": composed(division.floor_divide, _ROUNDED),
    "remainder": composed(division.remainder, _ROUNDED),
    "sum": native(sums.sum, _ONE_BY_ONE),
    "cumulative_sum": native(sums.cumulative_sum, _ONE_BY_ONE),
    "mean": native(sums.mean, f"{_ONE_BY_ONE} Its sum overflows where the mean does not."),
    "vecdot": composed(partial(reductions.vecdot, xp), _ONE_BY_ONE),
    **{
        name: native(_with_complex_limits(name, getattr(compat, name)), complex_limits.REASON)
        for name in complex_limits.FORMULAS
    },
    "expm1": _near_zero("expm1", elementwise.complex_expm1, _SUBTRACTS_ONE),
    "log1p": _near_zero("log1p", elementwise.complex_log1p, elementwise.ADDS_ONE),
    **{
        name: native(
            partial(searching.arg_extreme, getattr(cp, name)), "Of several NaNs it picks any."
        )
        for name in ("argmax", "argmin")
    },
    "isin": native(searching.isin, f"{_TWO_DTYPES} It takes no Python float."),
    "searchsorted": native(searching.searchsorted, _TWO_DTYPES),
    "sort": native(searching.sort, "If it descends, it reverses the order of -0 and +0."),
    "std": _scaled(reductions.std, compat.std),
    "var": _scaled(reductions.var, compat.var),
    "linalg.matrix_norm": _scaled(linalg.matrix_norm, compat.linalg.matrix_norm),
    "linalg.vector_norm": _scaled(reductions.vector_norm, compat.linalg.vector_norm),
    "linalg.cholesky": native(
        partial(linalg.checked_cholesky, xp, cp.linalg.cholesky),
        "It does not look at cuSOLVER's verdict, to avoid waiting for it.",
    ),
    "linalg.solve": native(
        partial(linalg.broadcast_solve, xp, functions.solve),
        "It does not broadcast batches, and fails for no columns.",
    ),
    **{
        f"linalg.{name}": native(
            linalg.nan_unless_finite(xp, getattr(xp.linalg, name)), linalg.NOT_FINITE
        )
        for name in linalg.ITERATIVE
    },
    "linalg.eig": native(
        linalg.nan_unless_finite(xp, functions.eig),
        f"{linalg.NOT_FINITE} It returns a plain tuple.",
    ),
    "linalg.matrix_rank": composed(
        linalg.nan_unless_finite(xp, partial(linalg.matrix_rank, xp)),
        f"{linalg.NOT_FINITE} It fails on an empty matrix.",
    ),
    **{
        f"fft.{name}": native(partial(functions.transform_axes, name), "It refuses an empty batch.")
        for name in ("fftn", "ifftn", "irfftn", "rfftn")
    },
    "fft.fftfreq": native(_on_device(compat.fft.fftfreq), _IGNORES_DEVICE),
    "fft.rfftfreq": native(_on_device(compat.fft.rfftfreq), _IGNORES_DEVICE),
    **extra.ROWS,
}

build(adapter, TABLE)
