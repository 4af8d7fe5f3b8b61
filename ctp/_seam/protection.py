"""Keeping a transformed function from changing the arrays that it is given.

On JAX, `x -= 1` binds the name `x` to a new array. It must do the same on every library, and an
argument that is never written to must not be copied. So each library lends the function its
arguments in a form that turns such a statement into `x = x - 1`, and that reports any other write
before it happens. The core then calls the function again, with a copy of that argument.
"""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import Any

from ctp._base.types import Array
from ctp._seam.part import Part

#: Among the words of some code: that it has a statement such as `x += 1`, or `x[0] = 1`.
AUGMENTS, STORES = "+=", "[]="
#: Tells whether a test may hold for one of the words of the function's code: its names, and those.
Words = Callable[[Callable[[str], bool]], bool]
#: The functions, methods and keywords of CuPy that write to an array.
_WRITERS = frozenset(
    {"out", "at", "copyto", "fill", "fill_diagonal", "partition", "place", "put", "put_along_axis"}
    | {"putmask", "scatter_add", "shuffle", "sort"}
)
_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")
_OPERATORS += ("and", "or", "xor", "lshift", "rshift")  # type: ignore[assignment]


class Written(BaseException):
    """The function was about to write to an argument. No handler of the user's may swallow this."""

    def __init__(self, argument: Array) -> None:
        self.argument = argument


class _Loans(threading.local):
    #: The arguments of the transformed functions that are running, each with whether it is a copy.
    current: tuple[tuple[Array, bool], ...] = ()


loans = _Loans()
#: Tells whether a write to the first array could change the second.
Overlap = Callable[[Array, Array], bool]


def rebinding(overlap: Overlap) -> dict[str, Callable[..., Any]]:
    """Return in-place operators, as for `Hooks`, that leave an argument or a view of one alone."""

    def augment(plain: Callable[[Any, Any], Any], native: Any, x: Array, other: Any) -> Any:
        is_lent = any(overlap(x, argument) for argument, _ in loans.current)
        return plain(x, other) if is_lent else native(x, other)

    return {
        f"__i{name}__": partial(augment, getattr(operator, f"__{name}__")) for name in _OPERATORS
    }


def announce_write(x: Array, overlap: Overlap) -> None:
    """Raise `Written` if a write to `x` would reach the caller of a transformed function."""
    for argument, is_copy in loans.current:
        if not is_copy and overlap(x, argument):
            raise Written(argument)


class Protection(Part):
    """Serves one call of a transformation, however often that calls the function.

    This one knows nothing of its library, and so copies whenever the code might write.
    """

    #: Whether `take_back` is needed.
    lends_subclass = False

    def __init__(self, adapter: Any, words: Words) -> None:
        super().__init__(adapter)
        self._words = words

    def _uses(self, wanted: Collection[str]) -> bool:
        return self._words(wanted.__contains__)

    def may_write(self) -> bool:
        """Tell whether the code has any word or statement that could write to an array."""
        return self._uses({AUGMENTS, STORES, *_WRITERS})

    def copies_first(self) -> bool:
        """Tell whether the function might write in a way that this cannot see coming."""
        return self._uses((AUGMENTS, STORES))

    def watching(self) -> AbstractContextManager[object]:
        """Return the context in which the function runs."""
        return nullcontext()

    def lend(self, x: Array, *, is_copy: bool) -> Array:
        """Return what the function gets in place of `x`."""
        return x

    def take_back(self, x: Array) -> Array:
        """Return an ordinary array for one that the function has made from its arguments."""
        return x

    def reports_write(self, error: Exception) -> bool:
        """Tell whether this is the library's refusal to write to some array that was lent."""
        return False


class ViewProtection(Protection):
    """For NumPy and CuPy, whose classes cannot be changed. They lend views.

    NumPy's are read-only. If the code has an in-place statement, the views are also of a subclass,
    which gives that statement its meaning.
    """

    def __init__(self, adapter: Any, words: Words) -> None:
        super().__init__(adapter, words)
        # `np.add.at` writes even to an array that is read-only.
        self.lends_subclass = self._uses((AUGMENTS, STORES, "at"))
        self._can_lock = self.adapter.memory.is_numpy

    def copies_first(self) -> bool:
        return not self._can_lock and self._uses(_WRITERS)

    def lend(self, x: Array, *, is_copy: bool) -> Array:
        if isinstance(x, self.adapter.library.scalar_types):
            return x
        cls: Any = type(x)
        view = x.view(type=_lent_class(cls, self.xp)) if self.lends_subclass else x.view()
        if self._can_lock and not is_copy:
            view.setflags(write=False)
        return view

    def take_back(self, x: Array) -> Array:
        # A copy, so that no loop builds a chain of views, each of which keeps the last alive.
        return x.view(type=type(x).__base__).copy("K") if hasattr(x, "_is_lent") else x

    def reports_write(self, error: Exception) -> bool:
        # Also of compiled code that asks for a writable buffer, whether it writes or not.
        refusals = ("read-only", "readonly", "writeable", "writable")
        return self._can_lock and any(word in str(error).lower() for word in refusals)


@cache
def _lent_class(base: Any, xp: Any) -> type:
    if hasattr(base, "_is_lent"):
        return base

    def overlap(x: Array, argument: Array) -> bool:
        return hasattr(argument, "_is_lent") and bool(xp.may_share_memory(x, argument))

    def method(function: Callable[..., Any], name: str) -> Callable[..., Any]:
        return lambda x, other: function(getattr(base, name), x, other)

    def setitem(x: Array, key: Any, value: Any) -> None:
        announce_write(x, overlap)
        base.__setitem__(x, key, value)

    def plain(x: Any) -> Any:
        return x.view(base) if hasattr(x, "_is_lent") else x

    def ufunc(_: Array, function: Any, way: str, *inputs: Any, **options: Any) -> Any:
        """What is computed from an argument is of the ordinary class again."""
        for target in inputs[:1] if way == "at" else options.get("out", ()):
            announce_write(target, overlap)
        options = {k: tuple(map(plain, v)) if k == "out" else plain(v) for k, v in options.items()}
        return getattr(function, way)(*map(plain, inputs), **options)

    members = {n: method(f, n) for n, f in rebinding(overlap).items() if hasattr(base, n)}
    members["__setitem__"] = setitem
    if xp.__name__ == "numpy":
        members["__array_ufunc__"] = ufunc
    return type(base.__name__, (base,), {**members, "_is_lent": True})
