"""All that ctp uses of Dask that is private."""

from typing import Any

import numpy as np

from ctp._adapter_api import Array


def meta_of(x: Array) -> Any:
    """Return an empty array like a chunk of `x`. If Dask cannot say, chunks count as NumPy's."""
    meta = getattr(x, "_meta", None)
    return np.empty((0,) * x.ndim, x.dtype) if meta is None else meta
