"""Objects that change when they are used, which are random generators, in compiled code.

Such an object goes in as an array of its state. Inside, a stand-in takes its place, and afterwards
the object catches up with what the stand-in did.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, Self

from ctp._base import trees
from ctp._base.errors import TraceError
from ctp._base.types import Array
from ctp._seam.adapter import Adapter
from ctp._seam.tracer import NeedsValues
from ctp._transforms.constants import is_constant
from ctp._transforms.operands import Scope, active, clock


class Carried:
    _lock: AbstractContextManager[Any]

    def __init__(self) -> None:
        self._made_at = clock()

    def _owner(self) -> Adapter:
        raise NotImplementedError

    def _can_enter_loop(self, adapter: Adapter | None) -> bool:
        """Tell whether this can catch up after a loop of that library's, here."""
        raise NotImplementedError

    def _is_stand_in(self) -> bool:
        raise NotImplementedError

    def _export(self) -> tuple[Array, Callable[[Array], Self]]:
        """Return the state, and a constant function that makes a stand-in from a state."""
        raise NotImplementedError

    def _close(self) -> int | Array:
        """End a stand-in's life. Return how far it went, or if that is not known, its state."""
        raise NotImplementedError

    def _catch_up(self, progress: int | Array) -> None:
        """Take over what `_close` gave for a stand-in."""
        raise NotImplementedError

    def _check_use(self) -> None:
        """Refuse to change inside a function that is traced once, and did not receive this."""
        for scope in active.scopes:
            if scope.began > self._made_at and not any(self is x for x in scope.received):
                if scope.kind == "jit":
                    raise TraceError(
                        "A function under ctp.jit drew from a generator that it closes over, and "
                        "would repeat those numbers. Pass the generator as an argument."
                    )
                if scope.kind == "blocks":
                    raise TraceError("Each chunk would get the same random numbers.")
                if scope.kind != "grad":
                    raise NeedsValues(f"ctp.{scope.kind} draws from a generator in a closure")


class Draws:
    """A context that notes the random numbers used in it, for a call that may be started again."""

    def __enter__(self) -> Self:
        #: By stream: its lock, and its counter before the first draw and after the last.
        self._used: dict[Any, tuple[Any, int, int]] = {}
        self._outer, active.draws = active.draws, (*active.draws, self)
        return self

    def __exit__(self, *exception: object) -> None:
        active.draws = self._outer

    def note(self, stream: Any, lock: Any, start: int) -> None:
        _, first, last = self._used.get(stream, (lock, start, start))
        # What lies before a draw of another thread's can never be used again.
        self._used[stream] = lock, first if last == start else start, stream.counter

    def take_back(self) -> None:
        """Let the next call draw the same numbers."""
        for stream, (lock, first, last) in self._used.items():
            with lock:
                if stream.counter == last:
                    stream.counter = first
                    for outer in self._outer:
                        outer._used[stream] = (*outer._used[stream][:2], first)


class SameDraws:
    """Lets each call of a function draw the numbers that the first one drew."""

    def __init__(self) -> None:
        self._first: Draws | None = None

    @contextmanager
    def call(self) -> Iterator[None]:
        if self._first is None:
            with Draws() as self._first:
                yield
            return
        with ExitStack() as stack:
            for stream, (lock, first, _) in sorted(
                self._first._used.items(), key=lambda p: id(p[0])
            ):
                stack.enter_context(lock)
                stack.callback(setattr, stream, "counter", stream.counter)
                stream.counter = first
            # To the calls around it, these draws are not new.
            stack.callback(setattr, active, "draws", active.draws)
            active.draws = ()
            yield


def carried_among(leaves: Sequence[Any]) -> list[Carried]:
    return list({id(x): x for x in leaves if isinstance(x, Carried)}.values())


def replaced(tree: Any, old: Sequence[Any], new: Sequence[Any]) -> Any:
    pairs = dict(zip(map(id, old), new, strict=True))
    leaves, structure = trees.flatten(tree, is_constant)
    return trees.unflatten(structure, [pairs.get(id(x), x) for x in leaves])


class _Place(tuple[int]):
    """Stands for the object of this number, in the constants and results of a compilation."""

    __slots__ = ()


def _filled(tree: Any, objects: Sequence[Carried]) -> Any:
    leaves, structure = trees.flatten(tree, is_constant)
    return trees.unflatten(structure, [objects[x[0]] if type(x) is _Place else x for x in leaves])


@contextmanager
def exported(objects: Sequence[Carried]) -> Iterator[tuple[list[Array], list[Any]]]:
    """Give the states and the makers of stand-ins. Meanwhile other threads wait."""
    with ExitStack() as stack:
        for x in sorted(objects, key=id):
            stack.enter_context(x._lock)
        pairs = [x._export() for x in objects]
        yield [state for state, _ in pairs], [make for _, make in pairs]


def call_with_states(compiled: Callable[..., Any], objects: Sequence[Carried], call: Any) -> Any:
    """Make a call through `compiled`, which is a compilation of `with_stand_ins`."""
    with exported(objects) as (states, makers):
        places = [_Place((i,)) for i in range(len(objects))]
        result, progress = compiled(states, makers, replaced(call, objects, places))
        for x, own in zip(objects, progress, strict=True):
            x._catch_up(own)
    return _filled(result, objects)


def with_stand_ins(
    function: Callable[..., Any], states: list[Array], makers: list[Any], call: Any
) -> tuple[Any, list[Any]]:
    stand_ins = [make(state) for make, state in zip(makers, states, strict=True)]
    args, kwargs = _filled(call, stand_ins)
    try:
        result = function(*args, **kwargs)
    finally:
        progress = [x._close() for x in stand_ins]
    result = replaced(result, stand_ins, [_Place((i,)) for i in range(len(stand_ins))])
    if carried_among(trees.flatten(result)[0]):
        raise TraceError(
            "A compiled function can return only the generators that it was given. Make or spawn "
            "others outside it."
        )
    return result, progress


def as_if_compiled(
    function: Callable[..., Any], received: Sequence[Carried], args: Any, kwargs: Any
) -> Any:
    """Call a function that is not traced here, under the rules that it would meet elsewhere."""
    outer = active.scopes
    active.scopes = (*outer, Scope("jit", clock(), received))
    try:
        return function(*args, **kwargs)
    finally:
        active.scopes = outer


@contextmanager
def without_draws() -> Iterator[None]:
    """Refuse the generators that exist already. On a worker they are copies, all in one state."""
    outer, active.scopes = active.scopes, (Scope("blocks", clock()),)
    try:
        yield
    finally:
        active.scopes = outer
