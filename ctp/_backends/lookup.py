"""From arrays to their library: the hot path, a dict keyed by class."""

from __future__ import annotations

import copyreg
from _thread import get_ident
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ctp._backends import registry
from ctp._backends.backend import Backend, backend_on
from ctp._backends.selection import choose, external_backends, is_key, resolve
from ctp._base.errors import ArgumentError, BackendError, RefusedError
from ctp._base.tracing import untraced
from ctp._base.types import XP, Array, Device
from ctp._seam.namespace import NamespaceModule

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter
    from ctp._seam.standard import Namespace

_API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_PLAIN_DATA = (type(None), bool, int, float, complex, list, tuple, range)

ADAPTERS: dict[type, Adapter] = registry.derived_table()
_NAMESPACES: dict[type, XP] = registry.derived_table()
#: Classes that no backend claims.
_UNCLAIMED: dict[type, None] = registry.derived_table()
#: By thread and adapter: the engine that computes for it now, and the namespace to use for both.
redirections: dict[tuple[int, Adapter], tuple[Adapter, XP]] = {}


def namespace(
    *backend_or_arrays: Any, api_version: str | None = None, use_compat: bool | None = None
) -> Namespace:
    """Return the Array API namespace of some arrays, of a backend, or of the default backend.

    Parameters
    ----------
    *backend_or_arrays
        A backend, or arrays: subclasses, tracers, NumPy scalars and any array with
        `__array_namespace__` too. `None`, Python scalars, lists, and objects with only
        `__array__`, such as data frames, are skipped beside an array; alone they mean NumPy.
    api_version : str, optional
        Any version from "2021.12" to "2025.12". Built-in backends serve 2025.12 for each.
    use_compat : bool, optional
        Ignored. It lets this function stand in for array-api-compat's `array_namespace`.

    Raises
    ------
    BackendError
        For arrays of two libraries, `np.matrix`, masked arrays and SciPy's sparse matrices. It is
        then a `TypeError` too.
    """
    if api_version is None:
        count = len(backend_or_arrays)
        if count == 1 or (count == 2 and type(backend_or_arrays[0]) is type(backend_or_arrays[1])):
            try:
                return _NAMESPACES[type(backend_or_arrays[0])]
            except KeyError:
                pass
    return _find_namespace(backend_or_arrays, api_version)


def _find_namespace(arguments: tuple[Any, ...], api_version: str | None) -> XP:
    if api_version is not None and api_version not in _API_VERSIONS:
        raise ArgumentError(f"api_version={api_version!r} is not one of {_API_VERSIONS}.")
    if not arguments:
        return _default_backend()._xp
    found = named = None
    for x in arguments:
        adapter = ADAPTERS.get(type(x))
        if adapter is None:
            if type(x) in _PLAIN_DATA:
                continue
            if isinstance(x, str) and hasattr(x, "dtype") and len(arguments) > 1:
                continue  # A label that was taken from an array.
            if (own := _other_namespace(x, api_version)) is not None:
                return _shared(own, arguments, api_version)
            if is_key(x):
                named = resolve(x)
                adapter = named._adapter
            elif (adapter := find_adapter(x)) is None:
                if isinstance(x, _PLAIN_DATA) or hasattr(type(x), "__array__"):
                    continue
                raise not_an_array(x)
        if redirections:
            adapter = lender_for(adapter)
        if found is not None and adapter is not found:
            raise mixed(found.name, adapter.name)
        found = adapter
    if named is not None:
        return named._xp
    if redirections and found and (owner := borrower_of(found)) is not found:
        return redirections[get_ident(), owner][1]
    if found is None:
        return resolve("numpy")._xp
    if api_version is not None and type(arguments[0]) not in ADAPTERS and not found.built_in:
        # An unregistered library may keep a namespace for each version.
        arrays = [x for x in arguments if hasattr(x, "__array_namespace__")]
        return arrays[0].__array_namespace__(api_version=api_version) if arrays else found.xp
    return found.xp


def _other_namespace(x: Any, api_version: str | None) -> Any:
    """Return an array's namespace if ctp cannot make a backend of it, and else `None`."""
    if not hasattr(type(x), "__array_namespace__") or _classify(type(x)) is not None:
        return None
    own = x.__array_namespace__(**({"api_version": api_version} if api_version else {}))
    return None if hasattr(own, "asarray") else own


def _shared(own: Any, arguments: tuple[Any, ...], api_version: str | None) -> XP:
    for x in arguments:
        is_array = hasattr(x, "__array_namespace__") or find_adapter(x) is not None
        if is_array and _other_namespace(x, api_version) != own:
            raise mixed(str(getattr(own, "__name__", own)), type(x).__name__)
    return own


@contextmanager
def redirecting(owner: Adapter, lender: Adapter, xp: XP) -> Iterator[None]:
    """In this thread, give the namespace `xp` to the lender's arrays, and to the owner's.

    A function that runs on a borrowed engine can then still use arrays that it closes over.
    """
    key = get_ident(), owner
    if key in redirections:
        yield
        return
    redirections[key] = lender, xp
    # The hot path knows nothing of threads, so it must not answer meanwhile.
    classes = [cls for cls, adapter in ADAPTERS.copy().items() if adapter in (owner, lender)]
    for cls in classes:
        _NAMESPACES.pop(cls, None)
    try:
        yield
    finally:
        del redirections[key]
        if not redirections:
            known = ADAPTERS.copy().items()
            _NAMESPACES.update({cls: adapter.xp for cls, adapter in known if adapter is not None})


