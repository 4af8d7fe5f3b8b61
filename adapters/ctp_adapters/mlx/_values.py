"""Refusing to read an array's value under a gradient, if it depends on the variables.

MLX does not tell which arrays do, but its backward pass does. So each array that is read becomes a
term of the function's value, which is zero, and raises when it is differentiated.
"""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mlx.core as mx

from ctp import _adapter_api as api
from ctp._adapter_api import Array
from ctp_adapters.mlx import _buffer_slot as buffer_slot
from ctp_adapters.mlx import _calls as calls


class ValueRead(RuntimeError):
    pass


class _Reads(threading.local):
    def __init__(self) -> None:
        #: For each gradient that is under way, the floating arrays that were read.
        self.levels: list[list[Array]] = []


_reads = _Reads()


def note_read(x: Array) -> None:
    for arrays in _reads.levels:
        if mx.issubdtype(x.dtype, mx.inexact):
            arrays.append(copy.copy(x))  # As it is now, since it may be written to.


def _noting(native: Any, x: Array, /, *args: Any, **kwargs: Any) -> Any:
    note_read(x)
    return native(x, *args, **kwargs)


_CONVERTERS = (
    "__array__",
    "__buffer__",
    "__complex__",
    "__dlpack__",
    "__float__",
    "item",
    "tolist",
)
_HOOKS = api.Hooks([mx.array], dict.fromkeys(_CONVERTERS, _noting))


@contextmanager
def noting_reads() -> Iterator[list[Array]]:
    _reads.levels.append([])
    try:
        conversions = calls.reporting(note_read) if api.is_immutable(mx.array) else _HOOKS
        with conversions, buffer_slot.asking(note_read):
            yield _reads.levels[-1]
    finally:
        _reads.levels.pop()


@mx.custom_function  # type: ignore[untyped-decorator]
def zero_unless_differentiated(x: Array) -> Array:
    return mx.zeros(())


def _refuse(*_: Any) -> None:
    raise ValueRead("An array that depends on the variables was read.")


zero_unless_differentiated.jvp(_refuse)
zero_unless_differentiated.vjp(_refuse)
