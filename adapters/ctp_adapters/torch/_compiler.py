"""Compiling a function with PyTorch, so that it means what it does with JAX and MLX.

`torch.compile` alone reads bytecode: it runs what it cannot follow eagerly, and checks closures at
each call. So the function is run once on fake tensors, and its graph goes straight to Inductor, the
compiler behind `torch.compile`.
"""

import logging
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ctp import _adapter_api as api
from ctp._adapter_api import Array, Flat
from ctp_adapters.torch import _private as private
from ctp_adapters.torch._graph import correct, lift_constants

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


def layout_of(x: Array) -> tuple[Any, ...]:
    """Return all that a compiled kernel assumes of a tensor. It checks little of it."""
    return type(x), x.shape, x.stride(), x.dtype, x.device, x.requires_grad, x.is_conj(), x.is_neg()


class ValueRead(RuntimeError):
    pass


class _Thread(threading.local):
    recordings = 0


_thread = _Thread()


def is_recording() -> bool:
    """Tell whether this thread is tracing a function for `Compiled`."""
    return _thread.recordings > 0


class _Watch(TorchFunctionMode):  # type: ignore[misc]
    """Refuses to read the value of an input, and notes what a graph does not record."""

    #: Whether `no_grad` or a custom `autograd.Function` was used.
    overrides_autograd = False

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if (
            function in _READERS
            and private.is_fake(args[0])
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
        self._layouts: list[tuple[Any, ...]] = []

    def __call__(self, *arrays: Array) -> list[Array]:
        # A module's parameters keep their identity when they are frozen, converted or moved.
        if self._compiled is None or self._layouts != list(map(layout_of, self._constants)):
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
        outputs = self._compiled(*self._constants, *arrays)
        if not all(outputs[: self._flags]):
            raise IndexError("An index in a compiled function is out of range.")
        return list(outputs[self._flags :])

    def _compile(self, arrays: Sequence[Array]) -> list[Array]:
        make_fx, compile_graph = private.compiler()
        watch = _Watch()

        def watched(*fakes: Array) -> list[Array]:
            with torch.enable_grad(), watch:
                return self._function(*fakes)

        # Without a table, PyTorch 2.14 would record `detach` as a view, which has a gradient.
        trace = make_fx(watched, {}, tracing_mode="fake", _allow_non_fake_inputs=True)
        # PyTorch would log each error of the function's, as well as raise it.
        logger = logging.getLogger(private.TRACING_LOGGER)
        was_disabled, logger.disabled = logger.disabled, True
        _thread.recordings += 1
        try:
            # Detached, so that a tensor that is passed twice gets two inputs.
            graph = trace(*[x.detach() for x in arrays])
        finally:
            _thread.recordings -= 1
            logger.disabled = was_disabled
        self._flags = correct(graph.graph)
        self._constants = lift_constants(graph)
        self._overrides_autograd = watch.overrides_autograd
        graph.recompile()
        examples = [x.detach().requires_grad_(x.requires_grad) for x in (*self._constants, *arrays)]
        try:
            self._compiled = compile_graph(graph, examples, _OPTIONS)
        except Exception as error:  # Its class depends on the release.
            raise api.CannotCompile(api.summary(error)) from error
        self._layouts = list(map(layout_of, self._constants))
        return self._run(arrays)
