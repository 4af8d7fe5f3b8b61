"""`patch`: give a library's own classes the members that the standard asks for."""

from __future__ import annotations

import _thread  # `threading` takes a twentieth of the time of `import ctp`.
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Self

from ctp._backends.selection import resolve
from ctp._base.errors import RefusedError
from ctp._base.types import BackendKey

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter
    from ctp._seam.library import Library

_lock = _thread.RLock()
#: For each patched library: the patches in force, and what undoes them.
_active: dict[Adapter, tuple[set[Patch], ExitStack]] = {}


def _apply(library: Library) -> ExitStack:
    with ExitStack() as undo:
        undo.enter_context(library.patching())
        for cls, name, value in (*library.corrections, *library.patches):
            if name in vars(cls):
                restore = partial(setattr, cls, name, vars(cls)[name])
            else:
                restore = partial(delattr, cls, name)
            setattr(cls, name, value)
            undo.callback(restore)
        return undo.pop_all()


class Patch:
    """A patch in force. The library is restored when the last of its patches is undone."""

    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        if reason := adapter.library.why_unpatchable():
            raise RefusedError(
                f"{adapter.name} cannot be patched. {reason} "
                "The functions of ctp.namespace need no patch."
            )
        with _lock:
            if adapter not in _active:
                _active[adapter] = set(), _apply(adapter.library)
            _active[adapter][0].add(self)

    def undo(self) -> None:
        """Revert this patch. A second call does nothing."""
        with _lock:
            patches, undo = _active.get(self._adapter, (set(), ExitStack()))
            if self not in patches:
                return
            patches.remove(self)
            if not patches:
                del _active[self._adapter]
                undo.close()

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
