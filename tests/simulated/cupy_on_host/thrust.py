"""Thrust's sorts, along the last axis of compact memory. NumPy does them."""

import sys
from typing import Any

import numpy as np

from cupy_on_host.pointers import view

#: CuPy asks this of the module.
available = True


def install() -> None:
    sys.modules["cupy.cuda.thrust"] = sys.modules[__name__]


def sort(dtype: Any, data: int, keys: int, shape: Any, descending: bool = False) -> None:
    _only_ascending(descending)
    view(data, dtype, shape).sort(kind="stable")


def argsort(
    dtype: Any, indices: int, data: int, keys: int, shape: Any, descending: bool = False
) -> None:
    _only_ascending(descending)
    view(indices, np.intp, shape)[...] = view(data, dtype, shape).argsort(kind="stable")


def _only_ascending(descending: bool) -> None:
    if descending:
        raise NotImplementedError("The stand-in has no descending sort.")
