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
from ctp_adapters.torch import _fusion as fusion
from ctp_adapters.torch import _private as private
from ctp_adapters.torch._graph import lift_constants, spell_complex_numbers
from ctp_adapters.torch._rules import recording
from ctp_adapters.torch._values import READERS, ValueRead

# Tracing sets flags of the whole process.
_lock = threading.RLock()
_OPTIONS = {
    # The compiler expands an expression once for each use, which for a chain of steps takes
    # exponential time. This cuts expressions short; their loops are fused all the same.
    "realize_opcount_threshold": 16,
    # These rewrite a graph by algebra that floats do not obey, such as x * 0 = 0.
    "joint_graph_constant_folding": False,
    "pattern_matcher": False,
    # PyTorch's own random functions give the numbers that they give eagerly.
    "fallback_random": True,
}


def layout_of(x: Array) -> tuple[Any, ...]:
    """Return all that a compiled kernel assumes of a tensor. It checks little of it."""
    return type(x), x.shape, x.stride(), x.dtype, x.device, x.requires_grad, x.is_conj(), x.is_neg()


#: Is entered while a function is traced for `Compiled`.
recordings = api.Depth()


class _Watch(TorchFunctionMode):  # type: ignore[misc]
    """Refuses to read the value of an input, and notes what a graph does not record."""

    def __init__(self) -> None:
        super().__init__()
        #: Whether `no_grad` or a custom `autograd.Function` was used.
        self.overrides_autograd = False
        #: The real tensors whose values were read.
        self.read: list[Array] = []

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in READERS:
            if not private.is_fake(args[0]):
                self.read.append(args[0])
            elif getattr(args[0], "constant", None) is None:
                raise ValueRead(function.__name__)
        if function.__name__ != "_set_grad_enabled":  # A rule of ctp's switches it back on.
            self.overrides_autograd |= not torch.is_grad_enabled()
        if function is torch.Tensor.__getitem__:
            function = _indexed
        result = function(*args, **kwargs or {})
        first = result[0] if isinstance(result, tuple) and result else result
        if isinstance(first, torch.Tensor) and any(type(n) is not int for n in first.shape):
            raise ValueRead(f"{function.__name__} has a shape that depends on the values")
        return result


def _indexed(x: Array, key: Any) -> Array:
    """Return `x[key]`. PyTorch would read an index of rank 0, which in a trace has no value."""
    entries = key if isinstance(key, tuple) else (key,)
    arrays = [i for i, entry in enumerate(entries) if isinstance(entry, (torch.Tensor, list))]
    single = [i for i in arrays if _is_one_index(entries[i])]
    # Beside other arrays that stand apart, a vector in its place would reorder the axes.
    if not single or (single != arrays and arrays[-1] - arrays[0] >= len(arrays)):
        return x[key]
    shape = x[tuple(0 if i in single else entry for i, entry in enumerate(entries))].shape
    vectors = (entry.long()[None] if i in single else entry for i, entry in enumerate(entries))
    return x[tuple(vectors)].reshape(shape)


def _is_one_index(entry: Any) -> bool:
    is_scalar = isinstance(entry, torch.Tensor) and entry.ndim == 0
    return is_scalar and entry.dtype in (torch.int8, torch.int16, torch.int32, torch.int64)


class Compiled:
    def __init__(self, function: Flat) -> None:
        self._function = function
        self._compiled: Any = None
        self._overrides_autograd = False
        self._constants: list[Array] = []
        self._read: list[Array] = []
        self._assumed: list[Any] = []
        #: The places of the results that share memory with something, once that is known.
        self._shared: list[int] | None = None

    def __call__(self, *arrays: Array) -> list[Array]:
        if self._compiled is None or (self._assumed and self._assumed != self._assumptions()):
            with _lock, warnings.catch_warnings():
                # PyTorch warns about its own internals, and about what it leaves uncompiled.
                warnings.filterwarnings("ignore", module="torch")
                return self._compile(arrays)
        return self._run(arrays)

    def _assumptions(self) -> list[Any]:
        # A module's parameters keep their identity when they are frozen, converted or moved.
        return [*map(layout_of, self._constants), *map(private.count_of_writes, self._read)]

    def _run(self, arrays: Sequence[Array]) -> list[Array]:
        inputs = (*self._constants, *arrays)
        if (
            self._overrides_autograd
            and torch.is_grad_enabled()
            and any(x.requires_grad for x in inputs)
        ):
            raise api.NeedsValues("it records gradients, and uses no_grad or an autograd.Function")
        results = list(self._compiled(*inputs))
        if self._shared is None:
            self._shared = _sharing(results, inputs)
        for place in self._shared:
            results[place] = results[place].clone()
        return results

    def _compile(self, arrays: Sequence[Array]) -> list[Array]:
        def wants_gradient(tensors: Sequence[Array]) -> bool:
            return torch.is_grad_enabled() and any(x.requires_grad for x in tensors)

        # Which tensors the function closes over is known only once it is traced.
        outer, recording.calls = recording.calls, [] if wants_gradient(arrays) else None
        try:
            graph = self._trace(arrays)
            if recording.calls is None and wants_gradient(self._constants):
                recording.calls = []
                graph = self._trace(arrays)
            self._lower(graph, arrays)
        finally:
            recording.calls = outer
        self._assumed = self._assumptions()
        return self._run(arrays)

    def _trace(self, arrays: Sequence[Array]) -> Any:
        watch = _Watch()

        def watched(*fakes: Array) -> list[Array]:
            with recordings, torch.enable_grad(), watch:
                return self._function(*fakes)

        # PyTorch would log each error of the function's, as well as raise it.
        logger = logging.getLogger(private.TRACING_LOGGER)
        was_disabled, logger.disabled = logger.disabled, True
        try:
            # Detached, so that a tensor that is passed twice gets two inputs.
            graph = private.trace(watched, [x.detach() for x in arrays])
        finally:
            logger.disabled = was_disabled
        spell_complex_numbers(graph.graph)
        self._constants, self._read, self._shared = lift_constants(graph), watch.read, None
        self._overrides_autograd = watch.overrides_autograd
        graph.recompile()
        return graph

    def _lower(self, graph: Any, arrays: Sequence[Array]) -> None:
        examples = [x.detach().requires_grad_(x.requires_grad) for x in (*self._constants, *arrays)]
        try:
            self._compiled = private.compile_graph(
                graph, examples, _OPTIONS, fusion.decompositions(), fusion.confine
            )
        except Exception as error:  # Its class depends on the release.
            raise api.CannotCompile(api.summary(error)) from error


def _sharing(results: Sequence[Array], inputs: Sequence[Array]) -> list[int]:
    """Return the places of the results that have an input's memory, another's, or their own twice.

    Inductor returns views, and gives equal results one buffer. It does so alike at every call.
    """
    taken, places = {_address(x) for x in inputs}, []
    for place, x in enumerate(results):
        if _address(x) in taken or x.is_conj() or x.is_neg() or not _is_dense(x):
            places.append(place)
        taken.add(_address(x))
    return places


def _address(x: Array) -> int:
    return x.untyped_storage().data_ptr()


def _is_dense(x: Array) -> bool:
    order = sorted(range(x.ndim), key=x.stride, reverse=True)
    return bool(x.permute(order).is_contiguous())
