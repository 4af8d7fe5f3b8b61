"""Telling which of MLX's transformations are under way, and evaluating arrays inside them."""

import io
import threading
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import ParamSpec, TypeVar

import mlx.core as mx

from ctp._adapter_api import Array
from ctp_adapters.mlx._streams import routed

P = ParamSpec("P")
T = TypeVar("T")


class _Thread(threading.local):
    calls = 0


_thread = _Thread()


def _count(*arrays: Array) -> None:
    _thread.calls += 1


#: MLX has no test for a tracer, but it runs a compiled function again whenever it is given one.
_count_if_traced = mx.compile(_count, shapeless=True)


def has_tracer(arrays: Sequence[Array]) -> bool:
    # A compilation that outlives its thread is freed after `join`, which can abort Python's exit.
    is_main = threading.current_thread() is threading.main_thread()
    count = _count_if_traced if is_main else mx.compile(partial(_count), shapeless=True)
    for _ in range(2):  # It also runs once to be compiled.
        before = _thread.calls
        count(*arrays)
        if _thread.calls == before:
            return False
    return True


#: A tracer that has outlived its transformation. MLX takes it for one again during any other.
_stale: list[Array] = []
mx.compile(lambda x: _stale.append(x))(mx.array(0))


def is_shapeless() -> bool:
    """MLX does not say so, but only in such a trace does a broadcast keep its other operand."""
    if not has_tracer(_stale):
        return False
    graph = io.StringIO()
    mx.export_to_dot(graph, mx.broadcast_arrays(mx.array(0), mx.array([0, 0]))[0])
    return "StopGradient" in graph.getvalue()


def keeping_graphs(method: Callable[P, T]) -> Callable[P, T]:
    """Run a function where MLX takes every array for a tracer, which is inside a backward rule.

    When an inner derivative ends, MLX 0.32.5 no longer treats its arrays as tracers. To evaluate
    one then cuts it off from the variables of the outer derivative, which silently becomes 0.
    """

    @wraps(method)
    def keeping(*args: P.args, **kwargs: P.kwargs) -> T:
        results: list[T] = []

        def rule(x: Array, cotangent: Array, result: Array) -> Array:
            results.append(routed(method)(*args, **kwargs))
            return cotangent

        identity, zero = mx.custom_function(lambda x: x), mx.array(0.0)
        identity.vjp(rule)
        mx.vjp(identity, [zero], [zero])
        return results.pop()

    return keeping


def evaluate(*arrays: Array) -> bool:
    """Evaluate arrays, and tell whether that was possible. Tracers have no values."""
    try:
        (keeping_graphs(mx.eval) if has_tracer(_stale) else mx.eval)(arrays)
    except (RuntimeError, ValueError) as error:
        if not has_no_values(error):
            raise
        return False
    return True


def has_no_values(error: Exception) -> bool:
    return "function transformations" in str(error) or "without a primitive" in str(error)
