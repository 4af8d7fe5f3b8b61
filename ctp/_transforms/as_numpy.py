"""NumPy's meaning for the arrays of an engine: its dtypes, and its error for a bad index.

JAX divides two int32 arrays in float32, and reads the last element for an index past the end.
PyTorch makes float32 arrays by default. While one of them computes for NumPy or CuPy, the user's
function gets a namespace, and operators, that first convert each operand as NumPy would.
"""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial, wraps
from typing import Any, cast

import numpy as np

from ctp._backends.lookup import find_adapter, lender_for
from ctp._base import dtypes as _dtypes
from ctp._base import trees
from ctp._base.errors import BoundsError
from ctp._base.hooks import Hooks
from ctp._base.types import XP, Array
from ctp._portable import operators
from ctp._portable.nested import SCALARS
from ctp._seam.adapter import Adapter
from ctp._seam.namespace import EXTENSIONS, NamespaceModule
from ctp._seam.standard import FUNCTIONS
from ctp._seam.tracer import Engine
from ctp._transfer.moves import transfer
from ctp._transforms.numpy_dtypes import CREATION, MOMENTS, common_dtype, new_dtype, promoted
from ctp._transforms.numpy_methods import METHODS

_ARITHMETIC = {
    **operators.ARITHMETIC,
    "matmul": "matmul",
    **{name: f"bitwise_{name}" for name in ("and", "or", "xor")},
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
}


@contextmanager
def in_force(owner: Adapter, lender: Adapter) -> Iterator[None]:
    """Give NumPy's meaning to operators, and let the owner's namespace take the lender's arrays."""
    with _operators(lender), _outside_namespaces(owner, lender):
        yield


@cache
def namespace_of(lender: Adapter) -> XP:
    """Return the namespace that `ctp.namespace` gives while `lender` computes for another."""
    xp = NamespaceModule(lender.xp.__name__, lender.name, lender.xp)
    for name in FUNCTIONS:
        extension, _, member = name.rpartition(".")
        module = getattr(xp, extension) if extension else xp
        setattr(module, member, _like_numpys(lender, name, getattr(module, member)))
    return xp


