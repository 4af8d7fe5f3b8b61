"""Refusing at once what could never fit in memory, and would only hang or kill the process."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import Any

from ctp._base.errors import ShapeError, SizeError

MAX_RANK = 64
#: For a device, or a host, whose memory is not known.
_ASSUMED_MEMORY = 2**40
#: A Python number, and a pointer to it in each of two lists.
_BYTES_PER_ITEM = 40


def _host_memory() -> int:
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, OSError, ValueError):
        return _ASSUMED_MEMORY


_HOST_MEMORY = _host_memory()


def check_memory(size: int, what: str, *, on_host: bool = True) -> None:
    """Refuse `size` bytes if the machine does not have so many."""
    limit = _HOST_MEMORY if on_host else _ASSUMED_MEMORY
    if size > limit:
        raise SizeError(
            f"{what} needs {size >> 30:,} GiB, and the limit is {limit >> 30:,} GiB. "
            "Work in parts, or on Dask."
        )


def check_python_data(obj: Any, *, unpacks_arrays: bool = False) -> None:
    """Refuse nested sequences that are too deep or too large, judging by each first item.

    Any other item either has the same lengths or is ragged, which a reader then finds early.
    `unpacks_arrays` says that the reader turns an array inside into Python numbers too.
    """
    count, depth = 1, 0
    while (cls := type(obj)) is not float and cls is not int:
        if cls is not list and cls is not tuple and not _is_other_sequence(obj):
            break
        depth += 1
        if depth > MAX_RANK:
            raise too_deep()
        # `len` of a range fails from 2**63 on.
        length = -((obj.start - obj.stop) // obj.step) if cls is range else len(obj)
        if length <= 0:
            break
        count, obj = count * length, obj[0]
    if unpacks_arrays and cls is not float and isinstance(getattr(obj, "shape", None), tuple):
        count *= math.prod(n for n in obj.shape if type(n) is int)
    if count > 2**20:
        check_memory(count * _BYTES_PER_ITEM, f"Python data with {count:,} elements")


def _is_other_sequence(obj: Any) -> bool:
    return isinstance(obj, Sequence) and not isinstance(obj, (str, bytes, memoryview))


def too_deep() -> ShapeError:
    return ShapeError(f"The input is nested more than {MAX_RANK} deep.")
