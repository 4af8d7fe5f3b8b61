"""Trees: dicts, lists, tuples, named tuples and dataclasses, nested. All else is a leaf."""

from __future__ import annotations

import sys
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, TypeAlias

from ctp._base.errors import ShapeError
from ctp._base.sizes import MAX_RANK, too_deep

#: `None` for a leaf; else the class, the keys of a dict or the attributes of a dataclass, and the
#: children's structures. It is hashable.
Structure: TypeAlias = "tuple[type, tuple[Any, ...] | None, tuple[Structure, ...]] | None"
_CLASSES = (tuple, list, dict)
_ARRAY_PROTOCOLS = ("__array__", "__array_namespace__", "__dlpack__")


def is_container(obj: Any) -> bool:
    cls = type(obj)
    if cls is tuple or cls is list or cls is dict or cls is OrderedDict:
        return True
    if isinstance(obj, tuple):
        # PyTorch's results are a kind of named tuple that has `n_fields`.
        return hasattr(cls, "_make") or hasattr(cls, "n_fields")
    return is_dataclass(cls)


def is_dataclass(cls: Any) -> bool:
    """Tell whether this is a dataclass that is nothing else too, such as an array or an enum."""
    return (
        hasattr(cls, "__dataclass_fields__")
        and cls.__new__ is object.__new__
        and not any(hasattr(cls, name) for name in _ARRAY_PROTOCOLS)
    )


def _attributes(obj: Any) -> dict[str, Any]:
    """Return the fields of a dataclass, and what else `__post_init__` may have set."""
    names = [field.name for field in sys.modules["dataclasses"].fields(obj)]
    for name in sorted(getattr(obj, "__dict__", ())):
        if not isinstance(getattr(type(obj), name, None), cached_property):
            names.append(name)
    return {name: getattr(obj, name) for name in names if hasattr(obj, name)}


def flatten(tree: Any, is_leaf: Callable[[Any], bool] | None = None) -> tuple[list[Any], Structure]:
    """Return the leaves in order, and what `unflatten` needs to put them together again.

    `is_leaf` is asked about each dataclass, and may keep it whole.
    """
    leaves: list[Any] = []
    return leaves, _flatten(tree, leaves, is_leaf, 0)


def _flatten(tree: Any, leaves: list[Any], is_leaf: Any, depth: int) -> Structure:
    cls, keys = type(tree), None
    if cls is not tuple and cls is not list:
        if not is_container(tree) or (is_leaf and is_dataclass(cls) and is_leaf(tree)):
            leaves.append(tree)
            return None
        if not isinstance(tree, tuple):
            named = tree if isinstance(tree, dict) else _attributes(tree)
            keys, tree = tuple(named), named.values()
    if depth == MAX_RANK:
        raise too_deep()
    children: list[Structure] = []
    for child in tree:
        if isinstance(child, _CLASSES) or hasattr(child, "__dataclass_fields__"):
            children.append(_flatten(child, leaves, is_leaf, depth + 1))
        else:
            leaves.append(child)
            children.append(None)
    return cls, keys, tuple(children)


def unflatten(structure: Structure, leaves: Iterable[Any]) -> Any:
    return _unflatten(structure, iter(leaves))


def _unflatten(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    cls: Any
    cls, keys, children = structure
    items = [next(leaves) if child is None else _unflatten(child, leaves) for child in children]
    if keys is None:
        return cls._make(items) if hasattr(cls, "_make") else cls(items)
    if issubclass(cls, dict):
        return cls(zip(keys, items, strict=True))
    # Not through `__init__`, which would repeat its conversions, and check tracers or gradients.
    instance = object.__new__(cls)
    for key, item in zip(keys, items, strict=True):
        object.__setattr__(instance, key, item)
    return instance


def classes_in(structure: Structure) -> set[type]:
    if structure is None:
        return set()
    return {structure[0]}.union(*map(classes_in, structure[2]))


def structural(structure: Structure, *, is_inside: bool = False) -> list[bool]:
    """Tell of each leaf whether it only says where values lie, as a sparse matrix's indices do.

    Such a leaf is never differentiated, converted or updated with the values.
    """
    if structure is None:
        return [is_inside]
    cls, keys, children = structure
    names = getattr(cls, "_structural_fields", ())
    return [
        flag
        for key, child in zip(keys or [None] * len(children), children, strict=True)
        for flag in structural(child, is_inside=is_inside or key in names)
    ]


def leaves_like(
    structure: Structure, tree: Any, what: str, *, prefix: bool = False, optional: bool = False
) -> list[Any]:
    """Return the leaves of `tree` in the order of `structure`, which it must have.

    A list may stand for a tuple, and a dict's keys may come in another order. With `prefix`, a
    leaf of `tree` may stand for a whole branch, and is then repeated for each leaf of that. With
    `optional`, only `None` may, and a list may stand for an array.
    """
    if structure is None and (not is_container(tree) or (optional and type(tree) is list)):
        return [tree]
    if structure is not None:
        _, keys, children = structure
        if not is_container(tree):
            items = [tree] * len(children) if prefix or (optional and tree is None) else None
        elif isinstance(tree, (tuple, list)):
            items = list(tree) if keys is None and len(tree) == len(children) else None
        else:
            named = tree if isinstance(tree, dict) else _attributes(tree)
            fits = keys is not None and named.keys() == set(keys)
            items = [named[key] for key in keys or ()] if fits else None
        if items is not None:
            pairs = zip(children, items, strict=True)
            parts = (leaves_like(*pair, what, prefix=prefix, optional=optional) for pair in pairs)
            return [leaf for part in parts for leaf in part]
    raise ShapeError(
        f"{what} has {_outline(flatten(tree)[1])} where {_outline(structure)} is needed."
    )


def _outline(structure: Structure) -> str:
    if structure is None:
        return "one value"
    cls, keys, children = structure
    return f"a {cls.__name__} of {len(children) if keys is None else list(keys)}"
