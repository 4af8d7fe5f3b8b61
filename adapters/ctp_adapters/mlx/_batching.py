"""`mx.vmap`, and keeping it from the operations for which it has no rule, or a wrong one."""

import io
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import mlx.core as mx

import ctp
from ctp import _adapter_api as api
from ctp._adapter_api import Array, Flat, Function
from ctp_adapters.mlx._streams import routed

#: Operations, and which of their operands are mapped. The bitwise ones read past the end of the
#: other operand, and `NotEqual` loses the mapped axis.
_WRONG_RULES = {
    **dict.fromkeys(
        ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift"),
        ((True, False), (False, True)),
    ),
    "NotEqual": ((False, True),),
}


def drawing(*results: Array, **named: Array) -> str:
    mx.export_to_dot(text := io.StringIO(), *results, **named)
    return text.getvalue()


def _is_batched_wrongly(slices: Sequence[Array], results: Sequence[Array]) -> bool:
    """Tell whether the graph has an operation that `mx.vmap` gets wrong.

    The graph's drawing lists them in order, with an arrow from each operand and to each result.
    """
    inputs = {f"mapped_{i}": x for i, x in enumerate(slices)}
    mapped = set(inputs)
    for operation in drawing(*results, **inputs).split('[label ="')[1:]:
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


def vmap(function: Flat, arrays: Sequence[Array]) -> Sequence[Array] | None:
    def watched(*slices: Array) -> list[Array]:
        results = function(*slices)
        if not _can_read_drawings() or _is_batched_wrongly(slices, results):
            raise api.NeedsValues("MLX would map one of its operations wrongly")
        # MLX 0.32.5 moves the mapped axis twice for an array that is returned twice.
        return list(map(routed(mx.array), results))

    try:
        return mx.vmap(watched)(*arrays)
    except (RuntimeError, ValueError) as error:
        if "vmap" not in str(error) or isinstance(error, ctp.Error):
            raise
        return None  # Some operations have no rule for it.


def batched(function: Function) -> Any:
    """Let `mx.vmap` map a function of one array, by giving it a leading axis."""
    custom = mx.custom_function(function)

    def vmap(x: Array, axis: int) -> tuple[Any, Any]:
        result = custom(mx.moveaxis(x, axis, 0))
        return result, 0 if isinstance(result, mx.array) else type(result)([0] * len(result))

    custom.vmap(vmap)
    return custom
