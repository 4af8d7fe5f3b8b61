"""Seeing conversions of arrays where their class is immutable, as it is from Python 3.15.

No member can be replaced there, so this has Python report each call, with its first argument.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import mlx.core as mx

_lock = threading.Lock()
_listeners: list[Callable[[Any], None]] = []
#: Python names none of its tools 3 or 4.
_TOOL = 4


def _converts(function: Any) -> bool:
    name, module = getattr(function, "__name__", ""), getattr(function, "__module__", "")
    if module in ("cmath", "math", "numpy"):
        return name not in ("ndim", "shape", "size")
    return function is float or function is complex or name in ("item", "tolist")


def _on_call(code: Any, offset: int, function: Any, first: Any) -> None:
    if type(function).__name__ == "nb_bound_method":
        first = function.__self__
    for x in first if type(first) in (list, tuple) else (first,):
        if type(x) is mx.array and _converts(function):
            for listener in _listeners[:1]:
                listener(x)


@contextmanager
def reporting(listener: Callable[[Any], None]) -> Iterator[None]:
    """Meanwhile, give `listener` each array that is passed to a function that converts it."""
    monitoring: Any = vars(sys)["monitoring"]
    with _lock:
        if not _listeners:
            monitoring.use_tool_id(_TOOL, "ctp")
            monitoring.register_callback(_TOOL, monitoring.events.CALL, _on_call)
        _listeners.append(listener)
        monitoring.set_events(_TOOL, monitoring.events.CALL)
    try:
        yield
    finally:
        with _lock:
            if len(_listeners) == 1:
                monitoring.set_events(_TOOL, 0)
                monitoring.free_tool_id(_TOOL)
            _listeners.pop()
