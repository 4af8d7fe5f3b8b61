"""MLX. Start at `_table`, which lists all that ctp replaces."""

from ctp_adapters.mlx._patches import MEMBERS, beyond_classes
from ctp_adapters.mlx._precision import default_to_full_precision
from ctp_adapters.mlx._table import adapter

__all__ = ["adapter"]

default_to_full_precision()
adapter.library.patches = MEMBERS
adapter.library.patching = beyond_classes
