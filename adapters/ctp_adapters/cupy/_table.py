"""What ctp replaces in array-api-compat's CuPy namespace."""

from functools import partial

import array_api_compat.cupy as compat
import cupy as cp

from ctp._adapter_api import Function, Row, build, composed, native
from ctp._portable import (
    complex_limits,
    creation,
    elementwise,
    exact,
    limits,
    linalg,
    mixed,
    moments,
    numpy_like,
    refusals,
)
from ctp._portable.options import with_python_options
from ctp._portable.sums import vecdot
from ctp_adapters.cupy import _division as division
from ctp_adapters.cupy import _extra as extra
from ctp_adapters.cupy import _functions as functions
from ctp_adapters.cupy import _searching as searching
from ctp_adapters.cupy import _sums as sums
from ctp_adapters.cupy._adapter import adapter, kit, xp
from ctp_adapters.numpy._functions import isdtype

_IGNORES_DEVICE = "It ignores `device`, and the device of an array to imitate."
_MASKS = "array-api-compat's assigns through masks, which waits for the device."
_ROUNDED = "It floors a rounded quotient, so 1e10 % 7 is not 4 in float32."
_ONE_BY_ONE = "Each thread adds its share of a column one by one, and loses precision."
_SUBTRACTS_ONE = "For complex input it subtracts 1 last, and so loses a small real part."
_HUGE_DIVISOR = "It gives NaN for a complex divisor near the end of the range."
_SHORT_COUNT = "A GPU reads only 32 bits of the count, so 1 << 2**32 is 1."
_WRAPS_AROUND = "It wraps an index that is out of range around."
_SQUARES = "Its squares overflow."
_CREATION = ("empty", "empty_like", "eye", "ones", "ones_like", "zeros", "zeros_like")


def _on_device(function: Function) -> Function:
    return partial(functions.on_device, function)


def _filling(function: Function) -> Function:
    return _on_device(partial(limits.checked_fill, function))


def _near_zero(name: str, finite: Function, reason: str) -> Row:
    function = complex_limits.corrected(kit, name, getattr(cp, name), partial(finite, kit))
    return native(function, reason)


TABLE = {
    "arange": native(
        _on_device(partial(creation.arange, kit, compat.arange)),
        f"{creation.MISCOUNTS} It ignores `device`.",
    ),
    "asarray": native(
        functions.asarray,
        "It takes foreign memory as writable, misses PyTorch's lazy signs, and makes -0 into +0.",
    ),
    "from_dlpack": native(
        partial(creation.from_dlpack, kit),
        "It refuses host memory and `device`, and ignores the read-only flag.",
    ),
    **{name: native(_on_device(getattr(compat, name)), _IGNORES_DEVICE) for name in _CREATION},
    "linspace": native(
        _on_device(partial(creation.checked_linspace, kit, functions.linspace)),
        f"{_IGNORES_DEVICE} It takes no complex ends. {creation.SPACES_BADLY}",
    ),
    "full": native(_filling(compat.full), f"{_IGNORES_DEVICE} {limits.WRAPS}"),
    "full_like": native(_filling(compat.full_like), f"{_IGNORES_DEVICE} {limits.WRAPS}"),
    "astype": native(functions.astype, "Its result is on the current device, not that of `x`."),
    "finfo": native(partial(limits.finfo, xp, cp.finfo), limits.FIELDS),
    "clip": composed(partial(elementwise.clip, xp), _MASKS),
    "isdtype": native(isdtype, "It takes microseconds, and does not know bfloat16."),
    "sign": native(
        partial(elementwise.sign, kit, cp.sign), f"{_MASKS} A complex magnitude may overflow."
    ),
    "bitwise_left_shift": native(partial(functions.shift, cp.left_shift), _SHORT_COUNT),
    "bitwise_right_shift": native(partial(functions.shift, cp.right_shift), _SHORT_COUNT),
    "nextafter": native(functions.nextafter, "In float16 it gives NaN next to an infinity."),
    "divide": native(division.divide, _HUGE_DIVISOR),
    "reciprocal": native(
        complex_limits.if_complex(kit, partial(division.divide, 1), cp.reciprocal), _HUGE_DIVISOR
    ),
    "floor_divide": composed(partial(exact.floor_divide, kit, division.floor_divide), _ROUNDED),
    "remainder": composed(division.remainder, _ROUNDED),
    "sum": native(sums.sum, _ONE_BY_ONE),
    "cumulative_prod": native(sums.cumulative_prod, "It multiplies in half precision."),
    "pow": native(refusals.power(kit, cp.power), refusals.NEGATIVE_POWER),
    "cumulative_sum": native(sums.cumulative_sum, _ONE_BY_ONE),
    "mean": composed(
        partial(numpy_like.mean, kit), f"{_ONE_BY_ONE} Its sum overflows where the mean does not."
    ),
    "vecdot": composed(partial(vecdot, xp), _ONE_BY_ONE),
    **{
        name: native(
            complex_limits.corrected(kit, name, getattr(compat, name)), complex_limits.REASON
        )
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
    "take": native(searching.take, _WRAPS_AROUND),
    "take_along_axis": native(searching.take_along_axis, _WRAPS_AROUND),
    "isin": native(searching.isin, f"{exact.ROUNDS} It takes no Python float."),
    "searchsorted": native(searching.searchsorted, exact.ROUNDS),
    "sort": native(searching.sort, "If it descends, it reverses the order of -0 and +0."),
    "std": composed(partial(numpy_like.variance, kit, True), _SQUARES),
    "var": composed(partial(numpy_like.variance, kit, False), _SQUARES),
    "linalg.matrix_norm": composed(partial(linalg.matrix_norm, xp), _SQUARES),
    "linalg.vector_norm": composed(partial(moments.vector_norm, kit), _SQUARES),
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

_ROWS = mixed.with_exact_operands(kit, TABLE)
build(adapter, with_python_options(xp, _ROWS, "linalg.matrix_rank"))
