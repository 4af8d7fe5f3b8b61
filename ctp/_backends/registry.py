"""Which backends exist, and why some of them cannot be used.

No lock is held while a library or plugin is imported, since that import may call back into ctp
from another thread. Every step here can be repeated harmlessly instead.
"""

from __future__ import annotations

import sys
from abc import ABCMeta
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from ctp._backends.backend import Backend, backend_on
from ctp._base import settings
from ctp._base.errors import BackendError, RefusedError, summary
from ctp._base.log import warn
from ctp._seam.library import release_of

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from ctp._seam.adapter import Adapter

#: What a plugin's module states as `CTP_INTERFACE`. It rises only if plugins must change.
INTERFACE_VERSION = 1
DEVICE_TYPES = ("cuda", "rocm", "metal", "cpu")


class BuiltIn(NamedTuple):
    """What is known of a built-in adapter before it is imported."""

    priority: int
    #: The top-level packages that define the library's array classes.
    packages: tuple[str, ...]
    device_types: tuple[str, ...]
    requirement: str
    #: The oldest supported release, as in pyproject.toml.
    oldest: str
    #: Whether an older one is known to give wrong results, so that a warning would not do.
    refuses_older: bool = False


_MLX = "mlx" if sys.platform == "darwin" else "'mlx[cpu]'"

# NumPy has the default priority and comes first, so it wins on a CPU unless it is outbid.
BUILT_IN = {
    "numpy": BuiltIn(0, ("numpy",), ("cpu",), "numpy", "2.1"),
    "cupy": BuiltIn(-10, ("cupy",), ("cuda", "rocm"), "cupy-cuda12x (or cupy-cuda13x)", "14"),
    "torch": BuiltIn(-20, ("torch",), DEVICE_TYPES, "torch", "2.6"),
    "jax": BuiltIn(-30, ("jax", "jaxlib"), DEVICE_TYPES, "jax", "0.5"),
    "mlx": BuiltIn(-40, ("mlx",), ("cuda", "metal", "cpu"), _MLX, "0.32.5", refuses_older=True),
    "dask": BuiltIn(-50, ("dask",), ("cpu",), "'dask[array]'", "2025.1"),
    "array_api_strict": BuiltIn(-60, ("array_api_strict",), ("cpu",), "array-api-strict", "2.6"),
}
LIBRARY_OF_PACKAGE = {package: name for name, row in BUILT_IN.items() for package in row.packages}


class Entry:
    """A named backend that is loaded, and tried, when it is first needed."""

    def __init__(
        self, name: str, priority: int, load: Callable[[], Backend], row: BuiltIn | None = None
    ) -> None:
        self.name = name
        self.priority = priority
        self.built_in = row
        self._load = load
        self._outcome: Backend | str | None = None

    def outcome(self) -> Backend | str:
        """Return the backend, or the reason why it is unavailable."""
        if self._outcome is None:
            outcome = self._try()
            if self._outcome is None:
                self._outcome = outcome
        return self._outcome

    def backend(self) -> Backend:
        outcome = self.outcome()
        if isinstance(outcome, str):
            raise BackendError(f"{self.name} is unavailable: {outcome}")
        return outcome

    def _try(self) -> Backend | str:
        try:
            backend = self._load()
            with backend._adapter.transforms.eagerly():
                backend._adapter.library.check()
        except BackendError as error:
            return str(error)
        except Exception as error:
            row = self.built_in
            if row and isinstance(error, ModuleNotFoundError) and error.name in row.packages:
                return f"it is not installed. Run: pip install {row.requirement}"
            return f"it failed to load ({summary(error)})."
        return backend


@cache
def built_in_adapter(name: str) -> Adapter:
    too_old, row = _why_too_old(name), BUILT_IN[name]
    refusal = f"{too_old} Run: pip install --upgrade {row.requirement}"
    if too_old and row.refuses_older:
        raise RefusedError(refusal)
    try:
        # Others import parts of NumPy's, and would deadlock with a thread that imports it whole.
        import_module("ctp_adapters.numpy")
        adapter = import_module(f"ctp_adapters.{name}").adapter
    except Exception as error:
        if too_old is None:
            raise
        raise RefusedError(refusal) from error
    if settings.corrects_classes():
        adapter.library.correct_classes()
    if too_old and name not in _known_as_old:
        _known_as_old.add(name)
        warn(f"{too_old} Results may be wrong.")
    return adapter


