"""Replacing a class's buffer on Python 3.11, which has no `__buffer__` to set.

The function that CPython calls is swapped in the class's C structure, whose layout is fixed for all
of 3.11. This file can go when 3.11 does.
"""

import ctypes
from collections.abc import Callable
from typing import Any

from ctp._adapter_api import RefusedError

_GetBuffer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p, ctypes.c_int)
_GetSlot = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)
_BF_GETBUFFER = 1
#: `tp_as_buffer` comes 18 words after the header of a type.
_AS_BUFFER = object.__basicsize__ + 18 * ctypes.sizeof(ctypes.c_void_p)


class BufferSlot:
    """Makes instances of `cls` export the buffer of `lend(instance)`, or their own for `None`."""

    def __init__(self, cls: type, lend: Callable[[Any], Any]) -> None:
        self._cls, self._lend = cls, lend
        self._get_buffer = _GetBuffer(("PyObject_GetBuffer", ctypes.pythonapi))
        self._native = _GetSlot(("PyType_GetSlot", ctypes.pythonapi))(cls, _BF_GETBUFFER)
        self._callback = _GetBuffer(self._export)

    def replace(self) -> None:
        if self._slot().value != self._native:
            raise RefusedError("This build of Python 3.11 cannot be patched. Use Python 3.12.")
        self._slot().value = ctypes.cast(self._callback, ctypes.c_void_p).value

    def restore(self) -> None:
        self._slot().value = self._native

    def _slot(self) -> ctypes.c_void_p:
        functions = ctypes.c_size_t.from_address(id(self._cls) + _AS_BUFFER)
        return ctypes.c_void_p.from_address(functions.value)

    def _export(self, instance: Any, view: int, flags: int) -> int:
        try:
            lent = self._lend(instance)
            if lent is None:
                return _GetBuffer(self._native)(instance, view, flags)
            return self._get_buffer(lent, view, flags)
        except BaseException:
            # No exception can leave a callback. NumPy then calls `__array__`, which raises it.
            return -1
