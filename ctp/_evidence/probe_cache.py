"""Probe results on disk. The cache only ever saves time: any trouble with it is ignored."""

import hashlib
import json
import os
import platform
import sys
import tempfile
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata, util
from pathlib import Path

from ctp._backends.backend import Backend
from ctp._base import log as _log
from ctp._base import settings as _settings
from ctp._evidence import probing
from ctp._evidence.probing import Problem, Question

#: The files that are kept, each of about 100 kB at most.
MAX_ENTRIES = 32
#: Besides the backend's own library, these take part in probes.
_DEPENDENCIES = ("numpy", "array-api-compat", "ml_dtypes", "scipy", "jaxlib", "torch")

#: For each set of answers in memory, by its id: how many of them the disk has.
_stored: dict[Hashable, int] = {}


@contextmanager
def persisted(backend: Backend) -> Iterator[None]:
    """Load the backend's stored answers, and afterwards store them with those that were added."""
    # Nothing tells when the code of a backend from outside has changed.
    if not backend._adapter.built_in or _settings.cache_disabled():
        yield
        return
    answers = probing.remembered(backend)
    if id(answers) not in _stored:
        loaded = _load(_path(backend))
        for question, answer in loaded.items():
            answers.setdefault(question, answer)
        _stored[id(answers)] = len(loaded)
    try:
        yield
    finally:
        if len(answers) > _stored[id(answers)]:
            _stored[id(answers)] = len(answers)
            _save(_path(backend), answers.copy())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@cache
def _environment() -> str:
    """Return a fingerprint of ctp's code and of what it runs on."""
    parts = [sys.version, sys.platform, platform.machine()]
    for name in _DEPENDENCIES:
        with suppress(metadata.PackageNotFoundError):
            parts.append(f"{name} {metadata.version(name)}")
    for package in ("ctp", "ctp_adapters"):
        spec = util.find_spec(package)
        for folder in (spec and spec.submodule_search_locations) or ():
            parts += [path.read_text("utf-8") for path in sorted(Path(folder).rglob("*.py"))]
    return _digest("\0".join(parts))


def _path(backend: Backend) -> Path:
    adapter = backend._adapter
    device = backend._place, adapter.devices.describe(backend.device)
    fingerprint = _digest(
        repr((_environment(), adapter.library.version(), device, adapter.library.state()))
    )
    return Path(_settings.cache_directory(), "probes", f"{backend.name}-{fingerprint[:32]}.json")


def _load(path: Path) -> dict[Question, Problem | None]:
    try:
        checksum, rows = json.loads(path.read_text())
        # With the name, so that another entry's contents do not pass either.
        if checksum != _digest(path.name + json.dumps(rows)):
            raise ValueError("the checksum differs")
        answers = {(name, dtype): answer and Problem(*answer) for name, dtype, answer in rows}
    except (OSError, ValueError, TypeError, RecursionError) as error:
        _log.debug("probe", "no stored probes in %s: %s", path, error)
        return {}
    with suppress(OSError):
        os.utime(path)  # Eviction goes by last use.
    return answers


def _save(path: Path, answers: dict[Question, Problem | None]) -> None:
    rows = [[*question, answer] for question, answer in (_load(path) | answers).items()]
    text = json.dumps([_digest(path.name + json.dumps(rows)), rows])
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, scratch = tempfile.mkstemp(".json", ".partial-", path.parent)
        with os.fdopen(descriptor, "w") as file:
            file.write(text)
        os.replace(scratch, path)
        _evict(path.parent)
    except OSError as error:
        _log.debug("probe", "could not store probes in %s: %s", path, error)


def _evict(folder: Path) -> None:
    """Delete the least recently used entries, and with them what a killed writer left."""
    ours = [*folder.glob("*-" + "[0-9a-f]" * 32 + ".json"), *folder.glob(".partial-*.json")]
    for path in sorted(ours, key=os.path.getmtime)[:-MAX_ENTRIES]:
        path.unlink(missing_ok=True)