def _why_too_old(name: str) -> str | None:
    # Before the adapter is imported, so that a missing library is not reported as a broken adapter.
    library = import_module("mlx.core" if name == "mlx" else name)
    version, oldest = str(getattr(library, "__version__", "")), BUILT_IN[name].oldest
    # A build from a checkout with no tags calls itself 0, or 0.0.
    if any(release := release_of(version)) and release < release_of(oldest):
        return f"ctp supports {name} {oldest} or later, and this is {version}."
    return None


def _built_in_entry(name: str, row: BuiltIn) -> Entry:
    return Entry(name, row.priority, lambda: backend_on(built_in_adapter(name)), row)


_entries = {name: _built_in_entry(name, row) for name, row in BUILT_IN.items()}
_plugins_read = False
_known_as_old: set[str] = set()


class _Placeholder:
    """A key of every derived table.

    `torch.compile` takes an empty dict for one whose keys are literals. It then fails if the dict
    gains a class while it compiles, as happens when a derivative rule meets its fake tensors.
    """


#: The look-up tables that other modules derive from the registry.
_derived: list[dict[Any, Any]] = []


def derived_table() -> dict[Any, Any]:
    """Return a new dict, which is emptied whenever a backend is registered."""
    table: dict[Any, Any] = {_Placeholder: None}
    _derived.append(table)
    return table


def normalise(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def register_backend(backend: Backend, *, priority: int = 0) -> None:
    """Make `backend` available by its name, replacing an earlier registration of that name.

    The built-in names are taken. A priority above 0 outranks every built-in backend on the same
    type of device.
    """
    if not isinstance(backend, Backend):
        raise RefusedError(f"Expected a ctp.Backend(name, namespace), not {backend!r}.")
    if not isinstance(priority, int):
        raise RefusedError(f"A priority is an integer, not {priority!r}.")
    name = normalise(backend.name)
    if name in BUILT_IN or name in DEVICE_TYPES or name == "auto":
        raise BackendError(f"The name {backend.name!r} is taken. Give the backend another one.")
    _entries[name] = Entry(backend.name, priority, lambda: backend)
    for table in _derived:
        table.clear()
        table[_Placeholder] = None
    # Any registration makes abstract classes, such as `Tensor`, forget which classes they refused.
    ABCMeta("Any", (), {}).register(Backend)


def entry(name: str) -> Entry | None:
    name = normalise(name)
    if name not in _entries:
        _read_plugins()
    return _entries.get(name)


def entries(*, plugins: bool = True) -> list[Entry]:
    """Return the entries, highest priority first. Looking for plugins takes tens of ms."""
    if plugins:
        _read_plugins()
    return sorted(_entries.copy().values(), key=lambda entry: -entry.priority)


def _read_plugins() -> None:
    global _plugins_read
    if not _plugins_read:
        from importlib.metadata import entry_points

        for point in entry_points(group="ctp.backends"):
            # Below the default priority: installing a package does not change the default.
            plugin = Entry(point.name.lower(), -1, partial(_load_plugin, point))
            _entries.setdefault(normalise(point.name), plugin)
        _plugins_read = True


def _load_plugin(point: EntryPoint) -> Backend:
    version = getattr(import_module(point.module), "CTP_INTERFACE", 1)
    if version != INTERFACE_VERSION:
        raise BackendError(
            f"it was written for adapter interface {version!r}, and this ctp has interface "
            f"{INTERFACE_VERSION}. Upgrade whichever of the two is older."
        )
    backend = point.load()
    if callable(backend):
        backend = backend()
    if not isinstance(backend, Backend) or normalise(backend.name) != normalise(point.name):
        raise BackendError(
            f"its entry point {point.value!r} must give a ctp.Backend named {point.name!r}, "
            f"and gave {backend!r}."
        )
    return backend
