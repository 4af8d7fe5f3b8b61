"""What POT's tests need and its source distribution lacks: the `nx` fixture, and two decorators."""

import json
import os
import sys
from pathlib import Path

import pytest

import ctp

sys.path.append(str(Path(__file__).parents[2] / "docs" / "examples"))
#: A backend of ctp's; or "own", for POT's own on PyTorch.
BACKEND = os.environ["POT_BACKEND"]


def skip_arg(names, values, reason=None, getter=lambda value: value):
    return pytest.mark.skip_arg(names, values, getter, reason=reason)


pytest.skip_arg = skip_arg
pytest.skip_backend = lambda name, reason=None: skip_arg("nx", name, reason, str)


def pytest_configure(config):
    config.addinivalue_line("markers", "skip_arg: skip a test for some values of its arguments")


def pytest_collection_modifyitems(items):
    wanted = os.environ.get("POT_TESTS")
    tests = wanted and json.loads(Path(wanted).read_text())
    items[:] = [x for x in items if "nx" in x.fixturenames and (not wanted or x.nodeid in tests)]


@pytest.fixture(scope="session")
def nx():
    import ot
    import pot_backend

    if BACKEND == "own":
        yield ot.backend.get_backend(ctp.tensor("torch", 1.0))
    else:
        with ctp.patch(BACKEND):
            yield pot_backend.register(BACKEND)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item):
    for mark in item.iter_markers("skip_arg"):
        parts = [part if isinstance(part, tuple) else (part,) for part in mark.args]
        getters = parts[2] * len(parts[0]) if len(parts[2]) == 1 else parts[2]
        triples = zip(parts[0], parts[1], getters, strict=True)
        if all(get(item.funcargs[name]) == value for name, value, get in triples):
            pytest.skip(mark.kwargs["reason"] or "POT skips it for these arguments.")


def pytest_runtest_logreport(report):
    if "PYTEST_XDIST_WORKER" not in os.environ and (report.when == "call" or not report.passed):
        with Path("journal").open("a") as journal:
            print(json.dumps([report.nodeid, report.outcome, report.longreprtext]), file=journal)
