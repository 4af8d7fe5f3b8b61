"""Replacing the buffer of MLX's arrays on Python 3.11, which has no `__buffer__` to set.

The function that CPython calls is swapped in the class's C structure, whose layout is fixed for all
of 3.11. This file can go when 3.11 does.
"""

import atexit
import copy
import ctypes
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import mlx.core as mx

from ctp._adapter_api import RefusedError

_GetBuffer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p, ctypes.c_int)
_GetSlot = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)
_BF_GETBUFFER = 1
#: `tp_as_buffer` comes 18 words after the header of a type.
_AS_BUFFER = object.__basicsize__ + 18 * ctypes.sizeof(ctypes.c_void_p)

_get_buffer = _GetBuffer(("PyObject_GetBuffer", ctypes.pythonapi))
_native = _GetSlot(("PyType_GetSlot", ctypes.pythonapi))(mx.array, _BF_GETBUFFER)
_lenders: list[Callable[[Any], Any]] = []
_lock = threading.Lock()
_for_good = ExitStack()
atexit.register(_for_good.close)


@contextmanager
def asking(lend: Callable[[Any], Any]) -> Iterator[None]:
    """Meanwhile, an array exports the buffer of `lend(array)`, or its own for `None`.

    From Python 3.12 this does nothing, and the caller replaces `__buffer__`.
    """
    if sys.version_info >= (3, 12):
        yield
        return
    with _lock:
        if not _lenders and _slot().value != _native:
            raise RefusedError("This build of Python 3.11 cannot be patched. Use Python 3.12.")
        _lenders.append(lend)
        _slot().value = ctypes.cast(_export, ctypes.c_void_p).value
    try:
        yield
    finally:
        with _lock:
            _lenders.remove(lend)
            if not _lenders:
                _slot().value = _native


def take_over() -> None:
    """Keep the slot from now on, if this Python needs that and allows it."""
    with suppress(RefusedError):
        _for_good.enter_context(asking(lambda x: None))


def _slot() -> ctypes.c_void_p:
    functions = ctypes.c_size_t.from_address(id(mx.array) + _AS_BUFFER)
    return ctypes.c_void_p.from_address(functions.value)


@_GetBuffer  # type: ignore[untyped-decorator]
def _export(x: Any, view: int, flags: int) -> int:
    try:
        for lent in [lend(x) for lend in _lenders.copy()]:
            if lent is not None:
                return _get_buffer(lent, view, flags)
        # An update of `x` would free its memory. This copy shares that, and is never updated.
        return _GetBuffer(_native)(copy.copy(x), view, flags)
    except BaseException:
        # No exception can leave a callback. NumPy then calls `__array__`, which raises it.
        return -1
