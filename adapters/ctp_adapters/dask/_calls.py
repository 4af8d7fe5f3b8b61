"""What surrounds every function of the standard, replaced or not.

Operands lose their empty chunks, unknown sizes are aligned, and no result is an operand itself:
Dask assigns by changing the array object, so a write to such a result would change the operand.
"""

import inspect
from collections.abc import Iterable, Iterator
from functools import update_wrapper
from types import FunctionType
from typing import Any

import array_api_compat.dask.array as compat
import dask.array as da
import numpy as np

from ctp._adapter_api import FUNCTIONS, SCALARS, Array, Device, Function, check_python_data
from ctp._portable.arguments import is_known
from ctp_adapters.dask import _chunks as chunks
from ctp_adapters.dask._alignment import broadcastable
from ctp_adapters.dask._creation import lazy
from ctp_adapters.dask._fallbacks import keeping_native_calls

_PLAIN = frozenset({*SCALARS, type(None)})
_PARAMETERS = {name: tuple(inspect.signature(f).parameters)[1:] for name, f in FUNCTIONS.items()}
#: These read no chunks, or have their own rule for when they return their argument.
_UNTOUCHED = {
    *("__array_namespace_info__", "asarray", "astype", "broadcast_shapes", "can_cast", "finfo"),
    *("from_dlpack", "iinfo", "isdtype", "result_type"),
}
_BROADCASTING = {"clip", "linalg.cross", "where"} | {
    name for name, names in _PARAMETERS.items() if names == ("x1", "x2") and "." not in name
} - {"matmul"}
#: These work chunk by chunk, so one layout among their operands can stay, empty chunks and all.
#: Dask's operators need that to combine the result with the operand.
_CHUNK_BY_CHUNK = {
    *_BROADCASTING,
    *("cumulative_prod", "cumulative_sum", "expand_dims", "moveaxis", "permute_dims"),
    *(name for name in FUNCTIONS if name.endswith("_like")),
    *(name for name, names in _PARAMETERS.items() if names == ("x",) or "keepdims" in names),
}


def around(name: str, function: Function) -> Function:
    """Return what the namespace has under `name`."""
    function = keeping_native_calls(name, function)
    function = function if name in _UNTOUCHED else prepared(name, function)
    return _taking_device(function) if "device" in _PARAMETERS[name] else function


def _taking_device(function: Function) -> Function:
    devices = None, *compat.__array_namespace_info__().devices()

    def call(*args: Any, device: Device = None, **kwargs: Any) -> Array:
        if device not in devices:
            raise ValueError(f"Dask has the device 'cpu', not {device!r}.")
        return function(*args, **kwargs)

    return call


def prepared(name: str, function: Function) -> Function:
    """Wrap a function that treats its operands as the standard's function `name` does."""
    broadcasts, chunk_by_chunk = name in _BROADCASTING, name in _CHUNK_BY_CHUNK

    def call(*args: Any, **kwargs: Any) -> Any:
        # `out` must stay the object that it is.
        out = {"out": kwargs.pop("out")} if "out" in kwargs else {}
        values = [*args, *kwargs.values()]
        arrays = list(_arrays_in(values))
        if any(map(chunks.has_empty, arrays)) and not (
            chunk_by_chunk and _one_layout(values if broadcasts else arrays)
        ):
            values = list(map(_tidied, values))
        if broadcasts and not all(is_known(*x.shape) for x in arrays):
            values = _aligned(values)
        keywords = dict(zip(kwargs, values[len(args) :], strict=True))
        result = function(*values[: len(args)], **keywords, **out)
        return result if out.get("out") is not None else _distinct(result, arrays)

    # Without a signature of its own, a function gets the standard's from the builder.
    if isinstance(function, FunctionType) and "args" not in inspect.signature(function).parameters:
        return update_wrapper(call, function)
    if hasattr(function, "outer"):  # Of a ufunc's members, Dask has only this one.
        vars(call)["outer"] = function.outer
    return call


def _arrays_in(values: Iterable[Any]) -> Iterator[Array]:
    for value in values:
        if isinstance(value, da.Array):
            yield value
        elif not _is_plain(value) and isinstance(value, list | tuple):
            check_python_data(value)
            yield from (x for x in value if isinstance(x, da.Array))


def _is_plain(value: Any) -> bool:
    """Tell quickly whether this is a number, an axis or a shape, as most arguments are."""
    return _PLAIN.issuperset(map(type, value)) if type(value) is tuple else type(value) in _PLAIN


def _is_operand(value: Any) -> bool:
    return isinstance(value, da.Array | np.ndarray | list)


def _one_layout(operands: Iterable[Any]) -> bool:
    layouts = {getattr(x, "chunks", () if np.isscalar(x) else None) for x in operands}
    # Beside a scalar, Dask repeats an axis of size 1 for each of its chunks.
    if not any(len(sizes) > 1 and not sum(sizes) > 1 for own in layouts for sizes in own or ()):
        layouts.discard(())
    return len(layouts) == 1


def _tidied(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)([chunks.tidy(x) if isinstance(x, da.Array) else x for x in value])
    return chunks.tidy(value) if isinstance(value, da.Array) else value


def _aligned(values: list[Any]) -> list[Any]:
    operands = iter(broadcastable(*[lazy(x) for x in values if _is_operand(x)]))
    return [next(operands) if _is_operand(x) else x for x in values]


def _distinct(result: Any, operands: list[Array]) -> Any:
    if type(result) in (list, tuple):
        return type(result)([_distinct(part, operands) for part in result])
    return result.copy() if any(result is x for x in operands) else result
