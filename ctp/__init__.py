"""Write array code once, and run it on NumPy, CuPy, JAX, MLX, PyTorch and Dask.

Everything public is named in `__all__`; modules that start with an underscore are private.
"""

from ctp import extra, random, sparse, special
from ctp._backends.annotations import Namespace, Tensor
from ctp._backends.backend import Backend
from ctp._backends.lookup import backend_of, device, namespace
from ctp._backends.patching import patch
from ctp._backends.registry import register_backend
from ctp._backends.selection import available_backends, find_backend
from ctp._base.errors import (
    ArgumentError,
    BackendError,
    DTypeError,
    Error,
    NotImplementedError,
    ShapeError,
)
from ctp._evidence import capabilities as _evidence_capabilities
from ctp._evidence.capabilities import (
    capabilities,
    default_backend,
    missing_capabilities,
    require_capabilities,
    supports,
)
from ctp._generics.functions import (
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
from ctp._transfer.moves import to_backend
from ctp._transforms.derivative_functions import (
    custom_derivative,
    grad,
    hessian,
    jacobian,
    jvp,
    stop_gradient,
    value_and_grad,
    vjp,
)
from ctp._transforms.functions import evaluate, jit, tree_map, vmap
from ctp._transforms.loop_functions import (
    associative_scan,
    cond,
    map_blocks,
    scan,
    sum_blocks,
    while_loop,
)

__all__ = [
    "ArgumentError",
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
    "associative_scan",
    "available_backends",
    "backend_of",
    "capabilities",
    "cond",
    "copy",
    "custom_derivative",
    "default_backend",
    "device",
    "dtype",
    "evaluate",
    "extra",
    "find_backend",
    "grad",
    "hessian",
    "jacobian",
    "jit",
    "jvp",
    "map_blocks",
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
    "scan",
    "shape",
    "size",
    "slice",
    "sparse",
    "special",
    "stop_gradient",
    "sum_blocks",
    "supports",
    "tensor",
    "to_array",
    "to_backend",
    "transpose",
    "tree_map",
    "value_and_grad",
    "vjp",
    "vmap",
    "while_loop",
]

Backend._evidence = _evidence_capabilities

# Pickles and tracebacks then name `ctp.x`, and stay valid when a private module moves.
for _name in __all__:
    if callable(globals()[_name]):
        globals()[_name].__module__ = __name__
