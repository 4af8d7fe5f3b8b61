"""`jit`."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any

from ctp._backends.lookup import borrower_of, redirections
from ctp._base import log
from ctp._base import settings as _settings
from ctp._transforms.calling import Words
from ctp._transforms.carrying import Carried, call_with_states, carried_among, with_stand_ins
from ctp._transforms.compilation import Compilation, call_plainly
from ctp._transforms.constants import is_constant, key_of
from ctp._transforms.engines import ANY, borrowing
from ctp._transforms.operands import Operands, active
from ctp._transforms.transformed import Transformed

#: For how many kinds of arguments a function keeps compilations, and after how many it warns.
CACHE_SIZE, MANY = 32, 12
#: How many it keeps for one kind, which differ in what the function reads by name.
_VERSIONS = 4
_NO_DIGITS = str.maketrans("", "", "0123456789")


class Compiled(Transformed):
    def __init__(
        self, function: Callable[..., Any], again: partial[Any], engine: str | None
    ) -> None:
        super().__init__(function, again)
        self._engine = engine
        self._cache: dict[Hashable, tuple[Compilation, ...]] = {}
        self._compilations = 0
        self._lock = threading.RLock()
        self._words, self._reasons = Words(function), _Reasons(self)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # One flat tuple is much quicker to take apart than the pair.
        call = Operands((*args, *kwargs.values()) if kwargs else args, None, is_constant)
        adapter, arrays = call.adapter, call.arrays
        tracer = adapter.transforms.tracer if adapter else None
        constants: tuple[Any, ...] = ()
        generators: Sequence[Carried] = ()
        if len(arrays) < len(call.leaves):
            generators, places = carried_among(call.leaves), set(call.places)
            constants = tuple(
                [
                    None if i in places or isinstance(v, Carried) else key_of(v)
                    for i, v in enumerate(call.leaves)
                ]
            )
            if generators and adapter is None:
                adapter = generators[0]._owner()
                tracer = adapter.transforms.tracer
        # Inside another transformation, the outer one traces the function.
        if active.kinds or (tracer and tracer.is_tracing(arrays)) or not _settings.jit_enabled():
            return call_plainly(self._function, self._words, args, kwargs, None)
        borrows = adapter is not None and self._engine is not None and adapter.transforms.borrows
        if adapter is None or not (tracer or borrows):
            return call_plainly(self._function, self._words, args, kwargs, generators)
        if generators:
            return call_with_states(self._with_stand_ins, generators, (args, kwargs))
        if tracer is None:
            return borrowing(str(self._engine), self, Operands((args, kwargs), None, is_constant))

        owner, layouts = borrower_of(adapter) if redirections else adapter, tracer.layouts(arrays)
        key = owner, adapter, tracer.settings(), call.structure, constants, layouts, *kwargs
        while True:
            for compilation in (versions := self._cache.get(key, ())):
                if (named := compilation.named_arrays()) is not None:
                    return compilation.run(arrays, named)
            with self._lock:
                if self._cache.get(key, ()) is versions:  # Or another thread has just compiled it.
                    whole = Operands((args, kwargs), adapter, is_constant)
                    compilation = Compilation(self._function, adapter, whole, self._reasons.log)
                    result = compilation.first(arrays)
                    self._remember(key, compilation)
                    return result

    @cached_property
    def _with_stand_ins(self) -> Compiled:
        compiled = Compiled(partial(with_stand_ins, self._function), self._recipe[0], self._engine)
        compiled.__name__, compiled._reasons = self.__name__, self._reasons
        return compiled

    def _remember(self, key: Hashable, compilation: Compilation) -> None:
        older = self._cache.pop(key, ())
        while len(self._cache) >= CACHE_SIZE:
            # The oldest goes, unless it was used since its last turn.
            oldest = next(iter(self._cache))
            versions = self._cache.pop(oldest)
            if any(version.used for version in versions):
                self._cache[oldest] = versions
            for version in versions:
                version.used = False
        self._cache[key] = (compilation, *older[: _VERSIONS - 1])
        compilation.used = False
        self._compilations += 1
        if self._compilations == MANY + 1:
            cause = (
                f"it reads {older[0].changed}, which keeps changing"
                if older
                else "once for each shape, dtype and constant"
            )
            warnings.warn(
                f"{self.__name__} keeps recompiling: {cause}. Pass a number that varies as an "
                "array, and define a function that you pass only once.",
                RuntimeWarning,
                stacklevel=3,
            )


class _Reasons:
    """Logs once each reason for which a function runs uncompiled."""

    def __init__(self, function: Transformed) -> None:
        self._name, self._logged = function.__name__, set[str]()

    def log(self, reason: str) -> None:
        if (kind := reason.translate(_NO_DIGITS)) not in self._logged:
            self._logged.add(kind)
            log.info("jit", "ctp.jit runs %s uncompiled: %s", self._name, reason)


def around_compiled(transform: Callable[[Any], Transformed], function: Any) -> Transformed:
    """Apply `transform` inside `jit`, if `function` is compiled, so that all of it is."""
    if not isinstance(function, Compiled):
        return transform(function)
    inner = transform(function._function)
    engine = function._engine
    if engine in (None, ANY):  # A gradient needs an engine anyway, which can compile it too.
        engine = getattr(inner, "_engine", engine)
    outer = Compiled(inner, inner._recipe[0], engine)
    outer._recipe = inner._recipe[0], function
    return outer
