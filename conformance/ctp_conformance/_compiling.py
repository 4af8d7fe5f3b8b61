"""Making sure that a check of compiled code has checked compiled code."""

from collections.abc import Callable
from typing import Any

import ctp


def really_compiled(backend: ctp.Backend, function: Callable[[Any], Any], argument: Any) -> Any:
    """Call `ctp.jit(function)`, and fail if it has fallen back to running the function as it is."""
    runs: list[None] = []

    @ctp.jit
    def counted(argument: Any, anchor: Any) -> Any:
        runs.append(None)
        return function(argument)

    anchor = ctp.tensor(backend, True)  # The argument may have no array to name the backend.
    counted(argument, anchor)
    before, result = len(runs), counted(argument, anchor)
    if len(runs) > before:
        raise AssertionError("ctp.jit did not compile it. Is there a C++ compiler? Is CTP_JIT off?")
    return result
