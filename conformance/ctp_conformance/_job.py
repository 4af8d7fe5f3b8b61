"""What the supervisor and its worker process tell each other."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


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

    def wants(self, test: str) -> bool:
        return test not in self.done and (not self.only or any(p in test for p in self.only))


class Journal:
    """A file of events, a line each, which survives the death of its writer."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._position = 0

    def write(self, event: str, value: Any = None) -> None:
        with self._path.open("a") as file:
            file.write(json.dumps([event, value]) + "\n")

    def read(self) -> list[tuple[str, Any]]:
        """Return the whole lines that are new since the last call."""
        with self._path.open("rb") as file:
            file.seek(self._position)
            lines = [line for line in file if line.endswith(b"\n")]
        self._position += sum(map(len, lines))
        return [tuple(json.loads(line)) for line in lines]
