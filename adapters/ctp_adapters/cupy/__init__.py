"""CuPy."""

from ctp_adapters.cupy.adapter import CuPyAdapter
from ctp_adapters.cupy.namespace import xp

adapter = CuPyAdapter("cupy", xp)
