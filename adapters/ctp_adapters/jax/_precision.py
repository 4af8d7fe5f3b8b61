"""Full precision for products. By default, JAX gives float32 three digits on a GPU or a TPU."""

from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from typing import Any

import jax

from ctp._adapter_api import Function
from ctp_adapters.jax._private import matmul_precision

REASON = "On a GPU it multiplies float32 with three digits."


def full_precision() -> AbstractContextManager[object]:
    """Return a context with full precision, unless the user has chosen one."""
    if matmul_precision() is None:
        return jax.default_matmul_precision("highest")
    return nullcontext()


def in_full_precision(function: Function) -> Function:
    @wraps(function)
    def precise(*args: Any, **kwargs: Any) -> Any:
        with full_precision():
            return function(*args, **kwargs)

    return precise


def with_precision(product: Function) -> Function:
    """For a function that takes `precision`, which is quicker than a context."""

    def precise(x1: Any, x2: Any, /, *args: Any, precision: Any = None, **kwargs: Any) -> Any:
        if precision is None and matmul_precision() is None:
            precision = "highest"
        return product(x1, x2, *args, precision=precision, **kwargs)

    return precise
