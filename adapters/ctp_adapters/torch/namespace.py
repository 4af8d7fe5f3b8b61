"""PyTorch's namespace: array-api-compat's, with the functions of this package."""

import array_api_compat.torch as compat
import torch

from ctp._namespace import NamespaceModule
from ctp_adapters.shared import install
from ctp_adapters.torch import creation

xp = NamespaceModule("torch", compat, "torch", torch)
xp.extend("linalg", compat.linalg, torch.linalg)
xp.extend("fft", compat.fft, torch.fft)
install(xp, creation)
