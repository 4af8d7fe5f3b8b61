"""NumPy: the reference backend."""

from operator import attrgetter

import numpy as np

from ctp._shortcuts import Shortcuts
from ctp_adapters.numpy.adapter import NATIVE_DTYPES, WIDEN_FLOAT32, NumPyAdapter
from ctp_adapters.numpy.namespace import xp

adapter = NumPyAdapter("numpy", xp)
adapter.shortcuts = Shortcuts(
    dtypes=NATIVE_DTYPES,
    add=np.add,
    mul=np.multiply,
    mm=np.matmul,
    reshape=lambda x, shape: x.reshape(shape),
    permute=lambda x, axes: x.transpose(axes),
    reverse_axes=attrgetter("T"),
    copy=np.array,
    cast=np.ndarray.astype,
    view=np.asarray,
    widen_float32=WIDEN_FLOAT32,
)
