"""Keeping the namespace a superset of Dask's: what lies outside the standard is left to Dask."""

import inspect
import pkgutil
from collections.abc import Callable
from functools import lru_cache
from types import ModuleType
from typing import Any

import dask.array as da
import numpy as np

from ctp import _dtypes
from ctp_adapters.numpy.adapter import NATIVE_DTYPES
from ctp_adapters.shared import bind

# Reading a dtype's name takes microseconds.
_NUMBERS = frozenset(NATIVE_DTYPES.values())


def keep_native_calls(module: ModuleType, base: ModuleType, native: ModuleType) -> None:
    """Wrap each function of `module` that replaces one of `base`, array-api-compat's module."""
    for name, function in list(vars(module).items()):
        replaced = vars(base).get(name)
        if callable(replaced) and function is not replaced and not name.startswith("_"):
            # By name, since some of Dask's functions do not pickle.
            compat = f"{base.__name__}:{name}"
            own = f"{native.__name__}:{name}" if name in vars(native) else compat
            setattr(module, name, bind(_choose, function, own, compat, like=function))


def _choose(
    standard: Callable[..., Any], own: str, compat: str, /, *args: Any, **kwargs: Any
) -> Any:
    if not _accepts(standard, len(args), *kwargs):
        return pkgutil.resolve_name(own)(*args, **kwargs)
    if any(map(_is_unusual, args)):
        return pkgutil.resolve_name(compat)(*args, **kwargs)
    return standard(*args, **kwargs)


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
