"""The rows of an adapter's table: for each name that ctp replaces, by what, how and why."""

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, Literal, NamedTuple

Function = Callable[..., Any]
Route = Literal["native", "composed", "host"]


class Row(NamedTuple):
    function: Function
    route: Route
    #: What is wrong with the function that the namespace would have had, as a sentence.
    reason: str


def native(function: Function, reason: str) -> Row:
    """The library's own function does the work, with its arguments or special cases corrected."""
    return Row(function, "native", reason)


def composed(function: Function, reason: str) -> Row:
    """It is built from other functions, and stays on the device."""
    return Row(function, "composed", reason)


def through_host(function: Function, reason: str) -> Row:
    """For some input it calls `announce_host_trip`, and computes with NumPy."""
    return Row(function, "host", reason)


def on_top(xp: Any, table: Mapping[str, Row], name: str, wrap: Function, reason: str) -> Row:
    """Return a row that wraps the function of the table's own, or else the library's."""
    row = table.get(name) or Row(attrgetter(name)(xp), "native", "")
    return Row(wrap(row.function), row.route, f"{row.reason} {reason}".strip())


def route_of(table: Mapping[str, Row], name: str) -> Route:
    """Return how an adapter with this table computes a function."""
    if not name.startswith(("extra.", "special.")):
        return table[name].route if name in table else "native"
    steps = [row for step, row in table.items() if f"{step}.".startswith(f"{name}.")]
    return steps[0].route if steps else "composed"
