"""What the supervisor and its worker process tell each other."""

import json
import os
import sys
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

#: A library that compiles for every new shape grows without end. A new worker then takes over.
#: The growth counts from the first test, since CUDA's libraries alone may take this much.
_GROWTH_LIMIT = 5 * 2**29


@dataclass
class Job:
    backend: str
    #: ctp's own checks, or the official suite.
    part: str
    tiers: str
    seed: int
    max_examples: int
    suite: str | None = None
    #: If not empty, the only tests to run.
    only: list[str] = field(default_factory=list)
    #: Tests that an earlier worker finished, or died in.
    done: list[str] = field(default_factory=list)
    #: Which of how many workers this is.
    share: int = 0
    shares: int = 1

    def wants(self, test: str) -> bool:
        chosen = not self.only or any(text in test for text in self.only)
        return chosen and self.owns(test)

    def owns(self, test: str) -> bool:
        return test not in self.done and zlib.crc32(test.encode()) % self.shares == self.share


class Journal:
    """A file of events, a line each, which survives the death of its writer."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._position = 0
        self._first_peak = 0

    def write(self, event: str, value: Any = None) -> None:
        with self._path.open("a") as file:
            file.write(json.dumps([event, value]) + "\n")

    def retire_if_large(self) -> None:
        """Between two tests, end a worker that has grown too large."""
        self._first_peak = self._first_peak or _peak_memory()
        if _peak_memory() > self._first_peak + _GROWTH_LIMIT:
            self.write("retired")
            os._exit(0)

    def read(self) -> list[tuple[str, Any]]:
        """Return the whole lines that are new since the last call."""
        with self._path.open("rb") as file:
            file.seek(self._position)
            # In one piece, or the rest of a line that is being written would pass for a line.
            *lines, _ = file.read().split(b"\n")
        self._position += sum(len(line) + 1 for line in lines)
        return [tuple(json.loads(line)) for line in lines]


def _peak_memory() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
