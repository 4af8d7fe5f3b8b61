"""`to_backend`, and the choice of a route."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ctp._backends.lookup import ADAPTERS, find_adapter
from ctp._backends.selection import resolve
from ctp._base import trees
from ctp._base.errors import (
    ArgumentError,
    BackendError,
    DTypeError,
    Error,
    RefusedError,
    TraceError,
    summary,
)
from ctp._base.types import Array, BackendKey, Device, DType
from ctp._transfer.routes import from_host, no_sharing, on_accelerator, reaches, within_library

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter


def to_backend(
    x: Any, backend: BackendKey, *, dtype: DType = None, copy: bool | None = None
) -> Array:
    """Return `x` as an array of `backend`, with the same dtype, shape and values.

    `x` is any backend's array, or any object with `__dlpack__`, a buffer or `__array__`.
    `dtype` converts on purpose. `copy=None` shares memory where that is possible and safe,
    `copy=False` shares or raises, and `copy=True` returns an independent array.

    `x` may also be a tree. Then each of its arrays is moved, and its other values are left alone.
    """
    if trees.is_container(x):
        leaves, structure = trees.flatten(x)
        if any(map(_is_array, leaves)):
            moved = [
                to_backend(v, backend, dtype=None if is_index else dtype, copy=copy)
                if _is_array(v)
                else v
                for v, is_index in zip(leaves, trees.structural(structure), strict=True)
            ]
            return trees.unflatten(structure, moved)
    target = resolve(backend)
    adapter, device = target._adapter, target._device
    if backend is target and device is None and adapter.devices.several:
        # A `Backend` means its device, whereas a bare name leaves `x` where it is.
        source = find_adapter(x)
        if (
            source
            and source.devices.several
            and source.devices.place(source.devices.of(x)) != target._place
        ):
            device = target.device
    return transfer(x, adapter, device, dtype, copy)


def _is_array(leaf: Any) -> bool:
    if isinstance(leaf, (str, bytes)):  # Also NumPy's, which are its scalars.
        return False
    return find_adapter(leaf) is not None or hasattr(leaf, "__dlpack__")


def is_foreign(obj: object, adapter: Adapter) -> bool:
    """Tell whether `obj` holds array data that belongs to another library, or to none."""
    if type(obj) in (bool, int, float, complex, list, tuple):
        return False
    source = find_adapter(obj)
    return is_array_like(obj) if source is None else source is not adapter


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
    name = None if dtype is None else target.dtypes.name(dtype)
    try:
        if source is target and not target.memory.is_numpy:
            return within_library(x, target, device, name, copy)
        if source is None:
            return _from_outside(x, target, device, name, copy)
        if source.transforms.tracer is not None:
            source.transforms.tracer.note_move(x)
        place = source.exchange.place_of(x)
        if place is not None and reaches(target, device, place):
            return on_accelerator(x, source, target, device, name, copy)
        if name is None and not source.memory.is_numpy:
            # Before the source computes or downloads anything.
            target.dtypes.native(source.dtypes.name(x.dtype), device)
        return from_host(source.memory.to_host(x), target, device, name, copy)
    except Error:
        raise
    except Exception as error:
        raise BackendError(
            f"Could not move this {type(x).__name__} to {target.name} ({summary(error)})."
        ) from error


def transfer_by_dlpack(x: Any, target: Adapter, device: Device, copy: bool | None) -> Array:
    """Do what `transfer` does, with the errors that the standard gives to `from_dlpack`."""
    exports = hasattr(x, "__dlpack__") and hasattr(x, "__dlpack_device__")
    if not exports and find_adapter(x) is None:
        raise AttributeError(
            f"A {type(x).__name__} has no __dlpack__ and __dlpack_device__. Use asarray."
        )
    try:
        return transfer(x, target, device, None, copy)
    except (RefusedError, DTypeError) as error:
        if exports and not isinstance(error, TraceError):
            _raise_if_unexportable(x)
        raise
    except BackendError as error:
        # The producer's own error is passed on.
        raise error.__cause__ or error from None


def _raise_if_unexportable(x: Any) -> None:
    """ctp reads a known library's arrays without DLPack, so it has not yet asked the producer."""
    try:
        x.__dlpack__(max_version=(1, 0))
    except BufferError:
        raise
    except Exception:
        return  # ctp's own error says more.


def check_copy(copy: Any) -> bool | None:
    """Accept the truth values of array libraries too, and nothing else."""
    if copy is not None and copy not in (True, False):
        raise ArgumentError(f"copy= is True, False or None, not {copy!r}.")
    return None if copy is None else bool(copy)


def _from_outside(
    x: Any, target: Adapter, device: Device, dtype: str | None, copy: bool | None
) -> Array:
    """Move an object that belongs to no backend."""
    from ctp._base import dlpack as _dlpack
    from ctp._base import host as _host
    from ctp._seam.memory import Host

    if not is_array_like(x):
        raise RefusedError(
            f"A {type(x).__name__} has no __dlpack__, buffer or __array__. "
            "For Python data, use ctp.tensor(backend, data)."
        )
    place = _dlpack.accelerator(x)
    if place is not None and reaches(target, device, place):
        layout = _dlpack.layout(x, target.exchange.alignment)
        # Other layouts abort some consumers, and only the owner could compact them in place.
        if layout.compact:
            target.dtypes.native(layout.dtype, device)
            if target.memory.writes_in_place and not layout.writable:
                if copy is False:
                    raise no_sharing(target, "the memory may be read-only")
                copy = True
            return within_library(target.exchange.adopt(x), target, device, dtype, copy)
    return from_host(Host(*_host.view(x)), target, device, dtype, copy)
