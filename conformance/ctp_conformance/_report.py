"""The outcome of a conformance run, and its stored form."""

import json
import os
import platform
import sys
from collections import Counter
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple, Self

import ctp
from ctp._base.errors import ArgumentError
from ctp._evidence.manifest import TIERS

FORMAT = 1
OWN, OFFICIAL = "ctp", "array-api-tests"
#: The tier of an official test that fits none. Such a test is always run.
UNPLACED = "?"
HARD = "H"
#: The official suite has no test in these.
OWN_TIERS = frozenset("GH")

PASSED, FAILED = "passed", "failed"
#: It failed, as the adapter's table says it does.
DEVIATION = "deviation"
#: It passed, though the adapter's table lists it.
UNEXPECTED_PASS = "unexpected pass"
NOT_CLAIMED = "not claimed"
#: The suite itself skipped it.
SKIPPED = "skipped"


class Result(NamedTuple):
    part: str
    tier: str
    test: str
    outcome: str
    detail: str = ""


@dataclass
class Report:
    backend: str
    device: str
    device_type: str
    versions: dict[str, str]
    platform: str
    tiers: str
    seed: int
    #: Its "status" is "run" or "not run".
    suite: dict[str, Any] = field(default_factory=lambda: {"status": "not run"})
    results: list[Result] = field(default_factory=list)

    @classmethod
    def start(cls, backend: ctp.Backend, tiers: str, seed: int) -> Self:
        versions = {"python": platform.python_version()}
        for package in ("ctp", "numpy", "array-api-compat", "hypothesis"):
            versions |= _version(package)
        versions[backend.name] = backend._adapter.library.version()
        device = backend._adapter.devices.describe(backend.device)
        machine = f"{sys.platform} {platform.machine()}"
        return cls(backend.name, device, backend.device_type, versions, machine, tiers, seed)

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.outcome == FAILED]

    @property
    def ok(self) -> bool:
        """Whether something passed and nothing failed, known deviations aside."""
        passed = any(result.outcome in (PASSED, UNEXPECTED_PASS) for result in self.results)
        return passed and not self.failures

    def count(self, part: str, tier: str | None = None) -> Counter[str]:
        """Count the outcomes of one part, in one tier or in all."""
        return Counter(r.outcome for r in self.results if r.part == part and tier in (None, r.tier))

    def __str__(self) -> str:
        passed = self.count(OWN)[PASSED] + self.count(OFFICIAL)[PASSED]
        heading = (
            f"{self.backend}, tiers {self.tiers}: {passed} passed, {len(self.failures)} failed"
        )
        return "\n".join([heading, *(f"  {r.test}: {r.detail}" for r in self.failures)])

    def save(self, path: Path) -> None:
        """Write the report as JSON, a result to a line, without harming an old file on failure."""
        head = {"format": FORMAT, **vars(self), "ok": self.ok}
        rows = ",\n".join(f"    {json.dumps(row)}" for row in head.pop("results"))
        text = f'{json.dumps(head, indent=2)[:-2]},\n  "results": [\n{rows}\n  ]\n}}\n'
        if path.exists() and not path.is_file():  # Such as /dev/stdout.
            path.write_text(text)
            return
        scratch = path.with_name(f".{path.name}.{os.getpid()}")
        scratch.write_text(text)
        scratch.replace(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        data = json.loads(path.read_text())
        version = data.pop("format", None)
        if version != FORMAT:
            raise ctp.Error(f"{path} has report format {version}; this ctp reads format {FORMAT}.")
        del data["ok"]
        return cls(**data | {"results": [Result(*row) for row in data["results"]]})


def _version(package: str) -> dict[str, str]:
    try:
        return {package: metadata.version(package)}
    except metadata.PackageNotFoundError:
        return {}


def parse_tiers(tiers: str) -> str:
    """Return the tiers in order, as one word: "ACD" for "d, a, c"."""
    wanted = set("".join(tiers).upper()) - set(", ")
    if not wanted or not wanted <= set(TIERS):
        raise ArgumentError(f"Tiers are letters from {''.join(TIERS)}, not {tiers!r}.")
    return "".join(sorted(wanted))
