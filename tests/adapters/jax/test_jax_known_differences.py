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
    "`maximum(int8([100]), n)`, where `n` is 300 and traced", "100", "300, or an error"
)
def test_a_traced_python_integer(jx):
    assert jax.jit(jx.maximum)(jx.asarray([100], dtype=jx.int8), 300).tolist() == [300]


@known_difference(
    "`add(uint32([4e9]), int32([1]))` without `jax_enable_x64`", "-294967295", "4000000001"
)
def test_promotion_to_a_missing_dtype(jx):
    x1, x2 = jx.asarray(np.uint32([4e9])), jx.asarray(np.int32([1]))
    assert jx.add(x1, x2).tolist() == [4_000_000_001]


@known_difference("`equal(int32([2**24 + 1]), float32([2**24]))`", "True", "False")
def test_a_large_integer_beside_a_float(jx):
    assert not jx.equal(jx.asarray([2**24 + 1]), jx.asarray([2.0**24])).any()


@known_difference(
    "`pow(int32([3]), int32([70]))`: an array of exponents from 64 on",
    "729",
    "-102221863, the power modulo 2³²",
)
def test_a_large_integer_exponent(jx):
    assert jx.pow(jx.asarray([3]), jx.asarray([70])).item() % 2**32 == pow(3, 70, 2**32)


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
    "A derivative of `linalg.eig`, or the second of `eigvals`", "an error", "its value"
)
def test_derivatives_of_eig(jx):
    assert jax.grad(lambda t: jx.linalg.eig(t * jx.eye(1))[0].real.sum())(2.0) == 1


@known_difference(
    "The second derivative of `matrix_norm(ord=2)` if a singular value is 0", "NaN", "a number"
)
def test_the_second_derivative_of_a_singular_matrixs_norm(jx):
    x, step = jx.asarray([[2.0, 0], [0, 0], [0, 0]]), jx.asarray([[0, 1.0], [0, 0], [0, 0]])
    # The norm is the square root of 4 + t ** 2.
    found = jax.grad(jax.grad(lambda t: jx.linalg.matrix_norm(x + t * step, ord=2)))(0.0)
    assert found == pytest.approx(0.5)
