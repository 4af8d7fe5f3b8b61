"""`ctp backends` and `ctp capabilities`."""

import json

import numpy as np
import pytest
from helpers import cli, install_plugin, needs, numpy_with

import ctp
from ctp._cli import main


def output(capsys, *arguments):
    assert main(arguments) == 0
    return capsys.readouterr().out


def test_backends_shows_versions_the_default_and_reasons(tmp_path):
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


def test_capabilities_says_why(capsys, registry):
    ctp.register_backend(ctp.Backend("odd", numpy_with(exp=np.sin, cos=None)))
    only = ["--function", "exp", "--function", "cos", "--function", "linalg.det", "--why"]
    text = output(capsys, "capabilities", "odd", "numpy", *only, "--dtype", "float16")
    assert "- odd: exp for float16: It is wrong: got [0.247" in text
    assert "- odd: cos for float16: It is missing or refused: TypeError" in text
    assert "- numpy: linalg.det for float16: LAPACK has no half precision." in text
    report = json.loads(output(capsys, "capabilities", "numpy", *only, "--format", "json"))
    assert [(row["capability"], row["dtypes"]) for row in report["why"]] == [
        ("linalg.det", ["float16", "bfloat16"])
    ]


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
