"""Build a folder that checks a machine with no network: `nox -s bundle -- SUITE`."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

import ctp
from ctp_conformance import _checkout

#: All are pure Python. ndindex is compiled from 1.9 on.
_PACKAGES = ("array-api-compat", "ndindex==1.8", "pytest-json-report", "pytest-metadata")
_COMMAND = """\
\"\"\"Check this machine's accelerators: `python check.py --help`.\"\"\"

import os
import sys
from pathlib import Path

here = Path(__file__).resolve().parent
sys.path.insert(0, str(here / "packages"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [sys.path[0], os.getenv("PYTHONPATH")]))
os.environ["CTP_ARRAY_API_TESTS"] = str(here / "array-api-tests")

from ctp_conformance._accelerators import main

sys.exit(main())
"""


def copy_suite(suite: Path, target: Path) -> None:
    shutil.copytree(suite, target, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.png"))
    (target / _checkout.COMMIT_FILE).write_text(_checkout.commit_of(suite))


def main() -> None:
    parser = argparse.ArgumentParser(prog="nox -s bundle --", description=__doc__)
    parser.add_argument("suite", help="a checkout of array-api-tests, with its submodule")
    parser.add_argument("--output", type=Path, default=Path("bundle"), help="default: bundle")
    options = parser.parse_args()
    try:
        suite = _checkout.find_suite(options.suite, offline=True)
    except ctp.Error as error:
        parser.error(str(error))
    assert suite is not None
    packages, copy = options.output / "packages", options.output / "array-api-tests"
    if options.output.exists() and not (options.output / "check.py").exists():
        parser.error(f"{options.output} exists, and is no bundle.")
    if suite.is_relative_to(options.output.resolve()):
        parser.error("The checkout is inside the bundle, which is to be replaced.")
    # Reports in an earlier bundle stay.
    for folder in (packages, copy):
        shutil.rmtree(folder, ignore_errors=True)
    options.output.mkdir(parents=True, exist_ok=True)
    (options.output / "check.py").write_text(_COMMAND)
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*install, "--target", packages, ".", *_PACKAGES], check=True)
    copy_suite(suite, copy)
    size = sum(path.stat().st_size for path in options.output.rglob("*") if path.is_file())
    print(f"{options.output} has {size / 1e6:.1f} MB. Copy it over, and run: python check.py")


if __name__ == "__main__":
    main()
