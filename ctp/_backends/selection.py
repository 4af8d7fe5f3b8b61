"""From what a user writes ("jax", "cuda", "torch:cuda:1", a module, nothing) to a backend."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType

from ctp._backends import hardware, registry
from ctp._backends.backend import Backend, backend_on, lacking
from ctp._backends.registry import DEVICE_TYPES, Entry
from ctp._base import log as _log
from ctp._base import settings as _settings
from ctp._base.errors import BackendError, RefusedError, suggestion
from ctp._base.tracing import untraced
from ctp._base.types import XP, BackendKey
from ctp._seam.namespace import NamespaceModule

_by_name: dict[str, Backend] = registry.derived_table()
#: Backends for namespaces that nobody registered, by the id of the namespace, which they keep.
_unregistered: dict[int, Backend] = {}
_warned: set[tuple[str, ...]] = set()


def resolve(key: BackendKey) -> Backend:
    """Return the backend that `key` names, or raise `BackendError` with the reason."""
    if isinstance(key, NamespaceModule):
        key = key.__ctp_key__
    if isinstance(key, str):
        backend = _by_name.get(key)
        if backend is None:
            backend = _resolve_text(key)
            if _normal_form(key) == backend._key:  # What "cuda" means depends on the settings.
                _by_name[key] = backend
        return backend
    if isinstance(key, Backend):
        return key
    return _resolve_namespace(key)


def _normal_form(key: str) -> str:
    """Spell a key as `Backend._key` does: "Torch:CUDA" becomes "torch:cuda:0"."""
    return registry.normalise(key) + (":0" if key.count(":") == 1 else "")


def is_key(obj: object) -> bool:
    """Tell whether `obj` is meant to name a backend, as opposed to being data."""
    return isinstance(obj, (str, Backend, ModuleType)) or hasattr(obj, "asarray")


@untraced
def _resolve_text(key: str) -> Backend:
    return next(_matches(key))


def _matches(key: str) -> Iterator[Backend]:
    """Yield the backends that `key` can mean, best first; raise if there is none."""
    name, *device = (part.strip() for part in key.lower().split(":"))
    entry = None if name in DEVICE_TYPES else registry.entry(name)
    if entry is not None:
        yield _on_device(entry.backend(), device, key)
        return
    found = False
    for backend in _of_device_type(name):
        if not device or device == [str(backend._place[1])]:
            found = True
            yield backend
    if not found and name in DEVICE_TYPES:
        raise BackendError(f"{key.strip()} is unavailable: {_why_no_device(name)}")
    if not found:
        hint = suggestion(name, _names())
        raise BackendError(f"Unknown backend {key!r}.{hint} Known: {', '.join(_names())}.")


def _names() -> list[str]:
    return [entry.name for entry in registry.entries()] + list(DEVICE_TYPES)


def _why_no_device(device_type: str) -> str:
    if not hardware.may_have(device_type):
        return "this machine has no such device, or no driver for it."
    return "no installed library offers such a device, or CTP_DEVICE_* leaves none."


def _on_device(backend: Backend, device: list[str], key: str) -> Backend:
    if not device:
        return backend
    adapter = backend._adapter
    devices = {"{}:{}".format(*adapter.devices.place(d)): d for d in adapter.devices.all()}
    wanted = ":".join(device if len(device) > 1 else [*device, "0"])
    if wanted not in devices:
        raise BackendError(f"{key!r} names no device of {backend.name}, which has: {[*devices]}.")
    # A library that can only ever have one device needs no second namespace.
    if not adapter.devices.several:
        return backend
    return backend_on(adapter, devices[wanted])


def _offered(entry: Entry) -> list[Backend]:
    """Return the entry's backend on each device that is on offer."""
    backend = entry.outcome()
    if isinstance(backend, str):
        return []
    adapter = backend._adapter
    if not adapter.built_in:
        return [backend]
    return [
        backend if adapter.devices.place(device) == backend._place else backend_on(adapter, device)
        for device in hardware.offered(adapter)
    ]


def _of_device_type(device_type: str) -> Iterator[Backend]:
    """Yield backends by priority, importing no more than the caller consumes."""
    possible = hardware.may_have(device_type)
    seen = set()
    # Plugins are read only if the known backends do not satisfy the caller.
    for plugins in (False, True) if possible else (False,):
        for entry in registry.entries(plugins=plugins):
            row = entry.built_in
            if entry not in seen and (
                row is None or (possible and device_type in row.device_types)
            ):
                seen.add(entry)
                yield from (b for b in _offered(entry) if b.device_type == device_type)


