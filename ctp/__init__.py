"""Write array code once, and run it on NumPy, CuPy, JAX, MLX, PyTorch and Dask.

Everything public is named in `__all__`; modules that start with an underscore are private.
"""

from ctp import random
from ctp._backend import Backend
from ctp._capabilities import capabilities, missing_capabilities, require_capabilities, supports
from ctp._dispatch import backend_of, device, namespace
from ctp._errors import BackendError, DTypeError, Error, NotImplementedError, ShapeError
from ctp._patching import patch
from ctp._protocol import (
    add,
    as_dtype,
    copy,
    dtype,
    mm,
    mul,
    rank,
    reshape,
    shape,
    size,
    slice,
    tensor,
    to_array,
    transpose,
)
from ctp._registry import register_backend
from ctp._selection import available_backends, default_backend, find_backend
from ctp._standard import Namespace
from ctp._tensor import Tensor
from ctp._transfer import to_backend

__all__ = [
    "Backend",
    "BackendError",
    "DTypeError",
    "Error",
    "Namespace",
    "NotImplementedError",
    "ShapeError",
    "Tensor",
    "add",
    "as_dtype",
    "available_backends",
    "backend_of",
    "capabilities",
    "copy",
    "default_backend",
    "device",
    "dtype",
    "find_backend",
    "missing_capabilities",
    "mm",
    "mul",
    "namespace",
    "patch",
    "random",
    "rank",
    "register_backend",
    "require_capabilities",
    "reshape",
    "shape",
    "size",
    "slice",
    "supports",
    "tensor",
    "to_array",
    "to_backend",
    "transpose",
]

# Pickles and tracebacks then name `ctp.x`, and stay valid when a private module moves.
for _name in __all__:
    if callable(globals()[_name]):
        globals()[_name].__module__ = __name__
