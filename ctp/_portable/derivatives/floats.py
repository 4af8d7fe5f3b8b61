"""The floating arrays of a tree, which are what a derivative is about."""

from collections.abc import Sequence
from typing import Any

from ctp._backends.lookup import find_adapter
from ctp._base import dtypes as _dtypes
from ctp._base import trees
from ctp._base.errors import DTypeError, ShapeError
from ctp._base.types import Array
from ctp._portable.toolkit import Toolkit


class Outline:
    """A tree without its arrays, so that a rule that outlives a trace holds no tracer."""

    def __init__(self, kit: Toolkit, leaves: Sequence[Any], structure: trees.Structure) -> None:
        self._kit, self._structure = kit, structure
        dtypes = {i: x.dtype for i, x in enumerate(leaves) if find_adapter(x) is kit.adapter}
        self._floats = [i for i in dtypes if _dtypes.spelling(dtypes[i]) in _dtypes.FLOATING]
        self._others = [i for i in dtypes if i not in self._floats]
        self._leaves = [None if i in dtypes else x for i, x in enumerate(leaves)]

    @classmethod
    def split(cls, kit: Toolkit, tree: Any) -> tuple["Outline", list[Array], list[Array]]:
        """Return the outline of a tree, its floating arrays, and its other arrays."""
        leaves, structure = trees.flatten(tree)
        outline = cls(kit, leaves, structure)
        return outline, [leaves[i] for i in outline._floats], [leaves[i] for i in outline._others]

    def filled(self, floats: Sequence[Array], others: Sequence[Array]) -> Any:
        """Undo `split`."""
        arrays = dict(zip(self._floats + self._others, [*floats, *others], strict=True))
        return self._tree([arrays.get(i, x) for i, x in enumerate(self._leaves)])

    def derivatives(self, floats: Sequence[Any]) -> Any:
        """Return a tree like this one. It has 0 for a Python float, and `None` for other values."""
        given = dict(zip(self._floats, floats, strict=True))
        zeros = [0.0 if isinstance(x, (float, complex)) else None for x in self._leaves]
        return self._tree([given.get(i, zero) for i, zero in enumerate(zeros)])

    def read(self, tree: Any, floats: Sequence[Array], what: str) -> list[Array]:
        """Undo `derivatives`, and check the tree against `floats`. In it, `None` stands for 0."""
        if tree is None and self._floats:
            raise ShapeError(f"{what} is None.")
        leaves = trees.leaves_like(self._structure, tree, what, optional=True)
        pairs = zip(self._floats, floats, strict=True)
        return [_fitted(self._kit, leaves[i], like, what) for i, like in pairs]

    def _tree(self, leaves: Sequence[Any]) -> Any:
        return trees.unflatten(self._structure, leaves)


def _fitted(kit: Toolkit, value: Any, like: Array, what: str) -> Array:
    if value is None:
        return kit.xp.zeros_like(like)
    value, _ = kit.together(value, like)
    dtype = kit.dtype(like)
    if dtype not in _dtypes.COMPLEX and kit.common_dtype(value, like) in _dtypes.COMPLEX:
        raise DTypeError(f"{what} is complex, where an array of {dtype} needs a real one.")
    x = kit.converted(value, dtype, like)
    if kit.shape(x) != kit.shape(like):
        raise ShapeError(f"{what} has shape {kit.shape(x)} where {kit.shape(like)} is needed.")
    return x
