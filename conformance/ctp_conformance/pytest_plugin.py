"""Run a library's tests on every backend.

Opt in with `pytest_plugins = ["ctp_conformance.pytest_plugin"]` in the top `conftest.py`.
"""

from typing import Any

import pytest

import ctp

__all__: list[str] = []

_BACKENDS = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--ctp-backend",
        action="append",
        default=[],
        metavar="BACKEND[,BACKEND]",
        help="give the xp fixture these backends, not all that are available",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "ctp_requires(*capabilities, dtype=None): skip on a backend that lacks any of these",
    )
    options = config.getoption("--ctp-backend")
    keys = [key.strip() for option in options for key in option.split(",")]
    for key in keys:
        try:
            ctp.namespace(key)
        except ctp.BackendError as error:
            raise pytest.UsageError(f"--ctp-backend: {error}") from error
    if keys:
        config.stash[_BACKENDS] = list(dict.fromkeys(keys))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "_ctp_backend" in metafunc.fixturenames:
        stash = metafunc.config.stash
        if _BACKENDS not in stash:
            stash[_BACKENDS] = [backend._key for backend in ctp.available_backends()]
        metafunc.parametrize("_ctp_backend", stash[_BACKENDS], scope="session")


@pytest.fixture
def xp(request: pytest.FixtureRequest, _ctp_backend: str) -> Any:
    """The namespace of each backend in turn. ctp's functions take it as a backend, too."""
    for mark in request.node.iter_markers("ctp_requires"):
        dtype = mark.kwargs.get("dtype")
        missing = [name for name in mark.args if not ctp.supports(_ctp_backend, name, dtype=dtype)]
        if missing:
            pytest.skip(
                f"{_ctp_backend} lacks {', '.join(missing)}" + (f" for {dtype}" if dtype else "")
            )
    return ctp.namespace(_ctp_backend)
