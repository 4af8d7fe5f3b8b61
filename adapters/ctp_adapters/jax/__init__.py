"""JAX. Start at `_table`, which lists all that ctp replaces."""

from ctp_adapters.jax._table import adapter

__all__ = ["adapter"]
