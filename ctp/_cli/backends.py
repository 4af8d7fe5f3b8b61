"""`ctp backends`."""

import argparse
import warnings

from rich.console import Console

from ctp._backends import registry
from ctp._backends.backend import Backend
from ctp._backends.selection import available_backends
from ctp._base import settings as _settings
from ctp._base.errors import BackendError
from ctp._cli.terminal import table
from ctp._evidence.capabilities import default_backend


def configure(parser: argparse.ArgumentParser) -> None:
    """This command has no options."""


def run(options: argparse.Namespace, console: Console) -> int:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RuntimeWarning)
        default = default_backend()
    available = available_backends()
    rows = table("backend", "version", "device", "")
    for backend in available if default in available else [default, *available]:
        mark = "default" if backend == default else ""
        rows.add_row(backend._key, backend._adapter.library.version(), _device(backend), mark)
    console.print(rows)

    fallbacks = [str(w.message) for w in caught if str(w.message).startswith("CTP_BACKEND")]
    setting = ",".join(_settings.preferred_backends())
    order = "the order cuda, rocm, metal, cpu" if setting == "auto" else f"CTP_BACKEND={setting}"
    console.print()
    console.print(*fallbacks or [f"The default is {default._key}, by {order} and by priority."])
    for entry in registry.entries():
        try:
            entry.backend()
        except BackendError as error:
            console.print(str(error))
        else:
            if not any(backend.name == entry.name for backend in available):
                console.print(f"{entry.name} is not offered: CTP_DEVICE_* leaves it no device.")
    return 0


def _device(backend: Backend) -> str:
    adapter = backend._adapter
    if backend.device_type != "cpu":
        return "{}:{} ({})".format(*backend._place, adapter.devices.describe(backend.device))
    count = sum(adapter.devices.place(device)[0] == "cpu" for device in adapter.devices.all())
    return "cpu" if count == 1 else f"cpu:{backend._place[1]} (of {count})"
