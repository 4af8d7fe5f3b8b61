"""A pytest plugin that gives SciPy's tests one backend of ctp's, and records how each ends."""

import faulthandler
import importlib
import json
import random
import sys

import pytest

import ctp

#: The module that SciPy's `xp` fixture takes for each backend.
MODULES = {
    "numpy": "numpy",
    "torch": "torch",
    "jax": "jax.numpy",
    "dask": "dask.array",
    "cupy": "cupy",
    "mlx": "mlx.core",
}


def pytest_addoption(parser):
    parser.addoption("--backend", choices=MODULES)
    parser.addoption("--control", action="store_true")
    parser.addoption("--journal")
    parser.addoption("--only")
    parser.addoption("--sample", type=int)
    parser.addoption("--seed", type=int)
    parser.addoption("--hang", type=float)


class WithoutLibraries:
    """Hides libraries from SciPy's conftest, which takes seconds to import all that it finds."""

    def __init__(self, names):
        self.names = names

    def find_spec(self, name, path=None, target=None):
        if name in self.names:
            raise ModuleNotFoundError(f"{name} is not under test.", name=name)


def refuse_the_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise PermissionError("These tests may not use the network.")


def list_devices(xp):
    """SciPy's `devices` fixture adds a list to this, which from version 2025.12 is a tuple."""
    info = type(xp.__array_namespace_info__())
    devices = info.devices
    info.devices = lambda self: list(devices(self))


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    sys.addaudithook(refuse_the_network)
    backend = early_config.known_args_namespace.backend
    sys.meta_path.insert(0, WithoutLibraries(set(MODULES) - {"numpy", backend}))


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Journal(config.option.journal))
        return
    backend = config.option.backend

    from scipy import conftest
    from scipy._lib import _array_api_override, array_api_compat

    list_devices(ctp.namespace(backend))
    if backend == "mlx":
        conftest.xp_known_backends.add("mlx.core")  # So that it skips what is only for NumPy.
        ctp.patch("mlx")
        if config.option.control:
            importlib.import_module("double_defaults").install()
    elif not config.option.control:
        array_api_compat.array_namespace = ctp.namespace
        _array_api_override.np_compat = ctp.namespace("numpy")


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    if "xp" in metafunc.fixturenames:
        backend = metafunc.config.option.backend
        module = importlib.import_module(MODULES[backend])
        choice = pytest.param(module, id=backend, marks=pytest.mark.array_api_backends)
        metafunc.definition.add_marker(pytest.mark.parametrize("xp", [choice], indirect=True))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if config.option.only:
        with open(config.option.only) as file:
            wanted = set(json.load(file))
        items[:] = [item for item in items if item.nodeid in wanted]
    if config.option.sample and config.option.sample < len(items):
        places = random.Random(config.option.seed).sample(range(len(items)), config.option.sample)
        items[:] = [items[place] for place in sorted(places)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    # This ends the worker even if it hangs outside Python, and xdist starts another.
    faulthandler.dump_traceback_later(item.config.option.hang, exit=True, file=sys.__stderr__)
    try:
        return (yield)
    finally:
        faulthandler.cancel_dump_traceback_later()


class Journal:
    """Writes a line for each test: its id, its outcome, and the error if it failed."""

    def __init__(self, path):
        self.path = path

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            crash = getattr(report.longrepr, "reprcrash", None)
            error = crash.message if crash else report.longreprtext
            with open(self.path, "a") as file:
                line = [report.nodeid, report.outcome, error[:2000] if report.failed else ""]
                print(json.dumps(line), file=file)

    def pytest_collectreport(self, report):
        if report.failed:
            self.pytest_runtest_logreport(report)
