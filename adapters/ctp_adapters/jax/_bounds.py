"""NumPy's error for an index that is out of range, while JAX computes for NumPy or CuPy.

A traced index cannot be looked at. So each traced function gets one more result, which tells
whether its indices were in range, and that is passed outwards until it has a value. JAX's own
`checkify` would lose such a check in a `scan` that is differentiated (0.10.2).
"""

import threading
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from ctp._adapter_api import Array, BoundsError
from ctp_adapters.jax._private import current_trace


class _Thread(threading.local):
    #: The innermost trace of ctp's, and the flags that it has collected.
    trace: Any = None
    flags: list[Array] | None = None


_thread = _Thread()


def require(flags: Array | None) -> None:
    """Raise unless all are true, now or once they have values. `None` stands for no check."""
    if flags is None:
        return
    if not isinstance(flag := jnp.all(flags), jax.core.Tracer):
        if not flag:
            raise BoundsError("An index is out of range.")
    # A flag cannot leave a transformation of JAX's that the user has called.
    elif _thread.flags is not None and current_trace() is _thread.trace:
        _thread.flags.append(flag)


def flagged(function: Callable[..., Any]) -> Callable[..., tuple[Any, Array | None]]:
    """Make a function that JAX traces return its result, and then what to `require`."""

    def collecting(*args: Any) -> tuple[Any, Array | None]:
        outer = _thread.trace, _thread.flags
        flags: list[Array] = []
        _thread.trace, _thread.flags = current_trace(), flags
        try:
            result = function(*args)
        finally:
            _thread.trace, _thread.flags = outer
        return result, jnp.all(jnp.stack(flags)) if flags else None

    return collecting


def checked(result: tuple[Any, Array | None]) -> Any:
    """Undo `flagged`, outside the trace."""
    require(result[1])
    return result[0]
