"""Let set-up code run while a compiler traces the Python bytecode that calls it.

Such a compiler cannot follow imports, locks or caches, yet the first call to ctp in a process may
happen inside it. It does run a marked function for real, and takes the result as a constant.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def constant(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a function that returns plain data (None, numbers, strings) to run untraced."""
    # What `torch.compiler.assume_constant_result` does, without importing anything.
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


class _Results:
    """Holds results as attributes, which the compiler reads only when they are asked for."""


_results = _Results()


def untraced(function: Callable[P, T]) -> Callable[P, T]:
    """Like `constant`, for a function that returns a long-lived object such as a backend.

    The compiler cannot guard on what it reaches through a constant, so the object is stored
    under a label, and only the label is constant.
    """

    @constant
    def store(*args: P.args, **kwargs: P.kwargs) -> str:
        result = function(*args, **kwargs)
        label = f"item_{id(result)}"
        setattr(_results, label, result)
        return label

    def fetch(*args: P.args, **kwargs: P.kwargs) -> T:
        return getattr(_results, store(*args, **kwargs))

    return fetch
