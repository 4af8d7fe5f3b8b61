"""Keeping a transformed function from changing the arrays that it is given."""

import copy
from contextlib import AbstractContextManager, nullcontext

import mlx.core as mx

from ctp import _adapter_api as api
from ctp._adapter_api import Array


def _is_view_of(x: Array, argument: Array) -> bool:
    return getattr(x, "_base", x) is argument  # Only under `ctp.patch` has an array a base.


_OPERATORS = api.Hooks([mx.array], api.rebinding(_is_view_of))


class MlxProtection(api.Protection):
    """A write gives new values to one array object, so the function gets objects of its own."""

    def lend(self, x: Array, *, is_copy: bool) -> Array:
        return copy.copy(x)

    def copies_first(self) -> bool:
        return False

    def watching(self) -> AbstractContextManager[object]:
        return _OPERATORS if self._uses((api.AUGMENTS,)) else nullcontext()
