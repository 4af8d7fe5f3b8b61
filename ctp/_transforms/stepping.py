"""The steps of a loop that runs in Python."""

from collections.abc import Callable, Sequence
from typing import Any

from ctp._backends.lookup import find_adapter
from ctp._base import trees
from ctp._base.errors import ShapeError
from ctp._base.types import Array
from ctp._transforms.calling import Caller
from ctp._transforms.loop_state import State
from ctp._transforms.operands import Operands
from ctp._transforms.results import unshared

#: Takes the state and `x`, and returns the new state and `y`.
Step = Callable[[Any, Any], Any]


def as_pair(result: Any) -> Any:
    if not (isinstance(result, (tuple, list)) and len(result) == 2):
        raise ShapeError(f"A step returns the pair (state, y), not a {type(result).__name__}.")
    return result


class Steps:
    """Runs each step with all its checks and precautions, until they are known to be idle.

    That is once a step has given a state that needed no conversion, if the code cannot write to an
    array. From then on it is enough that each state has the classes, shapes and dtypes of that one.
    """

    def __init__(self, carried: State, caller: Caller, step: Step) -> None:
        self._carried, self._caller, self._step = carried, caller, step
        self.tree = carried.tree(carried.start())
        self._fits: Callable[[Any], bool] | None = None

    @property
    def arrays(self) -> list[Array]:
        return self._carried.arrays_of(self.tree)

    def advance(self, x: Any) -> Any:
        """Take a step, and return its `y`."""
        if (fits := self._fits) is None:
            return self._advance_with_care(x)
        result = self._step(self.tree, x)
        if type(result) is tuple and len(result) == 2 and fits(result[0]):
            self.tree, y = result
            return y if y is None or hasattr(y, "shape") else _snapshot(y)
        arrays, y = self._carried.accept(self.arrays, *as_pair(result))
        self.tree, self._fits = self._carried.tree(arrays), None
        return y

    def _advance_with_care(self, x: Any) -> Any:
        carried, given = self._carried, Operands(x, self._carried.adapter)
        returned: list[Any] = []

        def step(tree: Any, slices: Sequence[Array]) -> Any:
            returned[:] = as_pair(self._step(tree, given.with_arrays(slices)))
            return tuple(returned)

        arrays, y = carried.step(self._caller, step, self.arrays, given.arrays)
        self.tree = carried.tree(arrays)
        if carried.adapter and self._caller.is_idle and not carried.narrows:
            fits = _test_for(self.tree)
            self._fits = fits if fits(returned[0]) else None
        return y

    def finish(self) -> Any:
        """Return the last state, which shares memory with nothing."""
        arrays, self.tree = self.arrays, None
        return self._carried.tree(unshared(arrays))

    def read(self, function: Callable[[Any], Any]) -> Any:
        """Call a function on the state, such as a loop's condition."""
        if self._fits is not None:
            return function(self.tree)
        return self._caller.call(lambda arrays: function(self._carried.tree(arrays)), self.arrays)


def _snapshot(tree: Any) -> Any:
    """Copy the containers, which a later step may change."""
    leaves, structure = trees.flatten(tree)
    return trees.unflatten(structure, leaves)


def _test_for(like: Any) -> Callable[[Any], bool]:
    """Return a quick test of whether a tree has the layout and the constants of this one."""
    cls = type(like)
    if find_adapter(like) is not None:
        shape, dtype = like.shape, like.dtype
        return lambda x: type(x) is cls and x.dtype == dtype and x.shape == shape
    if not trees.is_container(like):
        return lambda x: x is like
    if isinstance(like, (tuple, list)):
        tests = list(map(_test_for, like))

        def fits(tree: Any) -> bool:
            if type(tree) is not cls or len(tree) != len(tests):
                return False
            for test, x in zip(tests, tree):  # noqa: B905, SIM110, as both would double the time.
                if not test(x):
                    return False
            return True

        return fits
    leaves, structure = trees.flatten(like)
    test = _test_for(leaves)
    return lambda tree: (found := trees.flatten(tree))[1] == structure and test(found[0])
