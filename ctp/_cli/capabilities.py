"""`ctp capabilities`."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from rich.console import Console

from ctp._backends.backend import Backend
from ctp._backends.selection import available_backends, resolve
from ctp._base import dtypes as _dtypes
from ctp._base.errors import ArgumentError
from ctp._cli.terminal import progress, table
from ctp._evidence import manifest, probe_cache, probing
from ctp._evidence.capabilities import supports
from ctp._seam.table import route_of

_SHORT = {"native": "yes", "composed": "comp", "host": "host"}
_LEGEND = (
    "yes: native   comp: composed on the device   host: may go through the host\n"
    "*: not for all of the backend's standard dtypes; see --dtype or --format json"
)


class Cell(NamedTuple):
    """What one backend can do of one capability."""

    route: str
    #: The dtypes for which it works.
    dtypes: list[str]
    #: The dtypes that the backend holds, and for which it should work but does not.
    lacks: list[str]


class Reason(NamedTuple):
    backend: str
    capability: str
    dtypes: list[str]
    reason: str


Matrix = dict[str, dict[str, Cell]]


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("backends", nargs="*", metavar="BACKEND", help="default: all that are available")
    add("--function", action="append", default=[], metavar="PATTERN", help="such as 'linalg.*'")
    add("--dtype", action="append", default=[], help="probe only this dtype")
    add("--format", choices=("table", "json", "markdown"), default="table")
    add("--why", action="store_true", help="also say why each missing one is missing")


def run(options: argparse.Namespace, console: Console) -> int:
    dtypes = [dtype.strip().lower() for dtype in options.dtype] or list(_dtypes.ALL)
    for dtype in dtypes:
        if dtype not in _dtypes.ALL:
            raise _dtypes.unknown(dtype)
    names = [
        name for name in _select(options.function) if set(manifest.dtypes_of(name)) & set(dtypes)
    ]
    if not names:
        raise ArgumentError(f"The standard defines none of these for {', '.join(dtypes)}.")
    backends = [resolve(key) for key in options.backends] or available_backends()
    matrix = {backend._key: _probe(backend, names, dtypes) for backend in backends}
    reasons = (
        [row for b in backends for row in _reasons(b, matrix[b._key], dtypes)]
        if options.why
        else []
    )
    if options.format == "json":
        extra = {"why": [row._asdict() for row in reasons]} if options.why else {}
        print(json.dumps(_as_json(backends, matrix) | extra, indent=1))
        return 0
    if options.format == "markdown":
        print(_as_markdown(names, matrix))
    else:
        rows = table("capability", *matrix)
        for name in names:
            rows.add_row(
                name, *(_short(cells[name], bool(options.dtype)) for cells in matrix.values())
            )
        console.print(rows, "", _LEGEND, sep="\n")
    if reasons:
        print()
    for row in reasons:
        print(f"- {row.backend}: {row.capability} for {', '.join(row.dtypes)}: {row.reason}")
    return 0


def _select(patterns: list[str]) -> list[str]:
    chosen = set()
    for pattern in patterns or ["*"]:
        matches = [name for name in manifest.CAPABILITIES if fnmatchcase(name, pattern.lower())]
        chosen.update(matches or [manifest.capability_name(pattern)])
    # The protocol and the dtypes first, then the functions.
    others = [
        name
        for name in manifest.CAPABILITIES
        if name not in manifest.CALLABLES or name in manifest.GENERICS
    ]
    functions = sorted(set(manifest.CALLABLES) - set(others), key=lambda name: ("." in name, name))
    return [name for name in others + functions if name in chosen]


def _probe(backend: Backend, names: list[str], dtypes: list[str]) -> dict[str, Cell]:
    cells = {}
    with probe_cache.persisted(backend), progress(f"probing {backend._key}") as advance:
        held = [
            dtype
            for dtype in dtypes
            if supports(backend, "tensor_from", dtype=dtype) or supports(backend, dtype)
        ]
        for done, name in enumerate(names, 1):
            wanted = [dtype for dtype in held if dtype in manifest.dtypes_of(name)]
            works = [dtype for dtype in wanted if supports(backend, name, dtype=dtype)]
            route = route_of(backend._adapter.table, name)
            cells[name] = Cell(route, works, [dtype for dtype in wanted if dtype not in works])
            advance(done, len(names))
    return cells


def _reasons(backend: Backend, cells: dict[str, Cell], dtypes: list[str]) -> Iterator[Reason]:
    for name, cell in cells.items():
        # A dtype that the backend does not hold is mentioned only where no other is left.
        lacks = cell.lacks or (
            [] if cell.dtypes else [d for d in manifest.dtypes_of(name) if d in dtypes]
        )
        grouped = defaultdict(list)
        for dtype in lacks:
            grouped[_why(backend, name, dtype)].append(dtype)
        yield from (Reason(backend._key, name, group, why) for why, group in grouped.items())


def _why(backend: Backend, name: str, dtype: str) -> str:
    if backend._declared is not None:
        return "It is not declared."
    if known := backend._adapter.library.why_lacking(name, dtype, backend._device):
        return known
    problem = probing.problem_with(backend, name, dtype)
    assert problem is not None
    return f"{'It is wrong' if problem.wrong else 'It is missing or refused'}: {problem.reason}"


def _short(cell: Cell, every_dtype: bool) -> str:
    partial = any(every_dtype or dtype in _dtypes.STANDARD for dtype in cell.lacks)
    return _SHORT[cell.route] + "*" * partial if cell.dtypes else "no"


def _as_json(backends: list[Backend], matrix: Matrix) -> dict[str, Any]:
    def describe(backend: Backend) -> dict[str, Any]:
        cells = matrix[backend._key].items()
        return {
            "version": backend._adapter.library.version(),
            "device_type": backend.device_type,
            "capabilities": {
                name: cell._asdict() | {"route": cell.route if cell.dtypes else None}
                for name, cell in cells
            },
        }

    return {"format": 1, "backends": {backend._key: describe(backend) for backend in backends}}


def _as_markdown(names: list[str], matrix: Matrix) -> str:
    def text(cell: Cell) -> str:
        lacks = ", ".join(dtype for dtype in cell.lacks if dtype in _dtypes.STANDARD)
        return "no" if not cell.dtypes else f"{cell.route} (no {lacks})" if lacks else cell.route

    rows = [["capability", *matrix], ["---"] * (len(matrix) + 1)]
    rows += [[f"`{name}`", *(text(cells[name]) for cells in matrix.values())] for name in names]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
