"""The plugin, in a library's own test run."""

import numpy as np
import pytest

import ctp
from ctp_conformance import assert_close

TESTS = """
import pytest, ctp
from ctp_conformance import assert_close

def test_everywhere(xp):
    assert_close(xp.ones(2) * 3, [3, 3])

@pytest.mark.ctp_requires("float16", "sort")
def test_somewhere(xp):
    assert ctp.dtype(xp.ones(1, dtype=xp.float16)) == "float16"
"""


@pytest.fixture
def library(pytester):
    pytester.makepyfile(TESTS)
    pytester.makeconftest('pytest_plugins = ["ctp_conformance.pytest_plugin"]')
    return pytester


def test_the_fixture_covers_the_named_backends_and_the_mark_skips(library):
    result = library.runpytest_subprocess(
        "-rs", "--ctp-backend=numpy,array_api_strict", "--ctp-backend=NumPy:cpu"
    )
    result.assert_outcomes(passed=5, skipped=1)
    result.stdout.fnmatch_lines(["*array_api_strict lacks float16"])


@pytest.mark.slow
def test_the_default_is_every_available_backend(library):
    result = library.runpytest_subprocess("-k", "everywhere")
    assert result.parseoutcomes()["passed"] == len(ctp.available_backends())


def test_a_named_backend_that_is_unavailable_is_an_error(library):
    result = library.runpytest_subprocess("--ctp-backend=numpy:cuda")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*names no device of numpy*"])


def test_it_is_opt_in(pytester):
    pytester.makepyfile("def test(xp): assert xp")
    pytester.runpytest_subprocess().stdout.fnmatch_lines(["*fixture 'xp' not found*"])


def test_assert_close(xp):
    x = ctp.tensor(xp, [1, np.nan], dtype="float32")
    assert_close(x, np.array([1 + 1e-5, np.nan]))
    assert_close(ctp.tensor(xp, 1e-9), 0, atol=1e-8)
    for expected, options in [
        ([1.001, np.nan], {}),
        ([1, 1], {}),
        ([[1, np.nan]], {}),
        ([1 + 1j, np.nan], {}),
        ([1 + 1e-5, np.nan], {"rtol": 1e-6}),
        ([1, np.nan], {"check_dtype": True}),
    ]:
        with pytest.raises(AssertionError):
            assert_close(x, expected, **options)
    with pytest.raises(AssertionError):
        assert_close(np.uint64([2**62 + 1]), np.int64([2**62]))
