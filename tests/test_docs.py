"""The manual: its examples run, its links lead somewhere, and its tables are current."""

import ast
import doctest
import re
import runpy
import shlex
import sys
from importlib.util import find_spec

import pytest
from helpers import ROOT, cli, needs, run, skip_unless_patchable

import ctp
from ctp._evidence import manifest
from ctp_adapters.numpy._functions import ACOSH_STRAYS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@needs("torch", "jax", "mlx")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path):
    code = "\n".join(blocks(page, "python"))
    if 'patch("mlx")' in code:
        skip_unless_patchable("mlx")
    (tmp_path / "example.py").write_text(code)
    run(sys.executable, "example.py", cwd=tmp_path)
    if "def test_" in page.read_text():
        plugin = ["-p", "ctp_conformance.pytest_plugin", "--ctp-backend=numpy,jax"]
        done = run(sys.executable, "-m", "pytest", *plugin, "example.py", cwd=tmp_path)
        assert "1 passed, 1 skipped" in done.stdout


@needs("torch", "mlx")
def test_the_commands_run():
    commands = "".join(blocks(ROOT / "docs" / "settings.md", "bash")).splitlines()
    assert [bool(cli(*shlex.split(line)[1:]).stdout) for line in commands] == [True] * 3


def test_ci_runs_the_readmes_test_command():
    assert (ROOT / ".ci" / "run").read_text().endswith(blocks(ROOT / "README.md", "bash")[1])


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text()


def test_the_reference_has_every_public_name():
    text = (ROOT / "docs" / "api.md").read_text()
    assert [name for name in ctp.__all__ if not re.search(rf"`(ctp\.)?{name}[`(.]", text)] == []


def test_each_required_statement_of_the_contract_names_tests_that_exist():
    trees = (ast.parse(path.read_text()) for path in (ROOT / "tests").rglob("test_*.py"))
    defined = {
        n.name for t in trees for n in ast.walk(t) if isinstance(n, ast.FunctionDef | ast.ClassDef)
    }
    statements = re.findall(
        r"^(\d+)\. \*\*(.*?)\.\*\* (.*)", (ROOT / "docs" / "contract.md").read_text(), re.MULTILINE
    )
    assert [int(number) for number, _, _ in statements] == list(range(1, len(statements) + 1))
    assert {label for _, label, _ in statements} == {
        "Required",
        "Current behaviour",
        "Open",
        "Caller constraint",
    }
    for number, label, text in statements:
        named = set(re.findall(r"`((?:test_|Test)\w+)`", text))
        assert bool(named) == (label == "Required"), number
        assert named <= defined, number


def test_the_generated_tables_are_current():
    generate = runpy.run_path(str(ROOT / "docs" / "generate.py"))
    page = generate["with_part"]("conformance.md", generate["conformance"]())
    assert page == (ROOT / "docs" / "conformance.md").read_text()
    probed, heading, rest = (ROOT / "docs" / "support.md").read_text().partition("## Replaced")
    rows = re.findall(r"^\| `(.*?)` \|", probed, re.MULTILINE)
    assert sorted(rows) == sorted(manifest.CAPABILITIES)
    if all(map(find_spec, ("torch", "jax", "mlx", "cupy"))) and not ACOSH_STRAYS:
        assert (heading + rest).startswith(generate["replacements"]())
        page = generate["with_part"]("known-differences.md", generate["known_differences"]())
        assert page == (ROOT / "docs" / "known-differences.md").read_text()


@needs("jax")
def test_the_examples_in_docstrings_run():
    runner = doctest.DocTestRunner()
    for name in (
        "jit",
        "grad",
        "value_and_grad",
        "vmap",
        "stop_gradient",
        "while_loop",
        "scan",
        "evaluate",
    ):
        example = doctest.DocTestParser().get_doctest(getattr(ctp, name).__doc__, {}, name, None, 0)
        failed, attempted = runner.run(example)
        assert attempted and not failed, name
