"""MLX's transformations."""

import io
import re
import shutil
import sys
import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import mlx.core as mx

import ctp
from ctp import _adapter_api as api
from ctp._adapter_api import Array, Device, Flat
from ctp_adapters.mlx._backports import IS_COMPLETE, NEEDS_NEWER
from ctp_adapters.mlx._threads import evaluate, has_no_values

#: Operations, and which of their operands are mapped. The bitwise ones read past the end of the
#: other operand, and `NotEqual` loses the mapped axis.
_WRONG_RULES = {
    **dict.fromkeys(
        ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift"),
        ((True, False), (False, True)),
    ),
    "NotEqual": ((False, True),),
}


class _Moves(threading.local):
    def __init__(self) -> None:
        #: For each gradient that is under way, the floating arrays that were moved out of MLX.
        self.levels: list[list[Array]] = []


_moves = _Moves()


@mx.custom_function  # type: ignore[untyped-decorator]
def _zero_unless_differentiated(x: Array) -> Array:
    return mx.zeros(())


@_zero_unless_differentiated.vjp  # type: ignore[untyped-decorator]
def _refuse(*_: Any) -> None:
    raise api.TraceError(
        "An array was moved out of MLX inside ctp.grad, which drops its gradient. "
        "Stay on MLX, or move ctp.stop_gradient(x)."
    )


def _is_batched_wrongly(slices: Sequence[Array], results: Sequence[Array]) -> bool:
    """Tell whether the graph has an operation that `mx.vmap` gets wrong.

    The graph's drawing lists them in order, with an arrow from each operand and to each result.
    """
    drawing = io.StringIO()
    inputs = {f"mapped_{i}": x for i, x in enumerate(slices)}
    mx.export_to_dot(drawing, *results, **inputs)
    mapped = set(inputs)
    for operation in drawing.getvalue().split('[label ="')[1:]:
        operands = tuple([name in mapped for name in re.findall(r'"(\w+)" -> ', operation)])
        if operands in _WRONG_RULES.get(operation.partition('"')[0], ()):
            return True
        if True in operands:
            mapped.update(re.findall(r'-> "(\w+)"', operation))
    return False


class _Tracer:
    loops = None

    def is_tracing(self, arrays: Sequence[Array]) -> bool:
        return False  # `mx.compile` itself calls the function when it is given a tracer.

    def signature(self, arrays: Sequence[Array]) -> Hashable:
        return tuple([(x.shape, x.dtype) for x in arrays])

    def compile(self, function: Flat) -> Flat:
        if not IS_COMPLETE:
            raise api.CannotCompile(NEEDS_NEWER)
        # MLX would fail only when the result is evaluated.
        if mx.default_device() == mx.cpu and sys.platform == "linux" and not shutil.which("g++"):
            raise api.CannotCompile("there is no g++.")
        compiled = mx.compile(function)

        def call(*arrays: Array) -> list[Array]:
            try:
                return compiled(*arrays)
            except ValueError as error:
                if "uncaptured inputs" not in str(error):
                    raise
            return function(*arrays)  # It closes over a tracer of MLX's own transformation.

        return call

    def reads_a_value(self, error: Exception) -> bool:
        return isinstance(error, ValueError | RuntimeError) and has_no_values(error)

    def value_and_grad(
        self, function: Callable[..., Array], arrays: Sequence[Array]
    ) -> tuple[Array, Sequence[Array]]:
        if not IS_COMPLETE and any(x.dtype == mx.complex64 for x in arrays):
            raise api.DTypeError(f"MLX would get a complex gradient wrong. {NEEDS_NEWER}")

        def watched(arrays: list[Array]) -> Array:
            _moves.levels.append([])
            try:
                value = function(*arrays)
            finally:
                moved = _moves.levels.pop()
            # MLX does not tell which arrays depend on the variables, but its backward pass does.
            for x in moved:
                value = value + _zero_unless_differentiated(x).astype(value.dtype)
            return value

        return mx.value_and_grad(watched)(list(arrays))

    def stop_gradient(self, x: Array) -> Array:
        return mx.stop_gradient(x)

    def note_move(self, x: Array) -> None:
        for moved in _moves.levels:
            if mx.issubdtype(x.dtype, mx.inexact):
                moved.append(x)

    def vmap(self, function: Flat, arrays: Sequence[Array]) -> Sequence[Array] | None:
        if not IS_COMPLETE:
            return None  # Some of its rules are wrong.
        dependable = True

        def watched(*slices: Array) -> list[Array]:
            nonlocal dependable
            results = function(*slices)
            dependable = not _is_batched_wrongly(slices, results)
            return results

        try:
            results = mx.vmap(watched)(*arrays)
        except (RuntimeError, ValueError) as error:
            if "vmap" not in str(error) or isinstance(error, ctp.Error):
                raise
            return None  # Some operations have no rule for it.
        return results if dependable else None

    def lending(self, device: Device) -> AbstractContextManager[object]:
        return mx.stream(device)


class MlxTransforms(api.Transforms):
    tracer = _Tracer()

    def evaluate(self, arrays: list[Array]) -> Sequence[Array]:
        evaluate(*arrays)
        return arrays