def _like_numpys(lender: Adapter, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def converted(*args: Any, **kwargs: Any) -> Any:
        leaves, structure = trees.flatten((args, kwargs))
        args, kwargs = trees.unflatten(structure, [_lenders(lender, x) for x in leaves])
        if name in CREATION:
            if kwargs.get("dtype") is None and (dtype := new_dtype(lender, name, args, kwargs)):
                kwargs["dtype"] = lender.dtypes.native(dtype)
        elif name == "result_type":
            return lender.dtypes.native(common_dtype(lender, args).name)
        elif name in ("take", "take_along_axis") and len(args) == 2:
            axis = kwargs.get("axis", None if name == "take" else -1)
            if axis is None or -args[0].ndim <= axis < args[0].ndim:
                length = int(np.prod(args[0].shape)) if axis is None else args[0].shape[axis]
                args = args[0], in_range(args[1], length)
        else:
            args = promoted(lender, name, args)
        return function(*args, **kwargs)

    return converted


def _lenders(lender: Adapter, value: Any) -> Any:
    """Return the lender's array or dtype for NumPy's, and any other value as it is."""
    is_dtype = isinstance(value, type) and issubclass(value, np.generic)
    if is_dtype or isinstance(value, np.dtype):
        name = np.dtype(value).name
        return lender.dtypes.native(name) if name in _dtypes.BITS else value
    owner = find_adapter(value)
    is_borrowers = owner is not None and owner is not lender and lender_for(owner) is lender
    return transfer(value, lender, lender.devices.default()) if is_borrowers else value


def in_range(index: Array, length: int) -> Array:
    """Return an index of the engine's. One that is out of range is an error, as on NumPy."""
    adapter = find_adapter(index)
    if adapter is None or adapter.dtypes.name(index.dtype) not in _dtypes.INTEGER:
        return index
    return engine_of(adapter).checked_index(index, length)


def engine_of(lender: Adapter) -> Engine:
    return cast(Engine, lender.transforms.tracer)


def _is_users(depth: int) -> bool:
    """Tell whether the user's code made a call. A library's code relies on its own rules."""
    module = sys._getframe(depth + 1).f_globals.get("__name__", "")
    libraries = ("array_api_compat", "ctp", "ctp_adapters", "jax", "torch")
    return module.partition(".")[0] not in libraries or module.startswith("ctp._transforms")


@cache
def _operators(lender: Adapter) -> Hooks:
    xp = namespace_of(lender)

    def binary(name: str, is_reflected: bool, native: Any, x: Array, other: Any, *rest: Any) -> Any:
        is_number = type(other) in SCALARS or find_adapter(other) is not None
        if rest or not (is_number and _is_users(2)):
            return native(x, other, *rest)
        return getattr(xp, name)(*((other, x) if is_reflected else (x, other)))

    def method(name: str, native: Any, x: Array, *args: Any, **kwargs: Any) -> Any:
        if not _is_users(2):
            return native(x, *args, **kwargs)
        try:
            inspect.signature(METHODS[name]).bind(xp, x, *args, **kwargs)
        except TypeError:  # An option such as `dtype=`, or PyTorch's `dim=`.
            (x,) = promoted(lender, name, (x,)) if name in MOMENTS else (x,)
            return native(x, *args, **kwargs)
        return METHODS[name](xp, x, *args, **kwargs)

    def getitem(native: Any, x: Array, key: Any) -> Any:
        return native(x, _checked_key(lender, x, key) if _is_users(2) else key)

    members: dict[str, Any] = {"__getitem__": getitem}
    members |= {name: partial(method, name) for name in METHODS}
    members |= {
        f"__{k}__": partial(binary, v, False)
        for k, v in (_ARITHMETIC | operators.COMPARISONS).items()
    }
    members |= {f"__r{k}__": partial(binary, v, True) for k, v in _ARITHMETIC.items()}
    return Hooks(engine_of(lender).array_classes(), members)


def _checked_key(lender: Adapter, x: Array, key: Any) -> tuple[Any, ...]:
    entries = [
        np.asarray(entry) if type(entry) is list and entry else entry
        for entry in (key if type(key) is tuple else (key,))
    ]
    axis = 0
    for place, entry in enumerate(entries):
        if axis >= x.ndim:
            break  # If there are too many entries, the engine reports it.
        if type(entry) is int or isinstance(entry, np.ndarray | np.integer):
            _check_on_host(np.asarray(entry), x.shape[axis])
        else:
            entries[place] = in_range(_lenders(lender, entry), x.shape[axis])
        axis += x.ndim - sum(map(_axes_taken, entries)) if entry is ... else _axes_taken(entry)
    return tuple(entries)


def _check_on_host(index: Any, length: int) -> None:
    if index.dtype.kind in "iu" and (bad := index[(index < -length) | (index >= length)]).size:
        raise BoundsError(f"Index {bad[0]} is out of range for an axis of size {length}.")


def _axes_taken(entry: Any) -> int:
    if entry is None or entry is ... or type(entry) is bool:
        return 0
    return entry.ndim if "bool" in str(getattr(entry, "dtype", "")) else 1


@cache
def _outside_namespaces(owner: Adapter, lender: Adapter) -> Hooks:
    """A function may use an `xp` from outside it. That passes the engine's arrays on."""
    engines = {id(owner.xp): ("", namespace_of(lender))}
    for name in EXTENSIONS:
        engines[id(getattr(owner.xp, name))] = f"{name}.", getattr(namespace_of(lender), name)

    def either(own: Any, lent: Any, /, *args: Any, **kwargs: Any) -> Any:
        leaves = trees.flatten((args, kwargs))[0]
        return (lent if any(find_adapter(x) is lender for x in leaves) else own)(*args, **kwargs)

    def attribute(native: Any, module: XP, name: str) -> Any:
        prefix, engine = engines.get(id(module), ("", None))
        found = native(module, name)
        if engine is None or prefix + name not in FUNCTIONS or not _is_users(2):
            return found
        return wraps(found)(partial(either, found, getattr(engine, name)))

    return Hooks([NamespaceModule], {"__getattribute__": attribute})
