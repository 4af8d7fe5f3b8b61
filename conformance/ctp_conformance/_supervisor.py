"""Run a job in worker processes, so that a crash or a hang fails one test and the run goes on."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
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
        on_event: Callable[[str, Any], None],
        stop: threading.Event,
    ) -> None:
        self.results: list[Result] = []
        self._job = job
        self._timeout = timeout
        self._on_event, self._stop = on_event, stop
        # The worker runs in a folder of its own, yet must import what this process can.
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        own = {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1", "PYTEST_ADDOPTS": ""}
        self._environment = {**environment, **os.environ, **own, "PYTHONHASHSEED": "0"}
        self._running: list[str] | None = None
        self._last_event = ""

    def run(self) -> None:
        while self._last_event != "finished":
            with tempfile.TemporaryDirectory(prefix="ctp-conformance-") as directory:
                ending = self._run_worker(Path(directory))
            # Ctrl-C reaches a worker a moment before it is known here.
            if self._stop.wait(0 if self._last_event == "finished" else 0.2):
                return
            if self._running is not None:
                tier, test = self._running
                self._record("result", Result(self._job.part, tier, test, FAILED, ending))
            elif self._last_event not in ("finished", "retired"):
                # It died between tests, and another worker would only do the same.
                self._record("result", Result(self._job.part, UNPLACED, "start-up", FAILED, ending))
                return

    def _run_worker(self, directory: Path) -> str:
        """Follow one worker to its end, and say how it ended."""
        self._last_event = ""
        job = replace(self._job, done=[*self._job.done, *[r.test for r in self.results]])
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
                if status is not None or self._last_event == "finished" or self._stop.is_set():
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
        if event == "started":
            self._running = value
        elif event == "result":
            self._running = None
            self.results.append(value := Result(*value))
        self._on_event(event, value)
