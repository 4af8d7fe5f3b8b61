"""Running NumPy's or CuPy's arrays through a library that can compile and differentiate."""

from collections.abc import Callable
from typing import Any

from ctp._backends.backend import backend_on, lacking
from ctp._backends.lookup import redirecting
from ctp._backends.selection import find_backend, resolve
from ctp._base import forking
from ctp._base.errors import ArgumentError, BackendError
from ctp._base.types import Array, Device
from ctp._seam.adapter import Adapter
from ctp._transfer.moves import transfer
from ctp._transforms.as_numpy import namespace_of
from ctp._transforms.operands import Operands

#: JAX is first because it compiles in a fraction of PyTorch's time.
ENGINES = ("jax", "torch")
#: In place of an engine's name: the first that can serve.
ANY = "any"


def check_engine(engine: str | None) -> str | None:
    if engine is not None and not (isinstance(engine, str) and engine.lower() in ENGINES):
        raise ArgumentError(f"engine= is 'jax', 'torch' or None, not {engine!r}.")
    return engine and engine.lower()


def any_engine(adapter: Adapter) -> str:
    """Return an engine that is installed, and has the device that `adapter` uses."""
    place = adapter.devices.place(None)
    for engine in ENGINES if adapter.transforms.borrows else ():
        backend = None if _hangs(engine) else find_backend(engine)
        if backend is not None and _device_at(backend._adapter, place) is not None:
            return engine
    if adapter.transforms.borrows and _hangs("jax"):
        raise _forked()
    remedy = "; install jax or torch, whose autodiff it can borrow"
    raise lacking(
        backend_on(adapter), ["grad"], suffix=remedy if adapter.transforms.borrows else ""
    )


def _hangs(engine: str) -> bool:
    """Tell whether the engine would wait for threads that a fork has left behind."""
    return engine == "jax" and forking.was_running("jax")


def _forked() -> BackendError:
    return BackendError(
        "JAX was started before this process was forked, and would hang here. Start workers with "
        'multiprocessing.get_context("spawn"), or use engine="torch".'
    )


def _device_at(lender: Adapter, place: tuple[str, int]) -> Device:
    return next((d for d in lender.devices.all() if lender.devices.place(d) == place), None)


def borrowing(engine: str, function: Callable[..., Any], call: Operands) -> Any:
    """Make `call`, which holds arguments and keywords, on the engine's arrays."""
    owner, arrays = call.adapter, call.arrays
    assert owner is not None
    engine = any_engine(owner) if engine == ANY else engine
    if _hangs(engine):
        raise _forked()
    lender = resolve(engine)._adapter
    tracer = lender.transforms.tracer
    assert tracer is not None
    place = owner.devices.place(owner.devices.of(arrays[0]) if arrays else None)
    if (device := _device_at(lender, place)) is None:
        raise BackendError("{} has no device {}:{}, where the arrays are.".format(engine, *place))

    def give_back(x: Array) -> Array:
        # Immutable memory is copied, so that the result can be written to.
        return transfer(x, owner, copy=None if lender.memory.writes_in_place else True)

    with tracer.lending(device), redirecting(owner, lender, namespace_of(lender)):
        args, kwargs = call.with_arrays([transfer(x, lender, device) for x in arrays])
        result = Operands(function(*args, **kwargs), lender)
        return result.with_arrays([give_back(x) for x in result.arrays])
