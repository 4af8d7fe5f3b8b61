"""Replacing members of a library's classes while a transformation runs the user's function.

An operator such as `x -= 1` or `float(x)` never passes through a namespace, so this is the only way
to give it one meaning. Other threads see no change, and afterwards the classes are as they were.
"""

from _thread import RLock, _local  # `threading` takes a twentieth of the time of `import ctp`.
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

#: Takes the member that it replaces, and then that member's arguments.
Replacement = Callable[..., Any]

#: Held while any class is changed.
_lock = RLock()
_INHERITED = object()
_IMMUTABLE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE, which nothing in Python's API can take back.


def is_immutable(cls: type) -> bool:
    return bool(cls.__flags__ & _IMMUTABLE)


class Depth(_local):
    """A context that counts how many times over this thread is in it."""

    count = 0

    def __enter__(self) -> None:
        self.count += 1

    def __exit__(self, *exception: object) -> None:
        self.count -= 1


class Hooks:
    """A context in which members of some classes are replaced, for the thread that is in it."""

    def __init__(self, classes: Iterable[type], replacements: dict[str, Replacement]) -> None:
        self._wanted = [(cls, *pair) for cls in classes for pair in replacements.items()]
        self.depth, self._users = Depth(), 0
        #: By class and name: the hook, and the member that the class itself had before.
        self._hooks: dict[tuple[type, str], tuple[Any, Any]] = {}

    def __enter__(self) -> None:
        self.depth.count += 1
        with _lock:
            self._users += 1
            if self._users == 1:
                for cls, name, replacement in self._wanted:
                    self._install(cls, name, replacement)

    def __exit__(self, *exception: object) -> None:
        self.depth.count -= 1
        with _lock:
            self._users -= 1
            if self._users == 0:
                for (cls, name), (hook, original) in self._hooks.items():
                    # If a patch has replaced the hook meanwhile, that patch stays.
                    if vars(cls).get(name) is hook:
                        _restore(cls, name, original)

    def _install(self, cls: type, name: str, replacement: Replacement) -> None:
        original, native = vars(cls).get(name, _INHERITED), getattr(cls, name, None)
        hook, before = self._hooks.get((cls, name), (None, None))
        if native is None or original is hook:
            return
        if original is not before:
            hook = self._hook(native, replacement)
            self._hooks[cls, name] = hook, original
        with suppress(TypeError):  # The class is immutable, as MLX's is from Python 3.15.
            setattr(cls, name, hook)

    def _hook(self, native: Any, replacement: Replacement) -> Any:
        depth = self.depth

        def hook(*args: Any, **kwargs: Any) -> Any:
            if depth.count:
                return replacement(native, *args, **kwargs)
            return native(*args, **kwargs)

        return hook


def _restore(cls: type, name: str, original: Any) -> None:
    if original is _INHERITED:
        delattr(cls, name)
    else:
        setattr(cls, name, original)
