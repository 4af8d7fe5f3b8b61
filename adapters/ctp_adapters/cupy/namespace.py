"""CuPy's namespace: array-api-compat's, with the functions of this package."""

import array_api_compat.cupy as compat
import cupy as cp

from ctp._namespace import NamespaceModule

xp = NamespaceModule("cupy", compat, "cupy", cp)
xp.extend("linalg", compat.linalg, cp.linalg)
xp.extend("fft", compat.fft, cp.fft)
