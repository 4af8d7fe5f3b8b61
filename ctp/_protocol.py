"""The public generics: find the operands' backend, run the generic, translate its errors.

Each first tries the adapter's `Shortcuts`, written out in place: one more call, or a `suppress`,
would be a third of the microsecond that a generic may add to the native call.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

from ctp import _generics
from ctp._adapter import Adapter
from ctp._backend import Backend, backend_on
from ctp._capabilities import lacking, require_capabilities, supports
from ctp._dispatch import ADAPTERS, SHORTCUTS, adapter_of, find_adapter, mixed
from ctp._errors import ArgumentError, BackendError, Error, RefusedError, ShapeError, summary
from ctp._literals import KINDS, ROWS, SCALARS, are_plain, innermost
from ctp._selection import resolve
from ctp._shortcuts import forward_slices
from ctp._transfer import is_array_like, to_backend
from ctp._types import Array, BackendKey, DType


def run(generic: Callable[..., Any], adapter: Adapter, *arguments: Any) -> Any:
    """Call one of `ctp._generics`, so that it raises only ctp's errors."""
    if not adapter.built_in:
        require_capabilities(backend_on(adapter), [generic.__name__])
    try:
        return generic(adapter, *arguments)
    except Error:
        raise
    except Exception as error:
        raise _translate(error, generic.__name__, adapter, arguments) from error


def _translate(error: Exception, name: str, adapter: Adapter, arguments: Sequence[Any]) -> Error:
    if problem := _generics.mismatch(name, adapter, *arguments):
        return ShapeError(problem)
    backend: Backend = backend_on(adapter)
    arrays = [x for x in arguments[:2] if hasattr(x, "dtype") and find_adapter(x) is not None]
    dtypes = [adapter.dtype_name(x.dtype) for x in arrays]
    for dtype in dtypes:
        if not supports(backend, name, dtype=dtype):
            return lacking(backend, [name], suffix=f" for {dtype}")
    operands = " and ".join(f"{d}{list(x.shape)}" for x, d in zip(arrays, dtypes, strict=True))
    return BackendError(
        f"{name} of {operands or 'data'} failed on {adapter.name} ({summary(error)})."
    )


def _owner(x: Any, y: Any) -> Adapter:
    """Return the adapter of two operands, one of which may be a Python scalar."""
    if type(y) in SCALARS:
        if type(x) in SCALARS:
            raise RefusedError("One operand must be an array. Make one with ctp.tensor.")
        return ADAPTERS.get(type(x)) or adapter_of(x)
    adapter = ADAPTERS.get(type(y)) or adapter_of(y)
    if type(x) is not type(y) and type(x) not in SCALARS and adapter_of(x) is not adapter:
        raise mixed(adapter_of(x).name, adapter.name)
    return adapter


def dtype(x: Array) -> str:
    """Return the name of the dtype of `x`, such as "float32"."""
    return adapter_of(x).dtype_name(x.dtype)


