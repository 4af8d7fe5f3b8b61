"""Where and when MLX runs an operation. A GPU refuses float64, and has no matrix factorisations."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np

from ctp._adapter_api import Device, DType, Function

CPU = mx.Device(mx.cpu)
DEVICES = (*(mx.Device(mx.gpu, i) for i in range(mx.device_count(mx.gpu))), CPU)
GPU_TYPE = "metal" if mx.metal.is_available() else "cuda"
#: Held while an array is evaluated, while it or its views change, and while the device is switched.
lock = threading.RLock()
_OPERATORS = frozenset(
    f"__{prefix}{name}__"
    for prefix in ("", "r")
    for name in (
        *("abs", "add", "mul", "neg", "pos", "pow", "sub", "truediv"),
        *("eq", "ge", "gt", "le", "lt", "ne"),
    )
)
#: The members of an array that compute nothing.
_METADATA = frozenset({"at", "device", "dtype", "itemsize", "nbytes", "ndim", "shape", "size"})


@contextmanager
def _switched(device: Device) -> Iterator[None]:
    # The default device is the whole process's. Two threads would each restore the other's.
    with lock, mx.stream(device):
        yield


def using(device: Device) -> AbstractContextManager[object]:
    """Return a context in which operations run on `device`."""
    return _switched(device) if len(DEVICES) > 1 else nullcontext()


def for_operands(operands: Sequence[Any]) -> AbstractContextManager[object]:
    return using(CPU) if len(DEVICES) > 1 and _any_float64(operands) else nullcontext()


def complex_on_cpu(function: Function) -> Function:
    """For a function that has no complex kernel on a GPU."""

    def routed(x: Any, /, **options: Any) -> Any:
        with using(CPU) if isinstance(x, mx.array) and x.dtype == mx.complex64 else nullcontext():
            return function(x, **options)

    return function if len(DEVICES) == 1 else routed


def has_float64() -> bool:
    """Tell whether operations can now use float64, which only the CPU has."""
    return mx.default_device() == mx.cpu


def for_scattering(*dtypes: DType) -> AbstractContextManager[object]:
    """Move to the CPU for 64-bit values, which a GPU cannot scatter."""
    wide = len(DEVICES) > 1 and any(dtype.size == 8 for dtype in dtypes)
    return using(CPU) if wide else nullcontext()


def on_device(device: Device, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Run every step of `function` on `device`, unless the call names another."""
    named = kwargs.get("device")
    # Only the CPU can read float64, even to narrow it for a GPU.
    with _switched(device if named is None else CPU if _any_float64(args) else named):
        return function(*args, **kwargs)


def by_dtype(cpu: Device, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Run `function` on the CPU if it is given a float64 array, or asked for one."""
    if _any_float64((*args, *kwargs.values())):
        return on_device(cpu, function, *args, **kwargs)
    return function(*args, **kwargs)


def _any_float64(values: Any) -> bool:
    for value in values:
        if isinstance(value, list | tuple):
            if value and isinstance(value[0], mx.array) and _any_float64(value):
                return True
        elif isinstance(value, mx.array):
            if value.dtype == mx.float64:
                return True
        elif isinstance(value, mx.Dtype):
            if value == mx.float64:
                return True
        elif value is float or (isinstance(value, np.ndarray) and value.dtype.name == "float64"):
            return True
    return False


def routed(function: Function) -> Function:
    """Send float64 to the CPU. Only a machine with a GPU pays for the check."""
    return function if len(DEVICES) == 1 else partial(by_dtype, CPU, function)


def routed_members(members: Mapping[str, Any]) -> dict[str, Any]:
    """Beside a GPU, return those members of a class or module that compute, routed."""
    return {
        name: _routed_member(member)
        for name, member in members.items()
        if len(DEVICES) > 1 and (name[0] != "_" or name in _OPERATORS) and name not in _METADATA
    }


def _routed_member(member: Any) -> Any:
    if isinstance(member, property):
        setter = member.fset and _routed_member(member.fset)
        return property(_routed_member(member.__get__), setter, doc=member.__doc__)

    def method(*args: Any, **kwargs: Any) -> Any:
        with for_operands((*args, *kwargs.values())):
            return member(*args, **kwargs)

    method.__name__, method.__doc__ = getattr(member, "__name__", "method"), member.__doc__
    return method
