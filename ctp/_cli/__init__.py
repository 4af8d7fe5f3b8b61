"""The `ctp` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

from ctp._base.errors import Error

# Each module has `configure(parser)` and `run(options, console)`, and is loaded only when chosen.
_COMMANDS = {
    "backends": ("ctp._cli.backends", "list the backends, and why others are unavailable"),
    "capabilities": ("ctp._cli.capabilities", "show what each backend can do"),
    "conformance": ("ctp_conformance._cli", "check what a backend claims"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Return 0, or 1 if checks failed, or 2 if the command could not run."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if find_spec("rich") is None:
        print("ctp: the command line needs rich. Run: pip install rich", file=sys.stderr)
        return 2
    from ctp._cli.terminal import console

    parser = argparse.ArgumentParser(prog="ctp", description="Inspect and check array backends.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (module, purpose) in _COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")
        if name in arguments[:1]:
            import_module(module).configure(command)
    options = parser.parse_args(arguments)
    try:
        status = import_module(_COMMANDS[options.command][0]).run(options, console())
        sys.stdout.flush()
    except Error as error:
        print(f"ctp: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would try to flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status
