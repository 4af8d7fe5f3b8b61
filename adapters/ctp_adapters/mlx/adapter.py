"""MLX's devices, dtypes and memory.

An MLX array has no device: memory is unified, and each operation names where it runs.
"""

from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import mlx.core as mx
import numpy as np

from ctp import _dtypes, _host
from ctp._adapter import Host
from ctp._errors import RefusedError
from ctp._types import XP, Array, Device, DType, Place
from ctp_adapters.mlx import streams
from ctp_adapters.mlx.dtypes import DEFAULTS, NAMES
from ctp_adapters.mlx.streams import CPU, DEVICES, GPU_TYPE
from ctp_adapters.shared.adapter import BuiltInAdapter


class MlxAdapter(BuiltInAdapter):
    has_devices = True
    writes_in_place = False
    array_types = (mx.array,)

    def check(self) -> None:
        mx.eval(mx.ones(1) + 1)

    def state(self) -> Hashable:
        return hasattr(mx.array, "to_device")  # Whether `ctp.patch` is in force.

    def computing_on(self, device: Device) -> AbstractContextManager[object]:
        return mx.stream(mx.default_device() if device is None else device)

    def patches(self) -> Sequence[tuple[type, str, object]]:
        from ctp_adapters.mlx.patches import MEMBERS

        return MEMBERS

    def bind(self, key: str, device: Device) -> XP:
        xp = super().bind(key, device)
        if len(DEVICES) > 1:
            # With no device of their own, arrays cannot lead later calls to the right one.
            streams.wrap_all(xp, streams.on_device, device)
        return xp

    def default_device(self) -> Device:
        return mx.default_device()

    def devices(self) -> Sequence[Device]:
        return DEVICES

    def device_of(self, x: Array) -> Device:
        return CPU if x.dtype == mx.float64 else mx.default_device()

    def is_on(self, x: Array, device: Device) -> bool:
        return True

    def place(self, device: Device) -> Place:
        device = mx.default_device() if device is None else device
        if device == mx.cpu:
            return "cpu", 0
        return GPU_TYPE, DEVICES.index(device) if isinstance(device, mx.Device) else 0

    def describe(self, device: Device) -> str:
        vendor = {"metal": "Apple ", "cuda": "NVIDIA "}.get(self.place(device)[0], "")
        return vendor + str(mx.device_info(device).get("device_name", device))

    def dtype(self, name: str, device: Device = None) -> DType:
        if name == "float64" and not self.on_host(device):
            raise self.cannot_hold(name, " on the GPU", "Use mlx:cpu")
        return super().dtype(name)

    def dtype_on(self, name: str, x: Array) -> DType:
        # Where `x` is says nothing: the namespace computes float64 on the CPU.
        return self.dtype(name, CPU)

    def dtype_name(self, dtype: DType) -> str:
        return NAMES[dtype] if type(dtype) is mx.Dtype else super().dtype_name(dtype)

    def default_dtype(self, kind: str, device: Device = None) -> str:
        return DEFAULTS[kind]

    def from_python(self, data: Any, dtype: str, device: Device) -> Array:
        # MLX reads Python integers as int64, so the upper half of uint64 needs NumPy.
        return mx.array(np.asarray(data, dtype) if dtype == "uint64" else data, self.dtypes[dtype])

    def slice(self, x: Array, slices: tuple[Any, ...]) -> Array:
        with self.computing_on(self.device_of(x)):
            return x[slices]

    def check_readable(self, x: Array) -> None:
        self.settled(x)

    def to_host(self, x: Array) -> Host:
        try:
            # Unlike the buffer protocol, DLPack keeps the memory alive when `x` is updated.
            if x.dtype == mx.bfloat16:
                return Host(read(x.view(mx.uint16)).view(_host.numpy_dtype("bfloat16")))
            return Host(read(x))
        except ValueError as error:
            if "function transformations" not in str(error):
                raise
            raise RefusedError(
                "An MLX tracer has no values to move. Move the array outside mx.compile or mx.vmap."
            ) from error

    def obstacle(self, host: Any, device: Device) -> str | None:
        return "MLX keeps arrays only in memory of its own"

    def upload(self, host: Any, dtype: str, device: Device) -> Array:
        native = self.dtypes[dtype]
        plain = _dtypes.numpy_name(host.dtype) == dtype and host.dtype.isnative
        if (
            plain
            and host.flags.aligned
            and all(s >= 0 and s % host.itemsize == 0 for s in host.strides)
        ):
            return mx.array(host, native)
        # What MLX cannot read, NumPy writes straight into MLX's memory, to copy only once.
        stored = mx.uint16 if dtype == "bfloat16" else native
        x = mx.contiguous(mx.zeros(host.shape, stored, stream=CPU), stream=CPU)
        mx.eval(x)
        if host.size:
            memory = np.asarray(memoryview(x)).view(_host.numpy_dtype(dtype))
            np.copyto(memory, host, casting="unsafe")
        return self.settled(x.view(native, stream=CPU))

    def settled(self, x: Array) -> Array:
        # An unevaluated array cannot be read in another thread.
        try:
            mx.eval(x)
        except ValueError as error:
            if "function transformations" not in str(error):
                raise
        return x


def read(x: Array) -> Any:
    # On a Mac the array says that it is Metal's, but the host can address the same memory.
    return np.from_dlpack(x if len(DEVICES) == 1 else _OnHost(x))


class _OnHost:
    def __init__(self, x: Array) -> None:
        self._x = x

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0

    def __dlpack__(self, **options: Any) -> Any:
        return self._x.__dlpack__(**options | {"dl_device": (1, 0)})
