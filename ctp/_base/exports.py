"""A public module whose functions are imported on first use, which keeps `import ctp` quick."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def on_first_use(
    package: str, modules: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return a `__getattr__` and a `__dir__`, given the names that each private module defines."""
    homes = {name: module for module, names in modules.items() for name in names.split()}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        found = getattr(import_module(f"{package}.{homes[name]}"), name)
        # Pickles then stay valid when a private module moves.
        found.__module__ = package
        setattr(sys.modules[package], name, found)
        return found

    return find, lambda: list(homes)
