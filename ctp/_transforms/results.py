"""What a transformation may return: arrays that are nobody else's, and other values with none."""

import gc
from collections.abc import Collection, Sequence
from enum import Enum
from types import FunctionType, ModuleType
from typing import Any

from ctp._backends.backend import Backend
from ctp._backends.lookup import find_adapter
from ctp._base.errors import RefusedError
from ctp._transforms.carrying import Carried
from ctp._transforms.reads import PLAIN, adapter_if_array, is_library

_NO_HIDING = (type, ModuleType, Enum, Backend, Carried)


def hides_an_array(value: Any) -> bool:
    """Tell whether a value is an array, or refers to one in any way but through a global."""
    seen, pending = set(), [value]
    while pending:
        value = pending.pop()
        if type(value) in PLAIN or id(value) in seen or issubclass(type(value), _NO_HIDING):
            continue
        seen.add(id(value))
        if adapter_if_array(value) is not None or hasattr(type(value), "__array__"):
            return True
        if type(value) is not FunctionType:
            pending += gc.get_referents(value)
        elif not is_library(value):
            pending += [value.__closure__, value.__defaults__, value.__kwdefaults__]
    return False


def refuse_hidden_arrays(leaves: Sequence[Any], what: str, given: Collection[Any] = ()) -> None:
    """Refuse an object with an array inside, unless it is one of those that were `given`."""
    for leaf in leaves:
        if type(leaf) in PLAIN or find_adapter(leaf) is not None or any(leaf is x for x in given):
            continue
        if hides_an_array(leaf):
            raise RefusedError(
                f"{what} has an array inside a {type(leaf).__name__}, where a transformation "
                "cannot reach it. Put arrays in dicts, lists, tuples or dataclasses."
            )


def unshared(leaves: list[Any]) -> list[Any]:
    """Replace each array whose memory anything else may have by a copy, and return `leaves`.

    An array is known to be new only if `leaves` has the last reference to it.
    """
    for place in range(len(leaves)):
        if (adapter := find_adapter(leaves[place])) is not None:
            leaves[place] = adapter.transforms.unshared(leaves, place)
    return leaves
