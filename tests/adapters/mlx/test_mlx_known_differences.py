"""What is still wrong on MLX. Each test asserts the right value."""

import math
import subprocess
import sys

import numpy as np
import pytest
from helpers import known_difference

import ctp

mx = pytest.importorskip("mlx.core")


@pytest.fixture
def xp():
    return ctp.namespace("mlx:cpu")


def assert_near(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-3)


@known_difference("`exp(-88.)`", "0", "6.05e-39")
def test_a_subnormal_exponential(xp):
    assert_near(xp.exp(xp.full(67, -88.0)), math.exp(-88))


@known_difference("`sin(-0.)`", "+0", "-0")
def test_the_sine_of_a_negative_zero(xp):
    assert np.signbit(xp.sin(xp.full(67, -0.0))).all()


def test_the_gradient_of_a_factorisation(xp):
    assert_near(mx.grad(lambda a: xp.sum(xp.linalg.cholesky(a)))(xp.eye(1)), [[0.5]])


@known_difference(
    "`searchsorted` and `isin` in `mx.vmap`, mapped over their table",
    "an error",
    "the values",
)
def test_mapping_what_has_no_rule(xp):
    assert_near(mx.vmap(lambda a: xp.searchsorted(a, mx.array([0.5])))(mx.array([[0.0, 1]])), [[1]])


def test_the_second_derivative_of_a_running_product_at_zero(xp):
    second = mx.grad(mx.grad(lambda t: xp.cumulative_prod(xp.stack([t, t]))[1]))
    assert_near(second(mx.array(0.0)), 2)


def test_the_gradient_of_a_zeroth_power(xp):
    assert mx.grad(lambda x: xp.pow(x, 0))(mx.array(0.0)).item() == 0


def test_a_gradient_whose_rule_overflows(xp):
    assert_near(mx.grad(lambda y: xp.atan2(y, 4e25))(mx.array(3e25)), 1.6e-26)


FAILED_ALLOCATION = """
import resource, mlx.core as mx, ctp

xp = ctp.namespace("mlx:cpu")
column = xp.ones((2**15, 1))
mx.eval(column)
with open("/proc/self/statm") as file:
    used = int(file.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28,) * 2)
try:
    mx.eval(xp.add(column, column.T))
except (MemoryError, RuntimeError):
    pass
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
@known_difference("A computation for which memory runs out", "the end of the process", "an error")
def test_an_allocation_that_fails():
    subprocess.run([sys.executable, "-c", FAILED_ALLOCATION], check=True, timeout=60)
