"""Keeping a transformed function from changing the tensors that it is given."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ctp import _adapter_api as api
from ctp._adapter_api import Array
from ctp_adapters.torch import _private as private


def memory_of(x: Array) -> Any:
    """Return an object that is the same for tensors that share memory, even if they are traced."""
    x = private.unwrapped(x)
    return x.untyped_storage() if x.layout is torch.strided else x


def _overlap(x: Array, argument: Array) -> bool:
    return isinstance(argument, torch.Tensor) and memory_of(x) is memory_of(argument)


# A function mode cannot tell `x += 1` from `x.add_(1)`, which must go on writing.
_OPERATORS = api.Hooks([torch.Tensor], api.rebinding(_overlap))


class _Writes(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = getattr(function, "__name__", ""), kwargs or {}
        targets = kwargs.get("out")
        if name == "__setitem__" or _is_in_place(name) or kwargs.get("inplace"):
            targets = args[0] if args else kwargs.get("tensor")
        if targets is not None:
            for x in targets if isinstance(targets, (list, tuple)) else [targets]:
                if isinstance(x, torch.Tensor):
                    api.announce_write(x, _overlap)
        return function(*args, **kwargs)


@contextmanager
def _watching() -> Iterator[None]:
    with _OPERATORS, _Writes():
        yield


class TorchProtection(api.Protection):
    def copies_first(self) -> bool:
        # `torch.compile` cannot follow the watch, and it drops a copy that is not needed.
        return bool(torch.compiler.is_compiling())

    def watching(self) -> AbstractContextManager[object]:
        return nullcontext() if self.copies_first() or not self.may_write() else _watching()

    def may_write(self) -> bool:
        """The watch takes a microsecond or two for each operation, so a loop does without it."""
        return self._uses((api.AUGMENTS, api.STORES, "out", "inplace")) or self._words(_is_in_place)


def _is_in_place(name: str) -> bool:
    return name.endswith("_") and not name.endswith("__")
