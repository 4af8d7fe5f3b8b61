"""Loading the pickles of functions that release 646815e made.

They name modules that are gone: either a function there, or a `partial` of one. This module stands
in for those, and leads each such pickle to today's function of the same public name. No new module
may take one of the old names.
"""

import pkgutil
import re
from functools import partial
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from operator import attrgetter
from types import ModuleType
from typing import Any

import ctp
from ctp import _adapter_api as api

_MODULES = {
    "shared": "complex_limits elementwise fft limits linalg manipulation products "
    "reductions results sets",
    "numpy": "creation functions namespace statistics",
    "cupy": "functions",
    "torch": "creation functions statistics",
    "jax": "creation functions",
    "mlx": "creation dtypes elementwise fft linalg manipulation statistics streams",
    "dask": "creation elementwise fallbacks fft inspection linalg manipulation "
    "products searching sets statistics",
}
#: Old wrappers, by how many arguments their `partial` fixed. Any other had at most its namespace.
_FIXED = {
    1: "_finite_only along_axes along_axis checked_fill extreme norm "
    "on_device truth with_known_sizes with_operands",
    2: "binary broadcast_solve by_dtype checked_cholesky finfo iinfo pivoted spread unique",
    3: "_by_dtype _choose _guarded accurate cumulative",
}
_SECOND_FIXED = (
    "shared.elementwise.remainder",
    "shared.elementwise.sign",
    "numpy.statistics.matrix_norm",
)
_LIBRARY_NAMES = {"eq": "equal", "cumsum": "cumulative_sum", "cumprod": "cumulative_prod"}
_PUBLIC_NAMES = {name.rpartition(".")[2]: name for name in reversed(api.FUNCTIONS)}


class _OldFunction:
    def __init__(self, module: str, name: str) -> None:
        self.__module__, self.__name__ = module, name

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"{self.__module__}:{self.__name__}",)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        fixed = self._count_fixed(args)
        parts = _flatten(self, *args[:fixed])
        # Only `broadcast_shapes` names no library, and every one has it.
        library = next(filter(None, map(_library, parts)), "numpy")
        name = next(filter(None, map(_public_name, parts)))
        return attrgetter(name)(ctp.namespace(library))(*args[fixed:], **kwargs)

    def _count_fixed(self, args: tuple[Any, ...]) -> int:
        if f"{self.__module__}.{self.__name__}".endswith(_SECOND_FIXED):
            return 2
        counts = [count for count, names in _FIXED.items() if self.__name__ in names.split()]
        return counts[0] if counts else int(bool(args) and isinstance(args[0], api.NamespaceModule))


def _flatten(*parts: Any) -> list[Any]:
    nested = [_flatten(p.func, *p.args) if isinstance(p, partial) else [p] for p in parts]
    return [part for group in nested for part in group]


def _library(part: Any) -> str | None:
    if isinstance(part, api.NamespaceModule):
        return part.__ctp_key__
    packages = str(getattr(part, "__module__", "")).split(".")
    return next((name for name in packages[:2] if name in _MODULES and name != "shared"), None)


def _public_name(part: Any) -> str | None:
    if isinstance(part, ModuleType):
        return None
    name = re.sub("^arc", "a", re.sub("^(linalg|cupy)_", "", getattr(part, "__name__", "")))
    return _PUBLIC_NAMES.get(_LIBRARY_NAMES.get(name, name))


def _load(module: str, name: str) -> Any:
    if name.startswith("__") and name != "__array_namespace_info__":
        raise AttributeError(name)
    return getattr(api, name) if module.endswith(".results") else _OldFunction(module, name)


def find_spec(name: str) -> ModuleSpec | None:
    """Return a stand-in, if this is the name of one of the old modules."""
    package, _, module = name.removeprefix("ctp_adapters.").partition(".")
    if name != "ctp_adapters.shared" and module not in _MODULES.get(package, "").split():
        return None
    return ModuleSpec(name, _Loader(), is_package=not module)


class _Loader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_load, module.__name__)
