"""Looking at a result, to redo the rare call that left the range of its dtype."""

import cmath
import math

import torch

from ctp._adapter_api import Array
from ctp_adapters.torch._private import has_dispatch_mode, is_batched, may_be_wrapped, wrappers


def is_readable(x: Array) -> bool:
    """Tell whether a branch on the values would neither break a trace nor wait for a device."""
    return not (
        torch.compiler.is_compiling()
        or not x.is_cpu
        or type(x) not in (torch.Tensor, torch.nn.Parameter)
        or may_be_wrapped(x)
        or has_dispatch_mode()
        or torch.jit.is_tracing()
    )


def is_in_range(result: Array, least: float) -> bool:
    """Tell whether the elements of a readable result are finite, and in size at least `least`."""
    if result.layout is not torch.strided or result.is_nested or not result.numel():
        return True
    if not least:
        return cmath.isfinite((result.sum() if result.ndim else result).item())
    low, high = result.aminmax() if result.ndim else (result, result)
    return least <= low.item() and high.item() < math.inf


def is_traced(x: Array) -> bool:
    """Tell whether `x` is being compiled or mapped. Under a mere gradient it has its values."""
    return bool(has_dispatch_mode()) or any(map(is_batched, wrappers(x)))
