"""Wrong answers that remain on JAX. Each test asserts the right one."""

import numpy as np
import pytest
from helpers import enable_x64, known_difference

import ctp

jax = pytest.importorskip("jax")


@pytest.fixture
def jx():
    with enable_x64(False):
        yield ctp.namespace("jax")


@known_difference("The operator in `int8([100]) < 300`", "False", "True, as from `xp.less`")
def test_an_operator_with_a_python_integer(jx):
    assert (jx.asarray([100], dtype=jx.int8) < 300).all()


@known_difference(
    "The operator in `float32([2e38, 2e38]) / 2e38`",
    "0",
    "1, as from `xp.divide`",
    since=("jax", "0.10"),
    until=("jax", "0.12"),
)
def test_the_operator_with_a_huge_divisor(jx):
    np.testing.assert_allclose(jx.full(2, 2e38) / 2e38, 1, rtol=1e-6)


@known_difference(
    "The solvers and factorisations, with a pivot over 8.5e37",
    "zeros, as the pivot's reciprocal is subnormal",
    "the values",
)
def test_a_pivot_whose_reciprocal_is_subnormal(jx):
    a, b = jx.asarray([[2e38, 0], [0, 1]]), jx.asarray([1e38, 1])
    np.testing.assert_allclose(jx.linalg.solve(a, b), [0.5, 1], rtol=1e-6)


def test_derivatives_of_eig(jx):
    assert jax.grad(lambda t: jx.linalg.eig(t * jx.eye(1))[0].real.sum())(2.0) == 1


def test_the_second_derivative_of_a_singular_matrixs_norm(jx):
    x, step = jx.asarray([[2.0, 0], [0, 0], [0, 0]]), jx.asarray([[0, 1.0], [0, 0], [0, 0]])
    # The norm is the square root of 4 + t ** 2.
    found = jax.grad(jax.grad(lambda t: jx.linalg.matrix_norm(x + t * step, ord=2)))(0.0)
    assert found == pytest.approx(0.5)
