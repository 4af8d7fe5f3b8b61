"""The module objects that `ctp.namespace` returns."""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from ctp._types import XP, Device

API_VERSION = "2025.12"
EXTENSIONS = ("linalg", "fft")

_CREATION = (
    *("arange", "asarray", "empty", "empty_like", "eye", "from_dlpack", "full", "full_like"),
    *("linspace", "ones", "ones_like", "zeros", "zeros_like"),
)
_FFT_CREATION = ("fftfreq", "rfftfreq")


class NamespaceModule(ModuleType):
    """A superset of `base` that pickles, as a call to `ctp.namespace(key)`.

    It bears the library's own `__name__`, by which SciPy, scikit-learn and array-api-extra
    recognise a namespace. That is safe because no function has this module's globals.
    """

    def __init__(self, name: str, base: XP, key: str, native: XP = None) -> None:
        super().__init__(name, f"The Array API namespace of ctp's {key} backend.")
        members = vars(self)
        for source in (base,) if native is None else (native, base):
            members.update((k, v) for k, v in vars(source).items() if _is_inherited(k))
        members["__ctp_key__"] = key
        members["__ctp_parent__"] = None
        # Libraries create some of their attributes on first use.
        members["__getattr__"] = _fallback(base if native is None else native)

    def extend(self, extension: str, base: XP, native: XP = None) -> "NamespaceModule":
        """Attach and return `linalg` or `fft`."""
        module = NamespaceModule(f"{self.__name__}.{extension}", base, self.__ctp_key__, native)
        vars(module)["__ctp_parent__"] = self
        setattr(self, extension, module)
        return module

    def __reduce__(self) -> tuple[Any, ...]:
        if self.__ctp_parent__ is not None:
            return getattr, (self.__ctp_parent__, self.__name__.rpartition(".")[2])
        from ctp._dispatch import namespace

        return namespace, (self.__ctp_key__,)

    def __repr__(self) -> str:
        return f"<module {self.__name__!r} from ctp.namespace({self.__ctp_key__!r})>"


def _is_inherited(name: str) -> bool:
    return not name.startswith("__") or name.startswith(("__array", "__version"))


def _fallback(base: XP) -> Callable[[str], Any]:
    def lookup(name: str) -> Any:
        if not _is_inherited(name):
            raise AttributeError(f"namespace {base.__name__!r} has no attribute {name!r}")
        return getattr(base, name)

    return lookup


def bind_to_device(xp: NamespaceModule, key: str, device: Device) -> NamespaceModule:
    """Return a copy of `xp` whose creation functions default to `device`."""
    bound = NamespaceModule(xp.__name__, xp, key)
    for extension in EXTENSIONS:
        bound.extend(extension, getattr(xp, extension))
    vars(bound).update(_with_default_device(xp, _CREATION, device))
    vars(bound.fft).update(_with_default_device(xp.fft, _FFT_CREATION, device))
    vars(bound)["__array_namespace_info__"] = _BoundInfo(xp.__array_namespace_info__, device)
    return bound


def _with_default_device(xp: XP, names: tuple[str, ...], default: Device) -> Mapping[str, Any]:
    import functools

    def wrap(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function, updated=())
        def create(*args: Any, device: Device = None, **kwargs: Any) -> Any:
            return function(*args, device=default if device is None else device, **kwargs)

        return create

    return {name: wrap(getattr(xp, name)) for name in names}


class _BoundInfo:
    """The inspection namespace of a namespace with a default device of its own."""

    def __init__(self, info: Callable[[], Any], device: Device) -> None:
        self._info = info
        self._device = device

    def __call__(self) -> "_BoundInfo":
        return self

    def capabilities(self) -> dict[str, Any]:
        return self._info().capabilities()

    def default_device(self) -> Device:
        return self._device

    def default_dtypes(self, *, device: Device = None) -> dict[str, Any]:
        return self._info().default_dtypes(device=self._device if device is None else device)

    def devices(self) -> tuple[Device, ...]:
        return self._info().devices()

    def dtypes(self, *, device: Device = None, kind: Any = None) -> dict[str, Any]:
        return self._info().dtypes(device=self._device if device is None else device, kind=kind)
