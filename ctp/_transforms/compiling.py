"""`jit`."""

from __future__ import annotations

import sys
import threading
import warnings
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial, update_wrapper
from types import MethodType
from typing import Any

from ctp._base import settings as _settings
from ctp._base.errors import RefusedError
from ctp._base.types import Array
from ctp._seam.adapter import Adapter
from ctp._seam.tracer import CannotCompile, Flat
from ctp._transforms.carrying import (
    Carried,
    call_as_if_compiled,
    call_with_states,
    carried_among,
    with_stand_ins,
)
from ctp._transforms.constants import key_of
from ctp._transforms.engines import ANY, borrowing
from ctp._transforms.operands import NeedsValues, Operands, active, traced

#: How many compilations of one function are kept, and after how many it warns.
CACHE_SIZE, MANY = 32, 12

_without_compiler: set[str] = set()


class Transformed:
    """A function with a transformation, which keeps its name and pickles."""

    def __init__(self, function: Callable[..., Any], again: partial[Any]) -> None:
        if not callable(function):
            raise RefusedError(f"Expected a function, not {function!r:.60}.")
        update_wrapper(self, function, updated=())
        self.__name__ = getattr(function, "__name__", type(function).__name__)
        self._function = function
        #: A public transformation with its options, and the function to which it was applied.
        self._recipe = again, function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> Any:
        path = getattr(self, "__qualname__", "")
        found: Any = sys.modules.get(self.__module__)
        for name in path.split("."):
            found = getattr(found, name, None)
        # As a decorator it has taken the function's name, and only that name can be stored.
        return path if found is self else (self._recipe[0], self._recipe[1:])

    def __repr__(self) -> str:
        return f"<ctp.{self._recipe[0].func.__name__} of {self._recipe[1]!r}>"


class Compiled(Transformed):
    def __init__(
        self, function: Callable[..., Any], again: partial[Any], engine: str | None
    ) -> None:
        super().__init__(function, again)
        self._engine = engine
        self._cache: dict[Hashable, _Compilation] = {}
        self._compilations = 0
        self._lock = threading.RLock()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # One flat tuple is much quicker to take apart than the pair.
        call = Operands((*args, *kwargs.values()) if kwargs else args)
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
            return self._function(*args, **kwargs)
        borrows = adapter is not None and self._engine is not None and adapter.transforms.borrows
        if adapter is None or not (tracer or borrows):
            return call_as_if_compiled(self._function, generators, args, kwargs)
        if generators:
            return call_with_states(self._with_stand_ins, generators, (args, kwargs))
        if tracer is None:
            return borrowing(str(self._engine), self, Operands((args, kwargs)))

        key = adapter, call.structure, constants, tracer.signature(arrays), *kwargs
        compilation = self._cache.get(key)
        if compilation is None:
            with self._lock:
                if (compilation := self._cache.get(key)) is None:
                    compilation = _Compilation(self._function, adapter, Operands((args, kwargs)))
                    result = compilation.first(arrays)
                    self._remember(key, compilation)
                    return result
        compilation.used = True
        return compilation.run(arrays)

    @cached_property
    def _with_stand_ins(self) -> Compiled:
        compiled = Compiled(partial(with_stand_ins, self._function), self._recipe[0], self._engine)
        compiled.__name__ = self.__name__
        return compiled

    def _remember(self, key: Hashable, compilation: _Compilation) -> None:
        while len(self._cache) >= CACHE_SIZE:
            # The oldest goes, unless it was used since its last turn.
            oldest = next(iter(self._cache))
            candidate = self._cache.pop(oldest)
            if candidate.used:
                candidate.used, self._cache[oldest] = False, candidate
        self._cache[key] = compilation
        self._compilations += 1
        if self._compilations == MANY + 1:
            warnings.warn(
                f"{self.__name__} keeps recompiling: once for each shape, dtype and constant. Pass "
                "a number that varies as an array, and define a function that you pass only once.",
                RuntimeWarning,
                stacklevel=3,
            )


class _Compilation:
    """A function, compiled for one structure of arguments, their constants and their signature."""

    def __init__(self, function: Callable[..., Any], adapter: Adapter, call: Operands) -> None:
        call.drop_arrays()
        self._function, self._adapter, self._call = function, adapter, call
        self._compiled: Flat | None = None
        self.used = False

    def first(self, arrays: Sequence[Array]) -> Any:
        adapter, tracer = self._adapter, self._adapter.transforms.tracer
        assert tracer is not None
        try:
            self._compiled = tracer.compile(self._flat)
            return self.run(arrays)
        except NeedsValues:
            pass  # It has a loop that this library cannot trace.
        except CannotCompile as error:
            if adapter.name not in _without_compiler:
                _without_compiler.add(adapter.name)
                message = f"ctp.jit runs eagerly, as {adapter.name} cannot compile here: {error}"
                warnings.warn(message, RuntimeWarning, stacklevel=3)
        self._compiled = None
        return self.run(arrays)

    def run(self, arrays: Sequence[Array]) -> Any:
        if self._compiled is None:
            args, kwargs = self._call.with_arrays(arrays)
            return call_as_if_compiled(self._function, (), args, kwargs)
        results = self._compiled(*arrays)
        return self._result.with_arrays(results)

    def _flat(self, *arrays: Array) -> list[Array]:
        args, kwargs = self._call.with_arrays(arrays)
        result = Operands(
            traced("jit", self._adapter, self._function, *args, **kwargs), self._adapter
        )
        results = result.drop_arrays()
        self._result = result
        return results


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
