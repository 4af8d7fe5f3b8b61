"""`ctp backends` and `ctp capabilities`."""

import json

import pytest
from helpers import cli, install_plugin, needs

from ctp._cli import main


def output(capsys, *arguments):
    assert main(arguments) == 0
    return capsys.readouterr().out


def test_backends_shows_versions_the_default_and_reasons(tmp_path):
    import numpy as np

    install_plugin(tmp_path, "broken", "import a_missing_library")
    text = cli("backends", PYTHONPATH=tmp_path, CTP_BACKEND="broken").stdout
    assert ["numpy", np.__version__, "cpu", "default"] in [
        line.split() for line in text.splitlines()
    ]
    assert "broken is unavailable: it failed to load (ModuleNotFoundError" in text
    assert "Using the CPU" in text
    assert "\x1b" not in text


@needs("mlx", "torch")
def test_capabilities_side_by_side(capsys):
    patterns = ["--function", "linalg.q*", "--function", "hypot", "--function", "add"]
    text = output(capsys, "capabilities", "numpy", "mlx", "torch", *patterns)
    assert [line.split() for line in text.splitlines()[:4]] == [
        ["capability", "numpy", "mlx", "torch"],
        ["add", "yes", "yes", "yes*"],
        ["hypot", "yes", "comp", "yes"],
        ["linalg.qr", "yes", "host", "yes"],
    ]


@needs("mlx")
def test_capabilities_as_json_and_markdown(capsys):
    arguments = ["capabilities", "mlx", "--function", "fft.rfft"]
    report = json.loads(
        output(capsys, *arguments, "--dtype", "float32", "--dtype", "float64", "--format", "json")
    )
    cell = report["backends"]["mlx"]["capabilities"]["fft.rfft"]
    assert cell == {"route": "native", "dtypes": ["float32"], "lacks": ["float64"]}
    markdown = output(capsys, *arguments, "--format", "markdown")
    assert markdown == "| capability | mlx |\n| --- | --- |\n| `fft.rfft` | native (no float64) |\n"


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["nmupy"], "Did you mean 'numpy'"),
        (["numpy", "--function", "srot"], "Did you mean 'sort'"),
        (["numpy", "--dtype", "float"], "not one of ctp's dtypes"),
        (["numpy", "--dtype", "bool", "--function", "sin"], "defines none"),
    ],
)
def test_bad_input_is_one_line(capsys, arguments, message):
    assert main(["capabilities", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
