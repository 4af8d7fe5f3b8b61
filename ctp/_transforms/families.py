"""Lists of generators, as `spawn` gives them, that `vmap` maps over."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ctp._base import trees
from ctp._base.types import Array
from ctp._seam.adapter import Adapter
from ctp._seam.tracer import NeedsValues
from ctp._transforms.carrying import Carried, carried_among, exported


class Families:
    """Each list goes in as one array of states, and one stand-in draws for all of its members."""

    def __init__(self, families: Sequence[Sequence[Carried]]) -> None:
        self._families = families
        self._makers: list[Callable[[Array], Carried]] = []
        self._progress: list[int | Array] = []

    @contextmanager
    def entering(self, adapter: Adapter) -> Iterator[list[Array]]:
        members = [x for family in self._families for x in family]
        if len(carried_among(members)) < len(members) or any(
            x._owner() is not adapter for x in members
        ):
            raise NeedsValues("it maps over a generator twice, or over another backend's")
        with exported(members) as (states, makers):
            stacks, start = [], 0
            for end in [len(self._families[0]) * (i + 1) for i in range(len(self._families))]:
                if len({make.args for make in makers[start:end]}) > 1:
                    raise NeedsValues("it maps over generators of several algorithms")
                stacks.append(adapter.xp.stack(states[start:end]))
                self._makers.append(makers[start])
                start = end
            yield stacks

    def with_stand_ins(self, function: Callable[[Any], Any], states: Sequence[Array]) -> Any:
        stand_ins = [make(state) for make, state in zip(self._makers, states, strict=True)]
        try:
            result = function(stand_ins)
        finally:
            self._progress = [x._close() for x in stand_ins]
        if any(x is y for x in trees.flatten(result)[0] for y in stand_ins):
            raise NeedsValues("it returns a generator over which it maps")
        return result

    def last_states(self) -> list[Array]:
        """Return the states of the stand-ins whose progress only the device knows."""
        return [x for x in self._progress if not isinstance(x, int)]

    def catch_up(self, last_states: Sequence[Array]) -> None:
        stacks = iter(last_states)
        for family, progress in zip(self._families, self._progress, strict=True):
            rows = [progress] * len(family) if isinstance(progress, int) else next(stacks)
            for generator, row in zip(family, rows, strict=True):
                generator._catch_up(row)
