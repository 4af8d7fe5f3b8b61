"""Probe results on disk. Each `probe` is a fresh process, as the cache is for those."""

import json
import os
import shutil

import pytest
from helpers import ROOT, in_threads, python

from ctp._evidence import probe_cache

COUNT_PROBES = """
import json, ctp
from ctp._evidence import probing
real, calls = probing.probe, []
probing.probe = lambda *arguments: calls.append(1) or real(*arguments)
print(json.dumps([sorted(ctp.capabilities("array_api_strict")), len(calls)]))
"""


def probe(folder, before="", **environment):
    """Return the capabilities, and the number of probes that had to run."""
    return json.loads(python(before + COUNT_PROBES, CTP_CACHE_DIR=folder, **environment))


def entries(folder):
    return sorted(folder.glob("probes/*"))


def test_a_second_process_runs_no_probe(tmp_path):
    found, count = probe(tmp_path)
    assert count > 150
    assert "sort" in found
    assert probe(tmp_path) == [found, 0]
    assert probe(tmp_path, CTP_CACHE_DISABLE=" Yes ") == [found, count]


def test_a_single_question_writes_nothing(tmp_path):
    python("import ctp; assert ctp.supports('numpy', 'sort')", CTP_CACHE_DIR=tmp_path)
    probe(tmp_path, CTP_CACHE_DISABLE=1)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda t: t[: len(t) // 2],
        lambda t: t.replace(b"null]", b'[true, "wrong"]]'),
        lambda t: b"\xff",
        lambda t: b"7",
    ],
    ids=["cut", "flipped", "binary", "number"],
)
@pytest.mark.slow
def test_a_corrupt_file_gives_no_wrong_answer(tmp_path, damage):
    first = probe(tmp_path)
    (entry,) = entries(tmp_path)
    entry.write_bytes(damage(entry.read_bytes()))
    assert probe(tmp_path) == first
    assert probe(tmp_path) == [first[0], 0]


def test_a_folder_that_cannot_be_written_is_no_error(tmp_path):
    # A file in the way stops root too, which permissions would not.
    (tmp_path / "file").touch()
    assert "sort" in probe(tmp_path / "file" / "cache")[0]


def test_processes_at_once(tmp_path):
    results = in_threads(lambda i: probe(tmp_path)[0], count=3)
    assert results == [probe(tmp_path / "alone")[0]] * 3
    assert len(entries(tmp_path)) == 1
    assert probe(tmp_path)[1] == 0


def test_flags_and_versions_are_part_of_the_key(tmp_path):
    found, _ = probe(tmp_path)
    strict = "import array_api_strict as s\n"
    changed, _ = probe(tmp_path, strict + "s.set_array_api_strict_flags(boolean_indexing=False)")
    assert set(found) - set(changed) == {"boolean indexing"}
    assert probe(tmp_path, strict + "s.__version__ = '99'")[1] > 0


def test_ctps_code_is_part_of_the_key(tmp_path):
    shutil.copytree(ROOT / "ctp", tmp_path / "edited" / "ctp")
    with (tmp_path / "edited" / "ctp" / "_generics.py").open("a") as file:
        file.write("# A change.\n")
    probe(tmp_path)
    assert probe(tmp_path, f"import sys; sys.path.insert(0, {str(tmp_path / 'edited')!r})")[1] > 0


def test_old_entries_are_evicted_and_other_files_are_left(tmp_path):
    (tmp_path / "probes").mkdir()
    old = [tmp_path / "probes" / f"numpy-{i:032x}.json" for i in range(probe_cache.MAX_ENTRIES + 5)]
    for age, path in enumerate([tmp_path / "probes" / "notes.json", *old]):
        path.touch()
        os.utime(path, (age, age))
    probe(tmp_path)
    assert [path.exists() for path in old] == [False] * 6 + [True] * (probe_cache.MAX_ENTRIES - 1)
    assert (tmp_path / "probes" / "notes.json").exists()
