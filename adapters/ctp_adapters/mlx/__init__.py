"""MLX. Start at `_table`, which lists all that ctp replaces."""

from ctp_adapters.mlx._buffer_slot import take_over
from ctp_adapters.mlx._precision import default_to_full_precision
from ctp_adapters.mlx._table import adapter
from ctp_adapters.mlx.patch.members import CORRECTIONS, MEMBERS, beyond_classes

__all__ = ["adapter"]

default_to_full_precision()
adapter.library.corrections = CORRECTIONS
adapter.library.correcting = take_over
adapter.library.patches = MEMBERS
adapter.library.patching = beyond_classes
