"""NumPy's namespace: array-api-compat's, with the functions of this package."""

import array_api_compat.numpy as compat
import numpy as np

from ctp._namespace import NamespaceModule
from ctp_adapters.numpy import functions
from ctp_adapters.shared import install

xp = NamespaceModule("numpy", compat, "numpy", np)
xp.extend("linalg", compat.linalg, np.linalg)
xp.extend("fft", compat.fft, np.fft)
install(xp, functions)
