"""Moving arrays between backends: exact, or an error.

There are three routes. Within a library, the library moves the array. Between two libraries on
one accelerator, DLPack hands it over. Everything else meets as a NumPy view of host memory, which
the target shares if it safely can, and otherwise copies once.
"""

from __future__ import annotations

from typing import Any

from ctp import _dtypes, _log
from ctp._adapter import Adapter, Host
from ctp._dispatch import ADAPTERS, find_adapter
from ctp._errors import ArgumentError, BackendError, CopyError, Error, RefusedError, summary
from ctp._selection import resolve
from ctp._types import Array, BackendKey, Device, DType, Place


def to_backend(
    x: Any, backend: BackendKey, *, dtype: DType = None, copy: bool | None = None
) -> Array:
    """Return `x` as an array of `backend`, with the same dtype, shape and values.

    `x` is any backend's array, or any object with `__dlpack__`, a buffer or `__array__`.
    `dtype` converts on purpose. `copy=None` shares memory where that is possible and safe,
    `copy=False` shares or raises, and `copy=True` returns an independent array.
    """
    target = resolve(backend)
    adapter, device = target._adapter, target._device
    if backend is target and device is None and adapter.has_devices:
        # A `Backend` means its device, whereas a bare name leaves `x` where it is.
        source = find_adapter(x)
        if source and source.has_devices and source.place(source.device_of(x)) != target._place:
            device = target.device
    return transfer(x, adapter, device, dtype, copy)


def receive(
    library: str, x: Any, device: Device = None, dtype: DType = None, copy: bool | None = None
) -> Array:
    """Move `x` into a built-in library: what its `asarray` and `from_dlpack` call."""
    return transfer(x, resolve(library)._adapter, device, dtype, copy)


def is_foreign(obj: object, library: str) -> bool:
    """Tell whether `obj` holds array data that belongs to another library, or to none."""
    if type(obj) in (bool, int, float, complex, list, tuple):
        return False
    source = find_adapter(obj)
    return is_array_like(obj) if source is None else source.name != library


def is_array_like(obj: Any) -> bool:
    if hasattr(obj, "__dlpack__") or hasattr(obj, "__array__") or find_adapter(obj) is not None:
        return True
    try:
        memoryview(obj).release()
    except TypeError:
        return False
    return True


def transfer(
    x: Any,
    target: Adapter,
    device: Device = None,
    dtype: DType = None,
    copy: bool | None = None,
    source: Adapter | None = None,
) -> Array:
    """Do the work of `to_backend`. With no `device`, `x` stays on its accelerator if it can."""
    if copy is not None and copy is not True and copy is not False:
        copy = check_copy(copy)
    source = source or ADAPTERS.get(type(x)) or find_adapter(x)
    name = None if dtype is None else target.dtype_name(dtype)
    try:
        if source is target and not target.is_numpy:
            return _within_library(x, target, device, name, copy)
        if source is None:
            return _from_outside(x, target, device, name, copy)
        place = source.accelerator(x) if source.has_devices else None
        if place is not None and _reaches(target, device, place):
            return _on_accelerator(x, source, target, device, name, copy)
        if name is None and not source.is_numpy:
            # Before the source computes or downloads anything.
            target.dtype(source.dtype_name(x.dtype), device)
        return _from_host(source.to_host(x), target, device, name, copy)
    except Error:
        raise
    except Exception as error:
        raise BackendError(
            f"Could not move this {type(x).__name__} to {target.name} ({summary(error)})."
        ) from error


def check_copy(copy: Any) -> bool | None:
    """Accept the truth values of array libraries too, and nothing else."""
    if copy is not None and copy not in (True, False):
        raise ArgumentError(f"copy= is True, False or None, not {copy!r}.")
    return None if copy is None else bool(copy)


def _no_sharing(target: Adapter, reason: str) -> CopyError:
    return CopyError(f"copy=False, but {target.name} needs a copy: {reason}. Pass copy=None.")


