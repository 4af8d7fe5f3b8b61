"""The module objects that `ctp.namespace` returns."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

from ctp._base.types import XP

API_VERSION = "2025.12"
EXTENSIONS = ("linalg", "fft")


class NamespaceModule(ModuleType):
    """A superset of `base` and of the library's own module, `native`, with `linalg` and `fft`.

    It bears the library's own `__name__`, by which SciPy, scikit-learn and array-api-extra
    recognise a namespace. That is safe because no function has this module's globals.
    """

    def __init__(
        self, name: str, key: str, base: XP, native: XP = None, parent: XP = None, **members: Any
    ) -> None:
        super().__init__(name, f"The Array API namespace of ctp's {key} backend.")
        native = base if native is None else native
        for source in (native, base):
            vars(self).update((k, v) for k, v in vars(source).items() if _is_inherited(k))
        # Libraries create some of their attributes on first use.
        vars(self).update(
            members, __ctp_key__=key, __ctp_parent__=parent, __getattr__=_fallback(native)
        )
        for extension in EXTENSIONS if parent is None else ():
            sources = getattr(base, extension), getattr(native, extension)
            setattr(self, extension, NamespaceModule(f"{name}.{extension}", key, *sources, self))

    def __repr__(self) -> str:
        return f"<module {self.__name__!r} from ctp.namespace({self.__ctp_key__!r})>"


def _is_inherited(name: str) -> bool:
    return not name.startswith("__") or name.startswith(("__array", "__version"))


def _fallback(base: XP) -> Callable[[str], Any]:
    def lookup(name: str) -> Any:
        if not _is_inherited(name):
            raise AttributeError(f"namespace {base.__name__!r} has no attribute {name!r}")
        return getattr(base, name)

    return lookup
