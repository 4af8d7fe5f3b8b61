"""Calling the user's function so that it changes none of its caller's arrays."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any

from ctp._backends.lookup import borrower_of
from ctp._base import trees
from ctp._base.types import Array
from ctp._seam.adapter import Adapter
from ctp._seam.protection import Protection, Written, loans
from ctp._transforms.as_numpy import in_force
from ctp._transforms.carrying import Draws
from ctp._transforms.constants import is_constant
from ctp._transforms.reads import Reads


class Words:
    """The names that some functions use. They are searched for once, and only if needed."""

    #: A loop searches at each call. Past so many values, precautions cost less than going on.
    _LIMIT = 300

    def __init__(self, *roots: Any) -> None:
        self._roots = roots

    @cached_property
    def _found(self) -> Collection[str] | None:
        reads = Reads(self._roots, self._LIMIT)
        return reads.words if reads.is_complete else None

    def __call__(self, test: Callable[[str], bool]) -> bool:
        """Tell whether the test may hold for one of the words."""
        return self._found is None or any(map(test, self._found))


def _anything(test: Callable[[str], bool]) -> bool:
    return True


@contextmanager
def calling(adapter: Adapter | None, words: Words | None = None) -> Iterator["Caller"]:
    """Give the caller of a function, which may be called once or at each step of a loop.

    `words` tells what its code could do. A trace leaves that out, as its own cost is far greater
    than that of any precaution.
    """
    if adapter is None:
        yield Caller(None)
        return
    protection, owner = adapter.transforms.protection(words or _anything), borrower_of(adapter)
    with protection.watching(), nullcontext() if owner is adapter else in_force(owner, adapter):
        yield Caller(protection)


class Caller:
    def __init__(self, protection: Protection | None) -> None:
        self._protection = protection
        self._copies_all = protection is not None and protection.copies_first()
        #: The places of the arguments that the function was found to write to.
        self._written: set[int] = set()
        self._may_write: bool | None = None  # No cached_property: Dynamo cannot trace its lock.

    @property
    def is_idle(self) -> bool:
        """Whether the code cannot write to an array, and no call so far has tried to."""
        if self._copies_all or self._written:
            return False
        if self._may_write is None:
            self._may_write = self._protection is not None and self._protection.may_write()
        return not self._may_write

    def lend(self, x: Array) -> Array:
        """Return an array whose slices are protected without `call`, where that is free."""
        protection = self._protection
        return protection.lend(x, is_copy=False) if protection and self.is_idle else x

    def call(self, function: Callable[[Sequence[Array]], Any], arrays: Sequence[Array]) -> Any:
        """Return `function(arrays)`, a tree. If that would write to one, it gets a copy."""
        if (protection := self._protection) is None:
            return function(arrays)
        adapter, outer = protection.adapter, loans.current
        while True:
            copied = [self._copies_all or place in self._written for place in range(len(arrays))]
            own = [
                adapter.transforms.copy(x) if is_copy else x
                for x, is_copy in zip(arrays, copied, strict=True)
            ]
            lent = [protection.lend(x, is_copy=c) for x, c in zip(own, copied, strict=True)]
            loans.current = (*zip(lent, copied, strict=True), *outer)
            with Draws() as draws:
                try:
                    return _taken_back(protection, function(lent), lent, own)
                except Written as write:
                    places = [place for place, x in enumerate(lent) if x is write.argument]
                    if not places:
                        raise  # It is an argument of a transformation further out.
                    self._written.update(places)
                except Exception as error:
                    if all(copied) or not protection.reports_write(error):
                        raise
                    self._copies_all = True
                finally:
                    loans.current = outer
                draws.take_back()


def _taken_back(
    protection: Protection, result: Any, lent: Sequence[Array], own: Sequence[Array]
) -> Any:
    """Return the tree with ordinary arrays in place of those that were lent."""
    if not protection.lends_subclass:
        return result
    originals = dict(zip(map(id, lent), own, strict=True))
    leaves, structure = trees.flatten(result, is_constant)
    leaves = [originals[id(x)] if id(x) in originals else protection.take_back(x) for x in leaves]
    return trees.unflatten(structure, leaves)
