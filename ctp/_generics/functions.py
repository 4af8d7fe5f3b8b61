"""The public generics: find the operands' backend, apply the rule, translate its errors."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from ctp._backends.backend import Backend, backend_on, lacking
from ctp._backends.lookup import adapter_of, find_adapter, mixed, no_array
from ctp._backends.selection import resolve
from ctp._base.errors import ArgumentError, BackendError, Error, ShapeError, summary
from ctp._base.types import Array, BackendKey, DType
from ctp._generics import rules
from ctp._portable.nested import ROWS, SCALARS
from ctp._transfer.moves import is_array_like, to_backend

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter


def run(generic: Callable[..., Any], adapter: Adapter, *arguments: Any) -> Any:
    """Call one of the `rules`, so that it raises only ctp's errors."""
    if not adapter.built_in and not Backend._evidence.supports(
        backend_on(adapter), generic.__name__
    ):
        raise lacking(backend_on(adapter), [generic.__name__])
    try:
        return generic(adapter, *arguments)
    except Error:
        raise
    except Exception as error:
        raise _translate(error, generic.__name__, adapter, arguments) from error


def _translate(error: Exception, name: str, adapter: Adapter, arguments: Sequence[Any]) -> Error:
    if problem := rules.mismatch(name, adapter, *arguments):
        return ShapeError(problem)
    backend = backend_on(adapter)
    arrays = [x for x in arguments[:2] if hasattr(x, "dtype") and find_adapter(x) is not None]
    dtypes = [adapter.dtypes.name(x.dtype) for x in arrays]
    for dtype in dtypes:
        if not Backend._evidence.supports(backend, name, dtype=dtype):
            return lacking(backend, [name], suffix=f" for {dtype}")
    operands = " and ".join(f"{d}{list(x.shape)}" for x, d in zip(arrays, dtypes, strict=True))
    return BackendError(
        f"{name} of {operands or 'data'} failed on {adapter.name} ({summary(error)})."
    )


def _owner(x: Any, y: Any) -> Adapter:
    """Return the adapter of two operands, one of which may be a Python scalar."""
    if type(y) in SCALARS:
        if type(x) in SCALARS:
            raise no_array()
        return adapter_of(x)
    adapter = adapter_of(y)
    if type(x) is not type(y) and type(x) not in SCALARS and adapter_of(x) is not adapter:
        raise mixed(adapter_of(x).name, adapter.name)
    return adapter


def dtype(x: Array) -> str:
    """Return the name of the dtype of `x`, such as "float32"."""
    return adapter_of(x).dtypes.name(x.dtype)


def shape(x: Array) -> tuple[Any, ...]:
    """Return the sizes of `x` as a plain tuple, with `None` for one that is not yet known."""
    return run(rules.shape, adapter_of(x), x)


def rank(x: Array) -> int:
    """Return the number of axes of `x`."""
    return len(shape(x))


def size(x: Array) -> int | None:
    """Return the number of elements of `x`, or `None` if it is not yet known."""
    sizes = shape(x)
    return None if None in sizes else math.prod(sizes)


def tensor(
    backend: BackendKey,
    obj: Any,
    *,
    dtype: DType = None,
    order: Literal["c", "f", "auto"] = "auto",
) -> Array:
    """Make an array of `backend`.

    Python scalars and nested sequences take the backend's default dtypes, and arrays follow
    `to_backend`. `order` is a hint for the layout in memory, "c" or "f", which NumPy and CuPy
    follow.
    """
    target = resolve(backend)
    adapter, device = target._adapter, target._device
    layout = order.lower() if isinstance(order, str) else None
    if layout not in ("c", "f", "auto"):
        raise ArgumentError(f"order= is 'c', 'f' or 'auto', not {order!r}.")
    if (
        type(obj) in ROWS
        or type(obj) in SCALARS
        or isinstance(obj, bytes)
        or not is_array_like(obj)
    ):
        x = run(rules.tensor_from, adapter, obj, dtype, device)
    else:
        x = to_backend(obj, backend, dtype=dtype)
    return x if layout == "auto" else adapter.arrays.arrange(x, layout)


def to_array(x: Array, *, copy: bool | None = None, dtype: DType = None) -> Any:
    """Return `x` as a NumPy array on the host, or as a NumPy scalar at rank 0.

    Python's numbers and lists, and data frames, count as NumPy's.
    """
    if (adapter := find_adapter(x)) is None:
        if copy is False and not is_array_like(x):
            raise ArgumentError("copy=False cannot be met: Python data has no memory to share.")
        x = to_backend(x, "numpy", copy=copy) if is_array_like(x) else tensor("numpy", x)
        adapter = adapter_of(x)
    return run(rules.to_array, adapter, x, dtype, copy)


def copy(x: Array) -> Array:
    """Return an array equal to `x` that no later write to `x` changes."""
    return run(rules.copy, adapter_of(x), x)


def as_dtype(x: Array, dtype: DType) -> Array:
    """Return a new array with the values of `x` converted to `dtype`.

    Floats are truncated towards zero to give integers. Complex to real is refused.
    """
    return run(rules.as_dtype, adapter_of(x), x, dtype)


def reshape(x: Array, shape: int | Sequence[int], *, copy: bool | None = None) -> Array:
    """Return `x` in another shape, in row-major order. One size may be -1."""
    return run(rules.reshape, adapter_of(x), x, shape, copy)


def transpose(x: Array, axes: Sequence[int] | None = None) -> Array:
    """Return `x` with its axes permuted; by default, reversed."""
    return run(rules.transpose, adapter_of(x), x, axes)


def slice(x: Array, spec: Sequence[Any]) -> Array:
    """Slice each axis by a Python `slice`, `("all",)` or `("range", start, stop, step)`.

    `spec` has one entry for each axis. Bounds and steps follow Python's rules.
    """
    return run(rules.slice, adapter_of(x), x, spec)


def add(x: Array, y: Array) -> Array:
    """Return `x + y`, broadcast and promoted alike on every backend."""
    return run(rules.add, _owner(x, y), x, y)


def mul(x: Array, y: Array) -> Array:
    """Return `x * y`, broadcast and promoted alike on every backend."""
    return run(rules.mul, _owner(x, y), x, y)


def mm(a: Array, b: Array) -> Array:
    """Return the matrix product `a @ b`, for integers too."""
    return run(rules.mm, _owner(a, b), a, b)
