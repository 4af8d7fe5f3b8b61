"""Tables and progress that suit both a terminal and a pipe."""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Column, Table

_PIPE_WIDTH = 1000


def console() -> Console:
    # In a pipe a row stays on one line, for grep.
    width = None if sys.stdout.isatty() else _PIPE_WIDTH
    return Console(markup=False, highlight=False, emoji=False, width=width)


def table(*headings: str, numbers: Collection[str] = ()) -> Table:
    columns = [
        Column(heading, justify="right" if heading in numbers else "left", overflow="fold")
        for heading in headings
    ]
    lines = box.SIMPLE_HEAD if sys.stdout.isatty() else None
    return Table(*columns, box=lines, pad_edge=False, show_edge=False, collapse_padding=bool(lines))


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Give a function to call with the steps done and their total. It reports on stderr."""
    if not sys.stderr.isatty():
        yield _QuarterMarks(description)
        return
    columns = (description, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)


class _QuarterMarks:
    """Progress for a log file: a line for each quarter of a long job."""

    def __init__(self, description: str) -> None:
        self._description = description
        self._quarter = 0

    def __call__(self, done: int, total: int) -> None:
        if total >= 100 and 4 * done // total > self._quarter:
            self._quarter = 4 * done // total
            print(f"{self._description}: {done}/{total}", file=sys.stderr, flush=True)
