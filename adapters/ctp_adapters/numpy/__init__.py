"""NumPy, the reference backend. Start at `_table`, which lists all that ctp replaces."""

from ctp_adapters.numpy._table import adapter

__all__ = ["adapter"]
