"""Keeping from `mx.compile` what its C++ gets wrong, as of 0.32.5.

It joins elementwise operations into one kernel, which assumes that signed integers never wrap, so
that `x + 1 > x` always holds. So while ctp traces a function, each such result passes through an
operation that MLX does not fuse. It also writes constants into the source, and misspells some.
"""

import cmath
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mlx.core as mx

from ctp._adapter_api import Array, DType, Function, Hooks

#: The functions of the namespace that can wrap.
WRAPPING = ("abs", "add", "bitwise_left_shift", "multiply", "negative", "pow", "square", "subtract")
_BINARY = ("add", "lshift", "mul", "pow", "sub", "truediv")
_MEMBERS = (
    *("__abs__", "__neg__", "abs", "square"),
    *(f"__{form}{name}__" for form in ("", "r", "i") for name in _BINARY),
)
_FUNCTIONS = ("abs", "add", "left_shift", "multiply", "negative", "power", "square", "subtract")


def is_misspelt(number: Any) -> bool:
    """Tell whether this is a number with a part of -0, or a complex one that is not finite."""
    if type(number) is complex:
        return not cmath.isfinite(number) or is_misspelt(number.real) or is_misspelt(number.imag)
    return type(number) is float and number == 0 and math.copysign(1, number) < 0


def as_input(number: complex, dtype: DType) -> Array:
    """Return a number as an array that a kernel reads, and does not spell."""
    return mx.array([number], dtype).reshape(())


def beside(x: Array, number: Any) -> Any:
    """Return an operand for `x` that `mx.compile` gets right."""
    if not is_misspelt(number):
        return number
    return as_input(number, mx.divide(mx.zeros((), x.dtype), number).dtype)


def unfused(native: Function) -> Function:
    """Return a function that does the same, and in a trace ends the kernel if it can wrap."""

    def function(*args: Any, **kwargs: Any) -> Array:
        if _OPERATORS.depth.count:
            return _ending_kernel(native, *args, **kwargs)
        return native(*args, **kwargs)

    return function


def _ending_kernel(native: Function, /, *args: Any, **kwargs: Any) -> Array:
    if len(args) == 2 and isinstance(args[0], mx.array):
        args = args[0], beside(*args)
    result = native(*args, **kwargs)
    # C++ computes with narrower integers as int, and converts them back.
    if not isinstance(result, mx.array) or result.dtype not in (mx.int32, mx.int64):
        return result
    if result is not args[0]:
        return mx.contiguous(result)
    result[...] = mx.contiguous(result)  # After `x += 1`, it must stay the same object.
    return result


_OPERATORS = Hooks([mx.array], dict.fromkeys(_MEMBERS, _ending_kernel))
_MODULE = Hooks([mx], dict.fromkeys(_FUNCTIONS, _ending_kernel))


@contextmanager
def tracing() -> Iterator[None]:
    with _OPERATORS, _MODULE:
        yield