def lender_for(adapter: Adapter) -> Adapter:
    """Return the adapter that computes for this one's arrays now: itself, or a borrowed engine."""
    found = redirections.get((get_ident(), adapter)) if redirections else None
    return found[0] if found else adapter


def borrower_of(adapter: Adapter) -> Adapter:
    """Return the adapter for which this one computes now: itself, or one that has borrowed it."""
    for (thread, owner), (lender, _) in redirections.copy().items() if redirections else ():
        if lender is adapter and thread == get_ident():
            return owner
    return adapter


def default_dtype_of(adapter: Adapter, kind: str, device: Device) -> str:
    """Name a default dtype. An engine has those of the library for which it computes."""
    owner = borrower_of(adapter) if redirections else adapter
    return owner.dtypes.default(kind, device if owner is adapter else None)


@untraced
def _default_backend() -> Backend:
    return choose(None, None)


def _reduce_namespace(xp: NamespaceModule) -> tuple[Any, ...]:
    if xp.__ctp_parent__ is not None:
        return getattr, (xp.__ctp_parent__, xp.__name__.rpartition(".")[2])
    return namespace, (xp.__ctp_key__,)


copyreg.pickle(NamespaceModule, _reduce_namespace)


def find_adapter(x: object) -> Adapter | None:
    """Return the adapter of the library that `x` belongs to, or `None` if it is no array."""
    cls = type(x)
    adapter = ADAPTERS.get(cls)
    if adapter is not None or cls in _PLAIN_DATA:
        return adapter
    if cls not in _UNCLAIMED:
        adapter = _classify(cls)
        if adapter is not None:
            ADAPTERS[cls] = adapter
            if not redirections:
                _NAMESPACES[cls] = adapter.xp
            return adapter
        _UNCLAIMED[cls] = None
    if hasattr(cls, "__array_namespace__"):
        # Not remembered by class: a wrapper's namespace may depend on what it wraps.
        return resolve(x.__array_namespace__())._adapter  # type: ignore[attr-defined]
    return None


def is_array_class(cls: type) -> bool:
    try:
        return _classify(cls) is not None or hasattr(cls, "__array_namespace__")
    except RefusedError:
        return False


def adapter_of(x: object) -> Adapter:
    adapter = ADAPTERS.get(type(x)) or find_adapter(x)
    if adapter is None:
        raise not_an_array(x)
    return adapter


@untraced
def _classify(cls: type) -> Adapter | None:
    # The reference adapter knows the look-alikes that NumPy would convert wrongly.
    if reason := registry.built_in_adapter("numpy").library.refusal(cls):
        raise RefusedError(reason)
    for position, base in enumerate(cls.__mro__):
        library = registry.LIBRARY_OF_PACKAGE.get(base.__module__.partition(".")[0])
        if library is not None:
            adapter = registry.built_in_adapter(library)
            if issubclass(cls, adapter.library.array_types):
                # A subclass from another package may be the array of a registered backend.
                return _external_owner(cls.__mro__[:position], plugins=False) or adapter
    return _external_owner(cls.__mro__, plugins=not issubclass(cls, _PLAIN_DATA))


def _external_owner(classes: tuple[type, ...], *, plugins: bool) -> Adapter | None:
    for backend in external_backends(plugins=plugins) if classes else ():
        if type(backend._xp.asarray([0.0])) in classes:
            return backend._adapter
    return None


def no_array() -> RefusedError:
    return RefusedError("One operand must be an array. Make one with ctp.tensor.")


def not_an_array(x: object) -> RefusedError:
    return RefusedError(
        f"A {type(x).__name__} is not an array of any backend. "
        "Make one with ctp.tensor(backend, data)."
    )


def mixed(first: str, second: str) -> RefusedError:
    # Callers of array-api-compat match the first two words.
    return RefusedError(
        f"Multiple namespaces: got arrays of both {first} and {second}. "
        f"Move one with ctp.to_backend(x, {first!r})."
    )


def two_devices(adapter: Adapter, x: Array, y: Array) -> BackendError:
    return BackendError(
        f"The operands are on two devices, {adapter.devices.of(x)} and {adapter.devices.of(y)}. "
        "Move one with ctp.to_backend(y, ctp.backend_of(x))."
    )


def device(x: Array) -> Device:
    """Return the library's own object for the device of `x`, even if `x` has no `.device`.

    A JAX tracer gives `None`.
    """
    return adapter_of(x).devices.of(x)


def backend_of(x: Array) -> Backend:
    """Return the backend of `x`: its library, on its device."""
    adapter = adapter_of(x)
    device = adapter.devices.of(x) if adapter.devices.several else None
    # By name, as PyTorch 2.6 passes only plain data out of a trace.
    return _backend_at(adapter.name if adapter.built_in else adapter, device)


@untraced
def _backend_at(key: Adapter | str, device: Device) -> Backend:
    adapter = registry.built_in_adapter(key) if isinstance(key, str) else key
    backend = backend_on(adapter)
    if device is None or adapter.devices.place(device) == backend._place:
        return backend
    return backend_on(adapter, adapter.devices.first(device))
