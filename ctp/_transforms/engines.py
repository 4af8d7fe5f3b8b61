"""Running NumPy's or CuPy's arrays through a library that can compile and differentiate."""

from collections.abc import Callable
from typing import Any

from ctp._backends.backend import backend_on, lacking
from ctp._backends.lenders import ENGINES, FORKED, device_at, lender_at, why_no_lender, would_hang
from ctp._backends.lookup import redirecting
from ctp._backends.selection import resolve
from ctp._base.errors import ArgumentError, BackendError
from ctp._base.types import Array
from ctp._seam.adapter import Adapter
from ctp._transfer.moves import transfer
from ctp._transforms.as_numpy import engine_of, namespace_of
from ctp._transforms.operands import Operands

#: In place of an engine's name: the first that can serve.
ANY = "any"


def check_engine(engine: str | None) -> str | None:
    if engine is not None and not (isinstance(engine, str) and engine.lower() in ENGINES):
        raise ArgumentError(f"engine= is 'jax', 'torch' or None, not {engine!r}.")
    return engine and engine.lower()


def any_engine(adapter: Adapter) -> str:
    """Return an engine that is installed, and has the device that `adapter` uses."""
    place, borrows = adapter.devices.place(None), adapter.transforms.borrows
    if borrows and (engine := lender_at(place)):
        return engine
    reason = f". {why_no_lender(place)}".removesuffix(".") if borrows else ""
    raise lacking(backend_on(adapter), ["grad"], suffix=reason)


def borrowing(engine: str, function: Callable[..., Any], call: Operands) -> Any:
    """Make `call`, which holds arguments and keywords, on the engine's arrays."""
    owner, arrays = call.adapter, call.arrays
    assert owner is not None
    engine = any_engine(owner) if engine == ANY else engine
    if would_hang(engine):
        raise BackendError(FORKED)
    lender = resolve(engine)._adapter
    place = owner.devices.place(owner.devices.of(arrays[0]) if arrays else None)
    if (device := device_at(lender, place)) is None:
        raise BackendError("{} has no device {}:{}, where the arrays are.".format(engine, *place))

    def give_back(x: Array) -> Array:
        # Immutable memory is copied, so that the result can be written to.
        return transfer(x, owner, copy=None if lender.memory.writes_in_place else True)

    with engine_of(lender).lending(device), redirecting(owner, lender, namespace_of(lender)):
        args, kwargs = call.with_arrays([transfer(x, lender, device) for x in arrays])
        result = Operands(function(*args, **kwargs), lender)
        return result.with_arrays([give_back(x) for x in result.arrays])
