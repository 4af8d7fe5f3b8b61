"""Dask."""

from ctp_adapters.dask.adapter import DaskAdapter
from ctp_adapters.dask.namespace import xp

adapter = DaskAdapter("dask", xp)
