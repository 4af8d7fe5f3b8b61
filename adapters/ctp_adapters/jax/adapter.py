"""JAX's devices, dtypes and memory."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from types import MappingProxyType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ctp import _dtypes, _host
from ctp._adapter import Host
from ctp._errors import RefusedError
from ctp._types import Array, Device, DType, Place
from ctp_adapters.numpy.adapter import NumPyDTypes

NEED_X64 = frozenset({"int64", "uint64", "float64", "complex128"})
_NARROW_DEFAULTS = {
    "integral": "int32",
    "real floating": "float32",
    "complex floating": "complex64",
}


@cache
def _places() -> dict[Device, Place]:
    """Return the place of each of this process's devices. They are fixed once JAX has started."""
    places: dict[Device, Place] = {}
    for devices in (jax.local_devices(), _cpu_devices()):
        places |= {device: (_device_type(device), i) for i, device in enumerate(devices)}
    return places


@cache
def _has_one_cpu() -> bool:
    """Tell whether one CPU is the only device. Asking an array for its own takes microseconds."""
    return list(_places().values()) == [("cpu", 0)]


def _cpu_devices() -> Sequence[Device]:
    try:
        return jax.local_devices(backend="cpu")
    except RuntimeError:  # JAX_PLATFORMS leaves the CPU out.
        return []


def _device_type(device: Device) -> str:
    if device.platform == "gpu":
        return "rocm" if "rocm" in device.client.platform_version.lower() else "cuda"
    return device.platform.lower()


@cache
def _jit(function: Callable[..., Array], static: int) -> Callable[..., Array]:
    return jax.jit(function, static_argnums=tuple(range(static)))


