"""MLX's devices and dtypes.

An MLX array has no device: memory is unified, and each operation names where it runs.
"""

import operator
from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np

from ctp import _adapter_api as api
from ctp._adapter_api import XP, Array, Device, DType, Gap, Place
from ctp._portable.derivatives.attaching import call_with_rule
from ctp_adapters.mlx import _fusion as fusion
from ctp_adapters.mlx import _streams as streams
from ctp_adapters.mlx._batching import batched
from ctp_adapters.mlx._deviations import DEVIATIONS, GAPS, ON_GPU, UNPATCHED
from ctp_adapters.mlx._dtypes import DEFAULTS, NAMES
from ctp_adapters.mlx._memory import MlxMemory
from ctp_adapters.mlx._streams import CPU, DEVICES, GPU_TYPE
from ctp_adapters.mlx._transforms import MlxTransforms

_as_complex = batched(lambda pairs: pairs.view(mx.complex64)[..., 0])
_get_item = streams.routed(operator.getitem)


class _Library(api.Library):
    array_types = (mx.array,)
    deviations = DEVIATIONS

    def gaps(self, device: Device) -> Sequence[Gap]:
        return (
            *GAPS,
            *([] if self.state() else [UNPATCHED]),
            *([] if self.adapter.devices.is_host(device) else [ON_GPU]),
        )

    def check(self) -> None:
        mx.eval(mx.ones(1) + 1)

    def state(self) -> Hashable:
        return hasattr(mx.array, "to_device")  # Whether `ctp.patch` is in force.


class _Devices(api.Devices):
    several = True

    def computing_on(self, device: Device) -> AbstractContextManager[object]:
        return nullcontext() if device is None else streams.using(device)

    routed = staticmethod(streams.routed)

    def bind(self, key: str, device: Device) -> XP:
        if len(DEVICES) == 1:
            return super().bind(key, device)
        # With no device of their own, arrays cannot lead later calls to the right one.
        return api.bind_to_device(
            self.xp, key, device, lambda _, f: partial(streams.on_device, device, f)
        )

    def default(self) -> Device:
        return mx.default_device()

    def all(self) -> Sequence[Device]:
        return DEVICES

    def of(self, x: Array) -> Device:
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

    def same(self, x: Array, y: Array) -> bool:
        return True


class _DTypes(api.DTypes):
    def native(self, name: str, device: Device = None) -> DType:
        if name == "float64" and not self.adapter.devices.is_host(device):
            raise self.cannot_hold(name, " on the GPU", "Use mlx:cpu")
        return super().native(name)

    def native_for(self, name: str, x: Array) -> DType:
        # Where `x` is says nothing: the namespace computes float64 on the CPU.
        return self.native(name, CPU)

    def name(self, dtype: DType) -> str:
        return NAMES[dtype] if type(dtype) is mx.Dtype else super().name(dtype)

    def default(self, kind: str, device: Device = None) -> str:
        return DEFAULTS[kind]


class _Arrays(api.Arrays):
    takes_scalars = api.USUAL_SCALARS

    def from_python(self, data: Any, dtype: str, device: Device) -> Array:
        if fusion.is_misspelt(data):
            return fusion.as_input(data, self.adapter.dtypes.known[dtype])
        # MLX reads Python integers as int64, so the upper half of uint64 needs NumPy.
        return mx.array(
            np.asarray(data, dtype) if dtype == "uint64" else data, self.adapter.dtypes.known[dtype]
        )

    def is_complex(self, x: Any) -> bool:
        return isinstance(x, mx.array) and x.dtype == mx.complex64

    def join(self, real: Array, imag: Array) -> Array:
        return call_with_rule(
            kit,
            _as_complex,
            (mx.stack([real, imag], axis=-1),),
            jvp=lambda tangents, *_: tangents[0][..., 0] + 1j * tangents[0][..., 1],
            vjp=lambda cotangent, *_: (mx.stack([cotangent.real, cotangent.imag], axis=-1),),
        )

    def slice(self, x: Array, slices: tuple[Any, ...]) -> Array:
        return _get_item(x, slices)


xp = api.NamespaceModule(
    "mlx.core", "mlx", mx, __array_api_version__=api.API_VERSION, bool=mx.bool_
)
adapter = api.Adapter(
    "mlx",
    xp,
    library=_Library,
    devices=_Devices,
    dtypes=_DTypes,
    arrays=_Arrays,
    memory=MlxMemory,
    transforms=MlxTransforms,
)
kit = api.toolkit_of(adapter)
