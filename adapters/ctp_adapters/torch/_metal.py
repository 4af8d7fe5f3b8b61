"""The factorisations for which Apple's GPU has no kernel. The CPU does them."""

from typing import Any

import array_api_compat.torch as compat
import torch

from ctp._adapter_api import Array, announce_host_trip
from ctp_adapters.torch._adapter import adapter, into

REASON = "Apple's GPU has none; only there does it use the host."


def factorise(name: str, x: Array, /, *args: Any, **kwargs: Any) -> Any:
    """Call a function of `linalg` that needs eigenvalues or singular values."""
    function = getattr(compat.linalg, name)
    if not x.is_mps:
        return function(x, *args, **kwargs)
    announce_host_trip(adapter, f"linalg.{name}")
    out = kwargs.pop("out", None)
    kwargs = {key: _on_cpu(value) for key, value in kwargs.items()}
    result = function(x.cpu(), *map(_on_cpu, args), **kwargs)
    if isinstance(result, torch.Tensor):
        return into(out, result.to(x.device))
    pairs = zip(out or [None] * len(result), result, strict=True)
    return type(result)([into(target, part.to(x.device)) for target, part in pairs])


def _on_cpu(value: Any) -> Any:
    return value.cpu() if isinstance(value, torch.Tensor) else value
