"""MLX. Start at `_table`, which lists all that ctp replaces."""

from ctp_adapters.mlx._backports import IS_COMPLETE
from ctp_adapters.mlx._table import adapter

__all__ = ["adapter"]

if IS_COMPLETE:
    from ctp_adapters.mlx._patches import MEMBERS

    adapter.library.patches = MEMBERS
