"""Creation functions. Each also takes Dask's `chunks`; `_calls` sees to their `device`."""

import operator
from functools import partial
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
)
from ctp._portable import creation, nested
from ctp._portable.arguments import known
from ctp._portable.linalg import check_matrices
from ctp._portable.toolkit import as_option
from ctp_adapters.dask._adapter import adapter, xp
from ctp_adapters.dask._chunks import automatic, blank, from_host, tidy
from ctp_adapters.numpy._adapter import xp as numpy_xp


def asarray(
    obj: Any, /, *, dtype: DType = None, copy: bool | None = None, chunks: Any = None
) -> Array:
    check_python_data(obj)
    if dtype is not object and nested.holds(obj, da.Array):
        x = da.stack([tidy(asarray(part, dtype=dtype)) for part in obj])
    elif (x := _without_reading(obj, copy, chunks)) is not None:
        x = compat.asarray(x, dtype=dtype, copy=copy)
    elif _is_foreign(obj):
        x = transfer(obj, adapter, None, dtype, copy)
    elif copy is False:
        raise CopyError("copy=False, but dask needs a copy of data in memory. Pass copy=None.")
    else:
        is_converted = dtype is not None and isinstance(obj, np.ndarray)
        if is_converted and all(map(adapter.dtypes.knows, (obj.dtype, np.dtype(dtype)))):
            host_memory.check_conversion(obj, np.dtype(dtype).name)
        host = numpy_xp.asarray(obj, dtype=dtype, copy=True)
        host = host if host.dtype.isnative else host.astype(host.dtype.newbyteorder())
        return from_host(host, "auto" if chunks is None else chunks)
    return x if chunks is None else x.rechunk(chunks)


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


def _count_to(chunks: Any, n: int) -> Array:
    return da.arange(n, chunks=automatic((n,), np.int64, chunks), dtype=np.int64)


def arange(
    start: Any, /, stop: Any = None, step: Any = 1, *, dtype: DType = None, chunks: Any = "auto"
) -> Array:
    start, stop, step = map(as_option, (0, start, step) if stop is None else (start, stop, step))
    start, stop, step = (
        n.compute().item() if isinstance(n, da.Array) else n for n in (start, stop, step)
    )
    is_whole = all(isinstance(n, int) for n in (start, stop, step))
    dtype = np.dtype((int if is_whole else float) if dtype is None else dtype)
    length = creation.length_of_range(start, stop, step, dtype)
    count_to = partial(_count_to, chunks)
    if is_whole and dtype.kind in "iu":
        return creation.exact_arange(compat, count_to, start, stop, step, dtype, None)
    return (count_to(length) * float(step) + float(start)).astype(dtype)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DType = None,
    endpoint: bool = True,
    chunks: Any = "auto",
) -> Array:
    start, stop = as_option(start) * 1.0, as_option(stop) * 1.0
    dtype = np.result_type(start, stop) if dtype is None else np.dtype(dtype)
    count_to = partial(_count_to, chunks)
    return creation.linspace(xp, count_to, start, stop, num, dtype, endpoint=endpoint)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType = None,
    chunks: Any = "auto",
) -> Array:
    shape = _shape((n_rows, n_rows if n_cols is None else n_cols))
    dtype = float if dtype is None else dtype
    return _by_diagonal(np.equal, automatic(shape, dtype, chunks), k).astype(dtype)


def triangle(keep: Any, x: Array, /, *, k: int = 0) -> Array:
    """`tril` or `triu`."""
    check_matrices(x := lazy(x))
    known(x.shape[-2:], "tril or triu")
    mask = _by_diagonal(keep, x.chunks[-2:], k)
    return da.where(mask, x, np.zeros((), x.dtype))


def _by_diagonal(compare: Any, sides: Any, k: int) -> Array:
    """Compare the number of each element's diagonal with `k`, in a matrix with these chunks."""
    rows, columns = (_count_to((side,), sum(side)) for side in sides)
    k = min(max(operator.index(k), -rows.size), columns.size)
    operands = (columns, "j", rows + k, "i")
    return da.blockwise(compare.outer, "ji", *operands, align_arrays=False, meta=blank(2, bool)).T


def _shape(shape: Any) -> tuple[int, ...]:
    sizes = tuple(map(operator.index, shape if np.iterable(shape) else (shape,)))
    if any(n < 0 for n in sizes):
        raise ValueError(f"A shape has no negative sizes, but got {sizes}.")
    return sizes


def filled(native: Any, shape: Any, *, dtype: DType = None, chunks: Any = "auto") -> Array:
    """`empty`, `ones` or `zeros`."""
    shape, dtype = _shape(shape), np.dtype(dtype)
    return native(shape, dtype=dtype, chunks=automatic(shape, dtype, chunks))


empty = partial(filled, da.empty)


def full(shape: Any, fill_value: Any, *, dtype: DType = None, chunks: Any = "auto") -> Array:
    if isinstance(fill_value, da.Array):
        dtype = fill_value.dtype if dtype is None else dtype
        return full_like(empty(shape, dtype=dtype, chunks=chunks), fill_value)
    dtype = np.asarray(fill_value).dtype if dtype is None else dtype
    nested.check_fits(fill_value, dtype)
    return filled(partial(da.full, fill_value=fill_value), shape, dtype=dtype, chunks=chunks)


def full_like(x: Array, /, fill_value: Any, *, dtype: DType = None, chunks: Any = None) -> Array:
    x = lazy(x)
    dtype = x.dtype if dtype is None else dtype
    if isinstance(fill_value, da.Array):
        return da.where(da.ones_like(x, dtype=bool, chunks=chunks), *[fill_value.astype(dtype)] * 2)
    nested.check_fits(fill_value, dtype)
    return da.full_like(x, fill_value, dtype=dtype, chunks=chunks)


class Info(compat.__array_namespace_info__):  # type: ignore[misc]
    def devices(self) -> tuple[Device, ...]:
        return ("cpu",)
