"""What `np.asarray(x)` and `memoryview(x)` get, under `ctp.patch`.

MLX hands out memory that its copies and lazy results still read, so that a write through NumPy
changes those too. It may also reuse that memory, and it calls int64 `long long`, which SciPy
refuses.
"""

import weakref
from typing import Any

import mlx.core as mx
import numpy as np

from ctp._adapter_api import Array
from ctp_adapters.mlx._adapter import adapter
from ctp_adapters.mlx._streams import lock
from ctp_adapters.mlx.patch import aliases, layouts


class _Loan:
    """The memory of a base and its views, as writable bytes. NumPy's arrays keep it alive."""

    def __init__(self, base: Array) -> None:
        aliases.unshare(base)
        self._base, self._values = base, adapter.memory.to_host(base).array
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (self._values.nbytes,),
            "data": (self._values.__array_interface__["data"][0], False),
        }
        key = id(base)
        aliases.loans[key] = weakref.ref(self, lambda _: aliases.loans.pop(key, None))


def lend(x: Array) -> Any:
    """Return a NumPy array whose writes show in `x` and its views, and in nothing else.

    Return `None` for an array that is left to MLX: no buffer of NumPy's can hold bfloat16.
    """
    if x.dtype == mx.bfloat16:
        return None
    dtype = np.dtype(adapter.dtypes.name(x.dtype))
    if x.size == 0:
        return np.empty(x.shape, dtype)
    with lock:
        mx.eval(x)  # A tracer fails here, before anything has changed.
        base, layout = aliases.base_of(x), aliases.layout_of(x)
        loan = aliases.loans.get(id(base))
        memory = np.asarray((loan and loan()) or _Loan(base))
    array = np.ndarray(x.shape, dtype, memory, layouts.offset(layout), layout.strides)
    array.flags.writeable = layout.flags.writeable
    return array
