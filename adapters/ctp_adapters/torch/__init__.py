"""PyTorch."""

import torch

from ctp._adapter import Shortcuts
from ctp._dtypes import EVERYWHERE
from ctp_adapters.torch.adapter import TorchAdapter
from ctp_adapters.torch.namespace import xp

adapter = TorchAdapter("torch", xp)
adapter.shortcuts = Shortcuts(
    dtypes={name: getattr(torch, name) for name in (*EVERYWHERE, "int64", "float64")},
    add=torch.add,
    mul=torch.mul,
    mm=torch.matmul,
    reverse_axes=lambda x: x.T if x.ndim == 2 else x.permute(tuple(range(x.ndim))[::-1]),
    copy=torch.clone,
    cast=lambda x, dtype: x.to(dtype=dtype, copy=True),
    view=torch.Tensor.numpy,
    same_device=adapter.same_device,
)
