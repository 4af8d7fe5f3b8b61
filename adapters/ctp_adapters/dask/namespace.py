"""Dask's namespace: array-api-compat's, with the functions of this package."""

import inspect
import pkgutil
from collections.abc import Callable
from types import ModuleType
from typing import Any

import array_api_compat.dask.array as compat
import dask.array as da

from ctp._namespace import NamespaceModule
from ctp_adapters.dask import (
    creation,
    elementwise,
    fft,
    linalg,
    manipulation,
    products,
    searching,
    sets,
    statistics,
)
from ctp_adapters.numpy.namespace import xp as host
from ctp_adapters.shared import bind, compose, install, limits, reductions
from ctp_adapters.shared import fft as shared_fft
from ctp_adapters.shared import linalg as shared_linalg
from ctp_adapters.shared import manipulation as shared_manipulation


def _either(
    standard: Callable[..., Any],
    signature: inspect.Signature,
    native: str,
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    try:
        signature.bind(*args, **kwargs)
    except TypeError:
        # By name, since some of Dask's functions do not pickle.
        return pkgutil.resolve_name(native)(*args, **kwargs)
    return standard(*args, **kwargs)


def _keep_native_calls(module: ModuleType, base: ModuleType, native: ModuleType) -> None:
    """Leave the calls that only Dask's signature allows, such as `split_every=`, to Dask."""
    for name, function in list(vars(module).items()):
        own = vars(native).get(name)
        if callable(own) and function not in (own, getattr(base, name, None)):
            signature, path = inspect.signature(function), f"{native.__name__}:{name}"
            setattr(module, name, bind(_either, function, signature, path, like=function))


xp = NamespaceModule("dask.array", compat, "dask", da)
xp.extend("linalg", compat.linalg, da.linalg)
xp.extend("fft", compat.fft, da.fft)

install(xp, creation, elementwise, manipulation, products, searching, sets, statistics)
install(xp.linalg, linalg, products)
install(xp.fft, fft)
# The dtypes are NumPy's, and so are their faults.
vars(xp).update(finfo=host.finfo, isdtype=host.isdtype, iinfo=bind(limits.iinfo, xp, host.iinfo))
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
# array-api-compat's pass on a `device` that Dask does not take.
compose(xp, shared_fft.fftfreq, shared_fft.rfftfreq, into=xp.fft)

_keep_native_calls(xp, compat, da)
_keep_native_calls(xp.linalg, compat.linalg, da.linalg)
_keep_native_calls(xp.fft, compat.fft, da.fft)
