"""ctp's built-in adapters. All of this is private: reach it through `ctp.namespace`."""

import sys
from importlib import import_module
from typing import Any


class _MissingModules:
    """Is asked last, so only for a module that does not exist, as when an old pickle names one."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not name.startswith(f"{__name__}."):
            return None
        return import_module(f"{__name__}._old_pickles").find_spec(name)


sys.meta_path.append(_MissingModules())
