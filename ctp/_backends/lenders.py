"""Which library can lend its autodiff to one that has none, on a given device."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ctp._backends.selection import find_backend
from ctp._base import forking
from ctp._base.types import Device, Place

if TYPE_CHECKING:
    from ctp._seam.adapter import Adapter

#: JAX is first because it compiles in a fraction of PyTorch's time.
ENGINES = ("jax", "torch")
FORKED = (
    "JAX was started before this process was forked, and would hang here. Start workers with "
    'multiprocessing.get_context("spawn"), or borrow from PyTorch.'
)


def would_hang(engine: str) -> bool:
    """Tell whether the engine would wait for threads that a fork has left behind."""
    return engine == "jax" and forking.was_running("jax")


def device_at(lender: Adapter, place: Place) -> Device:
    return next((d for d in lender.devices.all() if lender.devices.place(d) == place), None)


def lender_at(place: Place) -> str | None:
    """Return the first engine that is installed, and has this device."""
    for engine in ENGINES:
        backend = None if would_hang(engine) else find_backend(engine)
        if backend is not None and device_at(backend._adapter, place) is not None:
            return engine
    return None


def why_no_lender(place: Place) -> str | None:
    """Say why no engine can serve this device, if none can."""
    if lender_at(place):
        return None
    if would_hang("jax"):
        return FORKED
    if not (present := [engine for engine in ENGINES if find_backend(engine)]):
        return "It borrows from JAX or PyTorch, so install jax or torch."
    device, installed = "{}:{}".format(*place), " or ".join(present)
    return f"It borrows from JAX or PyTorch, and no build of {installed} here can use {device}."
