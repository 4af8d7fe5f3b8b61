"""PyTorch."""

import torch

from ctp._shortcuts import Shortcuts
from ctp_adapters.torch.adapter import TorchAdapter
from ctp_adapters.torch.namespace import xp

adapter = TorchAdapter("torch", xp)
adapter.shortcuts = Shortcuts(
    dtypes=adapter.dtypes,
    add=torch.add,
    mul=torch.mul,
    mm=torch.matmul,
    reshape=torch.reshape,
    permute=torch.permute,
    reverse_axes=lambda x: x.T if x.ndim == 2 else x.permute(tuple(range(x.ndim))[::-1]),
    copy=torch.clone,
    cast=lambda x, dtype: x.to(dtype=dtype, copy=True),
    view=torch.Tensor.numpy,
    any_weak=lambda x, y: not (x.ndim and y.ndim),
    same_device=adapter.same_device,
)
