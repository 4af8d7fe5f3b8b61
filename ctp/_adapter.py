"""The seam between the core and one array library."""

import math
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from ctp import _dtypes
from ctp._errors import DTypeError
from ctp._namespace import bind_to_device
from ctp._types import XP, Array, Device, DType, Place

if TYPE_CHECKING:
    from ctp._backend import Backend
    from ctp._shortcuts import Shortcuts


class Host(NamedTuple):
    """An array's values as a NumPy array, which is read-only unless writing to it is safe."""

    array: Any
    #: Whether `array` is a copy that nothing else refers to, and not the source's own memory.
    copied: bool = False


class Adapter:
    """What the core needs to know of a library, beyond its namespace.

    This class asks the Array API standard alone, and serves every backend from outside. Each
    built-in adapter overrides what its library does differently. Wherever a method takes a
    device, `None` stands for the library's default one.
    """

    #: Whether the generics may skip asking the probes first.
    built_in = False
    #: Whether a backend can be tied to one of several devices.
    has_devices = False
    #: Whether assigning to an array writes to its memory.
    writes_in_place = True
    #: Whether the library's arrays are NumPy's, so that every move into it is a host move.
    is_numpy = False
    #: Whether `adopt` takes arrays that are on an accelerator.
    imports_from_accelerators = False
    #: Whether `adopt` needs the elements in C order, with no gaps.
    imports_only_compact = False
    #: Defaults for the environment of a conformance run, so that it covers all that it can.
    conformance_environment: Mapping[str, str] = MappingProxyType({})
    #: How many elements `tabulate` makes at a time on a CPU, so that temporaries stay in cache.
    piece_size = 2**17
    #: The classes of the library's arrays.
    array_types: tuple[type, ...] = ()

    def __init__(self, name: str, namespace: XP, device_type: str = "cpu") -> None:
        self.name = name
        self.xp = namespace
        self._device_type = device_type
        #: The backend on each device that was asked for; under `None`, the one with no device.
        self.backends: dict[Place | None, Backend] = {}
        #: Set by a library whose own calls need no checks for plain input.
        self.shortcuts: Shortcuts | None = None
        self.dtypes: dict[str, DType] = {}
        for dtype in _dtypes.ALL:
            if (native := getattr(namespace, dtype, None)) is not None:
                self.dtypes[dtype] = native

    # The library

    def version(self) -> str:
        package = sys.modules.get(getattr(self.xp, "__name__", "").partition(".")[0])
        return str(getattr(self.xp, "__version__", getattr(package, "__version__", "unknown")))

    def check(self) -> None:
        """Raise, with the reason, unless the library can make an array here."""
        self.xp.asarray([0.0])

    def refusal(self, cls: type) -> str | None:
        """Say why instances of `cls` are refused, though they look like arrays."""
        return None

    def state(self) -> Hashable:
        """Return the library's settings that change what probes find."""
        return None

    def eagerly(self) -> AbstractContextManager[object]:
        """Return a context in which calls compute at once, even inside a transformation."""
        return nullcontext()

    def computing_on(self, device: Device) -> AbstractContextManager[object]:
        """Return a context in which operators run on `device`, if arrays do not decide that."""
        return nullcontext()

    def patches(self) -> Sequence[tuple[type, str, object]]:
        """Return what `ctp.patch` sets: a class, a member's name and its new value."""
        return ()

    def deviations(self) -> Sequence[Any]:
        """Return the official tests that are known to fail; see `ctp._deviations`."""
        return getattr(self.xp, "__ctp_deviations__", ())

    # Devices

    def _info(self) -> Any:
        info = getattr(self.xp, "__array_namespace_info__", None)
        return None if info is None else info()

    def bind(self, key: str, device: Device) -> XP:
        """Return the namespace whose creation functions default to `device`."""
        return bind_to_device(self.xp, key, device)

    def default_device(self) -> Device:
        info = self._info()
        return self.device_of(self.xp.asarray([0.0])) if info is None else info.default_device()

    def devices(self) -> Sequence[Device]:
        return [self.default_device()]

    def device_of(self, x: Array) -> Device:
        return getattr(x, "device", self._device_type)

    def is_on(self, x: Array, device: Device) -> bool:
        return self.device_of(x) == device

    def on_host(self, device: Device) -> bool:
        return self.place(device)[0] == "cpu"

    def same_device(self, x: Array, y: Array) -> bool:
        return self.device_of(x) == self.device_of(y)

    def place(self, device: Device) -> Place:
        return self._device_type, 0

    def single_device(self, device: Device) -> Device:
        """Return the first device of a placement that spans several."""
        return device

    def describe(self, device: Device) -> str:
        """Return the device's vendor and model, as far as they are known."""
        return str(device)

    # Dtypes and shapes

    def dtype(self, name: str, device: Device = None) -> DType:
        """Return the native dtype, or raise `DTypeError` if the device cannot hold it."""
        if name not in self.dtypes:
            raise self.cannot_hold(name)
        return self.dtypes[name]

    def dtype_on(self, name: str, x: Array) -> DType:
        """Like `dtype`, for the device that `x` is on."""
        return self.dtype(name, self.device_of(x))

    def cannot_hold(self, name: str, condition: str = "", remedy: str = "") -> DTypeError:
        """Return the error for a dtype that the library lacks, perhaps only under a condition."""
        narrower = {"complex128": "complex64", "int64": "int32", "uint64": "uint32"}
        other = "another dtype" if name == "float32" else f'dtype="{narrower.get(name, "float32")}"'
        way_out = f"{remedy}, or pass {other}" if remedy else f"Pass {other} to convert"
        return DTypeError(f"{self.name} cannot hold {name}{condition}. {way_out}.")

    def dtype_name(self, dtype: DType) -> str:
        """Return the name of a dtype, which may be a name already, or another library's."""
        name = _dtypes.spelling(dtype)
        if name in _dtypes.BITS:
            return name
        for name, native in self.dtypes.items():
            if type(native) is type(dtype) and native == dtype:
                return name
        raise _dtypes.unknown(dtype)

    def default_dtype(self, kind: str, device: Device = None) -> str:
        """Name the default "integral", "real floating" or "complex floating" dtype."""
        sample = {"integral": 0, "real floating": 0.0, "complex floating": 0j}[kind]
        return self.dtype_name(self.xp.asarray([sample], **_on(device)).dtype)

    def shape(self, x: Array) -> tuple[Any, ...]:
        return tuple(x.shape)

    # The generics

    def from_python(self, data: Any, dtype: str, device: Device) -> Array:
        """Make an array from a Python scalar or nested lists, whose values fit `dtype`."""
        return self.xp.asarray(data, dtype=self.dtype(dtype, device), **_on(device))

    def scalar_like(self, value: complex, dtype: str, x: Array) -> Array:
        """Make an array of rank 0 that can be combined with `x`."""
        return self.from_python(value, dtype, getattr(x, "device", None))

    def matmul(self, a: Array, b: Array) -> Array:
        """Multiply two arrays of one dtype, and keep that dtype."""
        return self.xp.matmul(a, b)

    def arrange(self, x: Array, order: str) -> Array:
        """Lay `x` out in "c" or "f" order, if the library lets callers choose."""
        return x

    def slice(self, x: Array, slices: tuple[Any, ...]) -> Array:
        """Index `x` with one slice per axis; each has its bounds in range."""
        return x[slices]

    # Generated arrays

    def fused(self, function: Callable[..., Array], static: int) -> Callable[..., Array]:
        """Compile `function` for fixed values of its first `static` arguments, if that pays."""
        return function

    def tabulate(
        self, elements: Callable[..., Array], shape: tuple[int, ...], dtype: str, device: Device
    ) -> Array:
        """Build an array from `elements(adapter, device, start, stop)`, parts of its flat form."""
        size = math.prod(shape)
        step = self.piece_size if self.on_host(device) else 2**24
        starts = range(0, max(size, 1), step)
        with self.computing_on(device):
            pieces = [elements(self, device, start, min(start + step, size)) for start in starts]
            return self.xp.reshape(self.xp.concat(pieces) if len(pieces) > 1 else pieces[0], shape)

    # Moving arrays

    def check_readable(self, x: Array) -> None:
        """Refuse an array whose values are gone."""

    def to_host(self, x: Array) -> Host:
        from ctp._host import view

        return view(x)

    def obstacle(self, host: Any, device: Device) -> str | None:
        """Say why an array of this library cannot share the memory of `host`, if it cannot."""
        if not self.on_host(device):
            return "the target is not in host memory"
        if not host.flags.writeable:
            return f"the memory is read-only, and {self.name}'s arrays are writable"
        if not (host.dtype.isnative and host.flags.aligned):
            return "the memory is byte-swapped or unaligned"
        size = host.itemsize
        for stride in host.strides:
            if stride < 0 or stride % size:
                return "the strides are negative, or not a whole number of elements"
        return None

    def share(self, host: Any, device: Device) -> Array:
        """Return an array on the memory of `host`, for which there is no obstacle."""
        return self._asarray(host, device)

    def _asarray(self, host: Any, device: Device, **options: Any) -> Array:
        name = _dtypes.numpy_name(host.dtype)
        x = self.xp.asarray(host, dtype=self.dtype(name, device), **_on(device), **options)
        if self.dtype_name(x.dtype) != name:
            raise self.cannot_hold(name)
        return x

    def share_strictly(self, host: Any, device: Device) -> Array:
        """Like `share`, but fail if the library would copy after all."""
        return (
            self.share(host, device) if self.built_in else self._asarray(host, device, copy=False)
        )

    def upload(self, host: Any, dtype: str, device: Device) -> Array:
        """Return an array with a copy of `host`, in any layout, converted to `dtype`."""
        from ctp._host import aligned_copy

        return self.share(aligned_copy(host, dtype), device)

    def move(self, x: Array, device: Device) -> Array:
        """Return a copy of one of the library's own arrays on another of its devices."""
        return self.xp.asarray(x, device=device, copy=True)

    def settled(self, x: Array) -> Array:
        """Return `x` once it no longer depends on memory, or a thread, that it came from."""
        return x

    def accelerator(self, x: Array) -> Place | None:
        """Return the accelerator from which DLPack can hand `x` over, if there is one."""
        return None

    def exporting(self, x: Array, *, copy: bool) -> AbstractContextManager[tuple[Array, bool]]:
        """Give `x` in a state that consumers read correctly, and whether that took a copy.

        With `copy`, the copy is compact. Only an adapter that reports accelerators is asked.
        """
        raise NotImplementedError

    def is_compact(self, x: Array) -> bool:
        return True

    def adopt(self, x: Any) -> Array:
        """Import `x` through DLPack, on the accelerator where it is, without a copy."""
        return self.xp.from_dlpack(x)


def _on(device: Device) -> dict[str, Device]:
    """Return the `device` keyword only if one is named: a partial backend may not take it."""
    return {} if device is None else {"device": device}
