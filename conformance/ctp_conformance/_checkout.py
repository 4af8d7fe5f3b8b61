"""Finding the official suite, which is in no registry and is never vendored."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import ctp
from ctp._base import settings as _settings

URL = "https://github.com/data-apis/array-api-tests.git"
COMMIT = "55fcc60179efa2680ddd6cd926ddf17b83530e2b"
#: In a copy without git, this file names the commit that it was made from.
COMMIT_FILE = "COMMIT"


def find_suite(
    directory: str | None, *, offline: bool, url: str = URL, commit: str = COMMIT
) -> Path | None:
    """Return a checkout: the named one, or the cached one. `None` if there is none, offline."""
    directory = directory or _settings.suite_directory()
    if directory is not None:
        return _verified(Path(directory).expanduser().resolve())
    cached = Path(_settings.cache_directory(), f"array-api-tests-{commit[:12]}").resolve()
    if not cached.exists():
        if offline:
            return None
        _clone(url, commit, cached)
    return _verified(cached)


def commit_of(suite: Path) -> str:
    """Return the checkout's commit, marked if its files were changed."""
    if not (suite / ".git").exists():
        return (suite / COMMIT_FILE).read_text() if (suite / COMMIT_FILE).exists() else "unknown"
    try:
        changes = _git(suite, "status", "--porcelain", "--untracked-files=no")
        return _git(suite, "rev-parse", "HEAD") + ("-modified" if changes else "")
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


def _verified(suite: Path) -> Path:
    if not (suite / "array_api_tests").is_dir():
        raise ctp.Error(f"{suite} is not a checkout of array-api-tests.")
    if not (suite / "array-api" / "src").is_dir():
        raise ctp.Error(f"{suite} lacks its submodule. Run there: git submodule update --init")
    return suite


def _clone(url: str, commit: str, target: Path) -> None:
    # Beside the target, and renamed when whole: an interrupted clone is never taken for a checkout.
    scratch = None
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".clone-", dir=target.parent))
        _git(scratch, "clone", "--quiet", "--no-checkout", url, ".")
        _git(scratch, "checkout", "--quiet", commit)
        _git(scratch, "submodule", "--quiet", "update", "--init")
        scratch.rename(target)
    except (OSError, subprocess.CalledProcessError) as error:
        if not target.exists():  # Otherwise another process was quicker.
            cause = (getattr(error, "stderr", None) or str(error)).strip().partition("\n")[0]
            raise ctp.Error(
                f"Could not clone {url} ({cause}). Name a checkout with --suite, or pass --offline."
            ) from error
    finally:
        if scratch is not None:
            shutil.rmtree(scratch, ignore_errors=True)


def _git(directory: Path, *arguments: str) -> str:
    command = ["git", "-C", str(directory), *arguments]
    done = subprocess.run(
        command, check=True, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    return done.stdout.strip()
