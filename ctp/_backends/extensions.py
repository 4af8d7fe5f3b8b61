"""Functions beyond the standard: each has one portable body, which an adapter may override."""

import functools
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from ctp._backends.lookup import adapter_of_all
from ctp._base.types import XP

P = ParamSpec("P")
T = TypeVar("T")


def portable(name: str) -> Callable[[Callable[Concatenate[XP, P], T]], Callable[P, T]]:
    """Declare `body(xp, ...)`, written against the standard, as the capability `name`.

    The result takes the arguments after `xp`, and finds the backend from the positional ones. A
    row called `name` in an adapter's table is tried first, with the same arguments; it returns
    `NotImplemented` for input that it leaves to the body.
    """

    def declare(body: Callable[Concatenate[XP, P], T]) -> Callable[P, T]:
        @functools.wraps(body)
        def call(*args: P.args, **kwargs: P.kwargs) -> T:
            adapter = adapter_of_all(args)
            row = adapter.table.get(name)
            result = NotImplemented if row is None else row.function(*args, **kwargs)
            return body(adapter.xp, *args, **kwargs) if result is NotImplemented else result

        return call

    return declare
