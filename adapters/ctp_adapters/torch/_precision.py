"""Which devices have double precision. Apple's GPUs have none, and nor have some of Intel's."""

from functools import cache

import torch

from ctp._adapter_api import Array, Device, constant
from ctp_adapters.torch._private import has_dispatch_mode


def _try_float64(device: Device) -> bool:
    try:
        # Intel's GPU allocates it, and refuses only the first kernel.
        torch.ones(1, dtype=torch.float64, device=device).mul_(2)
    except torch.OutOfMemoryError:
        raise
    except (RuntimeError, TypeError):
        return False
    return True


_remembered = cache(_try_float64)


@constant
def holds_float64(device: Device) -> bool:
    # Under a dispatch mode the tensor may be fake, so its answer is not kept.
    return _try_float64(device) if has_dispatch_mode() else _remembered(device)


def can_widen(x: Array) -> bool:
    """Tell whether `x` can be converted to double precision where it is."""
    return x.is_cpu or holds_float64(x.device)
