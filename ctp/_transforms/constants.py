"""The arguments of a compiled function that are no arrays. Each value gets its own compilation."""

import numbers
import sys
from enum import Enum
from functools import partial
from types import BuiltinFunctionType, EllipsisType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any

from ctp._backends.backend import Backend
from ctp._backends.lookup import find_adapter
from ctp._backends.registry import LIBRARY_OF_PACKAGE
from ctp._base import trees
from ctp._base.errors import ConstantError

_PLAIN = frozenset({NoneType, bool, int, str, bytes, range, EllipsisType, FunctionType})


def key_of(value: Any) -> tuple[Any, ...]:
    """Return what tells this constant from all others, or refuse one that could change."""
    cls = type(value)
    if cls in _PLAIN or isinstance(value, type | Enum | ModuleType | Backend):
        return cls, value
    if isinstance(value, numbers.Number | str):
        # Equality would confuse 0.0 with -0.0, and never find a NaN again.
        return cls, repr(value)
    if (parts := _parts(value)) is not None:
        return cls, *map(key_of, parts)
    if cls is frozenset:
        return cls, frozenset(map(key_of, value))
    if (
        callable(value)
        and hasattr(value, "__name__")
        and (hasattr(value, "__wrapped__") or _is_from_library(cls))
    ):
        return cls, value  # A ufunc, or a function with a decorator.
    if _is_from_library(cls) and any(
        word in cls.__name__.lower() for word in ("dtype", "device", "bool")
    ):
        return cls, repr(value)
    what = "an array" if find_adapter(value) else f"a {cls.__name__}"
    raise ConstantError(
        f"A compiled function cannot take {what} here: it would not notice a later change to it. "
        "Pass arrays alone or in dicts, lists, tuples and dataclasses, and pass other values as "
        "numbers, strings, None, dtypes, functions or frozen dataclasses of those. Compile a "
        "method after it is bound, as in ctp.jit(model.predict)."
    )


def is_constant(value: Any) -> bool:
    """Tell whether a dataclass can be passed as it is. Any other is taken apart, as a tree."""
    try:
        return bool(key_of(value))
    except ConstantError:
        return False


def _parts(value: Any) -> tuple[Any, ...] | None:
    """Return what an immutable object holds, or `None` if it is no such object."""
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, BuiltinFunctionType):
        return id(value) if value.__self__ is None else value.__name__, value.__self__
    if isinstance(value, partial):
        return value.func, value.args, tuple(value.keywords.items())
    if isinstance(value, slice):
        return value.start, value.stop, value.step
    if isinstance(value, tuple) and (trees.is_container(value) or not hasattr(value, "__dict__")):
        return tuple(value)
    if getattr(getattr(value, "__dataclass_params__", None), "frozen", False):
        return tuple(
            getattr(value, field.name) for field in sys.modules["dataclasses"].fields(value)
        )
    return None


def _is_from_library(cls: type) -> bool:
    return cls.__module__.partition(".")[0] in (*LIBRARY_OF_PACKAGE, "nanobind")
