"""Dask."""

from functools import partial
from operator import methodcaller

import dask.array as da
import numpy as np

from ctp._shortcuts import Shortcuts
from ctp_adapters.dask.adapter import DaskAdapter
from ctp_adapters.dask.elementwise import astype
from ctp_adapters.dask.namespace import xp
from ctp_adapters.numpy.adapter import NATIVE_DTYPES, WIDEN_FLOAT32

adapter = DaskAdapter("dask", xp)
adapter.shortcuts = Shortcuts(
    dtypes=NATIVE_DTYPES,
    add=partial(da.core.elemwise, np.add),
    mul=partial(da.core.elemwise, np.multiply),
    mm=xp.matmul,
    reshape=xp.reshape,
    permute=da.transpose,
    reverse_axes=da.transpose,
    copy=methodcaller("copy"),
    cast=astype,
    view=None,  # A computation that failed would run again on the general route.
    widen_float32=WIDEN_FLOAT32,
)
