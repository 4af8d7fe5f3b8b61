"""CuPy's namespace: array-api-compat's, with the functions of this package."""

import array_api_compat.cupy as compat
import cupy as cp

from ctp._namespace import NamespaceModule
from ctp_adapters.cupy import functions
from ctp_adapters.shared import bind, complex_limits, compose, elementwise, install, limits, linalg

_CREATION = (
    *("empty", "empty_like", "eye", "full", "full_like", "linspace"),
    *("ones", "ones_like", "zeros", "zeros_like"),
)

xp = NamespaceModule("cupy", compat, "cupy", cp)
xp.extend("linalg", compat.linalg, cp.linalg)
xp.extend("fft", compat.fft, cp.fft)

install(xp, functions)
for module, names in ((xp, _CREATION), (xp.fft, ("fftfreq", "rfftfreq"))):
    for name in names:
        native = getattr(module, name)
        setattr(module, name, bind(functions.on_device, native, like=native))
# array-api-compat's `clip` and `sign` assign through masks, which waits for the device.
compose(xp, elementwise.clip)
vars(xp).update(
    finfo=bind(limits.finfo, xp, cp.finfo),
    full=bind(limits.checked_fill, xp.full, like=xp.full),
    full_like=bind(limits.checked_fill, xp.full_like, like=xp.full_like),
    remainder=bind(elementwise.remainder, xp, cp.remainder),
    sign=bind(elementwise.sign, xp, cp.sign),
)
complex_limits.correct(xp, functions.join, functions.is_complex, *complex_limits.FORMULAS)

vars(xp.linalg).update(
    # By default CuPy does not look at cuSOLVER's verdict, to avoid waiting for it.
    cholesky=bind(linalg.checked_cholesky, xp, cp.linalg.cholesky, name="cholesky"),
    eig=functions.eig,
    solve=bind(linalg.broadcast_solve, xp, cp.linalg.solve, name="solve"),
)
linalg.guard(xp, *linalg.ITERATIVE)
