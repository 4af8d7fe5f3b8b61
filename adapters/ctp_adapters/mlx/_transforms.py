"""MLX's transformations."""

import io
import re
import shutil
import sys
from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import mlx.core as mx

import ctp
from ctp import _adapter_api as api
from ctp._adapter_api import Array, Device, Flat, Function
from ctp_adapters.mlx import _fusion as fusion
from ctp_adapters.mlx import _values as values
from ctp_adapters.mlx._dtypes import FLOATS
from ctp_adapters.mlx._protection import MlxProtection
from ctp_adapters.mlx._streams import evaluate, has_float64, has_no_values, routed

#: Operations, and which of their operands are mapped. The bitwise ones read past the end of the
#: other operand, and `NotEqual` loses the mapped axis.
_WRONG_RULES = {
    **dict.fromkeys(
        ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift"),
        ((True, False), (False, True)),
    ),
    "NotEqual": ((False, True),),
}


def _drawing(*results: Array, **named: Array) -> str:
    mx.export_to_dot(text := io.StringIO(), *results, **named)
    return text.getvalue()


def _is_batched_wrongly(slices: Sequence[Array], results: Sequence[Array]) -> bool:
    """Tell whether the graph has an operation that `mx.vmap` gets wrong.

    The graph's drawing lists them in order, with an arrow from each operand and to each result.
    """
    inputs = {f"mapped_{i}": x for i, x in enumerate(slices)}
    mapped = set(inputs)
    for operation in _drawing(*results, **inputs).split('[label ="')[1:]:
        operands = tuple([name in mapped for name in re.findall(r'"(\w+)" -> ', operation)])
        if operands in _WRONG_RULES.get(operation.partition('"')[0], ()):
            return True
        if True in operands:
            mapped.update(re.findall(r'-> "(\w+)"', operation))
    return False


@cache
def _can_read_drawings() -> bool:
    """Try that test on a graph of each kind, since MLX may change how it draws them."""
    x, other = mx.array([1]), mx.array([2])
    doubled = mx.add(x, x)
    wrong, right = mx.bitwise_and(doubled, other), mx.bitwise_and(doubled, x)
    return _is_batched_wrongly([x], [wrong]) and not _is_batched_wrongly([x], [right])


class _Tracer:
    loops = None
    sees_writes = False

    def is_tracing(self, arrays: Sequence[Array]) -> bool:
        return False  # `mx.compile` itself calls the function when it is given a tracer.

    def settings(self) -> Hashable:
        return None

    def layouts(self, arrays: Sequence[Array]) -> Hashable:
        return tuple([(x.shape, x.dtype) for x in arrays])

    def compile(self, function: Flat, arguments: int) -> Flat:
        # MLX would fail only when the result is evaluated.
        if mx.default_device() == mx.cpu and sys.platform == "linux" and not shutil.which("g++"):
            raise api.CannotCompile("there is no g++.")
        if api.is_immutable(mx.array):
            raise api.CannotCompile(
                "from Python 3.15, its operators cannot be kept from overflows."
            )

        def watched(*arrays: Array) -> list[Array]:
            before = list(map(_drawing, arrays[arguments:]))
            with fusion.tracing():
                results = function(*arrays)
            # Compiled code could not keep a write to an array that it reads by name.
            if before != list(map(_drawing, arrays[arguments:])):
                raise api.NeedsValues
            return results

        compiled = mx.compile(watched)

        def call(*arrays: Array) -> list[Array]:
            try:
                return compiled(*arrays)
            except ValueError as error:
                if "uncaptured inputs" not in str(error):
                    raise
            return watched(*arrays)  # It closes over a tracer of MLX's own transformation.

        return call

    def reads_a_value(self, error: Exception) -> bool:
        if isinstance(error, values.ValueRead):
            return True
        return isinstance(error, ValueError | RuntimeError) and has_no_values(error)

    def value_and_grad(
        self, function: Flat, arrays: Sequence[Array]
    ) -> tuple[Sequence[Array], Sequence[Array]]:
        # They go around MLX's own `aux`, which would stop an outer gradient.
        others: list[Array] = []

        def watched(arrays: list[Array]) -> Array:
            with values.noting_reads() as read:
                value, *others[:] = function(*arrays)
            for x in read:
                value = value + values.zero_unless_differentiated(x).astype(value.dtype)
            return value

        value, slopes = mx.value_and_grad(watched)(list(arrays))
        return [value, *others], slopes

    def stop_gradient(self, x: Array) -> Array:
        return mx.stop_gradient(x)

    def note_move(self, x: Array) -> None:
        values.note_read(x)

    def vmap(self, function: Flat, arrays: Sequence[Array]) -> Sequence[Array] | None:
        def watched(*slices: Array) -> list[Array]:
            results = function(*slices)
            if not _can_read_drawings() or _is_batched_wrongly(slices, results):
                raise api.NeedsValues  # Before MLX applies that rule, which may fail too.
            # MLX 0.32.5 moves the mapped axis twice for an array that is returned twice.
            return list(map(routed(mx.array), results))

        try:
            return mx.vmap(watched)(*arrays)
        except (RuntimeError, ValueError) as error:
            if "vmap" not in str(error) or isinstance(error, ctp.Error):
                raise
            return None  # Some operations have no rule for it.

    def lending(self, device: Device) -> AbstractContextManager[object]:
        return mx.stream(device)

    def array_classes(self) -> Sequence[type]:
        return [mx.array]

    def checked_index(self, index: Array, length: int) -> Array:
        return index  # MLX is no engine.


class MlxTransforms(api.Transforms):
    tracer = _Tracer()

    def protection(self, words: api.Words) -> api.Protection:
        return MlxProtection(self.adapter, words)

    def values_of(self, x: Array) -> Any:
        stream = mx.cpu if x.dtype == mx.float64 else None  # A GPU refuses it.
        x = mx.stop_gradient(x, stream=stream) if x.dtype in FLOATS else x
        is_at_hand = has_float64() and evaluate(x)
        return self.adapter.memory.to_host(x).array if is_at_hand else None

    def unless_doubtful(self, quick: Function, careful: Function, x: Array, least: float) -> Array:
        # For a small array, to be careful takes less time than to evaluate.
        if x.size >= 2**16 and has_float64():
            result = quick(x)
            is_sure = mx.all(mx.isfinite(result) & (mx.abs(mx.stop_gradient(result)) >= least))
            if evaluate(is_sure) and is_sure:
                return result
        return careful(x)

    def evaluate(self, arrays: list[Array]) -> Sequence[Array]:
        evaluate(*arrays)
        return arrays
