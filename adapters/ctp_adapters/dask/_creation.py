"""Creation functions. Each also takes Dask's `chunks`."""

import math
import operator
from typing import Any

import array_api_compat.dask.array as compat
import dask.array as da
import numpy as np

from ctp._adapter_api import (
    Array,
    CopyError,
    Device,
    DType,
    check_python_data,
    find_adapter,
    host_memory,
    transfer,
    transfer_by_dlpack,
)
from ctp._portable import creation, nested
from ctp_adapters.dask._adapter import adapter
from ctp_adapters.dask._chunks import automatic, blank, from_host, require_known, tidy
from ctp_adapters.numpy._adapter import xp as numpy_xp


def _check_device(device: Device) -> None:
    if device is not None and device not in compat.__array_namespace_info__().devices():
        raise ValueError(f"Dask has the device 'cpu', not {device!r}.")


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType = None,
    device: Device = None,
    copy: bool | None = None,
    chunks: Any = None,
) -> Array:
    _check_device(device)
    check_python_data(obj)
    if isinstance(obj, list | tuple) and dtype is not object and _holds_lazy(obj):
        x = da.stack([tidy(asarray(part, dtype=dtype)) for part in obj])
    elif (x := _without_reading(obj, copy, chunks)) is not None:
        x = compat.asarray(x, dtype=dtype, copy=copy)
    elif _is_foreign(obj):
        x = transfer(obj, adapter, None, dtype, copy)
    elif copy is False:
        raise CopyError("copy=False, but dask needs a copy of data in memory. Pass copy=None.")
    else:
        if (
            dtype is not None
            and isinstance(obj, np.ndarray)
            and all(map(adapter.dtypes.knows, (obj.dtype, np.dtype(dtype))))
        ):
            host_memory.check_conversion(obj, np.dtype(dtype).name)
        host = numpy_xp.asarray(obj, dtype=dtype, copy=True)
        host = host if host.dtype.isnative else host.astype(host.dtype.newbyteorder())
        return from_host(host, "auto" if chunks is None else chunks)
    return x if chunks is None else x.rechunk(chunks)


def _holds_lazy(rows: Any) -> bool:
    return any(isinstance(x, da.Array) for x in nested.contents(rows)[2])


def _is_foreign(obj: Any) -> bool:
    if isinstance(obj, np.ndarray | np.generic):
        # Raises for the subclasses that ctp refuses.
        find_adapter(obj)
        return False
    return find_adapter(obj) is not None or hasattr(obj, "__dlpack__")


def _without_reading(obj: Any, copy: bool | None, chunks: Any) -> Array | None:
    """Return the array of a source that is lazy already, or `None` for any other."""
    if isinstance(obj, da.Array):
        return obj
    if hasattr(type(obj), "to_dask_array"):
        return obj.to_dask_array()
    if hasattr(type(obj), "__dask_graph__") and isinstance(getattr(obj, "data", None), da.Array):
        return obj.data
    # A copy must not follow later changes to the file, so it has to be read now.
    if copy or not _is_stored(obj):
        return None
    layout = automatic(tuple(obj.shape), obj.dtype, "auto" if chunks is None else chunks)
    if isinstance(obj, np.memmap):
        return from_host(np.asarray(obj), layout)
    # Left to choose, Dask follows the chunks of the storage.
    wanted = "auto" if chunks is None and all(obj.shape) else layout
    return da.from_array(obj, wanted, name=False, meta=blank(len(obj.shape), obj.dtype))


def _is_stored(obj: Any) -> bool:
    """Tell whether `obj` reads slices on demand, as a data set of h5py or Zarr does."""
    if isinstance(obj, np.ndarray | np.generic):
        return isinstance(obj, np.memmap)
    return (
        isinstance(getattr(obj, "dtype", None), np.dtype)
        and all(hasattr(obj, member) for member in ("shape", "__getitem__"))
        # A pandas Series is in memory, and is indexed by label.
        and not hasattr(obj, "iloc")
        and not _is_foreign(obj)
    )


def lazy(x: Any) -> Array:
    """Return an operand as a Dask array: Dask's own functions take NumPy's and lists too."""
    return x if isinstance(x, da.Array) else asarray(x)


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    _check_device(device)
    return transfer_by_dlpack(x, adapter, None, copy)


def _count_to(n: int, chunks: Any) -> Array:
    return da.arange(n, chunks=automatic((n,), np.int64, chunks), dtype=np.int64)


