"""How a namespace function gets its result: natively, composed on the device, or via the host."""

from collections.abc import Callable
from typing import Any, TypeVar

from ctp import _log, _settings
from ctp._capabilities import lacking
from ctp._selection import resolve

F = TypeVar("F", bound=Callable[..., Any])


def route_of(function: object) -> str:
    """Return "native", "composed" or "host". A thin wrapper of the library's own is native."""
    return getattr(function, "__ctp_route__", "native")


def composed(function: F) -> F:
    """Mark a function that is built from others, and stays on the device."""
    function.__ctp_route__ = "composed"  # type: ignore[attr-defined]
    return function


def through_host(function: F) -> F:
    """Mark a function that, for some input, calls `announce_host_trip` and computes with NumPy."""
    function.__ctp_route__ = "host"  # type: ignore[attr-defined]
    return function


def announce_host_trip(backend: str, function: str) -> None:
    """Log a trip through the host, or refuse it if the user asked for that."""
    if not _settings.host_fallback_allowed():
        suffix = " on the device for this input, and CTP_HOST_FALLBACK=error forbids the host"
        raise lacking(resolve(backend), [function], suffix=suffix)
    _log.info("host", "%s computes %s through the host", backend, function)
