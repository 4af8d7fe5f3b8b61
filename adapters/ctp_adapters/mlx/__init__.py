"""MLX."""

import mlx.core as mx

from ctp._adapter import Shortcuts
from ctp._dtypes import EVERYWHERE
from ctp_adapters.mlx.adapter import MlxAdapter, read
from ctp_adapters.mlx.namespace import xp

adapter = MlxAdapter("mlx", xp)
adapter.shortcuts = Shortcuts(
    dtypes={name: adapter.dtypes[name] for name in (*EVERYWHERE, "int64")},
    add=mx.add,
    mul=mx.multiply,
    mm=mx.matmul,
    reverse_axes=mx.transpose,
    copy=mx.array,
    cast=mx.array.astype,
    view=read,
)