def arange(
    start: Any,
    /,
    stop: Any = None,
    step: Any = 1,
    *,
    dtype: DType = None,
    device: Device = None,
    chunks: Any = "auto",
) -> Array:
    _check_device(device)
    if stop is None:
        start, stop = 0, start
    if all(isinstance(n, int | np.integer) for n in (start, stop, step)):
        start, stop, step = int(start), int(stop), int(step)
        dtype = np.dtype(int if dtype is None else dtype)
        if dtype.kind in "iu":
            return creation.exact_arange(
                compat, lambda n: _count_to(n, chunks), start, stop, step, dtype, None
            )
        length = len(range(start, stop, step))
    else:
        creation.check_ends(start, stop, step, dtype)
        length = max(0, math.ceil((stop - start) / step))
    values = _count_to(length, chunks) * float(step) + float(start)
    return values if dtype is None else values.astype(dtype)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType = None,
    device: Device = None,
    endpoint: bool = True,
    chunks: Any = "auto",
) -> Array:
    _check_device(device)
    if operator.index(num) < 0:
        raise ValueError(f"num cannot be negative, but is {num}.")
    nested.check_fits([start, stop][: min(num, 1 + endpoint)], dtype)
    start, stop = start * 1.0, stop * 1.0
    steps, intervals = _count_to(num, chunks), num - 1 if endpoint else num
    values = steps * ((stop - start) / max(intervals, 1)) + start
    if endpoint and num > 1:
        values = da.where(steps == intervals, stop, values)
    if dtype is None:
        return values
    return (da.floor(values) if np.dtype(dtype).kind in "iu" else values).astype(dtype)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType = None,
    device: Device = None,
    chunks: Any = "auto",
) -> Array:
    _check_device(device)
    shape = _shape((n_rows, n_rows if n_cols is None else n_cols))
    dtype = float if dtype is None else dtype
    return _by_diagonal(np.equal, automatic(shape, dtype, chunks), k).astype(dtype)


def tril(x: Array, /, *, k: int = 0) -> Array:
    return _triangle(np.less_equal, lazy(x), k)


def triu(x: Array, /, *, k: int = 0) -> Array:
    return _triangle(np.greater_equal, lazy(x), k)


def _triangle(keep: Any, x: Array, k: int) -> Array:
    if x.ndim < 2:
        raise ValueError(f"Expected matrices, not shape {x.shape}.")
    require_known("tril or triu", x, x.shape[-2:])
    mask = _by_diagonal(keep, x.chunks[-2:], k)
    return da.where(mask, x, np.zeros((), x.dtype))


def _by_diagonal(compare: Any, sides: Any, k: int) -> Array:
    """Compare the number of each element's diagonal with `k`, in a matrix with these chunks."""
    rows, columns = (_count_to(sum(side), (side,)) for side in sides)
    k = min(max(operator.index(k), -rows.size), columns.size)
    operands = (columns, "j", rows + k, "i")
    return da.blockwise(compare.outer, "ji", *operands, align_arrays=False, meta=blank(2, bool)).T


def _shape(shape: Any) -> tuple[int, ...]:
    sizes = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
    if any(n < 0 for n in sizes):
        raise ValueError(f"A shape has no negative sizes, but got {sizes}.")
    return sizes


def _filled(
    native: Any, shape: Any, dtype: DType, device: Device, chunks: Any, *fill: Any
) -> Array:
    # Dask cannot choose chunks for every empty shape, and accepts negative sizes.
    _check_device(device)
    shape, dtype = _shape(shape), np.dtype(dtype)
    return native(shape, *fill, dtype=dtype, chunks=automatic(shape, dtype, chunks))


def empty(shape: Any, *, dtype: DType = None, device: Device = None, chunks: Any = "auto") -> Array:
    return _filled(da.empty, shape, dtype, device, chunks)


def ones(shape: Any, *, dtype: DType = None, device: Device = None, chunks: Any = "auto") -> Array:
    return _filled(da.ones, shape, dtype, device, chunks)


def zeros(shape: Any, *, dtype: DType = None, device: Device = None, chunks: Any = "auto") -> Array:
    return _filled(da.zeros, shape, dtype, device, chunks)


def full(
    shape: Any,
    fill_value: Any,
    *,
    dtype: DType = None,
    device: Device = None,
    chunks: Any = "auto",
) -> Array:
    if isinstance(fill_value, da.Array):
        dtype = fill_value.dtype if dtype is None else dtype
        template = empty(shape, dtype=dtype, device=device, chunks=chunks)
        return full_like(template, fill_value)
    dtype = np.asarray(fill_value).dtype if dtype is None else dtype
    nested.check_fits(fill_value, dtype)
    return _filled(da.full, shape, dtype, device, chunks, fill_value)


def full_like(
    x: Array, /, fill_value: Any, *, dtype: DType = None, device: Device = None, chunks: Any = None
) -> Array:
    _check_device(device)
    x = lazy(x)
    dtype = x.dtype if dtype is None else dtype
    if isinstance(fill_value, da.Array):
        return da.where(da.ones_like(x, dtype=bool, chunks=chunks), *[fill_value.astype(dtype)] * 2)
    nested.check_fits(fill_value, dtype)
    return da.full_like(x, fill_value, dtype=dtype, chunks=chunks)


class Info(compat.__array_namespace_info__):  # type: ignore[misc]
    def devices(self) -> tuple[Device, ...]:
        return ("cpu",)
