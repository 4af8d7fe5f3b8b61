"""Dask's namespace: array-api-compat's, with the functions of this package."""

import array_api_compat.dask.array as compat
import dask.array as da

from ctp._namespace import NamespaceModule
from ctp_adapters.dask import (
    creation,
    elementwise,
    fallbacks,
    fft,
    inspection,
    linalg,
    manipulation,
    products,
    searching,
    sets,
    statistics,
)
from ctp_adapters.numpy.namespace import xp as host
from ctp_adapters.shared import bind, compose, install, reductions
from ctp_adapters.shared import fft as shared_fft
from ctp_adapters.shared import linalg as shared_linalg
from ctp_adapters.shared import manipulation as shared_manipulation

xp = NamespaceModule("dask.array", compat, "dask", da)
xp.extend("linalg", compat.linalg, da.linalg)
xp.extend("fft", compat.fft, da.fft)

install(xp, creation, elementwise, inspection, manipulation, products, searching, sets, statistics)
install(xp.linalg, linalg, products)
install(xp.fft, fft)
# Dask has no `broadcast_shapes`, and its `diff` subtracts booleans.
vars(xp)["broadcast_shapes"] = shared_manipulation.broadcast_shapes
compose(xp, shared_manipulation.diff)
# Missing, or without batches or the standard's dtypes. So composed, they stay in blocks.
compose(
    xp,
    *(shared_linalg.cross, shared_linalg.matrix_norm, shared_linalg.matrix_power),
    *(shared_linalg.matrix_rank, shared_linalg.outer, shared_linalg.pinv, shared_linalg.trace),
    reductions.vector_norm,
    into=xp.linalg,
)
for shared in (xp.linalg.matrix_rank, xp.linalg.pinv):
    setattr(xp.linalg, shared.__name__, bind(linalg.with_known_sizes, shared, like=shared))
# array-api-compat's pass on a `device` that Dask does not take.
compose(xp, shared_fft.fftfreq, shared_fft.rfftfreq, into=xp.fft)

fallbacks.keep_native_calls(xp, compat, da)
fallbacks.keep_native_calls(xp.linalg, compat.linalg, da.linalg)
fallbacks.keep_native_calls(xp.fft, compat.fft, da.fft)

# The dtypes are NumPy's, and so are their faults.
vars(xp).update(finfo=host.finfo, isdtype=host.isdtype)
