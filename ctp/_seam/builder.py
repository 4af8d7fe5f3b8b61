"""Filling a namespace from an adapter's table, and making each function fit for help and pickle."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from inspect import CO_VARARGS, unwrap
from types import CodeType, FunctionType, MethodType
from typing import Any

from ctp._base.types import XP, Device
from ctp._seam.namespace import API_VERSION, NamespaceModule
from ctp._seam.standard import FUNCTIONS
from ctp._seam.table import Function, Row

#: Given a function's capability name and the function, returns the one to use instead.
Wrapper = Callable[[str, Function], Function]

_CREATION = (
    *("arange", "asarray", "empty", "empty_like", "eye", "from_dlpack", "full", "full_like"),
    *("linspace", "ones", "ones_like", "zeros", "zeros_like", "fft.fftfreq", "fft.rfftfreq"),
)
_SPECIFICATION = f"https://data-apis.org/array-api/{API_VERSION}/"


def build(
    adapter: Any,
    table: Mapping[str, Row],
    *,
    around: Wrapper = lambda name, function: function,
    keep: Callable[[Function], bool] = lambda function: False,
) -> None:
    """Complete `adapter.xp`. The order of the rows does not matter.

    `around` wraps every function of the standard, replaced or not. `keep` picks the library's
    objects that need no help from `_publish`, and must stay what they are.
    """
    # `linalg` repeats four functions of the main namespace.
    repeated = {f"linalg.{name}": row for name, row in table.items()}
    adapter.table = {name: repeated[name] for name in FUNCTIONS if name in repeated} | dict(table)
    for name, module, member in _places(adapter.xp):
        row = adapter.table.get(name)
        inherited: Any = getattr(module, member, None) if row else getattr(module, member)
        function = around(name, inherited if row is None else row.function)
        if not keep(function):
            doc = _docstring(name, row, inherited)
            function = _publish(function, adapter.name, name, doc)
            if hasattr(inherited, "nin"):
                # A ufunc that is replaced still has its `at`, `outer` and the like.
                vars(function).update(_members(inherited) | vars(function))
        setattr(module, member, function)


def bind_to_device(
    xp: NamespaceModule, key: str, device: Device, around: Wrapper = lambda name, function: function
) -> NamespaceModule:
    """Return a copy of `xp` whose creation functions default to `device`."""
    bound = NamespaceModule(xp.__name__, key, xp)
    for name, module, member in _places(bound):
        function = unbound = getattr(module, member)
        if name == "__array_namespace_info__":
            function = partial(_BoundInfo, function, device)
        elif name in _CREATION:
            function = partial(_create, function, device)
        if (function := around(name, function)) is not unbound:
            setattr(module, member, _publish(function, key, name, unbound.__doc__))
    return bound


def _places(xp: XP) -> Iterator[tuple[str, XP, str]]:
    """Yield each function's capability name, the module that holds it, and its name there."""
    for name in FUNCTIONS:
        extension, _, member = name.rpartition(".")
        yield name, getattr(xp, extension) if extension else xp, member


def _publish(function: Any, key: str, name: str, doc: str | None) -> Function:
    """Return a plain function that does what `function` does, under its public name."""
    published: Any
    if isinstance(function, FunctionType):
        # A copy, and not a wrapper, so that a call costs nothing more.
        published = FunctionType(
            function.__code__,
            function.__globals__,
            None,
            function.__defaults__,
            function.__closure__,
        )
        published.__kwdefaults__ = function.__kwdefaults__
        published.__annotations__ = function.__annotations__
        vars(published).update(vars(function))
    else:
        published = _calling(function)
    if _hides_parameters(published, FUNCTIONS[name]):
        # `inspect.signature` follows this, and leaves out the `self` of a bound method.
        vars(published).pop("__signature__", None)
        published.__wrapped__ = MethodType(FUNCTIONS[name], key)
    published.__name__ = name.rpartition(".")[2]
    published.__doc__ = doc
    # Pickle finds a function by these two. `ctp.Namespace` resolves the part in brackets.
    published.__module__, published.__qualname__ = "ctp", f"Namespace.<{key}>.{name}"
    return published


def _hides_parameters(function: Any, standard: Any) -> bool:
    """Tell whether `*args` or `**kwargs` stand for what the standard's signature names."""
    own = getattr(unwrap(function), "__code__", None)
    if own is None or own.co_flags & CO_VARARGS:
        return True
    return not set(_keywords(standard.__code__)) - {"self"} <= set(_keywords(own))


def _keywords(code: CodeType) -> tuple[str, ...]:
    return code.co_varnames[code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount]


def _calling(function: Any) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    if not isinstance(function, (partial, type)):
        vars(call).update(_members(function))
    return call


def _members(function: Any) -> dict[str, Any]:
    return {name: getattr(function, name, None) for name in dir(function) if name[0] != "_"}


def _docstring(name: str, row: Row | None, inherited: Any) -> str:
    parts = [f"`{name}` of the Array API standard: {_SPECIFICATION}"]
    if row is not None:
        parts.append(f"ctp's version is {row.route}. {row.reason}")
    if getattr(inherited, "__doc__", None):
        parts.append(f"The library's own documentation follows.\n\n{inherited.__doc__}")
    return "\n\n".join(parts)


def _create(
    function: Function, default: Device, /, *args: Any, device: Device = None, **kwargs: Any
) -> Any:
    return function(*args, device=default if device is None else device, **kwargs)


class _BoundInfo:
    """The inspection namespace of a namespace with a default device of its own."""

    def __init__(self, info: Callable[[], Any], device: Device) -> None:
        self._info = info()
        self._device = device

    def capabilities(self) -> dict[str, Any]:
        return self._info.capabilities()

    def default_device(self) -> Device:
        return self._device

    def default_dtypes(self, *, device: Device = None) -> dict[str, Any]:
        return self._info.default_dtypes(device=self._device if device is None else device)

    def devices(self) -> tuple[Device, ...]:
        return self._info.devices()

    def dtypes(self, *, device: Device = None, kind: Any = None) -> dict[str, Any]:
        return self._info.dtypes(device=self._device if device is None else device, kind=kind)
