"""A whole run: its stages, the workers of each, and the file from which it can resume."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import ctp
from ctp_conformance._job import Job, Journal
from ctp_conformance._report import OFFICIAL, OWN, OWN_TIERS, Result
from ctp_conformance._supervisor import Supervisor


def stages(job: Job) -> list[Job]:
    """Put first what tells most in the least time: a call of each function, and then the suite."""
    early = "".join(tier for tier in job.tiers if tier not in OWN_TIERS)
    late = [tier for tier in "HG" if tier in job.tiers]  # G waits for compilers.
    return [
        *([replace(job, part=OWN, tiers=early)] if early else []),
        *([replace(job, part=OFFICIAL)] if job.suite else []),
        *(replace(job, part=OWN, tiers=tier) for tier in late),
    ]


class Run:
    def __init__(self, *, jobs: int, timeout: float, environment: Mapping[str, str]) -> None:
        self.results: list[Result] = []
        #: What the suite's workers found that they had to leave out or change.
        self.settings: dict[str, Any] = {}
        self._jobs, self._stop = jobs, threading.Event()
        self._supervisor = partial(
            Supervisor, timeout=timeout, environment=environment, stop=self._stop
        )
        self._journal: Journal | None = None
        self._lock = threading.Lock()

    def keep_in(self, path: Path, identity: Any) -> None:
        """Add each result to this file, and first take over those that it has."""
        try:
            path.touch()
            first, *events = Journal(path).read() or [("run", identity)]
        except (OSError, TypeError, ValueError) as error:
            raise ctp.Error(f"Cannot keep the progress in {path}: {error}") from error
        if first != ("run", identity) or (path.stat().st_size and b"\n" not in path.read_bytes()):
            raise ctp.Error(f"{path} is from another run. Use its options, or another file.")
        # A last line that was cut short would spoil the next.
        with path.open("r+b") as file:
            file.truncate(file.read().rfind(b"\n") + 1)
        self._journal = Journal(path)
        if not path.stat().st_size:
            self._journal.write("run", identity)
        self.results = [Result(*value) for event, value in events if event == "result"]
        self.results = [result for result in self.results if result.test != "start-up"]

    def perform(self, stage: Job, on_progress: Callable[[int, int], None]) -> None:
        done = [result.test for result in self.results if result.part == stage.part]
        finished, left = 0, [0] * self._jobs

        def note(share: int, event: str, value: Any) -> None:
            nonlocal finished
            with self._lock:
                if event == "settings":
                    self.settings = value
                elif event == "planned":
                    left[share] = value
                elif event == "result":
                    finished, left[share] = finished + 1, max(left[share] - 1, 0)
                    self.results.append(value)
                    if self._journal is not None:
                        self._journal.write(event, value)
                on_progress(finished, finished + sum(left))

        def work(share: int) -> None:
            job = replace(stage, done=done, share=share, shares=self._jobs)
            self._supervisor(job, on_event=partial(note, share)).run()

        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                list(pool.map(work, range(self._jobs)))
            except BaseException:
                self._stop.set()  # After Ctrl-C, the workers end, and their tests have not failed.
                raise
