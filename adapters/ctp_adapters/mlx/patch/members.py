"""What `ctp.patch("mlx")` sets on MLX's classes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import mlx.core as mx
import numpy as np

import ctp
from ctp._adapter_api import XP, Array, Device, DType
from ctp_adapters.mlx import _buffer_slot as buffer_slot
from ctp_adapters.mlx import _corrections as corrections
from ctp_adapters.mlx import _streams as streams
from ctp_adapters.mlx._adapter import adapter, xp
from ctp_adapters.mlx._methods import reduce_array
from ctp_adapters.mlx._streams import lock
from ctp_adapters.mlx.patch import aliases, buffers, indexing, operators, threads, views


def _array_namespace(x: Array, /, *, api_version: str | None = None) -> XP:
    threads.share_streams()
    return ctp.namespace(x, api_version=api_version)


#: The `device` of a float64 array beside a GPU. It acts as the CPU, yet equals every device:
#: memory is unified, and scikit-learn refuses to combine arrays whose devices differ.
_UNIFIED = mx.Device(mx.cpu)


def _device(x: Array) -> Device:
    several = len(streams.DEVICES) > 1
    return _UNIFIED if several and x.dtype == mx.float64 else adapter.devices.of(x)


def _to_device(x: Array, device: Device, /, *, stream: Any = None) -> Array:
    # Memory is unified, so there is only the dtype to check.
    adapter.dtypes.native(adapter.dtypes.name(x.dtype), device)
    return x


#: NumPy's functions behind the operators, and the namespace's of the same name.
_OPERATORS = {getattr(np, f.__name__): f for f, _ in corrections.OPERATORS.values()}


def _array_ufunc(x: Array, ufunc: Any, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
    """Make `numpy_array * x` an MLX array, and leave every other NumPy call as it was.

    `__array_priority__` alone would have MLX cast NumPy's operand, and would rebind `n += x`.
    """
    if method == "__call__" and not kwargs and ufunc in _OPERATORS:
        operands = [xp.asarray(v) if isinstance(v, list | tuple) else v for v in inputs]
        return _OPERATORS[ufunc](*operands)
    if any(isinstance(out, mx.array) for out in kwargs.get("out", ())):
        return NotImplemented

    def on_host(value: Any) -> Any:
        return ctp.to_backend(value, "numpy") if isinstance(value, mx.array) else value

    return getattr(ufunc, method)(
        *map(on_host, inputs), **{k: on_host(v) for k, v in kwargs.items()}
    )


_get, _set = streams.routed(indexing.get), streams.routed(indexing.set)


def _getitem(x: Array, /, *key: Any) -> Array:
    # With a star: CPython 3.13.0 caches a plain `__getitem__`, and may go on calling it after the
    # patch is undone.
    threads.share_streams()
    return _get(x, *key)


def _setitem(x: Array, key: Any, value: Any, /) -> None:
    _set(x, key, value)


_export = threads.one_at_a_time(mx.array.__dlpack__)


def _dlpack(
    x: Array,
    /,
    *,
    stream: Any = None,
    max_version: Any = None,
    dl_device: Any = None,
    copy: bool | None = None,
) -> Any:
    # Only for the signature: a newer Python reads MLX's as `(*args, **kwargs)`.
    return _export(x, stream=stream, max_version=max_version, dl_device=dl_device, copy=copy)


def _equality(cls: type, *comparable: type) -> list[tuple[type, str, object]]:
    """MLX raises when a dtype or device is compared with None."""
    native = cls.__eq__

    def equal(this: Any, other: Any, /) -> bool:
        if type(other) is cls and (this is _UNIFIED or other is _UNIFIED):
            return True
        return isinstance(other, (cls, *comparable)) and native(this, other)  # type: ignore[call-arg]

    return [(cls, "__eq__", equal), (cls, "__ne__", lambda this, other, /: not equal(this, other))]


# Pickles name only public functions, and load with no patch in force.


def _reduce_dtype(dtype: DType, protocol: int, /) -> tuple[Any, ...]:
    return getattr, (xp, adapter.dtypes.name(dtype))


def _reduce_device(device: Device, protocol: int, /) -> tuple[Any, ...]:
    kind, index = adapter.devices.place(device)
    return getattr, (ctp.default_backend(prefer=f"mlx:{kind}:{index}"), "device")


def _copy(x: Array, /) -> Array:
    return xp.asarray(x, copy=True)


_native_buffer = getattr(mx.array, "__buffer__", None)


def _buffer(x: Array, flags: int, /) -> memoryview:
    lent = buffers.lend(x)
    return _native_buffer(x, flags) if lent is None else memoryview(lent)  # type: ignore[misc]


def _settable(name: str) -> property:
    """Let `x.real = value` write to `x`, as `x.real[...] = value` does."""
    read = views.MEMBERS[name].fget

    def write(x: Array, value: Any) -> None:
        if name == "imag" and not xp.isdtype(x.dtype, "complex floating"):
            raise ctp.DTypeError("A real array has no imaginary part to set.")
        _set(read(x), ..., value)

    return property(read, write)


_ARRAY = {
    "__array_namespace__": _array_namespace,
    "__array_priority__": 100,
    "__array_ufunc__": _array_ufunc,
    "__dlpack__": _dlpack,
    "__getitem__": _getitem,
    "__iter__": indexing.rows,
    "__reduce_ex__": reduce_array,
    "__setitem__": _setitem,
    "_base": property(aliases.base_of),
    "copy": _copy,
    "device": property(_device),
    "to_device": _to_device,
    **{name: threads.one_at_a_time(getattr(mx.array, name)) for name in threads.EVALUATING_METHODS},
    **({"__buffer__": _buffer} if _native_buffer else {}),
    **operators.MEMBERS,
    **views.MEMBERS,
    "imag": _settable("imag"),
    "real": _settable("real"),
    "view": views.view,
}
_ARRAY |= streams.routed_members(vars(mx.array) | corrections.MEMBERS | _ARRAY)


@contextmanager
def beyond_classes() -> Iterator[None]:
    """Make, and then undo, the changes that are no member of a class."""
    with lock, ExitStack() as undo:
        undo.enter_context(buffer_slot.asking(buffers.lend))
        for name in threads.EVALUATING_FUNCTIONS:
            undo.callback(setattr, mx, name, native := getattr(mx, name))
            setattr(mx, name, threads.one_at_a_time(native))
        for part in (aliases, threads):
            part.start()
            undo.callback(part.stop)
        changes = undo.pop_all()
    try:
        yield
    finally:
        with lock:
            changes.close()


CORRECTIONS = [(mx.array, name, member) for name, member in corrections.MEMBERS.items()]
MEMBERS: list[tuple[type, str, object]] = [
    *((mx.array, name, member) for name, member in _ARRAY.items()),
    *_equality(mx.Dtype),
    (mx.Dtype, "__reduce_ex__", _reduce_dtype),
    *_equality(mx.Device, mx.DeviceType),
    # MLX hashes a device by identity, though equal ones are different objects.
    (mx.Device, "__hash__", lambda device, /: 0),
    (mx.Device, "__reduce_ex__", _reduce_device),
]
