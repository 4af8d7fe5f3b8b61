"""The standard's members that Dask's array class lacks, for `ctp.patch`."""

from typing import Any

import dask.array as da

import ctp
from ctp._adapter_api import XP, Array, CopyError, Device
from ctp_adapters.dask._table import xp

_DLPACK_CPU = 1


def _array_namespace(x: Array, /, *, api_version: str | None = None) -> XP:
    return ctp.namespace("dask", api_version=api_version)


def _to_device(x: Array, device: Device, /, *, stream: Any = None) -> Array:
    return xp.asarray(x, device=device)


def _dlpack(
    x: Array,
    /,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """Compute the array, as `__array__` does, and export the result."""
    if copy is False:
        raise CopyError("copy=False, but a Dask array has no memory to share. Pass copy=None.")
    host = ctp.to_backend(x, "numpy")
    return host.__dlpack__(stream=stream, max_version=max_version, dl_device=dl_device)


def _dlpack_device(x: Array, /) -> tuple[int, int]:
    return _DLPACK_CPU, 0


MEMBERS: list[tuple[type, str, object]] = [
    (da.Array, "__array_namespace__", _array_namespace),
    (da.Array, "__dlpack__", _dlpack),
    (da.Array, "__dlpack_device__", _dlpack_device),
    (da.Array, "device", property(ctp.device)),
    (da.Array, "mT", property(xp.matrix_transpose)),
    (da.Array, "to_device", _to_device),
]
