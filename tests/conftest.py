import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from ctp_conformance._checkout import find_suite

pytest_plugins = ["ctp_conformance.pytest_plugin", "older_releases", "pytester"]

# The developer's settings and cache stay out of the tests. A checkout of the suite is welcome.
_suite = find_suite(None, offline=True)
for name in [name for name in os.environ if name.startswith("CTP_")]:
    del os.environ[name]
if _suite is not None:
    os.environ["CTP_ARRAY_API_TESTS"] = str(_suite)
_cache = tempfile.TemporaryDirectory(prefix="ctp-tests-")
os.environ["CTP_CACHE_DIR"] = _cache.name

# SciPy reads this when it is imported.
os.environ["SCIPY_ARRAY_API"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        libraries = [name for mark in item.iter_markers("slow_on") for name in mark.args]
        if any(name in item.name.partition("[")[2] for name in libraries):
            item.add_marker(pytest.mark.slow)


def pytest_unconfigure():
    _cache.cleanup()


@pytest.fixture
def registry():
    """Forget, after the test, the backends that it registered."""
    from ctp._backends import registry as _registry

    before = dict(_registry._entries)
    yield
    _registry._entries.clear()
    _registry._entries.update(before)
    for table in _registry._derived:
        table.clear()
