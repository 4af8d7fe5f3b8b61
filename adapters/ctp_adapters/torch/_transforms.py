"""PyTorch's transformations."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch

from ctp import _adapter_api as api
from ctp._adapter_api import Array, Device, Flat, Function
from ctp_adapters.torch import _private as private
from ctp_adapters.torch._autodiff import Autodiff
from ctp_adapters.torch._compiler import Compiled, layout_of, recordings
from ctp_adapters.torch._protection import TorchProtection
from ctp_adapters.torch._reading import is_in_range, is_readable
from ctp_adapters.torch._values import ValueRead

_READS_A_VALUE = (
    "DataDependentOutputException",
    "DynamicOutputShapeException",
    "GuardOnDataDependentSymNode",
)
_READS_A_BATCH = (
    "data-dependent control flow",
    ".item()",
    "dynamic shape",
    "aten::nonzero",
    "doesn't have storage",
)


class _Tracer(Autodiff, api.Engine):
    loops = None  # PyTorch's are prototypes, which compile at each call.
    sees_writes = True

    def is_tracing(self, arrays: Sequence[Array]) -> bool:
        return (
            torch.compiler.is_compiling()
            or private.has_transformation()
            or bool(private.has_dispatch_mode())
            or torch.jit.is_tracing()
        )

    def settings(self) -> Hashable:
        return (
            torch.get_default_dtype(),
            torch.is_grad_enabled(),
            private.is_autocasting(),
            torch.get_num_threads(),
        )

    def layouts(self, arrays: Sequence[Array]) -> Hashable:
        return tuple(map(layout_of, arrays))

    def compile(self, function: Flat, arguments: int) -> Flat:
        return Compiled(function)

    def reads_a_value(self, error: Exception) -> bool:
        if isinstance(error, ValueRead) or type(error).__name__ in _READS_A_VALUE:
            return True
        return type(error) is RuntimeError and any(text in str(error) for text in _READS_A_BATCH)

    def vmap(self, function: Flat, arrays: Sequence[Array]) -> Sequence[Array] | None:
        try:
            return torch.vmap(function)(*arrays)
        except RuntimeError as error:
            if "Batching rule not implemented" not in str(error):
                raise
            return None

    def lending(self, device: Device) -> AbstractContextManager[object]:
        if api.forking.was_running("torch") and torch.get_num_threads() > 1:
            torch.set_num_threads(1)  # OpenMP would wait for the threads of the parent process.
        return nullcontext() if device == torch.get_default_device() else device

    def array_classes(self) -> Sequence[type]:
        return [torch.Tensor]

    def checked_index(self, index: Array, length: int) -> Array:
        # PyTorch checks the indices that it is given, and these zeros take no memory.
        zeros = index.new_zeros(()).expand(length)
        return index + zeros[index.long().reshape(-1)].reshape(index.shape)


class TorchTransforms(api.Transforms):
    tracer = _Tracer()
    is_readable = staticmethod(is_readable)

    def protection(self, words: api.Words) -> api.Protection:
        return TorchProtection(self.adapter, words)

    def unless_doubtful(self, quick: Function, careful: Function, x: Array, least: float) -> Array:
        if is_readable(x) and is_readable(result := quick(x)) and is_in_range(result, least):
            return result
        return careful(x)

    @contextmanager
    def eagerly(self) -> Iterator[None]:
        with (
            private.without_modes(),
            private.without_transformations(),
            private.without_autocast(),
            torch.no_grad(),
        ):
            yield

    def works_ahead(self, device: Device) -> bool:
        return not self.tracer.is_tracing(()) and self.adapter.devices.is_host(device)

    def tabulate(
        self, elements: Callable[..., Array], shape: tuple[int, ...], dtype: str, device: Device
    ) -> Array:
        # In a graph these are constants anyway, and a cipher's rounds stall the compiler.
        is_recording = not torch.compiler.is_compiling() and recordings.count
        with self.eagerly() if is_recording else nullcontext():
            return super().tabulate(elements, shape, dtype, device)
