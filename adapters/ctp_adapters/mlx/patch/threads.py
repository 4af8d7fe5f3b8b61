"""Letting threads use one another's lazy arrays, under `ctp.patch`.

Only the thread that made an ordinary stream can evaluate what is pending on it. MLX also has
streams that any thread may evaluate, provided that no two do so at once.
"""

import threading
from contextlib import suppress
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array, Function
from ctp_adapters.mlx._streams import DEVICES, lock
from ctp_adapters.mlx._tracing import evaluate

EVALUATING_FUNCTIONS = ("async_eval", "eval")
EVALUATING_METHODS = (
    *("__array__", "__bool__", "__bytes__", "__complex__", "__float__", "__format__"),
    *("__getstate__", "__index__", "__int__", "__repr__", "item", "tolist"),
)


class _Thread(threading.local):
    #: A stream for each device. They are kept, as MLX never frees one.
    shareable: list[Any] | None = None
    #: The default streams that those stand in for, while they do.
    usual: list[Any] | None = None


_thread = _Thread()
_patching_thread: int | None = None


def start() -> None:
    global _patching_thread
    _patching_thread = threading.get_ident()
    share_streams()


def stop() -> None:
    """Restore this thread's streams. MLX has no way to reach those of another."""
    for stream in _thread.usual or ():
        mx.set_default_stream(stream)
    _thread.usual = None


def share_streams() -> None:
    """Let any thread evaluate what this one computes from now on."""
    if _thread.usual is not None:
        return
    if _thread.shareable is None:
        _thread.shareable = []
        for device in DEVICES:
            with lock, suppress(ValueError):  # A device that has none keeps its usual stream.
                _thread.shareable.append(mx.new_thread_unsafe_stream(device))
    _thread.usual = [mx.default_stream(device) for device in DEVICES]
    for stream in _thread.shareable:
        mx.set_default_stream(stream)


def hand_over(*written: Array) -> None:
    """Make arrays that this thread has written to readable in the others."""
    # Another thread may have computed the values before it first shared its streams.
    if threading.get_ident() != _patching_thread:
        evaluate(*written)


def one_at_a_time(evaluating: Function) -> Function:
    """Wrap a function or method of MLX's that evaluates arrays."""

    def function(*args: Any, **kwargs: Any) -> Any:
        with lock:
            return evaluating(*args, **kwargs)

    function.__name__, function.__doc__ = evaluating.__name__, evaluating.__doc__
    return function
