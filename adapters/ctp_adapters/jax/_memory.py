"""Moving arrays in and out of JAX."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ctp import _adapter_api as api
from ctp._adapter_api import Array, Device, Host, Place, RefusedError, host_memory
from ctp._adapter_api import dtypes as _dtypes
from ctp_adapters.jax._devices import has_one_cpu


class JaxMemory(api.Memory):
    writes_in_place = False

    def check_readable(self, x: Array) -> None:
        _check_readable(x)

    def to_host(self, x: Array) -> Host:
        if has_one_cpu():
            try:
                return Host(np.asarray(x))
            except (RuntimeError, TypeError):
                pass  # A tracer, or a deleted array.
        _check_exportable(x)
        devices = x.devices()
        if len(devices) == 1 and self.adapter.devices.is_host(*devices):
            return Host(np.asarray(x))
        # `np.asarray` would keep a read-only copy alive as long as the array.
        if not x.is_fully_addressable:
            raise RefusedError("This JAX array spans several processes. Gather it first.")
        array = host_memory.aligned_empty(x.shape, self.adapter.dtypes.name(x.dtype))
        for shard in x.addressable_shards:
            if shard.replica_id == 0:
                array[shard.index] = np.asarray(shard.data)
        return Host(array, copied=True)

    def obstacle(self, host: Any, device: Device) -> str | None:
        if (
            device is not None and isinstance(device, jax.sharding.Sharding)
        ) or not self.adapter.devices.is_host(device):
            return "the target is not one device in host memory"
        if not (host.dtype.isnative and host.flags.c_contiguous):
            return "JAX shares only compact memory in C order and native byte order"
        if host.size and host_memory.address(host) % host_memory.ALIGNMENT:
            return f"JAX shares only memory that is aligned to {host_memory.ALIGNMENT} bytes"
        return None

    def share(self, host: Any, device: Device) -> Array:
        # DLPack is quicker, but ties the result to the first device, and refuses some input.
        if has_one_cpu() and host.flags.writeable and host.dtype.kind != "V":
            return jnp.from_dlpack(host)
        return jax.device_put(host, device, may_alias=True)

    def upload(self, host: Any, dtype: str, device: Device) -> Array:
        plain = host.dtype.isnative and _dtypes.numpy_name(host.dtype) == dtype
        if plain and not self.adapter.devices.is_host(device):
            # The transfer is asynchronous, and the caller may write to `host` as soon as it ends.
            return jax.block_until_ready(jax.device_put(host, device))
        return jax.device_put(host_memory.aligned_copy(host, dtype), device, may_alias=True)

    def move(self, x: Array, device: Device) -> Array:
        return self.evaluated(jax.device_put(x, device, may_alias=False))

    def evaluated(self, x: Array) -> Array:
        return x if isinstance(x, jax.core.Tracer) else x.block_until_ready()


class JaxExchange(api.Exchange):
    imports = True
    needs_compact = True
    # XLA imports any address on a GPU, and refuses it only when a computation first reads it.
    alignment = 16

    def place_of(self, x: Array) -> Place | None:
        if has_one_cpu():
            return None
        _check_exportable(x)
        place = self.adapter.devices.place(x.device)
        return place if place[0] in ("cuda", "rocm") and len(x.devices()) == 1 else None

    @contextmanager
    def exporting(self, x: Array, *, copy: bool) -> Iterator[tuple[Array, bool]]:
        _check_exportable(x)
        yield (jnp.array(x, copy=True) if copy else x), copy

    def adopt(self, x: Any) -> Array:
        return jnp.from_dlpack(x)


def _check_readable(x: Array) -> None:
    if not isinstance(x, jax.core.Tracer) and x.is_deleted():
        raise RefusedError(
            "This JAX array's buffer was deleted or donated, so it has no values to move."
        )


def _check_exportable(x: Array) -> None:
    if isinstance(x, jax.core.Tracer):
        raise api.TracerMoveError(
            "A JAX tracer has no values to move. Move the array outside jit, grad or vmap, "
            "or use jax.pure_callback."
        )
    _check_readable(x)
