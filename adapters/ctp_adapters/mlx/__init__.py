"""MLX. Start at `_table`, which lists all that ctp replaces."""

from ctp_adapters.mlx._patches import MEMBERS
from ctp_adapters.mlx._table import adapter

__all__ = ["adapter"]

adapter.library.patches = MEMBERS
