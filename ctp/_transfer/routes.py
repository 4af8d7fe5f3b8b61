"""The three routes: within a library, through the host, and on an accelerator."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from ctp._base import dtypes as _dtypes
from ctp._base import log as _log
from ctp._base.errors import CopyError
from ctp._base.types import Array, Device, Place

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter
    from ctp._seam.memory import Host


def no_sharing(target: Adapter, reason: str) -> CopyError:
    return CopyError(f"copy=False, but {target.name} needs a copy: {reason}. Pass copy=None.")


def _check_values(values: Any, dtype: str) -> None:
    from ctp._base.host import check_conversion  # It imports NumPy.

    check_conversion(values, dtype)


def fitting(x: Array, adapter: Adapter, dtype: str) -> Array:
    """Return `x`, unless it can be seen that to convert it to `dtype` would lose a value."""
    if _dtypes.holds(dtype, adapter.dtypes.name(x.dtype)):
        return x
    return adapter.transforms.checked(x, partial(_check_values, dtype=dtype))


def within_library(
    x: Array, adapter: Adapter, device: Device, dtype: str | None, copy: bool | None
) -> Array:
    adapter.memory.check_readable(x)
    moves = device is not None and not adapter.devices.is_on(x, device)
    converts = dtype is not None and dtype != adapter.dtypes.name(x.dtype)
    if copy is False and (moves or converts):
        raise no_sharing(adapter, "the device changes" if moves else "the dtype changes")
    if dtype is not None or device is not None:
        current = adapter.dtypes.name(x.dtype)
        _dtypes.check_cast(current, dtype or current)
        native = adapter.dtypes.native(
            dtype or current, adapter.devices.of(x) if device is None else device
        )
        if dtype is not None and converts:
            x = fitting(x, adapter, dtype)
            # Convert on whichever of the two devices holds both dtypes.
            if moves and adapter.dtypes.holds(current, device):
                x, moves = adapter.memory.move(x, device), False
            x = adapter.xp.astype(x, native)
    if moves:
        return adapter.memory.move(x, device)
    if copy and not converts:
        x = adapter.xp.asarray(x, copy=True)
    return adapter.memory.evaluated(x) if copy or converts else x


def from_host(
    host: Host, target: Adapter, device: Device, dtype: str | None, copy: bool | None
) -> Array:
    array, copied = host
    current = _dtypes.numpy_name(array.dtype)
    if dtype is None or dtype == current:
        dtype = current
        obstacle = target.memory.obstacle(array, device)
    else:
        _dtypes.check_cast(current, dtype)
        _check_values(array, dtype)
        obstacle = "the dtype changes"
    target.dtypes.native(dtype, device)
    if copy is False:
        if copied or obstacle:
            raise no_sharing(target, obstacle or "the source's values are not in host memory")
        return target.memory.share_strictly(array, device)
    if obstacle is None and (not copy or (copied and array.flags.writeable)):
        return target.memory.share(array, device)
    reason = obstacle or "copy=True"
    _log.debug("copy", "copying %d bytes to %s: %s", array.nbytes, target.name, reason)
    return target.memory.upload(array, dtype, device)


def reaches(target: Adapter, device: Device, place: Place) -> bool:
    """Tell whether an array on an accelerator can get to `device` without visiting the host."""
    if not target.exchange.imports:
        return False
    if device is not None and target.devices.place(device)[0] != place[0]:
        return False
    return any(target.devices.place(d) == place for d in target.devices.all())


def on_accelerator(
    x: Array, source: Adapter, target: Adapter, device: Device, dtype: str | None, copy: bool | None
) -> Array:
    """Hand `x` over where it is. The consumer names its stream, and the producer waits on it."""
    source.memory.check_readable(x)
    current = source.dtypes.name(x.dtype)
    dtype = dtype or current
    _dtypes.check_cast(current, dtype)
    target.dtypes.native(dtype, device)
    if dtype != current and copy is False:
        raise no_sharing(target, "the dtype changes")
    private = not target.dtypes.holds(current, device)
    if private:
        x = source.xp.astype(x, source.dtypes.native(dtype))
        current = dtype
    unsafe = target.memory.writes_in_place and not source.memory.writes_in_place
    # A later conversion or move makes the copy anyway.
    copies_later = dtype != current or (
        device is not None
        and target.devices.place(device) != source.devices.place(source.devices.of(x))
    )
    wanted = bool(copy or unsafe) and not (private or copies_later)
    wanted |= target.exchange.needs_compact and not source.exchange.is_compact(x)
    wanted |= source.exchange.address(x) % target.exchange.alignment != 0
    with source.exchange.exporting(x, copy=wanted) as (x, copied):
        if copied and copy is False:
            raise no_sharing(target, f"this {source.name} array is immutable or laid out unusually")
        x = target.exchange.adopt(x)
    return within_library(x, target, device, dtype, False if copy is False else None)
