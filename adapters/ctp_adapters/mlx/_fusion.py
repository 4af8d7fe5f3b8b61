"""Keeping integer arithmetic that can wrap at the end of a compiled kernel.

`mx.compile` joins elementwise operations into one piece of C++, which assumes that signed integers
never wrap: in 0.32.5, `x + 1 > x` always holds. So while ctp traces a function, each such result
passes through an operation that MLX does not fuse.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array, Function, Hooks

#: The functions of the namespace that can wrap.
WRAPPING = ("abs", "add", "bitwise_left_shift", "multiply", "negative", "pow", "square", "subtract")
_BINARY = ("add", "lshift", "mul", "pow", "sub")
_MEMBERS = (
    *("__abs__", "__neg__", "abs", "square"),
    *(f"__{form}{name}__" for form in ("", "r", "i") for name in _BINARY),
)


class _Thread(threading.local):
    traces = 0


_thread = _Thread()


def unfused(native: Function) -> Function:
    """Return a function that does the same, and in a trace ends the kernel if it can wrap."""

    def function(*args: Any, **kwargs: Any) -> Array:
        if _thread.traces:
            return _ending_kernel(native, *args, **kwargs)
        return native(*args, **kwargs)

    return function


def _ending_kernel(native: Function, /, *args: Any, **kwargs: Any) -> Array:
    result = native(*args, **kwargs)
    # C++ computes with narrower integers as int, and converts them back.
    if not isinstance(result, mx.array) or result.dtype not in (mx.int32, mx.int64):
        return result
    if result is not args[0]:
        return mx.contiguous(result)
    result[...] = mx.contiguous(result)  # After `x += 1`, it must stay the same object.
    return result


_OPERATORS = Hooks([mx.array], dict.fromkeys(_MEMBERS, _ending_kernel))


@contextmanager
def tracing() -> Iterator[None]:
    _thread.traces += 1
    try:
        with _OPERATORS:
            yield
    finally:
        _thread.traces -= 1
