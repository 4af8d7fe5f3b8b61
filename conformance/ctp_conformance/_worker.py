"""The process in which a backend may crash or hang."""

import json
import sys
from pathlib import Path

from ctp._backends.selection import resolve
from ctp_conformance import _own
from ctp_conformance._claims import why_not_claimed
from ctp_conformance._job import Job, Journal
from ctp_conformance._report import NOT_CLAIMED, OWN


def main(directory: Path) -> None:
    job = Job(**json.loads((directory / "job.json").read_text()))
    journal = Journal(directory / "journal")
    backend = resolve(job.backend)
    if job.part == OWN:
        checks = [check for check in _own.plan(backend, job.tiers) if job.wants(check.name)]
        journal.write("planned", len(checks))
        for check in checks:
            journal.write("started", [check.tier, check.name])
            result = _own.run_check(backend, check, job.seed)
            if result.outcome == NOT_CLAIMED:
                result = result._replace(
                    detail=why_not_claimed(backend, check.capability, check.dtype)
                )
            journal.write("result", result)
            journal.retire_if_large()
    else:
        from ctp_conformance._official import run_suite

        run_suite(backend, job, journal)
    journal.write("finished")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
