"""Keeping the namespace a superset of Dask's: what lies outside the standard is left to Dask."""

import inspect
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any

import array_api_compat.dask.array as compat
import dask.array as da
import numpy as np

from ctp._adapter_api import Function
from ctp._adapter_api import dtypes as _dtypes

# Reading a dtype's name takes microseconds.
_NUMBERS = frozenset(map(np.dtype, _dtypes.STANDARD))


def keeping_native_calls(name: str, standard: Function) -> Function:
    """Wrap ctp's function, so that other arguments and other kinds of chunk still reach Dask's."""
    extension, _, member = name.rpartition(".")
    replaced = vars(getattr(compat, extension) if extension else compat).get(member)
    if replaced is None or replaced is standard:
        return standard
    own = vars(getattr(da, extension) if extension else da).get(member, replaced)

    @wraps(standard, updated=())
    def function(*args: Any, **kwargs: Any) -> Any:
        if not _accepts(standard, len(args), *kwargs):
            return own(*args, **kwargs)
        if any(map(_is_unusual, args)):
            return replaced(*args, **kwargs)
        return standard(*args, **kwargs)

    return function


@lru_cache(maxsize=1024)
def _accepts(function: Callable[..., Any], count: int, *keywords: str) -> bool:
    try:
        inspect.signature(function).bind(*range(count), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


def _is_unusual(x: Any) -> bool:
    """Tell whether `x` has chunks that are masked, sparse or on a GPU, or that hold no numbers."""
    return isinstance(x, da.Array) and not (
        (type(x._meta) is np.ndarray or isinstance(x._meta, np.generic))
        and (x.dtype in _NUMBERS or x.dtype.name in _dtypes.ALL)
    )
