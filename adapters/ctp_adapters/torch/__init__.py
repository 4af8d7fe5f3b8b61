"""PyTorch."""

from ctp_adapters.torch.adapter import TorchAdapter
from ctp_adapters.torch.namespace import xp

adapter = TorchAdapter("torch", xp)
