"""Checking, at each call, that what a compiled function read by name is still the same."""

import pickle
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ctp._base import trees
from ctp._base.errors import ConstantError, TracerMoveError
from ctp._seam.adapter import Adapter
from ctp._transforms.constants import key_of
from ctp._transforms.reads import PLAIN, Link, Node, Reads

#: Stands for a value that is not kept, since another may take its place.
_ANY = object()


class _Check(NamedTuple):
    """`get(values[owner], key)` must be `expected`, or else something that `accepts` takes."""

    owner: int
    get: Callable[[Any, Any], Any]
    key: Any
    expected: Any
    #: It is given the value, and the values that were read so far.
    accepts: Callable[[Any, list[Any]], bool]
    #: Where the value is put for later checks. Place 0 is for those that need not be kept.
    place: int
    name: str


class Watch:
    """The values that one trace has read. `inputs` are arrays that each call may replace."""

    def __init__(self, reads: Reads, inputs: Sequence[Node], adapter: Adapter) -> None:
        places = {node: place for place, node in enumerate(reads.nodes, 1)}
        self._inputs = [places[node] for node in inputs]
        self.has_inputs = bool(inputs)
        self._assigned = reads.names.assigned
        self._checks: list[_Check] = []
        # A node is free if another value may take its place. It is then read anew at each call.
        free, found = set[Node](), set(reads.nodes[:1])
        for owner in reads.nodes:
            add = partial(self._add, places[owner])
            for question in owner.questions:
                answer = question.get(owner.value, question.key)
                add(question, answer, partial(_equals, answer), 0, owner.name)
            if owner not in inputs and _has_contents(owner, adapter):
                add(Link(_contents, owner.adapter), _ANY, _same_contents(owner), 0, owner.name)
            for link, node in owner.links.items():
                place, is_first = places[node], node not in found
                found.add(node)
                if is_first and (node in inputs or _is_replaceable(node, link)):
                    free.add(node)
                    add(link, _ANY, partial(_has_type, type(node.value)), place, node.name)
                elif node in free:  # Two ways led to one value, and must go on doing so.
                    add(link, _ANY, partial(_is_at, place), 0, node.name)
                elif not (link.is_fixed or (type(owner.value) is tuple and owner not in free)):
                    add(link, node.value, partial(_is_equal_constant, node.value), 0, node.name)
        self._values = [None, *(None if node in free else node.value for node in reads.nodes)]
        #: The name of what the last failing check read.
        self.changed = ""

    def _add(self, owner: int, link: Link, *rest: Any) -> None:
        self._checks.append(_Check(owner, link.get, link.key, *rest))

    def current(self) -> list[Any] | None:
        """Return the arrays that are the inputs now, or `None` if anything else has changed."""
        values = self._values.copy()
        try:
            for owner, get, key, expected, accepts, place, name in self._checks:  # noqa: B007
                if (value := get(values[owner], key)) is not expected:
                    if not accepts(value, values):
                        break
                    values[place] = value
            else:
                return [values[place] for place in self._inputs] if self._inputs else []
        except Exception:
            pass  # It was deleted, or has become something else.
        self.changed = name
        return None

    def overlook_side_effects(self) -> None:
        """After the trace, stop watching what the function itself has changed, such as a counter.

        Each trace would otherwise undo all others. What was `None` may be a cache that the function
        has filled, and is watched from the next trace on.
        """
        values, kept = self._values.copy(), []
        for check in self._checks:
            if values[check.owner] is None:
                continue  # Its owner is no longer watched.
            try:
                value = check.get(values[check.owner], check.key)
                holds = value is check.expected or check.accepts(value, values)
            except Exception:
                value, holds = None, False
            if holds or check.place in self._inputs or not self._is_side_effect(check):
                values[check.place] = value
                kept.append(check)
        self._checks = kept

    def _is_side_effect(self, check: _Check) -> bool:
        """Tell whether the function could have made this change, and not only another thread."""
        if check.expected is None or isinstance(check.key, frozenset):
            return False
        return check.name in self._assigned or not check.name.isidentifier() or not check.key

    def keep_only_caches(self) -> None:
        """What runs uncompiled is always right. It is tried again only if it fills a cache."""
        self._checks = [
            check
            for check in self._checks
            if check.place or check.expected is None or isinstance(check.key, frozenset)
        ]


def _is_replaceable(node: Node, link: Link) -> bool:
    """Tell whether the value is a container, for which one with the same contents will do."""
    is_container = trees.is_container(node.value) or link.key == "__dict__"
    return is_container and not link.is_fixed


def _equals(expected: Any, value: Any, values: list[Any]) -> bool:
    return bool(value == expected)


def _has_type(cls: type, value: Any, values: list[Any]) -> bool:
    return type(value) is cls


def _is_at(place: int, value: Any, values: list[Any]) -> bool:
    return value is values[place]


def _is_equal_constant(expected: Any, value: Any, values: list[Any]) -> bool:
    is_plain = type(expected) in PLAIN or isinstance(expected, np.generic)
    try:
        return is_plain and key_of(value) == key_of(expected)
    except ConstantError:
        return False


def _has_contents(node: Node, adapter: Adapter) -> bool:
    """Tell whether a write to the value, which keeps its identity, would go unseen."""
    if node.adapter is None or isinstance(node.value, np.generic):
        return node.is_data
    tracer = node.adapter.transforms.tracer
    if tracer is None:
        return node.adapter.memory.writes_in_place
    return not (node.adapter is adapter and tracer.sees_writes)


def _contents(value: Any, adapter: Adapter | None) -> Any:
    if adapter is not None:
        value = adapter.memory.to_host(value).array
    elif hasattr(value, "to_numpy"):
        return _contents(np.asarray(value), None), repr(getattr(value, "columns", None))
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.dtype, value.shape, value.tobytes("A"), value.flags.f_contiguous
    return frozenset(value) if isinstance(value, set) else pickle.dumps(value)


def _same_contents(node: Node) -> Callable[[Any, list[Any]], bool]:
    try:
        return partial(_equals, _contents(node.value, node.adapter))
    except TracerMoveError:
        return partial(_equals, _ANY)  # It belongs to a library's own trace, and never comes back.
