"""NumPy: the reference backend."""

from ctp_adapters.numpy.adapter import NumPyAdapter
from ctp_adapters.numpy.namespace import xp

adapter = NumPyAdapter("numpy", xp)
