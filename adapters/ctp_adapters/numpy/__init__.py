"""NumPy: the reference backend."""

from operator import attrgetter

import numpy as np

from ctp._adapter import Shortcuts
from ctp._dtypes import INTEGER
from ctp_adapters.numpy.adapter import NumPyAdapter
from ctp_adapters.numpy.namespace import xp

adapter = NumPyAdapter("numpy", xp)
adapter.shortcuts = Shortcuts(
    dtypes={name: np.dtype(name) for name in (*INTEGER, "float32", "float64")},
    add=np.add,
    mul=np.multiply,
    mm=np.matmul,
    reverse_axes=attrgetter("T"),
    copy=np.array,
    cast=np.ndarray.astype,
    view=np.asarray,
)
