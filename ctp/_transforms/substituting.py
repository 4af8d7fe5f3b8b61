"""Giving a function tracers in place of the arrays that it reads by name.

Those arrays then are inputs of the compiled code, so that a new one needs no new compilation. The
user's objects are not touched, as other threads may be using them. The trace runs on shallow copies
of the functions and objects that lead to such an array.
"""

import copy
import operator
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from ctp._base import trees
from ctp._base.types import Array
from ctp._seam.tracer import NeedsValues
from ctp._transforms.reads import Link, Node, Reads, cell_of, globals_of, is_library, package_of
from ctp._transforms.results import hides_an_array
from ctp._transforms.transformed import Transformed

_ABSENT = object()


def replaceable(reads: Reads, wanted: Callable[[Node], bool]) -> list[Node]:
    """Return those of the wanted arrays to which every way leads through what can be copied."""
    starts = [
        node
        for owner in reads.nodes
        for link, node in owner.links.items()
        if not _can_replace(owner.value, link)
    ]
    pinned = _reached(starts, lambda node: node.links.values())
    return [node for node in reads.nodes if node not in pinned and wanted(node)]


def _reached(starts: Iterable[Node], step: Callable[[Node], Iterable[Node]]) -> set[Node]:
    found, pending = set(), list(starts)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending.extend(step(node))
    return found


def _can_replace(owner: Any, link: Link) -> bool:
    cls = type(owner)
    if link.get not in (getattr, operator.getitem, cell_of, globals_of):
        return False
    if link.key == "_rules" and isinstance(owner, Transformed):
        return False  # A rule may be called after the trace has ended.
    if cls is FunctionType:
        return not is_library(owner)
    if cls in (CellType, MethodType, ModuleType, SimpleNamespace, defaultdict, partial):
        return True
    if trees.is_container(owner) or isinstance(owner, Transformed):
        return link.get is operator.getitem or not isinstance(owner, tuple)
    # Other classes may keep state where a copy would miss it, or release it when the copy dies.
    is_simple = cls.__new__ in (object.__new__, dict.__new__) and not hasattr(cls, "__del__")
    is_layer = callable(owner) and package_of(cls) in ("mlx", "torch")
    return is_simple and (is_layer or not is_library(cls))


class Substitution:
    """Copies of the roots of `reads`, which read `arrays` where those read `inputs`."""

    def __init__(self, reads: Reads, inputs: Sequence[Node], arrays: Sequence[Array]) -> None:
        owners: dict[Node, list[Node]] = defaultdict(list)
        for owner in reads.nodes:
            for node in owner.links.values():
                owners[node].append(owner)
        self._on_the_way = _reached(inputs, owners.__getitem__)
        self._copies: dict[Node, Any] = dict(zip(inputs, arrays, strict=True))
        #: For each dict, list and cell: the original, the copy, and what the copy held at first.
        self._stores: list[tuple[Any, Any, dict[Any, Any]]] = []
        self.roots = self._copy(reads.nodes[0])

    def _copy(self, node: Node) -> Any:
        if node not in self._on_the_way:
            return node.value
        if node not in self._copies:
            value = node.value
            if isinstance(value, tuple | MethodType | partial):
                parts = {link.key: self._copy(part) for link, part in node.links.items()}
                self._copies.setdefault(node, _rebuilt(value, parts))
            elif type(value) is FunctionType:
                self._function(node)
            else:
                self._fill(node, _shallow_copy(value))
        return self._copies[node]

    def _fill(self, node: Node, duplicate: Any) -> None:
        """Register a mutable copy before its parts, which may lead back to it."""
        self._copies[node] = duplicate
        for link, part in node.links.items():
            if link.key == "__dict__" and link.get is getattr:
                self._fill(part, vars(duplicate))
            elif part in self._on_the_way and link.get is operator.getitem:
                duplicate[link.key] = self._copy(part)
            elif part in self._on_the_way and link.get is getattr:
                object.__setattr__(duplicate, link.key, self._copy(part))
        if isinstance(duplicate, dict | list | CellType):
            self._stores.append((node.value, duplicate, _held(duplicate)))

    def _function(self, node: Node) -> None:
        function, namespace = node.value, node.value.__globals__
        cells, unfilled = list(function.__closure__ or ()), []
        for link, part in node.links.items():
            if part in self._on_the_way and link.get in (cell_of, globals_of):
                if part not in self._copies:
                    self._copies[part] = _shallow_copy(part.value)
                    unfilled.append(part)
                if link.get is cell_of:
                    cells[link.key] = self._copies[part]
                else:
                    namespace = self._copies[part]
        duplicate = FunctionType(
            function.__code__, namespace, function.__name__, function.__defaults__, tuple(cells)
        )
        duplicate.__kwdefaults__ = function.__kwdefaults__
        vars(duplicate).update(vars(function))
        self._fill(node, duplicate)
        for part in unfilled:
            self._fill(part, self._copies[part])

    def write_back(self) -> None:
        """Repeat on the originals what the function assigned, such as a counter.

        If it stored an array, that is a tracer, and only running it uncompiled gives its meaning.
        """
        changes = []
        for original, duplicate, before in self._stores:
            after = _held(duplicate)
            changed = {key: x for key, x in after.items() if before.get(key, _ABSENT) is not x}
            if before.keys() - after.keys() or (changed and isinstance(original, list)):
                raise NeedsValues("it changes a container from which it reads an array")
            if any(map(hides_an_array, changed.values())):
                raise NeedsValues("it stores an array in a variable or an attribute")
            changes.append((original, changed))
        for original, changed in changes:
            for key, value in changed.items():
                (setattr if type(original) is CellType else operator.setitem)(original, key, value)


def _held(store: Any) -> dict[Any, Any]:
    if type(store) is CellType:
        return {"cell_contents": store.cell_contents}
    return dict(store.items() if isinstance(store, dict) else enumerate(store))


def _rebuilt(value: Any, parts: dict[Any, Any]) -> Any:
    """Make an immutable value anew, from its parts by place or by attribute."""
    if isinstance(value, MethodType):
        return MethodType(parts["__func__"], parts["__self__"])
    if isinstance(value, partial):
        return partial(parts["func"], *parts["args"], **parts["keywords"])
    items = [parts[place] for place in range(len(value))]
    return getattr(type(value), "_make", type(value))(items)


def _shallow_copy(value: Any) -> Any:
    cls: Any = type(value)
    if cls is CellType:
        return CellType(value.cell_contents)
    if cls in (dict, list, OrderedDict, defaultdict, SimpleNamespace):
        return copy.copy(value)
    # Not `copy.copy`, which runs the hooks of pickling. They may drop attributes, or refuse.
    duplicate = cls.__new__(cls)
    if isinstance(value, dict):
        dict.update(duplicate, value)
    state = object.__getstate__(value) if cls is not ModuleType else vars(value)
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if attributes:
        vars(duplicate).update(attributes)
    for name, item in slots.items():
        object.__setattr__(duplicate, name, item)
    return duplicate
