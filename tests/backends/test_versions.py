"""Libraries that are older than ctp supports, or that have lost a private function."""

import re
import tomllib

import pytest
from helpers import ROOT, needs, python

from ctp._backends.registry import BUILT_IN
from ctp._seam.library import release_of


def test_versions_compare_by_their_numbers():
    assert release_of("2.10.0a0+git1.2") == (2, 10, 0)
    assert release_of("0.5.0.dev20250101") == (0, 5, 0)
    assert release_of("2025.1") == (2025, 1)
    assert release_of("unknown") == ()


def test_the_floors_are_those_that_pip_and_the_docs_state():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    requirements = "\n".join(project["dependencies"] + extras).replace("-", "_")
    table = (ROOT / "docs" / "backends.md").read_text().partition("## Versions")[2]
    for name, row in BUILT_IN.items():
        assert re.search(rf"^{name}\S*>=([\d.]+)", requirements, re.MULTILINE)[1] == row.oldest
        assert f"| {row.oldest} |" in table


@needs("dask")
@pytest.mark.parametrize("first_use", ['ctp.namespace("dask")', "ctp.namespace(da.ones(2))"])
def test_below_the_floor_it_warns_once_and_goes_on(first_use):
    python(
        f"""
        import warnings, dask, dask.array as da, ctp
        dask.__version__ = "2024.12.1"
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            ctp.namespace("numpy")
            assert not caught
            {first_use}
            assert ctp.to_array(ctp.add(ctp.tensor("dask", [1]), 1)).tolist() == [2]
        [warning] = caught
        assert "dask 2025.1 or later, and this is 2024.12.1" in str(warning.message)
        assert warning.filename == "<string>"
        """
    )


@needs("mlx")
def test_an_older_mlx_is_unavailable_and_the_error_gives_the_command():
    python(
        """
        import mlx.core as mx, pytest, ctp
        mx.__version__ = "0.32.4"
        assert ctp.find_backend("mlx") is None
        for key in ("mlx", mx.ones(2)):
            with pytest.raises(ctp.BackendError, match="0.32.4. Run: pip install --upgrade .?mlx"):
                ctp.namespace(key)
        """
    )


@needs("dask")
def test_an_old_library_that_does_not_load_is_named_as_the_cause():
    python(
        """
        import dask, dask.array as da, dask.utils, pytest, ctp
        dask.__version__ = "2020.1.0"
        del dask.utils.format_bytes
        for key in ("dask", da.ones(2)):
            with pytest.raises(ctp.BackendError, match="2025.1 or later, and this is 2020.1.0"):
                ctp.namespace(key)
        """
    )


@needs("torch")
@pytest.mark.slow
def test_pytorch_works_without_any_of_its_private_functions():
    python(
        """
        import functools, importlib, pathlib, re, pytest, torch, ctp, ctp_adapters
        source = pathlib.Path(ctp_adapters.__file__).with_name("torch") / "_private.py"
        hidden = {}
        for module, path in re.findall(r'_find\\(\\s*"(.*?)",\\s*"(.*?)"', source.read_text()):
            *parents, name = path.split(".")
            owner = functools.reduce(getattr, parents, importlib.import_module(module))
            hidden[owner, name] = getattr(owner, name)
        assert len(hidden) > 5
        import array_api_compat.torch
        [delattr(*place) for place in hidden]
        import ctp_adapters.torch
        [setattr(*place, function) for place, function in hidden.items()]  # PyTorch needs them.

        xp = ctp.namespace("torch")
        x = xp.asarray([1e30, 3e30])
        assert ctp.to_array(xp.std(x)) == pytest.approx(1e30)
        assert ctp.jit(lambda x: x + x)(xp.ones(1)).tolist() == [2]
        assert ctp.grad(lambda x: xp.sum(x * x))(xp.ones(1)).tolist() == [2]
        assert ctp.random.Generator("torch", 0).normal(2).shape == (2,)
        assert ctp.supports("torch", "mm")
        """
    )


@needs("torch")
@pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")
def test_without_its_compiler_pytorch_runs_eagerly_and_says_why(monkeypatch):
    import torch._inductor.compile_fx

    import ctp
    from ctp._transforms import compilation

    monkeypatch.delattr(torch._inductor.compile_fx, "compile_fx")
    monkeypatch.setattr(compilation, "_without_compiler", set())
    with pytest.warns(RuntimeWarning, match=f"PyTorch {re.escape(torch.__version__)} has no"):
        assert ctp.jit(lambda x: x + 1)(torch.ones(1)).tolist() == [2]


@needs("jax")
@pytest.mark.parametrize("replacement", ["None", "lambda arrays: 'always the same'"])
def test_if_jax_cannot_name_its_trace_jit_runs_eagerly_and_says_why(replacement):
    python(
        f"""
        import pytest, jax, jax.extend.core, ctp
        for module in (jax.core, jax.extend.core):
            module.find_top_trace = {replacement}
        xp = ctp.namespace("jax")
        with pytest.warns(RuntimeWarning, match="runs eagerly.*find_top_trace"):
            assert ctp.jit(lambda x: xp.var(x))(xp.asarray([1.0, 3.0])) == 1
        assert ctp.grad(lambda x: xp.sum(x * x))(xp.ones(1)).tolist() == [2]
        """
    )


def test_each_adapter_keeps_private_calls_in_one_module():
    private = r"(?<![\w.])(torch|jax|jnp|mx|dask|da|cupy|np)(\.\w+)*\._[a-zA-Z]|\._meta\b"
    files = (ROOT / "adapters").rglob("*.py")
    assert {path.name for path in files if re.search(private, path.read_text())} == {"_private.py"}
