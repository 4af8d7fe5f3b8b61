"""Functions beyond the standard: each has one portable body, which an adapter may override."""

import functools
from collections.abc import Callable, Iterable
from types import MethodType
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from ctp._backends.backend import backend_on, lacking
from ctp._backends.lookup import find_adapter, lender_for
from ctp._backends.registry import built_in_adapter
from ctp._portable.toolkit import Toolkit, toolkit_of

P = ParamSpec("P")
T = TypeVar("T")
WithToolkit = Callable[Concatenate[Toolkit, P], T]

#: By name: each body, for an override that borrows its derivatives; and each step as declared.
BODIES: dict[str, Callable[..., Any]] = {}
STEPS: dict[str, Callable[..., Any]] = {}


def public(function: WithToolkit[P, T]) -> Callable[P, T]:
    """Find the backend of a call's arrays, and pass its toolkit as the first argument."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        kit = toolkit_for((*args, *kwargs.values()) if kwargs else args)
        return kit.adapter.devices.routed(function)(kit, *args, **kwargs)

    # `inspect.signature` follows this, and leaves out the first parameter of a bound method.
    call.__wrapped__ = MethodType(function, Toolkit)
    return call


def toolkit_for(values: Iterable[Any]) -> Toolkit:
    """Return the toolkit of the first array, or pair of arrays. Any other values mean NumPy."""
    for x in values:
        owner = find_adapter(x[0] if type(x) is tuple and x else x)
        if owner is not None and not isinstance(x, owner.library.scalar_types):
            return toolkit_of(lender_for(owner))
    return toolkit_of(lender_for(built_in_adapter("numpy")))


def portable(
    name: str, *, compiled: bool = True
) -> Callable[[WithToolkit[P, T]], WithToolkit[P, T]]:
    """Declare `body(kit, *arrays, **options)`, written against the standard, under `name`.

    The name is a capability, such as "extra.top_k", or one of its steps: "extra.top_k.select". A
    row of that name in an adapter's table is tried first, with the arguments after `kit`. It
    returns `NotImplemented` for input that it leaves to the body.

    A library whose single operations are slow compiles the call, once for each set of options.
    Pass `compiled=False` if the options vary much, or the body may read values.
    """

    def declare(body: WithToolkit[P, T]) -> WithToolkit[P, T]:
        def run(kit: Toolkit, /, *arrays: Any, **options: Any) -> T:
            row = kit.adapter.table.get(name)
            result = NotImplemented if row is None else row.function(*arrays, **options)
            if result is not NotImplemented:
                return result
            try:
                return body(kit, *arrays, **options)
            except AttributeError as error:
                if error.obj is not kit.xp:
                    raise
                raise lacking(backend_on(kit.adapter), [str(error.name)], context=name) from error

        def run_with(kit: Toolkit, options: tuple[tuple[str, Any], ...], *arrays: Any) -> T:
            return run(kit, *arrays, **dict(options))

        # A body computes all its branches, and drops the infinities of those that do not apply.
        run_quietly = np.errstate(all="ignore")(run)

        @functools.wraps(body)
        def call(kit: Toolkit, /, *arrays: P.args, **options: P.kwargs) -> T:
            transforms = kit.adapter.transforms
            if transforms.tracer is None:
                return run_quietly(kit, *arrays, **options)
            if compiled and (step := transforms.compiled(run_with, 2)) is not run_with:
                return step(kit, tuple(options.items()), *arrays)
            return run(kit, *arrays, **options)

        BODIES[name], STEPS[name] = body, call
        return call

    return declare
