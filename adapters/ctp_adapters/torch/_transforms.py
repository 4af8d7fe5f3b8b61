"""PyTorch's transformations."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.utils._python_dispatch import _disable_current_modes

from ctp import _adapter_api as api


class TorchTransforms(api.Transforms):
    grad = staticmethod(torch.func.grad)

    @contextmanager
    def eagerly(self) -> Iterator[None]:
        with (
            _disable_current_modes(),
            torch._C._DisableFuncTorch(),
            torch._C._DisableAutocast(),
            torch.no_grad(),
        ):
            yield