class JaxAdapter(NumPyDTypes):
    has_devices = True
    writes_in_place = False
    imports_from_accelerators = True
    imports_only_compact = True
    conformance_environment = MappingProxyType({"JAX_ENABLE_X64": "1"})
    piece_size = 2**24
    array_types = (jax.Array, jax.core.Tracer)

    def check(self) -> None:
        jax.device_put(np.zeros(1, np.float32)).block_until_ready()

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

    def eagerly(self) -> AbstractContextManager[object]:
        return jax.core.eval_context()

    def default_device(self) -> Device:
        chosen = jax.config.jax_default_device
        if isinstance(chosen, str):
            return jax.local_devices(backend=chosen)[0]
        return chosen or next(iter(_places()))

    def devices(self) -> Sequence[Device]:
        return list(_places())

    def device_of(self, x: Array) -> Device:
        # A tracer has no device, and a sharded array has a sharding for one.
        return None if isinstance(x, jax.core.Tracer) else x.device

    def same_device(self, x: Array, y: Array) -> bool:
        if _has_one_cpu() or isinstance(x, jax.core.Tracer) or isinstance(y, jax.core.Tracer):
            return True
        a, b = x.devices(), y.devices()
        # An array that was never placed joins a sharded one, as it does in JAX.
        return a == b or (len(a) > 1 and not y.committed) or (len(b) > 1 and not x.committed)

    def is_on(self, x: Array, device: Device) -> bool:
        return self.device_of(x) == device

    def on_host(self, device: Device) -> bool:
        return _has_one_cpu() or super().on_host(device)

    def single_device(self, device: Device) -> Device:
        if isinstance(device, jax.sharding.Sharding):
            return min(device.addressable_devices, key=_places().__getitem__)
        return device

    def place(self, device: Device) -> Place:
        return _places()[self.default_device() if device is None else self.single_device(device)]

    def describe(self, device: Device) -> str:
        vendor = {"cuda": "NVIDIA ", "rocm": "AMD "}.get(self.place(device)[0], "")
        return vendor + device.device_kind

    def dtype(self, name: str, device: Device = None) -> DType:
        if name in NEED_X64 and not jax.config.jax_enable_x64:
            raise self.cannot_hold(name, " while jax_enable_x64 is off", "Enable it")
        return self.dtypes[name]

    def dtype_on(self, name: str, x: Array) -> DType:
        return self.dtype(name)

    def default_dtype(self, kind: str, device: Device = None) -> str:
        return super().default_dtype(kind) if jax.config.jax_enable_x64 else _NARROW_DEFAULTS[kind]

    def from_python(self, data: Any, dtype: str, device: Device) -> Array:
        host = np.asarray(data, _host.numpy_dtype(dtype))
        # `jnp.asarray` takes half the time, but a transfer guard counts it as implicit.
        if device is None and jax.config.jax_transfer_guard_host_to_device is None:
            return jnp.asarray(host)
        return jax.device_put(host, device)

    def scalar_like(self, value: complex, dtype: str, x: Array) -> Array:
        return np.asarray(value, _host.numpy_dtype(dtype))

    def fused(self, function: Callable[..., Array], static: int) -> Callable[..., Array]:
        return _jit(function, static)

    def check_readable(self, x: Array) -> None:
        if not isinstance(x, jax.core.Tracer) and x.is_deleted():
            raise RefusedError(
                "This JAX array's buffer was deleted or donated, so it has no values to move."
            )

    def _check_exportable(self, x: Array) -> None:
        if isinstance(x, jax.core.Tracer):
            raise RefusedError(
                "A JAX tracer has no values to move. Move the array outside jit, grad or vmap, "
                "or use jax.pure_callback."
            )
        self.check_readable(x)

    def view(self, x: Array) -> Any:
        return np.asarray(x) if _has_one_cpu() else self.to_host(x).array

    def to_host(self, x: Array) -> Host:
        if _has_one_cpu():
            try:
                return Host(np.asarray(x))
            except (RuntimeError, TypeError):
                pass  # A tracer, or a deleted array.
        self._check_exportable(x)
        devices = x.devices()
        if len(devices) == 1 and self.on_host(*devices):
            return Host(np.asarray(x))
        # `np.asarray` would keep a read-only copy alive as long as the array.
        if not x.is_fully_addressable:
            raise RefusedError("This JAX array spans several processes. Gather it first.")
        array = _host.aligned_empty(x.shape, self.dtype_name(x.dtype))
        for shard in x.addressable_shards:
            if shard.replica_id == 0:
                array[shard.index] = np.asarray(shard.data)
        return Host(array, copied=True)

    def obstacle(self, host: Any, device: Device) -> str | None:
        if (device is not None and isinstance(device, jax.sharding.Sharding)) or not self.on_host(
            device
        ):
            return "the target is not one device in host memory"
        if not (host.dtype.isnative and host.flags.c_contiguous):
            return "JAX shares only compact memory in C order and native byte order"
        if host.size and _host.address(host) % _host.ALIGNMENT:
            return f"JAX shares only memory that is aligned to {_host.ALIGNMENT} bytes"
        return None

    def share(self, host: Any, device: Device) -> Array:
        # DLPack is quicker, but ties the result to the first device, and refuses some input.
        if _has_one_cpu() and host.flags.writeable and host.dtype.kind != "V":
            return jnp.from_dlpack(host)
        return jax.device_put(host, device, may_alias=True)

    def upload(self, host: Any, dtype: str, device: Device) -> Array:
        plain = host.dtype.isnative and _dtypes.numpy_name(host.dtype) == dtype
        if plain and not self.on_host(device):
            # The transfer is asynchronous, and the caller may write to `host` as soon as it ends.
            return jax.block_until_ready(jax.device_put(host, device))
        return jax.device_put(_host.aligned_copy(host, dtype), device, may_alias=True)

    def move(self, x: Array, device: Device) -> Array:
        return self.settled(jax.device_put(x, device, may_alias=False))

    def settled(self, x: Array) -> Array:
        return x if isinstance(x, jax.core.Tracer) else x.block_until_ready()

    def accelerator(self, x: Array) -> Place | None:
        if _has_one_cpu():
            return None
        self._check_exportable(x)
        place = self.place(x.device)
        return place if place[0] in ("cuda", "rocm") and len(x.devices()) == 1 else None

    @contextmanager
    def exporting(self, x: Array, *, copy: bool) -> Iterator[tuple[Array, bool]]:
        self._check_exportable(x)
        yield (jnp.array(x, copy=True) if copy else x), copy

    def adopt(self, x: Any) -> Array:
        return jnp.from_dlpack(x)
