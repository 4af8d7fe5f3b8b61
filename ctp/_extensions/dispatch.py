"""Functions beyond the standard: each has one portable body, which an adapter may override."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from ctp._backends.backend import backend_on, lacking
from ctp._backends.lookup import adapter_of_all, find_adapter
from ctp._base.types import XP
from ctp._seam.adapter import Adapter

P = ParamSpec("P")
T = TypeVar("T")

#: By name: each body, for an override that borrows its derivatives; and each step as declared.
BODIES: dict[str, Callable[..., Any]] = {}
STEPS: dict[str, Callable[..., Any]] = {}


def on_its_device(function: Callable[P, T]) -> Callable[P, T]:
    """Run a public function in a context in which operators can compute with its arrays."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        leaves = [
            y for x in (*args, *kwargs.values()) for y in (x[:2] if type(x) is tuple else [x])
        ]
        adapter = next(filter(None, map(find_adapter, leaves)), None)
        with adapter.devices.computing_for(leaves) if adapter else nullcontext():
            return function(*args, **kwargs)

    return call


def portable(
    name: str, *, compiled: bool = True
) -> Callable[[Callable[Concatenate[XP, P], T]], Callable[P, T]]:
    """Declare `body(xp, *arrays, **options)`, written against the standard, under `name`.

    The name is a capability, such as "extra.top_k", or one of its steps: "extra.top_k.select". The
    result takes the arguments after `xp`. A row of that name in an adapter's table is tried first,
    with the same arguments; it returns `NotImplemented` for input that it leaves to the body.

    A library whose single operations are slow compiles the call, once for each set of options.
    Pass `compiled=False` if the options vary much, or the body may read values.
    """

    def declare(body: Callable[Concatenate[XP, P], T]) -> Callable[P, T]:
        def run(adapter: Adapter, options: tuple[tuple[str, Any], ...], *arrays: Any) -> T:
            row, keywords = adapter.table.get(name), dict(options)
            result = NotImplemented if row is None else row.function(*arrays, **keywords)
            if result is not NotImplemented:
                return result
            try:
                return body(adapter.xp, *arrays, **keywords)
            except AttributeError as error:
                if error.obj is not adapter.xp:
                    raise
                raise lacking(backend_on(adapter), [str(error.name)], context=name) from error

        @functools.wraps(body)
        def call(*arrays: P.args, **options: P.kwargs) -> T:
            adapter = adapter_of_all(arrays)
            step = adapter.transforms.compiled(run, 2) if compiled else run
            if adapter.transforms.tracer:
                return step(adapter, tuple(options.items()), *arrays)
            # A body computes all its branches, and drops the infinities of those that do not apply.
            with np.errstate(all="ignore"):
                return step(adapter, tuple(options.items()), *arrays)

        BODIES[name], STEPS[name] = body, call
        return call

    return declare