def shape(x: Array) -> tuple[Any, ...]:
    """Return the sizes of `x` as a plain tuple, with `None` for one that is not yet known."""
    if type(x) in SHORTCUTS:
        try:
            return ADAPTERS[type(x)].shape(x)
        except Exception:
            pass
    return run(_generics.shape, ADAPTERS.get(type(x)) or adapter_of(x), x)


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
    `to_backend`. `order` is a hint for the layout in memory.
    """
    target = resolve(backend)
    adapter, device = target._adapter, target._device
    quick = adapter.shortcuts
    if quick is not None and type(obj) in ROWS and type(order) is str and order == "auto":
        try:
            values = innermost(obj)
            if dtype is None:
                name = adapter.default_dtype(KINDS[type(values[0])], device)
            else:
                name = dtype if type(dtype) is str else adapter.dtype_name(dtype)
            if values and (dtype is None or name in quick.targets) and are_plain(values, name):
                return adapter.from_python(obj, name, device)
        except Exception:
            pass
    if not isinstance(order, str) or order.lower() not in ("c", "f", "auto"):
        raise ArgumentError(f"order= is 'c', 'f' or 'auto', not {order!r}.")
    if type(obj) in (*SCALARS, *ROWS) or isinstance(obj, bytes) or not is_array_like(obj):
        x = run(_generics.tensor_from, adapter, obj, dtype, device)
    else:
        x = to_backend(obj, backend, dtype=dtype)
    return x if order.lower() == "auto" else adapter.arrange(x, order.lower())


def to_array(x: Array, *, copy: bool | None = None, dtype: DType = None) -> Any:
    """Return `x` as a NumPy array on the host, or as a NumPy scalar at rank 0."""
    quick = SHORTCUTS.get(type(x))
    if quick and quick.view and copy is dtype is None and x.dtype in quick.known and x.ndim:
        try:
            return quick.view(x)
        except Exception:
            pass
    return run(_generics.to_array, ADAPTERS.get(type(x)) or adapter_of(x), x, dtype, copy)


def copy(x: Array) -> Array:
    """Return an array equal to `x` that no later write to `x` changes."""
    quick = SHORTCUTS.get(type(x))
    if quick is not None:
        try:
            return quick.copy(x)
        except Exception:
            pass
    return run(_generics.copy, ADAPTERS.get(type(x)) or adapter_of(x), x)


def as_dtype(x: Array, dtype: DType) -> Array:
    """Return a new array with the values of `x` converted to `dtype`."""
    quick = SHORTCUTS.get(type(x))
    if quick is not None and x.dtype in quick.real:
        try:
            name = dtype if type(dtype) is str else ADAPTERS[type(x)].dtype_name(dtype)
            return quick.cast(x, quick.targets[name])
        except Exception:
            pass
    return run(_generics.as_dtype, ADAPTERS.get(type(x)) or adapter_of(x), x, dtype)


def reshape(x: Array, shape: int | Sequence[int], *, copy: bool | None = None) -> Array:
    """Return `x` in another shape, in row-major order. One size may be -1."""
    quick = SHORTCUTS.get(type(x))
    if quick is not None and copy is None and type(shape) is tuple:
        try:
            for n in shape:
                if type(n) is not int or n < -1 or (n < 0 and 0 in x.shape):
                    break
            else:
                return quick.reshape(x, shape)
        except Exception:
            pass
    return run(_generics.reshape, ADAPTERS.get(type(x)) or adapter_of(x), x, shape, copy)


def transpose(x: Array, axes: Sequence[int] | None = None) -> Array:
    """Return `x` with its axes permuted; by default, reversed."""
    quick = SHORTCUTS.get(type(x))
    if quick is not None:
        try:
            if axes is None:
                return quick.reverse_axes(x)
            if type(axes) in ROWS and len(axes) == (rank := x.ndim):
                for axis in axes:
                    if type(axis) is not int or not -rank <= axis < rank:
                        break
                else:
                    return quick.permute(x, axes)  # Every library refuses a repeated axis.
        except Exception:
            pass
    return run(_generics.transpose, ADAPTERS.get(type(x)) or adapter_of(x), x, axes)


def slice(x: Array, spec: Sequence[Any]) -> Array:
    """Slice each axis by a Python `slice`, `("all",)` or `("range", start, stop, step)`."""
    if type(x) in SHORTCUTS and type(spec) in ROWS and len(spec) == x.ndim:
        try:
            if (slices := forward_slices(spec)) is not None:
                return x[slices]
        except Exception:
            pass
    return run(_generics.slice, ADAPTERS.get(type(x)) or adapter_of(x), x, spec)


def add(x: Array, y: Array) -> Array:
    """Return `x + y`, broadcast and promoted alike on every backend."""
    if type(x) is int or type(x) is float:
        x, y = y, x
    quick = SHORTCUTS.get(type(x))
    if quick is not None:
        try:
            if pair := quick.operands(x, y):
                return quick.add(*pair)
        except Exception:
            pass
    return run(_generics.add, _owner(x, y), x, y)


def mul(x: Array, y: Array) -> Array:
    """Return `x * y`, broadcast and promoted alike on every backend."""
    if type(x) is int or type(x) is float:
        x, y = y, x
    quick = SHORTCUTS.get(type(x))
    if quick is not None:
        try:
            if pair := quick.operands(x, y):
                return quick.mul(*pair)
        except Exception:
            pass
    return run(_generics.mul, _owner(x, y), x, y)


def mm(a: Array, b: Array) -> Array:
    """Return the matrix product `a @ b`, for integers too."""
    quick = SHORTCUTS.get(type(a))
    if quick is not None and type(a) is type(b):
        try:
            if pair := quick.operands(a, b):
                return quick.mm(*pair)
        except Exception:
            pass
    return run(_generics.mm, _owner(a, b), a, b)
