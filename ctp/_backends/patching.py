"""`patch`: give a library's own classes the members that the standard asks for."""

from __future__ import annotations

import _thread  # `threading` takes a twentieth of the time of `import ctp`.
from typing import TYPE_CHECKING, Self

from ctp._backends.selection import resolve
from ctp._base.errors import RefusedError
from ctp._base.types import BackendKey

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter

_ABSENT = object()
_lock = _thread.RLock()
#: For each patched library: the patches in force, and the members that they replaced.
_active: dict[Adapter, tuple[set[Patch], list[tuple[type, str, object]]]] = {}


class Patch:
    """A patch in force. The library is restored when the last of its patches is undone."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        members = adapter.library.patches
        if reason := adapter.library.why_unpatchable():
            raise RefusedError(
                f"{adapter.name} cannot be patched. {reason} "
                "The functions of ctp.namespace need no patch."
            )
        with _lock:
            if adapter not in _active:
                originals = [(cls, name, vars(cls).get(name, _ABSENT)) for cls, name, _ in members]
                for cls, name, value in members:
                    setattr(cls, name, value)
                _active[adapter] = set(), originals
            _active[adapter][0].add(self)

    def undo(self) -> None:
        """Revert this patch. A second call does nothing."""
        with _lock:
            patches, originals = _active.get(self._adapter, (set(), []))
            if self not in patches:
                return
            patches.remove(self)
            if not patches:
                del _active[self._adapter]
                for cls, name, original in reversed(originals):
                    if original is _ABSENT:
                        delattr(cls, name)
                    else:
                        setattr(cls, name, original)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()


def patch(backend: BackendKey) -> Patch:
    """Complete and correct the backend's array class, for the whole process and at once.

    Leave the returned context manager, or call its `undo()`, to revert. Patches nest, and a
    backend that needs none is left as it is.
    """
    return Patch(resolve(backend)._adapter)
