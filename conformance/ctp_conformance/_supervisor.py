"""Run a job in worker processes, so that a crash or a hang fails one test and the run goes on."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ctp_conformance._job import Job, Journal
from ctp_conformance._report import FAILED, UNPLACED, Result

#: Importing a library and collecting the suite take their time, whatever a test is allowed.
_START_UP_SECONDS = 300


class Supervisor:
    def __init__(
        self,
        job: Job,
        *,
        timeout: float,
        environment: Mapping[str, str],
        on_progress: Callable[[int, int], None],
    ) -> None:
        self.results: list[Result] = []
        #: What the worker found that it had to leave out or change.
        self.settings: dict[str, Any] = {}
        self._job = job
        self._timeout = timeout
        self._on_progress = on_progress
        # The worker runs in a folder of its own, yet must import what this process can.
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        own = {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1", "PYTEST_ADDOPTS": ""}
        self._environment = {**environment, **os.environ, **own, "PYTHONHASHSEED": "0"}
        self._total = 0
        self._running: list[str] | None = None
        self._last_event = ""

    def run(self) -> None:
        while self._last_event != "finished":
            with tempfile.TemporaryDirectory(prefix="ctp-conformance-") as directory:
                ending = self._run_worker(Path(directory))
            if self._running is not None:
                tier, test = self._running
                self._record("result", Result(self._job.part, tier, test, FAILED, ending))
            elif self._last_event not in ("finished", "retired"):
                # It died between tests, and another worker would only do the same.
                self.results.append(Result(self._job.part, UNPLACED, "start-up", FAILED, ending))
                return

    def _run_worker(self, directory: Path) -> str:
        """Follow one worker to its end, and say how it ended."""
        self._last_event = ""
        job = replace(self._job, done=[result.test for result in self.results])
        (directory / "job.json").write_text(json.dumps(vars(job)))
        (directory / "journal").touch()
        journal = Journal(directory / "journal")
        with (directory / "output").open("wb") as output:
            worker = subprocess.Popen(
                [sys.executable, "-m", "ctp_conformance._worker", str(directory)],
                cwd=directory,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        try:
            last_news = time.monotonic()
            while True:
                status = worker.poll()
                for event, value in journal.read():
                    self._record(event, value)
                    last_news = time.monotonic()
                if status is not None or self._last_event == "finished":
                    break
                limit = self._timeout if self._running else _START_UP_SECONDS
                if time.monotonic() - last_news > limit:
                    return f"It hung: no result after {limit:g} s."
                time.sleep(0.05)
        finally:
            worker.kill()
            worker.wait()
        if status is not None and status < 0:
            return f"The process died with {signal.Signals(-status).name}."
        tail = (directory / "output").read_text(errors="replace").strip().splitlines()[-3:]
        return "\n".join([f"The process exited with status {status}.", *tail])

    def _record(self, event: str, value: Any) -> None:
        self._last_event = event
        match event:
            case "settings":
                self.settings = value
            case "planned":
                self._total = len(self.results) + value
            case "started":
                self._running = value
            case "result":
                self._running = None
                self.results.append(Result(*value))
        self._on_progress(len(self.results), self._total)
