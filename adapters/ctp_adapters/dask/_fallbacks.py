"""Keeping the namespace a superset of Dask's: what lies outside the standard is left to Dask."""

import inspect
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any

import array_api_compat.dask.array as compat
import dask.array as da
import numpy as np

from ctp._adapter_api import FUNCTIONS, Function, check_python_data
from ctp._adapter_api import dtypes as _dtypes
from ctp_adapters.dask._private import meta_of

# Reading a dtype's name takes microseconds.
_NUMBERS = frozenset(map(np.dtype, _dtypes.STANDARD))
#: The standard's names for Dask's parameters, other than a function's first.
_RENAMED = {
    **dict.fromkeys(("b", "rhs", "v", "y"), "x2"),
    "x": "x1",
    "ddof": "correction",
    "M": "n_cols",
    "reps": "repetitions",
}


def keeping_native_calls(name: str, standard: Function) -> Function:
    """Wrap ctp's function, so that it takes Dask's spellings, and leaves to Dask what it lacks."""
    extension, _, member = name.rpartition(".")
    replaced = vars(getattr(compat, extension) if extension else compat).get(member)
    if replaced is None or replaced is standard:
        return standard
    own = vars(getattr(da, extension) if extension else da).get(member, replaced)

    @wraps(standard, updated=())
    def function(*args: Any, **kwargs: Any) -> Any:
        if any(map(is_unusual, (*args, *kwargs.values()))):
            # The declaration is a method, so it takes one more argument.
            is_standard = _accepts(FUNCTIONS[name], len(args) + 1, *kwargs)
            fits_dask = not is_standard and _accepts(own, len(args), *kwargs)
            return (own if fits_dask else replaced)(*args, **kwargs)
        if _accepts(standard, len(args), *kwargs):
            return standard(*args, **kwargs)
        if (call := _respelled(standard, own, args, kwargs)) is None:
            for value in (*args, *kwargs.values()):
                check_python_data(value)
            return own(*args, **kwargs)
        args, kwargs, out = call
        return da.core.handle_out(out, standard(*args, **kwargs))

    return function


@lru_cache(maxsize=1024)
def _accepts(function: Callable[..., Any], count: int, *keywords: str) -> bool:
    try:
        inspect.signature(function).bind(*range(count), **dict.fromkeys(keywords))
    except (TypeError, ValueError):
        return False
    return True


def _respelled(
    standard: Function, own: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any], Any] | None:
    """Return the arguments with which `standard` means this call of `own`, and its `out`."""
    keywords = {key: value for key, value in kwargs.items() if key != "out"}
    if _accepts(standard, len(args), *keywords):
        return args, keywords, kwargs["out"]
    if not _accepts(own, len(args), *kwargs):
        return None
    theirs, ours = inspect.signature(own), inspect.signature(standard).parameters
    given = theirs.bind(*args, **kwargs).arguments
    out, keywords = given.pop("out", None), {}
    for position, (key, parameter) in enumerate(theirs.parameters.items()):
        value = given.get(key, parameter.default)
        name = _RENAMED.get(key, key) if position else next(iter(ours))
        if name not in ours or parameter.kind is parameter.VAR_POSITIONAL:
            if key in given:
                return None
        elif value is not None and value is not parameter.empty:
            keywords[name] = value
    leading = [name for name, p in ours.items() if p.kind is p.POSITIONAL_ONLY and name in keywords]
    args = tuple(map(keywords.pop, leading))
    return (args, keywords, out) if _accepts(standard, len(args), *keywords) else None


def is_unusual(x: Any) -> bool:
    """Tell whether `x` has chunks that are masked, sparse or on a GPU, or that hold no numbers."""
    return isinstance(x, da.Array) and not (
        (type(meta_of(x)) is np.ndarray or isinstance(meta_of(x), np.generic))
        and (x.dtype in _NUMBERS or x.dtype.name in _dtypes.ALL)
    )
