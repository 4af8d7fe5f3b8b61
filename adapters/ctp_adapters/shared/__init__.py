"""Functions written once against the standard, for every adapter that lacks them.

Each takes the finished namespace as its first argument, which `compose` binds. They use no
library's own API, never assign to an array, and read no values unless the result's shape depends
on them, so they stay lazy, differentiable and traceable.
"""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from ctp._routes import composed, route_of
from ctp._types import XP


def install(target: ModuleType, *modules: ModuleType) -> None:
    """Put everything in each module's `__all__` into `target`."""
    for module in modules:
        vars(target).update({name: getattr(module, name) for name in module.__all__})


def bind(
    function: Callable[..., Any], *args: Any, like: Any = None, name: str | None = None
) -> Callable[..., Any]:
    """Fix the leading arguments. Unlike a closure, the result pickles.

    A wrapper takes its name, signature, documentation and route from `like`.
    """
    bound: Any = partial(function, *args)
    model = function if like is None else like
    bound.__name__ = name or getattr(model, "__name__", function.__name__)
    bound.__doc__ = model.__doc__
    bound.__ctp_route__ = route_of(model)
    if like is not None:
        bound.__wrapped__ = like
    return bound


def compose(xp: XP, *functions: Callable[..., Any], into: ModuleType | None = None) -> None:
    """Add shared functions to `xp`, or to its extension `into`."""
    for function in functions:
        setattr(into or xp, function.__name__, composed(bind(function, xp)))
