"""Compiling a function with PyTorch, so that it means what it does with JAX and MLX.

`torch.compile` alone reads bytecode: it runs what it cannot follow eagerly, and checks closures at
each call. So the function is first run once on fake tensors, and the graph of that is compiled.
"""

import logging
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack

from ctp import _adapter_api as api
from ctp._adapter_api import Array, Flat
from ctp_adapters.torch._graph import correct

# Tracing sets flags of the whole process.
_lock = threading.RLock()
#: The compiler expands an expression once for each use, which for a chain of steps takes
#: exponential time. This cuts expressions short; their loops are fused all the same.
_OPTIONS = {"realize_opcount_threshold": 16}
_READERS = frozenset(
    getattr(torch.Tensor, name)
    for name in (
        *("__array__", "__bool__", "__complex__", "__float__", "__index__", "__int__"),
        *("item", "numpy", "tolist"),
    )
)


class ValueRead(RuntimeError):
    pass


def is_recording() -> bool:
    """Tell whether this thread is tracing a function for `Compiled`."""
    return any(isinstance(mode, _Watch) for mode in _get_current_function_mode_stack())


class _Watch(TorchFunctionMode):  # type: ignore[misc]
    """Refuses to read the value of an input, and notes what a graph does not record."""

    #: Whether `no_grad` or a custom `autograd.Function` was used.
    overrides_autograd = False

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if (
            function in _READERS
            and torch._subclasses.fake_tensor.is_fake(args[0])
            and getattr(args[0], "constant", None) is None
        ):
            raise ValueRead(function.__name__)
        self.overrides_autograd |= not torch.is_grad_enabled()
        result = function(*args, **kwargs or {})
        first = result[0] if isinstance(result, tuple) and result else result
        if isinstance(first, torch.Tensor) and any(type(n) is not int for n in first.shape):
            raise ValueRead(f"{function.__name__} has a shape that depends on the values")
        return result


class Compiled:
    def __init__(self, function: Flat) -> None:
        self._function = function
        self._compiled: Any = None
        self._overrides_autograd = False
        self._constants: list[Array] = []

    def __call__(self, *arrays: Array) -> list[Array]:
        if self._compiled is None:
            with _lock, warnings.catch_warnings():
                # PyTorch warns about its own internals, and about what it leaves uncompiled.
                warnings.filterwarnings("ignore", module="torch")
                return self._compile(arrays)
        return self._run(arrays)

    def _run(self, arrays: Sequence[Array]) -> list[Array]:
        if (
            self._overrides_autograd
            and torch.is_grad_enabled()
            and any(x.requires_grad for x in (*arrays, *self._constants))
        ):
            return self._function(*arrays)
        try:
            results, flags = self._compiled(*arrays)
        except RuntimeError as error:
            if "symbolically trace" not in str(error):
                raise
            with _lock:  # Another thread was tracing.
                results, flags = self._compiled(*arrays)
        if not all(flags):
            raise IndexError("An index in a compiled function is out of range.")
        return results

    def _compile(self, arrays: Sequence[Array]) -> list[Array]:
        from torch._dynamo.exc import TorchDynamoException
        from torch.fx.experimental.proxy_tensor import make_fx

        watch = _Watch()

        def watched(*fakes: Array) -> list[Array]:
            with torch.enable_grad(), watch:
                return self._function(*fakes)

        # Detached, so that a tensor that is passed twice gets two inputs.
        trace = make_fx(watched, tracing_mode="fake", _allow_non_fake_inputs=True)
        # PyTorch would log each error of the function's, as well as raise it.
        logger = logging.getLogger("torch._subclasses.fake_tensor")
        was_disabled, logger.disabled = logger.disabled, True
        try:
            graph = trace(*[x.detach() for x in arrays])
        finally:
            logger.disabled = was_disabled
        correct(graph.graph)
        graph.recompile()
        names = [node.target for node in graph.graph.nodes if node.op == "get_attr"]
        self._constants = [
            x for name in names if isinstance(x := getattr(graph, name), torch.Tensor)
        ]
        self._overrides_autograd = watch.overrides_autograd
        # The graph needs neither `fullgraph` nor `dynamic=False`, and each slows every call.
        self._compiled = torch.compile(graph.forward, options=_OPTIONS)
        try:
            return self._run(arrays)
        except TorchDynamoException as error:
            raise api.CannotCompile(api.summary(error)) from error
