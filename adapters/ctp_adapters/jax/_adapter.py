"""JAX's settings and dtypes."""

from collections.abc import Hashable, Sequence
from types import MappingProxyType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ctp import _adapter_api as api
from ctp._adapter_api import Array, Device, DType, Gap, host_memory
from ctp_adapters.jax._deviations import DEVIATIONS, GAPS, WITHOUT_X64
from ctp_adapters.jax._devices import JaxDevices, cpu_devices
from ctp_adapters.jax._memory import JaxExchange, JaxMemory
from ctp_adapters.jax._transforms import JaxTransforms
from ctp_adapters.numpy._adapter import NumPyDTypes, NumPyLikeArrays

_NEED_X64 = frozenset({"int64", "uint64", "float64", "complex128"})
_NARROW_DEFAULTS = {
    "integral": "int32",
    "real floating": "float32",
    "complex floating": "complex64",
}


class _Library(api.Library):
    array_types = (jax.Array, jax.core.Tracer)
    deviations = DEVIATIONS
    conformance_environment = MappingProxyType(
        # Several workers share a GPU.
        {"JAX_ENABLE_X64": "1", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    )

    def gaps(self, device: Device) -> Sequence[Gap]:
        return GAPS if jax.config.jax_enable_x64 else (*GAPS, WITHOUT_X64)

    def check(self) -> None:
        # The first array on a GPU would reserve three quarters of its memory.
        jax.device_put(np.zeros(1, np.float32), next(iter(cpu_devices()), None)).block_until_ready()

    def version(self) -> str:
        return jax.__version__

    def state(self) -> Hashable:
        config = jax.config
        return (
            config.jax_enable_x64,
            config.jax_default_matmul_precision,
            str(config.jax_numpy_dtype_promotion),
            config.jax_numpy_rank_promotion,
            config.jax_debug_nans,
            config.jax_debug_infs,
        )


class _DTypes(NumPyDTypes):
    def native(self, name: str, device: Device = None) -> DType:
        if name in _NEED_X64 and not jax.config.jax_enable_x64:
            raise self.cannot_hold(name, " while jax_enable_x64 is off", "Enable it")
        return self.known[name]

    def default(self, kind: str, device: Device = None) -> str:
        return super().default(kind) if jax.config.jax_enable_x64 else _NARROW_DEFAULTS[kind]


class _Arrays(NumPyLikeArrays):
    takes_scalars = frozenset()  # JAX reads an integer as int32 first.
    join = staticmethod(jax.lax.complex)

    def from_python(self, data: Any, dtype: str, device: Device) -> Array:
        host = np.asarray(data, host_memory.numpy_dtype(dtype))
        # `jnp.asarray` takes half the time, but a transfer guard counts it as implicit.
        if device is None and jax.config.jax_transfer_guard_host_to_device is None:
            return jnp.asarray(host)
        return jax.device_put(host, device)

    def scalar_like(self, value: complex, dtype: str, x: Array) -> Array:
        return np.asarray(value, host_memory.numpy_dtype(dtype))


xp = api.NamespaceModule("jax.numpy", "jax", jnp, __array_api_version__=api.API_VERSION)
adapter = api.Adapter(
    "jax",
    xp,
    library=_Library,
    devices=JaxDevices,
    dtypes=_DTypes,
    arrays=_Arrays,
    memory=JaxMemory,
    exchange=JaxExchange,
    transforms=JaxTransforms,
)
kit = api.toolkit_of(adapter)
