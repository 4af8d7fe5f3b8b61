"""The manual: its examples run, its links lead somewhere, and its tables are current."""

import ast
import builtins
import doctest
import re
import runpy
import shlex
import sys
from importlib.util import find_spec
from pkgutil import resolve_name

import numpy as np
import pytest
from helpers import ROOT, cli, each, needs, run, skip_unless_patchable

import ctp
from ctp._evidence import manifest
from ctp_adapters.numpy._functions import ACOSH_STRAYS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def table(page, heading):
    """Return the cells of the first table under a heading, without the table's own head."""
    section = (ROOT / "docs" / page).read_text().partition(f"# {heading}\n")[2]
    lines = re.search(r"(^\|.*\n)+", section, re.MULTILINE)[0].splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]]


def quoted(text):
    return re.findall(r"`(.*?)`", text)


@needs("torch", "jax", "mlx")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
@pytest.mark.slow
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
@pytest.mark.slow
def test_the_commands_run():
    commands = "".join(blocks(ROOT / "docs" / "settings.md", "bash")).splitlines()
    assert [bool(cli(*shlex.split(line)[1:]).stdout) for line in commands] == [True] * 3


def test_ci_runs_the_readmes_test_command_and_then_the_slow_tests():
    commands = blocks(ROOT / "README.md", "bash")[1] + ".venv/bin/nox -s slow\n"
    assert (ROOT / ".ci" / "run").read_text().endswith(commands)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text()


def test_the_overview_has_every_public_name():
    text = (ROOT / "docs" / "api.md").read_text()
    assert [name for name in ctp.__all__ if not re.search(rf"`ctp\.{name}[`(.]", text)] == []


@pytest.mark.parametrize(
    "module", ["ctp", "ctp.extra", "ctp.special", "ctp.random", "ctp.sparse", "ctp_conformance"]
)
def test_the_reference_gets_every_public_name(module):
    page = (ROOT / "docs" / "reference" / f"{module}.rst").read_text()
    assert f".. automodule:: {module}\n" in page
    # Sphinx leaves out a name that has no docstring, and does not warn.
    names = resolve_name(module).__all__
    assert [name for name in names if not resolve_name(f"{module}:{name}").__doc__] == []


def test_the_table_of_errors_has_every_class_and_what_catches_it():
    # From the source, since some are defined in adapters whose library may be absent.
    bases = {
        node.name: [ast.unparse(base).rpartition(".")[2] for base in node.bases]
        for folder in ("ctp", "adapters", "conformance")
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ClassDef)
    }

    def lineage(name):
        parents = [base for base in bases.get(name, []) if base != name]
        return [name, *(ancestor for base in parents for ancestor in lineage(base))]

    expected = {}
    for name in bases:
        if "Error" in (line := lineage(name)):
            public = next(cls for cls in line if cls in ctp.__all__)
            builtin = {cls for cls in line if hasattr(builtins, cls)} - {"Exception"}
            expected[name] = (f"ctp.{public}", builtin)
    listed = {
        quoted(name)[0].removeprefix("ctp."): (quoted(public)[0], set(quoted(builtin)))
        for name, public, builtin, _ in table("api.md", "Errors")
    }
    assert listed == expected


@needs("array_api_strict", "array_api_extra", "scipy")
def test_each_name_that_a_need_leads_to_exists():
    # array-api-strict has the standard's names and no others.
    homes = {"xp": "array_api_strict", "xpx": "array_api_extra", "ctp": "ctp", "scipy": "scipy"}
    text = (ROOT / "docs" / "i-need.md").read_text()
    cited = re.findall(rf"`({'|'.join(homes)})\.([\w.]+)", text)
    assert {prefix for prefix, _ in cited} == set(homes)
    for prefix, name in cited:
        resolve_name(f"{homes[prefix]}.{name}")


#: For each row of "What does not port": code on `x = [[1., 2.], [3., 4.]]` that passes on NumPy,
#: and the same by the row's advice.
PORTING = {
    "x[0, 0] = 9": ("x[0, 0] = 9; assert x[0, 0] == 9", "assert at(x)[0, 0].set(9)[0, 0] == 9"),
    "row = x[0]; row[0] = 9": (
        "row = x[0]; row[0] = 9; assert x[0, 0] == 9",
        "assert at(x)[0, 0].set(9)[0, 0] == 9",
    ),
    "y = x; y += 1": ("y = x; y += 1; assert x[0, 0] == 2", "x = x + 1; assert x[0, 0] == 2"),
    "np.float32(2) * x": (
        "assert type(np.float32(2) * x) is type(x)",
        "assert type(float(np.float32(2)) * x) is type(x)",
    ),
    "x[x > 1]": ("x[x > 1]", "assert xp.sum(xp.where(x > 1, x, 0.0)) == 9"),
    "xp.unique_values(x).shape": (
        "assert xp.unique_values(x).shape == (4,)",
        "assert ctp.shape(xp.unique_values(x)) in [(4,), (None,)]",
    ),
    "x[::-1]": ("x[::-1]", "assert xp.flip(x, axis=0)[0, 0] == 3"),
    "x.device": ("x.device", "ctp.device(x)"),
    "x.mT": ("x.mT", "xp.matrix_transpose(x)"),
    "xp.asarray(0.1)": (
        "assert ctp.dtype(xp.asarray(0.1)) == 'float64'",
        "assert xp.asarray(0.1, dtype=x.dtype).dtype == x.dtype",
    ),
    "int8s < 300": (
        "assert int8s < 300",
        "assert xp.astype(int8s, xp.int32) < 300",
    ),
    "xp.linalg.inv(singular)": (
        "with raises(Exception): ctp.to_array(xp.linalg.inv(0 * x))",
        "assert xp.all(xp.isfinite(xp.linalg.pinv(0 * x)))",
    ),
}


@pytest.mark.parametrize("backend", each("numpy", "torch", "jax", "mlx", "dask"))
def test_what_does_not_port_fails_just_where_the_table_says(backend):
    xp = ctp.namespace(backend)

    def execute(code):
        arrays = {
            "x": xp.asarray([[1.0, 2.0], [3.0, 4.0]], dtype=xp.float32),
            "int8s": xp.asarray([100], dtype=xp.int8),
        }
        tools = {"ctp": ctp, "np": np, "xp": xp, "at": ctp.extra.at, "raises": pytest.raises}
        exec(code, arrays | tools)

    rows = {quoted(row[0])[0]: row[1] for row in table("i-need.md", "What does not port")}
    assert list(rows) == list(PORTING)
    failing = []
    for row, (as_on_numpy, advice) in PORTING.items():
        execute(advice)
        try:
            execute(as_on_numpy)
        except (Exception, pytest.fail.Exception):
            failing.append(row)
    assert failing == [row for row, where in rows.items() if backend in where.lower()]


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
        *("jvp", "vjp", "jacobian", "hessian", "custom_derivative", "cond", "associative_scan"),
        *("map_blocks", "sum_blocks", "tree_map", "sparse.Matrix", "sparse.asmatrix"),
    ):
        example = doctest.DocTestParser().get_doctest(
            resolve_name(f"ctp:{name}").__doc__, {}, name, None, 0
        )
        failed, attempted = runner.run(example)
        assert attempted and not failed, name
