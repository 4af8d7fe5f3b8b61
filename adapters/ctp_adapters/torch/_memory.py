"""Moving tensors in and out of PyTorch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ctp import _adapter_api as api
from ctp._adapter_api import Array, Device, Host, Place, RefusedError, host_memory
from ctp._adapter_api import dtypes as _dtypes
from ctp_adapters.torch._private import is_fake, is_wrapped, without_transformations
from ctp_adapters.torch._values import as_constant

CPU = torch.device("cpu")


class TorchMemory(api.Memory):
    def to_host(self, x: Array) -> Host:
        if x.is_cpu and x.dtype is not torch.bfloat16:
            try:
                # Unlike DLPack, this locks the storage against a resize that would free it.
                return Host(x.numpy())
            except (RuntimeError, TypeError):
                pass
        if is_wrapped(x) and (plain := as_constant(x)) is not None:
            with without_transformations():
                return self.to_host(plain)
        _check_exportable(x)
        x = x.detach()
        if x.is_cpu and not (x.is_conj() or x.is_neg()):
            return Host(_as_numpy(x))
        array = host_memory.aligned_empty(tuple(x.shape), self.adapter.dtypes.name(x.dtype))
        self.share(array, CPU).copy_(x)
        return Host(array, copied=True)

    def share(self, host: Any, device: Device) -> Array:
        if host.dtype.char == "Q":  # NumPy's other name for uint64, which PyTorch does not know.
            host = host.view(np.uint64)
        if host.dtype.kind in "biufc":
            return torch.from_numpy(host)
        return torch.from_numpy(host.view(np.int16)).view(torch.bfloat16)

    def upload(self, host: Any, dtype: str, device: Device) -> Array:
        if self.adapter.devices.is_host(device):
            return super().upload(host, dtype, device)
        if _dtypes.numpy_name(host.dtype) != dtype or self.obstacle(host, CPU):
            host = host_memory.aligned_copy(host, dtype)
        return self.share(host, CPU).to(device or self.adapter.devices.default())

    def move(self, x: Array, device: Device) -> Array:
        return x.to(device, copy=True)


class TorchExchange(api.Exchange):
    imports = True

    def place_of(self, x: Array) -> Place | None:
        return self.adapter.devices.place(x.device) if x.is_cuda else None

    @contextmanager
    def exporting(self, x: Array, *, copy: bool) -> Iterator[tuple[Array, bool]]:
        _check_exportable(x)
        x = x.detach()
        # DLPack cannot express the lazy signs, and JAX reads only compact memory.
        copy = copy or x.is_conj() or x.is_neg()
        if copy:
            x = torch.empty(x.shape, dtype=x.dtype, device=x.device).copy_(x)
        # PyTorch exports only from the current device.
        with torch.cuda.device_of(x):
            yield x, copy

    def is_compact(self, x: Array) -> bool:
        return x.is_contiguous()

    def address(self, x: Array) -> int:
        _check_exportable(x)
        return x.data_ptr()

    def adopt(self, x: Any) -> Array:
        return torch.from_dlpack(x)


def _check_exportable(x: Array) -> None:
    if is_wrapped(x) or is_fake(x):
        raise api.TracerMoveError(
            "A PyTorch tracer has no values to move. Move the tensor outside the "
            "torch.compile, torch.vmap or torch.func transformation."
        )
    if x.is_meta:
        raise RefusedError("A PyTorch meta tensor has no values to move.")
    if x.layout != torch.strided or x.is_nested:
        raise RefusedError("A sparse or nested PyTorch tensor is refused. Use x.to_dense().")


def _as_numpy(x: Array) -> Any:
    if x.dtype is torch.bfloat16:
        return x.view(torch.int16).numpy().view(host_memory.numpy_dtype("bfloat16"))
    return x.numpy()
