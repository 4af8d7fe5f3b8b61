"""Creation functions."""

from typing import Any

import numpy as np

from ctp._adapter_api import (
    Array,
    Device,
    DType,
    Function,
    check_python_data,
    find_adapter,
    host_memory,
    transfer,
    transfer_by_dlpack,
)
from ctp._portable import creation, nested
from ctp_adapters.numpy._adapter import adapter, kit

_ndarray = np.ndarray  # Looking it up in NumPy takes as long as `np.asarray` does.
_OWN = frozenset({np.ndarray, list, tuple, bool, int, float, complex})


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType = None,
    device: Device = None,
    copy: bool | None = None,
    **kwargs: Any,
) -> Array:
    if type(obj) is _ndarray and dtype is device is copy is None and not kwargs:
        return obj
    if type(obj) is not _ndarray:
        check_python_data(obj)
        if isinstance(obj, _ndarray):
            host_memory.refuse_masked(obj)
        if dtype is not None and type(obj) in _OWN and np.dtype(dtype).char in "eEfF":
            nested.check_fits(obj, np.dtype(dtype))
        elif dtype is not None and type(obj) in (list, tuple) and np.dtype(dtype).kind in "iu":
            # NumPy refuses Python's integers that do not fit, and wraps its own.
            own = [x for x in nested.contents(obj)[2] if isinstance(x, np.integer)]
            nested.check_fits(own, np.dtype(dtype))
        elif dtype is not None and hasattr(obj, "__array__") and find_adapter(obj) is None:
            _check_frame(np.asarray(obj), np.dtype(dtype))
    # NumPy reads some libraries' memory unsafely, and others' not at all.
    if type(obj) not in _OWN and _is_foreign(obj):
        obj = transfer(obj, adapter, None, None, False if copy is False else None)
    if kwargs or device is not None or copy is not None:
        _check_device(device)
        return np.array(obj, dtype, copy=copy, **kwargs)
    return np.asarray(obj, dtype)


def _check_frame(values: Array, dtype: DType) -> None:
    if adapter.dtypes.knows(values.dtype) and adapter.dtypes.knows(dtype):
        host_memory.check_conversion(values, dtype.name)


def _check_device(device: Device) -> None:
    if device not in (None, "cpu"):
        # Callers of array-api-compat match the first two words.
        raise ValueError(f"Unsupported device for NumPy: {device!r}. It has only 'cpu'.")


def _is_foreign(obj: Any) -> bool:
    if isinstance(obj, np.ndarray | np.generic):
        return False
    # What has `__array__` and no backend, such as a data frame, may hold text or nulls.
    return find_adapter(obj) is not None or (
        hasattr(obj, "__dlpack__") and not hasattr(obj, "__array__")
    )


def of_shape(native: Function) -> Function:
    """Return `empty`, `ones` or `zeros`, with a check of the device."""

    def create(
        shape: Any,
        dtype: DType = None,
        order: str = "C",
        *,
        device: Device = None,
        like: Any = None,
    ) -> Array:
        if device is None and like is None:
            return native(shape, dtype, order)
        _check_device(device)
        return native(shape, dtype, order, like=like)

    return create


def arange(*args: Any, device: Device = None, **kwargs: Any) -> Array:
    if device is not None:
        _check_device(device)
    return creation.arange(kit, np.arange, *args, **kwargs)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    return asarray(transfer_by_dlpack(x, adapter, None, copy), device=device)
