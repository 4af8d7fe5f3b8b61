"""What a forked process has inherited. A library's threads are not among it."""

import os
import sys

#: For each library that computes in threads of its own: a module, and a name that is true in that
#: module once they have started.
_STARTED = {"jax": ("jax._src.xla_bridge", "_backends"), "torch": ("torch", "__version__")}
_running: set[str] = set()


def was_running(library: str) -> bool:
    """Tell whether this process was forked from one in which the library may have had threads."""
    return library in _running


def _note_libraries() -> None:
    for library, (module, name) in _STARTED.items():
        # If the name has gone from a loaded library, assume the worst.
        if library in sys.modules and getattr(sys.modules.get(module), name, True):
            _running.add(library)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_note_libraries)
