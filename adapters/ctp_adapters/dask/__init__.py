"""Dask. Start at `_table`, which lists all that ctp replaces."""

from ctp_adapters.dask._corrections import CORRECTIONS
from ctp_adapters.dask._patches import MEMBERS
from ctp_adapters.dask._table import adapter

__all__ = ["adapter"]

adapter.library.corrections = CORRECTIONS
adapter.library.patches = MEMBERS
