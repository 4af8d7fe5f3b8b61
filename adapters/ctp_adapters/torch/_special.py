"""The rows of `ctp.special`."""

from functools import partial

import torch

from ctp._adapter_api import Array, native
from ctp._portable.derivatives.attaching import may_differentiate
from ctp._portable.kernels import OWN_KERNEL
from ctp_adapters.torch._adapter import kit
from ctp_adapters.torch._precision import can_widen
from ctp_adapters.torch._reading import is_readable

#: Its softmax adds one by one, which along a longer axis is further off than 1e-5.
_LONGEST_AXIS = 1024
_IN_DOUBLE = "Its kernel is accurate enough only for float32 that is computed in float64."


def _in_double(name: str, *arrays: Array) -> Array:
    if arrays[0].dtype is torch.float64 or not can_widen(arrays[0]):
        return NotImplemented
    return getattr(torch.special, name)(*[x.double() for x in arrays]).float()


def _incomplete_gamma(name: str, a: Array, x: Array) -> Array:
    if may_differentiate(kit, a, x) or not (is_readable(a) and is_readable(x)):
        return NotImplemented  # It has no derivative in `a`, and a NaN for that in `x` at 0.
    if ((a > 0) & (a < 1e-12)).any():
        return NotImplemented  # It rounds `1 + a`.
    result = _in_double(name, a, x)
    return result if result is NotImplemented else result.masked_fill_((a + x).isnan(), torch.nan)


def _log_ndtr(x: Array) -> Array:
    return _in_double("log_ndtr", x) if is_readable(x) else NotImplemented  # `vmap` would loop.


def _logit(p: Array) -> Array:
    # Its derivative has no forward mode.
    return NotImplemented if may_differentiate(kit, p) else _in_double("logit", p)


def _gammaln(x: Array) -> Array:
    return torch.where(x == -torch.inf, x, torch.lgamma(x))


def _ndtr(x: Array) -> Array:
    if not can_widen(x):
        return NotImplemented
    return torch.special.erfc(x.double() * -(0.5**0.5)).to(x.dtype) * 0.5


def _ndtri(x: Array) -> Array:
    return NotImplemented if x.is_mps else torch.special.ndtri(x)


def _suits_kernel(x: Array, axes: tuple[int, ...]) -> bool:
    is_short = len(axes) == 1 and 0 < x.shape[axes[0]] <= _LONGEST_AXIS
    # Its derivative cancels for a dominant term.
    return is_short and is_readable(x) and not may_differentiate(kit, x)


def _softmax(x: Array, *, axes: tuple[int, ...]) -> Array:
    return torch.softmax(x, axes[0]) if _suits_kernel(x, axes) else NotImplemented


def _log_softmax(x: Array, *, axes: tuple[int, ...]) -> Array:
    if not (_suits_kernel(x, axes) and x.numel()):
        return NotImplemented
    result = torch.log_softmax(x, axes[0])
    return result if result.amax() < -0.125 else NotImplemented  # Near 0 it has lost digits.


ROWS = {
    **{
        f"special.{name}": native(getattr(torch.special, name), OWN_KERNEL)
        for name in ("digamma", "erf", "erfc", "erfinv", "expit")
    },
    "special.ndtri": native(_ndtri, OWN_KERNEL),
    "special.gammaln": native(_gammaln, OWN_KERNEL),
    "special.log_softmax": native(_log_softmax, OWN_KERNEL),
    "special.softmax": native(_softmax, OWN_KERNEL),
    "special.log_ndtr": native(_log_ndtr, _IN_DOUBLE),
    "special.logit": native(_logit, _IN_DOUBLE),
    **{
        f"special.{name}": native(partial(_incomplete_gamma, name), _IN_DOUBLE)
        for name in ("gammainc", "gammaincc")
    },
    "special.ndtr": native(_ndtr, "Its own adds 1 to `erf`, and so has no lower tail."),
}
