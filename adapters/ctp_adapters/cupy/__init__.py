"""CuPy. Start at `_table`, which lists all that ctp replaces."""

from ctp_adapters.cupy._table import adapter

__all__ = ["adapter"]