def _within_library(
    x: Array, adapter: Adapter, device: Device, dtype: str | None, copy: bool | None
) -> Array:
    adapter.check_readable(x)
    moves = device is not None and not adapter.is_on(x, device)
    converts = dtype is not None and dtype != adapter.dtype_name(x.dtype)
    if copy is False and (moves or converts):
        raise _no_sharing(adapter, "the device changes" if moves else "the dtype changes")
    if dtype is not None or device is not None:
        current = adapter.dtype_name(x.dtype)
        _dtypes.check_cast(current, dtype or current)
        native = adapter.dtype(dtype or current, adapter.device_of(x) if device is None else device)
        if converts:
            # Convert on whichever of the two devices holds both dtypes.
            if moves and _holds(adapter, current, device):
                x, moves = adapter.move(x, device), False
            x = adapter.xp.astype(x, native)
    if moves:
        return adapter.move(x, device)
    if copy and not converts:
        x = adapter.xp.asarray(x, copy=True)
    return adapter.settled(x) if copy or converts else x


def _holds(adapter: Adapter, dtype: str, device: Device) -> bool:
    try:
        adapter.dtype(dtype, device)
    except Error:
        return False
    return True


def _from_host(
    host: Host, target: Adapter, device: Device, dtype: str | None, copy: bool | None
) -> Array:
    array, copied = host
    current = _dtypes.numpy_name(array.dtype)
    if dtype is None or dtype == current:
        dtype = current
        obstacle = target.obstacle(array, device)
    else:
        _dtypes.check_cast(current, dtype)
        obstacle = "the dtype changes"
    target.dtype(dtype, device)
    if copy is False:
        if copied or obstacle:
            raise _no_sharing(target, obstacle or "the source's values are not in host memory")
        return target.share_strictly(array, device)
    if obstacle is None and (not copy or (copied and array.flags.writeable)):
        return target.share(array, device)
    reason = obstacle or "copy=True"
    _log.debug("copy", "copying %d bytes to %s: %s", array.nbytes, target.name, reason)
    return target.upload(array, dtype, device)


def _reaches(target: Adapter, device: Device, place: Place) -> bool:
    """Tell whether an array on an accelerator can get to `device` without visiting the host."""
    if not target.imports_from_accelerators:
        return False
    if device is not None and target.place(device)[0] != place[0]:
        return False
    return any(target.place(d) == place for d in target.devices())


def _on_accelerator(
    x: Array, source: Adapter, target: Adapter, device: Device, dtype: str | None, copy: bool | None
) -> Array:
    """Hand `x` over where it is. The consumer names its stream, and the producer waits on it."""
    source.check_readable(x)
    current = source.dtype_name(x.dtype)
    dtype = dtype or current
    _dtypes.check_cast(current, dtype)
    target.dtype(dtype, device)
    if dtype != current and copy is False:
        raise _no_sharing(target, "the dtype changes")
    private = not _holds(target, current, device)
    if private:
        x = source.xp.astype(x, source.dtype(dtype))
        current = dtype
    unsafe = target.writes_in_place and not source.writes_in_place
    # A later conversion or move makes the copy anyway.
    copies_later = dtype != current or (
        device is not None and target.place(device) != source.place(source.device_of(x))
    )
    wanted = bool(copy or unsafe) and not (private or copies_later)
    wanted |= target.imports_only_compact and not source.is_compact(x)
    with source.exporting(x, copy=wanted) as (x, copied):
        if copied and copy is False:
            raise _no_sharing(
                target, f"this {source.name} array is immutable or laid out unusually"
            )
        x = target.adopt(x)
    return _within_library(x, target, device, dtype, False if copy is False else None)


def _from_outside(
    x: Any, target: Adapter, device: Device, dtype: str | None, copy: bool | None
) -> Array:
    """Move an object that belongs to no backend."""
    from ctp import _dlpack, _host

    if not is_array_like(x):
        raise RefusedError(
            f"A {type(x).__name__} has no __dlpack__, buffer or __array__. "
            "For Python data, use ctp.tensor(backend, data)."
        )
    place = _dlpack.accelerator(x)
    if place is not None and _reaches(target, device, place):
        layout = _dlpack.layout(x)
        # Other layouts abort some consumers, and only the owner could compact them in place.
        if layout.compact:
            target.dtype(layout.dtype, device)
            if target.writes_in_place and not layout.writable:
                if copy is False:
                    raise _no_sharing(target, "the memory may be read-only")
                copy = True
            return _within_library(target.adopt(x), target, device, dtype, copy)
    return _from_host(_host.view(x), target, device, dtype, copy)
