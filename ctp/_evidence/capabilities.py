"""What a backend can do: what it declared, or else what the probes find.

The manifest and the probes are imported on first use, which keeps `import ctp` quick.
"""

from __future__ import annotations

from collections.abc import Iterable

from ctp._backends.backend import Backend, lacking
from ctp._backends.selection import choose, is_key, resolve
from ctp._base import dtypes as _dtypes
from ctp._base.errors import BackendError, RefusedError
from ctp._base.tracing import constant, untraced
from ctp._base.types import BackendKey, DType


@constant
def supports(backend: BackendKey, capability: str, *, dtype: DType = None) -> bool:
    """Tell whether `backend` has `capability`, for `dtype` if one is given."""
    from ctp._evidence import manifest, probing

    target = resolve(backend)
    name = manifest.capability_name(capability)
    dtype = None if dtype is None else target._adapter.dtypes.name(dtype)
    declared = target._declared
    if declared is None:
        return probing.problem_with(target, name, dtype) is None
    if name not in declared or dtype is None:
        return name in declared
    if dtype not in manifest.dtypes_of(name):
        return False
    # A backend that lists no dtype at all leaves them to the probes.
    if declared.isdisjoint(_dtypes.ALL):
        return probing.problem_with(target, dtype, None) is None
    return dtype in declared


def capabilities(backend: BackendKey) -> frozenset[str]:
    """Return every capability of `backend`. Its two hundred probes are kept on disk."""
    return frozenset(_all_capabilities(backend))


@constant
def _all_capabilities(backend: BackendKey) -> tuple[str, ...]:
    from ctp._evidence import manifest, probe_cache

    target = resolve(backend)
    with probe_cache.persisted(target):
        return tuple(name for name in manifest.CAPABILITIES if supports(target, name))


def missing_capabilities(backend: BackendKey, capabilities: Iterable[str]) -> list[str]:
    """Return those of `capabilities` that `backend` lacks, in order."""
    names = (capabilities,) if isinstance(capabilities, str) else tuple(capabilities)
    return list(_missing(backend, names))


@constant
def _missing(backend: BackendKey, names: tuple[str, ...]) -> tuple[str, ...]:
    target = resolve(backend)
    return tuple(name for name in capability_names(names) if not supports(target, name))


def require_capabilities(
    backend: BackendKey, capabilities: Iterable[str], *, context: str | None = None
) -> None:
    """Raise `ctp.NotImplementedError` unless `backend` has all of `capabilities`.

    `context` says in the message what needs them.
    """
    if missing := missing_capabilities(backend, capabilities):
        raise lacking(resolve(backend), missing, context=context)


def default_backend(
    *, prefer: BackendKey | Iterable[BackendKey] | None = None, require: Iterable[str] = ()
) -> Backend:
    """Return the first preferred backend that is available and has the required capabilities.

    `prefer` lists names or device types, and nothing outside it is chosen. It defaults to
    `CTP_BACKEND`, or else to cuda, rocm, metal, cpu. An entry that is unknown or unavailable is
    passed over, so end it with "cpu" to fall back.
    """
    if prefer is not None and not is_key(prefer) and not isinstance(prefer, Iterable):
        raise RefusedError(f"prefer= lists names or device types; got {prefer!r}.")
    keys = None if prefer is None else (prefer,) if is_key(prefer) else tuple(prefer)
    if keys == ():
        raise BackendError("prefer= is empty. Name a backend, or leave it out.")
    return _first_with(keys, (require,) if isinstance(require, str) else tuple(require))


@untraced
def _first_with(keys: tuple[BackendKey, ...] | None, require: tuple[str, ...]) -> Backend:
    return choose(
        keys, (lambda backend: missing_capabilities(backend, require)) if require else None
    )


def capability_names(names: Iterable[str]) -> list[str]:
    """Return each capability once, in its own spelling, or raise if one is unknown."""
    from ctp._evidence import manifest

    return manifest.capability_names(names)
