"""MLX's namespace: `mlx.core`, with the functions of this package."""

import mlx.core as mx

from ctp._namespace import API_VERSION, NamespaceModule
from ctp_adapters.mlx import functions
from ctp_adapters.shared import install

xp = NamespaceModule("mlx.core", mx, "mlx")
xp.extend("linalg", mx.linalg)
xp.extend("fft", mx.fft)
vars(xp).update(__array_api_version__=API_VERSION, bool=mx.bool_)
install(xp, functions)
