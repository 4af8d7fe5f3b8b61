"""The command in a bundle, on CPU backends, and the bundle's copy of the suite."""

import json

import pytest
from helpers import needs

import ctp
from ctp_conformance import _accelerators, _bundle, _checkout
from ctp_conformance._report import Report


@needs("array_api_strict")
def test_it_writes_a_report_for_each_backend_and_for_the_moves(tmp_path, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    monkeypatch.setenv("CTP_ARRAY_API_TESTS", "")
    key = "array_api_strict:cpu:1"
    options = ["--backend", key, "--reports", str(tmp_path), "--jobs", "1", "--tiers", "D"]
    assert _accelerators.main(options) == 0
    assert Report.load(tmp_path / "array_api_strict-cpu-1.json").ok
    moves = json.loads((tmp_path / "moves.json").read_text())
    assert [(row["from"], row["failures"]) for row in moves] == [("numpy", []), (key, [])]
    assert _accelerators.main([*options, "--only", "nothing like this"]) == 1
    with pytest.raises(SystemExit):
        _accelerators.main(["--backend", "nmupy"])


@needs("torch")
def test_a_copy_that_aliases_is_found(monkeypatch):
    move = ctp.to_backend
    monkeypatch.setattr(ctp, "to_backend", lambda x, to, copy=None: move(x, to))
    assert all(row["failures"] for row in _accelerators.check_moves(["torch:cpu"]))


def test_a_copy_of_the_suite_is_small_and_knows_its_commit(tmp_path, monkeypatch):
    suite, kept = tmp_path / "suite", ["array-api/src/stubs.py", "array_api_tests/test_a.py"]
    for name in [*kept, "array-api/spec/large.png", ".git/HEAD", "array_api_tests/__pycache__/a"]:
        (suite / name).parent.mkdir(parents=True, exist_ok=True)
        (suite / name).touch()
    with monkeypatch.context() as patch:
        patch.setattr(_checkout, "commit_of", lambda suite: "abc")
        _bundle.copy_suite(suite, copy := tmp_path / "copy")
    assert sorted(str(p.relative_to(copy)) for p in copy.rglob("*") if p.is_file()) == [
        "COMMIT",
        *kept,
    ]
    assert _checkout.commit_of(_checkout.find_suite(str(copy), offline=True)) == "abc"
