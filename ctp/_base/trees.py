"""Trees: dicts, lists, tuples and named tuples, nested. Anything else in them is a leaf."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from ctp._base.errors import ShapeError
from ctp._base.sizes import MAX_RANK, too_deep

#: `None` for a leaf; else the class, a dict's keys, and the children's structures. It is hashable.
Structure: TypeAlias = "tuple[type, tuple[Any, ...] | None, tuple[Structure, ...]] | None"
_CLASSES = (tuple, list, dict)


def is_container(obj: Any) -> bool:
    cls = type(obj)
    if cls is tuple or cls is list or cls is dict or cls is OrderedDict:
        return True
    # PyTorch's results are a kind of named tuple that has `n_fields`.
    return isinstance(obj, tuple) and (hasattr(cls, "_make") or hasattr(cls, "n_fields"))


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    """Return the leaves in order, and what `unflatten` needs to put them together again."""
    if not is_container(tree):
        return [tree], None
    leaves: list[Any] = []
    return leaves, _flatten(tree, leaves, 0)


def _flatten(tree: Any, leaves: list[Any], depth: int) -> Structure:
    if depth == MAX_RANK:
        raise too_deep()
    children: list[Structure] = []
    keys = tuple(tree) if isinstance(tree, dict) else None
    for child in tree if keys is None else tree.values():
        if isinstance(child, _CLASSES) and is_container(child):
            children.append(_flatten(child, leaves, depth + 1))
        else:
            leaves.append(child)
            children.append(None)
    return type(tree), keys, tuple(children)


def unflatten(structure: Structure, leaves: Iterable[Any]) -> Any:
    return _unflatten(structure, iter(leaves))


def _unflatten(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    cls: Any
    cls, keys, children = structure
    items = [next(leaves) if child is None else _unflatten(child, leaves) for child in children]
    if keys is not None:
        return cls(zip(keys, items, strict=True))
    return cls._make(items) if hasattr(cls, "_make") else cls(items)


def leaves_like(structure: Structure, tree: Any, what: str, *, prefix: bool = False) -> list[Any]:
    """Return the leaves of `tree` in the order of `structure`, which it must have.

    A list may stand for a tuple, and a dict's keys may come in another order. With `prefix`, a
    leaf of `tree` may stand for a whole branch, and is then repeated for each leaf of that.
    """
    if structure is None and not is_container(tree):
        return [tree]
    if structure is not None:
        _, keys, children = structure
        if not is_container(tree):
            items = [tree] * len(children) if prefix else None
        elif isinstance(tree, dict):
            items = (
                [tree[key] for key in keys]
                if keys is not None and tree.keys() == set(keys)
                else None
            )
        else:
            items = list(tree) if keys is None and len(tree) == len(children) else None
        if items is not None:
            pairs = zip(children, items, strict=True)
            return [leaf for pair in pairs for leaf in leaves_like(*pair, what, prefix=prefix)]
    raise ShapeError(
        f"{what} has {_outline(flatten(tree)[1])} where {_outline(structure)} is needed."
    )


def _outline(structure: Structure) -> str:
    if structure is None:
        return "one value"
    cls, keys, children = structure
    return f"a {cls.__name__} of {len(children) if keys is None else list(keys)}"
