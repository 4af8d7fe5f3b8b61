"""MLX."""

import mlx.core as mx

from ctp._shortcuts import Shortcuts
from ctp_adapters.mlx.adapter import MlxAdapter, read
from ctp_adapters.mlx.namespace import xp
from ctp_adapters.mlx.streams import DEVICES

adapter = MlxAdapter("mlx", xp)
adapter.shortcuts = Shortcuts(
    # Beside a GPU, float64 has to be sent to the CPU.
    dtypes={n: d for n, d in adapter.dtypes.items() if n != "float64" or len(DEVICES) == 1},
    add=mx.add,
    mul=mx.multiply,
    mm=mx.matmul,
    reshape=mx.reshape,
    permute=mx.transpose,
    reverse_axes=mx.transpose,
    copy=mx.array,
    cast=mx.array.astype,
    view=read,
)
