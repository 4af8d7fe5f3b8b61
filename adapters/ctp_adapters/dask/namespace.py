"""Dask's namespace: array-api-compat's, with the functions of this package."""

import array_api_compat.dask.array as compat
import dask.array as da

from ctp._namespace import NamespaceModule
from ctp_adapters.dask import creation
from ctp_adapters.shared import install

xp = NamespaceModule("dask.array", compat, "dask", da)
xp.extend("linalg", compat.linalg, da.linalg)
xp.extend("fft", compat.fft, da.fft)
install(xp, creation)
