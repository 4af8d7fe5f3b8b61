"""PyTorch's devices, dtypes and memory."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import _disable_current_modes

from ctp import _dtypes, _host
from ctp._adapter import Host
from ctp._errors import RefusedError
from ctp._types import Array, Device, DType, Place
from ctp_adapters.shared.adapter import BuiltInAdapter
from ctp_adapters.torch.functions import NAMES

_DEVICE_TYPES = {"mps": "metal", "cuda": "rocm" if torch.version.hip else "cuda"}
_CPU = torch.device("cpu")


class TorchAdapter(BuiltInAdapter):
    has_devices = True
    imports_from_accelerators = True
    array_types = (torch.Tensor,)

    def state(self) -> Hashable:
        return torch.get_default_dtype()

    @contextmanager
    def eagerly(self) -> Iterator[None]:
        with (
            _disable_current_modes(),
            torch._C._DisableFuncTorch(),
            torch._C._DisableAutocast(),
            torch.no_grad(),
        ):
            yield

    def default_device(self) -> Device:
        # `torch.set_default_device` and `with device:` work through a function mode. Asking for
        # the device takes microseconds, and asking whether there is such a mode does not.
        return torch.get_default_device() if torch._C._len_torch_function_stack() else _CPU

    def devices(self) -> Sequence[Device]:
        gpus = [torch.device("cuda", i) for i in range(torch.cuda.device_count())]
        if torch.backends.mps.is_available():
            gpus.append(torch.device("mps", 0))
        return [*gpus, _CPU]

    def device_of(self, x: Array) -> Device:
        return x.device

    def same_device(self, x: Array, y: Array) -> bool:
        return (x.is_cpu and y.is_cpu) or x.device == y.device

    def is_on(self, x: Array, device: Device) -> bool:
        return self.place(x.device) == self.place(device)

    def on_host(self, device: Device) -> bool:
        return (device or self.default_device()) is _CPU or super().on_host(device)

    def place(self, device: Device) -> Place:
        device = self.default_device() if device is None else torch.device(device)
        kind, index = device.type, device.index
        if index is None and kind == "cuda":
            index = torch.cuda.current_device()
        return _DEVICE_TYPES.get(kind, kind), index or 0

    def describe(self, device: Device) -> str:
        if device.type == "cuda":
            return (
                f"{'AMD' if torch.version.hip else 'NVIDIA'} {torch.cuda.get_device_name(device)}"
            )
        return "Apple GPU" if device.type == "mps" else str(device)

    def dtype(self, name: str, device: Device = None) -> DType:
        wide = name in ("float64", "complex128")
        if wide and device is not None and self.place(device)[0] == "metal":
            raise self.cannot_hold(name, " on Apple's GPU", "Use torch:cpu")
        return self.dtypes[name]

    def dtype_name(self, dtype: DType) -> str:
        name = NAMES.get(dtype) if type(dtype) is torch.dtype else None
        return name or super().dtype_name(dtype)

    def default_dtype(self, kind: str, device: Device = None) -> str:
        if kind == "integral":
            return "int64"
        real = NAMES[torch.get_default_dtype()]
        return real if kind == "real floating" else _dtypes.complex_of(real)

    def from_python(self, data: Any, dtype: str, device: Device) -> Array:
        return torch.tensor(data, dtype=self.dtypes[dtype], device=device)

    def slice(self, x: Array, slices: tuple[Any, ...]) -> Array:
        # PyTorch has no negative steps: take the same elements forwards, and flip them.
        backwards = [axis for axis, entry in enumerate(slices) if entry.step < 0]
        if not backwards:
            return x[slices]
        forwards = list(slices)
        for axis in backwards:
            start, stop, step = slices[axis].indices(x.shape[axis])
            first = start + (start - stop - 1) // -step * step
            forwards[axis] = slice(first, start + 1, -step)
        return self.xp.flip(x[tuple(forwards)], axis=tuple(backwards))

    def to_host(self, x: Array) -> Host:
        if x.is_cpu and x.dtype is not torch.bfloat16:
            try:
                # Unlike DLPack, this locks the storage against a resize that would free it.
                return Host(x.numpy())
            except (RuntimeError, TypeError):
                pass
        self._check_exportable(x)
        x = x.detach()
        if x.is_cpu and not (x.is_conj() or x.is_neg()):
            return Host(_as_numpy(x))
        array = _host.aligned_empty(tuple(x.shape), self.dtype_name(x.dtype))
        self.share(array, _CPU).copy_(x)
        return Host(array, copied=True)

    def _check_exportable(self, x: Array) -> None:
        if torch._C._functorch.is_functorch_wrapped_tensor(
            x
        ) or torch._subclasses.fake_tensor.is_fake(x):
            raise RefusedError(
                "A PyTorch tracer has no values to move. Move the tensor outside the "
                "torch.compile, torch.vmap or torch.func transformation."
            )
        if x.is_meta:
            raise RefusedError("A PyTorch meta tensor has no values to move.")
        if x.layout != torch.strided or x.is_nested:
            raise RefusedError("A sparse or nested PyTorch tensor is refused. Use x.to_dense().")

    def share(self, host: Any, device: Device) -> Array:
        if host.dtype.char == "Q":  # NumPy's other name for uint64, which PyTorch does not know.
            host = host.view(np.uint64)
        if host.dtype.kind in "biufc":
            return torch.from_numpy(host)
        return torch.from_numpy(host.view(np.int16)).view(torch.bfloat16)

    def upload(self, host: Any, dtype: str, device: Device) -> Array:
        if self.on_host(device):
            return super().upload(host, dtype, device)
        if _dtypes.numpy_name(host.dtype) != dtype or self.obstacle(host, _CPU):
            host = _host.aligned_copy(host, dtype)
        return self.share(host, _CPU).to(device or self.default_device())

    def move(self, x: Array, device: Device) -> Array:
        return x.to(device, copy=True)

    def accelerator(self, x: Array) -> Place | None:
        return self.place(x.device) if x.is_cuda else None

    @contextmanager
    def exporting(self, x: Array, *, copy: bool) -> Iterator[tuple[Array, bool]]:
        self._check_exportable(x)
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

    def adopt(self, x: Any) -> Array:
        return torch.from_dlpack(x)


def _as_numpy(x: Array) -> Any:
    if x.dtype is torch.bfloat16:
        return x.view(torch.int16).numpy().view(_host.numpy_dtype("bfloat16"))
    return x.numpy()
