"""The public generics: find the operands' backend, run the generic, translate its errors.

Each first tries the adapter's `Shortcuts`, written out in place: one more call, or a `suppress`,
would be a third of the microsecond that a generic may add to the native call.
"""

import builtins
import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

from ctp import _generics
from ctp._adapter import Adapter, Shortcuts
from ctp._backend import Backend, backend_on
from ctp._capabilities import lacking, require_capabilities, supports
from ctp._dispatch import ADAPTERS, SHORTCUTS, adapter_of, find_adapter, mixed
from ctp._errors import ArgumentError, BackendError, Error, RefusedError, ShapeError, summary
from ctp._literals import SCALARS
from ctp._selection import resolve
from ctp._transfer import is_array_like, to_backend
from ctp._types import Array, BackendKey, DType

#: Slice bounds up to here mean the same to every library.
_FAR = 2**30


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


def _alike(x: Any, y: Any) -> Shortcuts | None:
    """Return the shortcuts for operands that need no promotion and no check."""
    quick = SHORTCUTS.get(type(x))
    if quick is None:
        return None
    if type(y) is type(x):
        dtype = x.dtype
        if dtype == y.dtype and dtype in quick.plain:
            return quick if quick.same_device is None or quick.same_device(x, y) else None
    elif type(y) is float and -1e38 < y < 1e38 and x.dtype in quick.floating:
        return quick
    return None


def dtype(x: Array) -> str:
    """Return the name of the dtype of `x`, such as "float32"."""
    return adapter_of(x).dtype_name(x.dtype)


def shape(x: Array) -> tuple[Any, ...]:
    """Return the sizes of `x` as a plain tuple, with `None` for one that is not yet known."""
    if type(x) in SHORTCUTS:
        return tuple(x.shape)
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
    if not isinstance(order, str) or order.lower() not in ("c", "f", "auto"):
        raise ArgumentError(f"order= is 'c', 'f' or 'auto', not {order!r}.")
    target = resolve(backend)
    adapter = target._adapter
    if type(obj) in (*SCALARS, list, tuple) or isinstance(obj, bytes) or not is_array_like(obj):
        x = run(_generics.tensor_from, adapter, obj, dtype, target._device)
    else:
        x = to_backend(obj, backend, dtype=dtype)
    return x if order.lower() == "auto" else adapter.arrange(x, order.lower())


def to_array(x: Array, *, copy: bool | None = None, dtype: DType = None) -> Any:
    """Return `x` as a NumPy array on the host, or as a NumPy scalar at rank 0."""
    quick = SHORTCUTS.get(type(x))
    if quick is not None and copy is dtype is None and x.dtype in quick.plain and x.ndim:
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
    if quick is not None and type(dtype) is str and x.dtype in quick.plain:
        try:
            return quick.cast(x, quick.dtypes[dtype])
        except Exception:
            pass
    return run(_generics.as_dtype, ADAPTERS.get(type(x)) or adapter_of(x), x, dtype)


def reshape(x: Array, shape: int | Sequence[int], *, copy: bool | None = None) -> Array:
    """Return `x` in another shape, in row-major order. One size may be -1."""
    if copy is None and type(x) in SHORTCUTS and type(shape) is tuple:
        try:
            for n in shape:
                if type(n) is not int or n < -1 or (n < 0 and 0 in x.shape):
                    break
            else:
                return x.reshape(*shape) if shape else x.reshape(())
        except Exception:
            pass
    return run(_generics.reshape, ADAPTERS.get(type(x)) or adapter_of(x), x, shape, copy)


def transpose(x: Array, axes: Sequence[int] | None = None) -> Array:
    """Return `x` with its axes permuted; by default, reversed."""
    quick = SHORTCUTS.get(type(x))
    if quick is not None and axes is None:
        try:
            return quick.reverse_axes(x)
        except Exception:
            pass
    return run(_generics.transpose, ADAPTERS.get(type(x)) or adapter_of(x), x, axes)


def slice(x: Array, spec: Sequence[Any]) -> Array:
    """Slice each axis by a Python `slice`, `("all",)` or `("range", start, stop, step)`."""
    if type(x) in SHORTCUTS and type(spec) in (list, tuple) and len(spec) == x.ndim:
        try:
            for s in spec:
                if type(s) is not builtins.slice or s.step is not None:
                    break
                if not (-_FAR < (s.start or 0) < _FAR and -_FAR < (s.stop or 0) < _FAR):
                    break
            else:
                return x[tuple(spec)]
        except Exception:
            pass
    return run(_generics.slice, ADAPTERS.get(type(x)) or adapter_of(x), x, spec)


def add(x: Array, y: Array) -> Array:
    """Return `x + y`, broadcast and promoted alike on every backend."""
    if quick := _alike(x, y):
        try:
            return quick.add(x, y)
        except Exception:
            pass
    return run(_generics.add, _owner(x, y), x, y)


def mul(x: Array, y: Array) -> Array:
    """Return `x * y`, broadcast and promoted alike on every backend."""
    if quick := _alike(x, y):
        try:
            return quick.mul(x, y)
        except Exception:
            pass
    return run(_generics.mul, _owner(x, y), x, y)


def mm(a: Array, b: Array) -> Array:
    """Return the matrix product `a @ b`, for integers too."""
    if type(a) is type(b) and (quick := _alike(a, b)):
        try:
            return quick.mm(a, b)
        except Exception:
            pass
    return run(_generics.mm, _owner(a, b), a, b)