@untraced
def _resolve_namespace(xp: XP) -> Backend:
    if isinstance(xp, NamespaceModule):  # In a trace, PyTorch 2.6 takes it for a plain module.
        return resolve(xp)
    name = getattr(xp, "__name__", "")
    if isinstance(xp, ModuleType) and sys.modules.get(name) is xp:
        package = name.removeprefix("array_api_compat.").partition(".")[0]
        if package in registry.LIBRARY_OF_PACKAGE:
            return resolve(registry.LIBRARY_OF_PACKAGE[package])
    if not hasattr(xp, "asarray"):
        raise RefusedError(
            f"A {type(xp).__name__} does not name a backend. Pass a name such as 'numpy', a "
            "device type, a ctp.Backend or a namespace; for an array, ctp.backend_of(x)."
        )
    for backend in external_backends():
        if backend._xp is xp:
            return backend
    label = "".join(c if c.isalnum() or c in "._" else "_" for c in name) or "unnamed"
    return _unregistered.get(id(xp)) or _unregistered.setdefault(id(xp), Backend(label, xp))


def external_backends(*, plugins: bool = True) -> Iterator[Backend]:
    """Yield the usable backends that were registered, or that plugins provide."""
    for entry in registry.entries(plugins=plugins):
        if entry.built_in is None:
            yield from _offered(entry)


def find_backend(key: BackendKey) -> Backend | None:
    """Return the backend that `key` names, or `None` if it is unknown or unavailable.

    `ctp.namespace(key)` raises with the reason instead.
    """
    try:
        return resolve(key)
    except RefusedError:
        raise
    except BackendError:
        return None


def available_backends() -> list[Backend]:
    """Return the backends that can compute here, highest priority first.

    A library appears once for each accelerator on offer, and once for the CPU. This imports every
    installed library.
    """
    return [backend for entry in registry.entries() for backend in _offered(entry)]


def choose(
    keys: tuple[BackendKey, ...] | None, find_missing: Callable[[Backend], list[str]] | None
) -> Backend:
    """Return the first backend that `keys`, or else the settings, name and that lacks nothing."""
    rejected: list[tuple[Backend, list[str]]] = []
    reasons: list[str] = []
    for backend in _candidates(keys, reasons) if keys else _candidates_from_settings(reasons):
        missing = find_missing(backend) if find_missing else []
        if not missing:
            _log.info("selection", "chose %r%s", backend, "".join(f"; {r}" for r in reasons))
            return backend
        rejected.append((backend, missing))
        reasons.append(f"{backend.name} lacks {', '.join(missing)}.")
    if not rejected:
        raise BackendError(" ".join(reasons) + " To allow a fallback, end prefer= with 'cpu'.")
    closest, missing = min(rejected, key=lambda pair: len(pair[1]))
    raise lacking(closest, missing, prefix="No backend has all that is required. The closest, ")


def _candidates(keys: Iterable[BackendKey], reasons: list[str]) -> Iterator[Backend]:
    """Yield what each key can mean, and note in `reasons` why a key means nothing here."""
    for key in keys:
        try:
            yield from _matches(key) if isinstance(key, str) else [resolve(key)]
        except RefusedError:
            raise
        except BackendError as error:
            reasons.append(str(error))


def _candidates_from_settings(reasons: list[str]) -> Iterator[Backend]:
    setting = _settings.preferred_backends()
    keys = [key for item in setting for key in (DEVICE_TYPES if item == "auto" else [item])]
    for key in keys:
        name = key.partition(":")[0].strip()
        if not (name in DEVICE_TYPES or registry.entry(name) or any(_of_device_type(name))):
            raise _settings.invalid("CTP_BACKEND", f"auto, or a list of: {', '.join(_names())}")
    yield from _candidates(keys, reasons)
    if "cpu" not in keys:
        if tuple(setting) not in _warned:
            import warnings

            _warned.add(tuple(setting))
            message = f"CTP_BACKEND={','.join(setting)}: {' '.join(reasons)} Using the CPU."
            warnings.warn(message, RuntimeWarning, stacklevel=7)
        yield from _candidates(["cpu"], reasons)
