"""What a backend can do: what it declared, or else what the probes find."""

from collections.abc import Iterable

from ctp import _errors
from ctp._backend import Backend
from ctp._selection import resolve
from ctp._tracing import constant
from ctp._types import BackendKey, DType


@constant
def supports(backend: BackendKey, capability: str, *, dtype: DType = None) -> bool:
    """Tell whether `backend` has `capability`, for `dtype` if one is given."""
    from ctp import _dtypes, _manifest, _probing

    target = resolve(backend)
    name = _manifest.capability_name(capability)
    dtype = None if dtype is None else target._adapter.dtype_name(dtype)
    declared = target._declared
    if declared is None:
        return _probing.answer(target, name, dtype)
    if name not in declared or dtype is None:
        return name in declared
    if dtype not in _manifest.dtypes_of(name):
        return False
    # A backend that lists no dtype at all leaves them to the probes.
    if declared.isdisjoint(_dtypes.ALL):
        return _probing.answer(target, dtype, None)
    return dtype in declared


def capabilities(backend: BackendKey) -> frozenset[str]:
    """Return every capability of `backend`. Its two hundred probes are kept on disk."""
    return frozenset(_all_capabilities(backend))


@constant
def _all_capabilities(backend: BackendKey) -> tuple[str, ...]:
    from ctp import _manifest, _probe_cache

    target = resolve(backend)
    with _probe_cache.persisted(target):
        return tuple(name for name in _manifest.CAPABILITIES if supports(target, name))


def missing_capabilities(backend: BackendKey, capabilities: Iterable[str]) -> list[str]:
    """Return those of `capabilities` that `backend` lacks, in order."""
    names = (capabilities,) if isinstance(capabilities, str) else tuple(capabilities)
    return list(_missing(backend, names))


@constant
def _missing(backend: BackendKey, names: tuple[str, ...]) -> tuple[str, ...]:
    from ctp import _manifest

    target = resolve(backend)
    return tuple(name for name in _manifest.capability_names(names) if not supports(target, name))


def require_capabilities(
    backend: BackendKey, capabilities: Iterable[str], *, context: str | None = None
) -> None:
    """Raise `ctp.NotImplementedError` unless `backend` has all of `capabilities`.

    `context` says in the message what needs them.
    """
    if missing := missing_capabilities(backend, capabilities):
        raise lacking(resolve(backend), missing, context=context)


def lacking(
    backend: Backend,
    missing: list[str],
    *,
    context: str | None = None,
    prefix: str = "",
    suffix: str = "",
) -> _errors.NotImplementedError:
    """Return the error for a backend that lacks capabilities."""
    purpose = f" (needed by {context})" if context else ""
    return _errors.NotImplementedError(
        f"{prefix}{backend._key} lacks {', '.join(missing)}{suffix}{purpose}. "
        "Run `ctp capabilities` to see what each backend has.",
        backend=backend,
        missing_capabilities=missing,
        context=context,
    )
