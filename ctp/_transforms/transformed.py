"""The base of what `jit`, `grad` and `vmap` return."""

import sys
from collections.abc import Callable
from functools import partial, update_wrapper
from types import MethodType
from typing import Any

from ctp._base.errors import RefusedError


class Transformed:
    """A function with a transformation, which keeps its name and pickles."""

    #: The rules of a custom derivative.
    _rules: tuple[Any, ...] = ()

    def __init__(self, function: Callable[..., Any], again: partial[Any]) -> None:
        if not callable(function):
            raise RefusedError(f"Expected a function, not {function!r:.60}.")
        update_wrapper(self, function, updated=())
        self.__name__ = getattr(function, "__name__", type(function).__name__)
        self._function = function
        #: A public transformation with its options, and the function to which it was applied.
        self._recipe = again, function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        path = getattr(self, "__qualname__", "")
        found: Any = sys.modules.get(self.__module__)
        for name in path.split("."):
            found = getattr(found, name, None)
        # As a decorator it has taken the function's name, and only that name can be stored.
        return path if found is self else self._by_value()

    def _by_value(self) -> tuple[Any, ...]:
        return self._recipe[0], self._recipe[1:]

    def __repr__(self) -> str:
        return f"<ctp.{self._recipe[0].func.__name__} of {self._recipe[1]!r}>"
