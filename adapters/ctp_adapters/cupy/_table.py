"""What ctp replaces in array-api-compat's CuPy namespace."""

from functools import partial

import array_api_compat.cupy as compat
import cupy as cp

from ctp._adapter_api import Function, Row, build, composed, native
from ctp_adapters.common import complex_limits, elementwise, limits, linalg, reductions
from ctp_adapters.cupy import _arithmetic as arithmetic
from ctp_adapters.cupy import _extra as extra
from ctp_adapters.cupy import _functions as functions
from ctp_adapters.cupy._adapter import adapter, xp

_IGNORES_DEVICE = "It ignores `device`, and the device of an array to imitate."
_MASKS = "array-api-compat's assigns through masks, which waits for the device."
_ROUNDED = "It floors a rounded quotient: 1e10 % 7 is 256 in float32."
_ONE_BY_ONE = "Each thread adds its share of a column one by one, and loses precision."
_CREATION = ("empty", "empty_like", "eye", "ones", "ones_like", "zeros", "zeros_like")


def _on_device(function: Function) -> Function:
    return partial(functions.on_device, function)


def _filling(function: Function) -> Function:
    return partial(limits.checked_fill, _on_device(function))


def _with_complex_limits(name: str, function: Function) -> Function:
    return complex_limits.corrected(xp, functions.join, functions.is_complex, name, function)


def _scaled(portable: Function, function: Function) -> Row:
    return composed(functions.unless_extended(portable, function), "Its squares overflow.")


TABLE = {
    "arange": native(functions.arange, "It counts in floating point, and ignores `device`."),
    "asarray": native(
        functions.asarray, "It takes foreign memory as writable, and misses PyTorch's lazy signs."
    ),
    "from_dlpack": native(
        functions.from_dlpack,
        "It refuses host memory and `device`, and ignores the read-only flag.",
    ),
    **{name: native(_on_device(getattr(compat, name)), _IGNORES_DEVICE) for name in _CREATION},
    "linspace": native(
        _on_device(arithmetic.linspace), f"{_IGNORES_DEVICE} It takes no complex ends."
    ),
    "full": native(_filling(compat.full), f"{_IGNORES_DEVICE} {limits.WRAPS}"),
    "full_like": native(_filling(compat.full_like), f"{_IGNORES_DEVICE} {limits.WRAPS}"),
    "astype": native(functions.astype, "Its result is on the current device, not that of `x`."),
    "finfo": native(partial(limits.finfo, xp, cp.finfo), limits.FIELDS),
    "clip": composed(partial(elementwise.clip, xp), _MASKS),
    "sign": native(partial(elementwise.sign, xp, cp.sign), _MASKS),
    "floor_divide": composed(arithmetic.floor_divide, _ROUNDED),
    "remainder": composed(arithmetic.remainder, _ROUNDED),
    "sum": native(arithmetic.sum, _ONE_BY_ONE),
    "mean": native(arithmetic.mean, _ONE_BY_ONE),
    "vecdot": composed(partial(reductions.vecdot, xp), _ONE_BY_ONE),
    **{
        name: native(_with_complex_limits(name, getattr(compat, name)), complex_limits.REASON)
        for name in complex_limits.FORMULAS
    },
    "log1p": native(_with_complex_limits("log1p", functions.log1p), elementwise.ADDS_ONE),
    "std": _scaled(reductions.std, compat.std),
    "var": _scaled(reductions.var, compat.var),
    "linalg.matrix_norm": _scaled(linalg.matrix_norm, compat.linalg.matrix_norm),
    "linalg.vector_norm": _scaled(reductions.vector_norm, compat.linalg.vector_norm),
    "linalg.cholesky": native(
        partial(linalg.checked_cholesky, xp, cp.linalg.cholesky),
        "It does not look at cuSOLVER's verdict, to avoid waiting for it.",
    ),
    "linalg.solve": native(
        partial(linalg.broadcast_solve, xp, cp.linalg.solve), "It does not broadcast batches."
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
    "fft.fftfreq": native(_on_device(compat.fft.fftfreq), _IGNORES_DEVICE),
    "fft.rfftfreq": native(_on_device(compat.fft.rfftfreq), _IGNORES_DEVICE),
    **extra.ROWS,
}

build(adapter, TABLE)
