"""MLX."""

from ctp_adapters.mlx.adapter import MlxAdapter
from ctp_adapters.mlx.namespace import xp

adapter = MlxAdapter("mlx", xp)
