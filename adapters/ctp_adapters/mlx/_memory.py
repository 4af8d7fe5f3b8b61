"""Moving arrays in and out of MLX."""

from typing import Any

import mlx.core as mx
import numpy as np

from ctp import _adapter_api as api
from ctp._adapter_api import Array, Device, Host, host_memory
from ctp._adapter_api import dtypes as _dtypes
from ctp_adapters.mlx._streams import CPU, DEVICES
from ctp_adapters.mlx._tracing import evaluate


class MlxMemory(api.Memory):
    writes_in_place = False

    def check_readable(self, x: Array) -> None:
        self.evaluated(x)

    def to_host(self, x: Array) -> Host:
        try:
            # Unlike the buffer protocol, DLPack keeps the memory alive when `x` is updated.
            if x.dtype == mx.bfloat16:
                return Host(_read(x.view(mx.uint16)).view(host_memory.numpy_dtype("bfloat16")))
            return Host(_read(x))
        except ValueError as error:
            if "function transformations" not in str(error):
                raise
            raise api.TracerMoveError(
                "An MLX tracer has no values to move. Move the array outside mx.compile or mx.vmap."
            ) from error

    def obstacle(self, host: Any, device: Device) -> str | None:
        return "MLX keeps arrays only in memory of its own"

    def upload(self, host: Any, dtype: str, device: Device) -> Array:
        native = self.adapter.dtypes.known[dtype]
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
            memory = np.asarray(memoryview(x)).view(host_memory.numpy_dtype(dtype))
            np.copyto(memory, host, casting="unsafe")
        return self.evaluated(x.view(native, stream=CPU))

    def evaluated(self, x: Array) -> Array:
        # An unevaluated array cannot be read in another thread.
        evaluate(x)
        return x


def _read(x: Array) -> Any:
    # On a Mac the array says that it is Metal's, but the host can address the same memory.
    return np.from_dlpack(x if len(DEVICES) == 1 else _OnHost(x))


class _OnHost:
    def __init__(self, x: Array) -> None:
        self._x = x

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0

    def __dlpack__(self, **options: Any) -> Any:
        return self._x.__dlpack__(**options | {"dl_device": (1, 0)})
