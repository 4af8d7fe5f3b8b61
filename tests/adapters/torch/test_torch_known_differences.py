"""Where PyTorch is known to differ. Each test asserts the right value, and fails."""

import math

import pytest
from helpers import known_difference

import ctp

torch = pytest.importorskip("torch")
xp = ctp.namespace(torch.empty(0))


def second_derivative(function):
    return torch.func.grad(torch.func.grad(function))(torch.tensor(0.0)).item()


@known_difference(
    "`mean` of 1000 float32 values of 1e36, under `torch.compile` or `torch.func`",
    "inf",
    "1e36",
)
def test_a_traced_mean_of_large_values():
    assert torch.vmap(xp.mean)(torch.full((1, 1000), 1e36)).item() == pytest.approx(1e36, rel=1e-5)


@known_difference(
    "`sinh` or `cosh` of 67 float32 values of 89.25", "inf", "2.88e38", until=("torch", "2.14")
)
def test_sinh_at_the_edge_of_the_range():
    result = xp.sinh(torch.full((67,), 89.25))
    assert result.tolist() == pytest.approx([math.sinh(89.25)] * 67, rel=1e-5)


@known_difference("`remainder(2e37, 0.003)` on 67 float32 values, when traced", "NaN", "0.00267")
def test_a_traced_remainder_whose_quotient_overflows():
    x, y = torch.full((67,), 2e37), torch.full((67,), 0.003)
    assert torch.vmap(xp.remainder)(x, y).tolist() == [x[0].item() % y[0].item()] * 67


@known_difference("`linalg.det` of a float32 diagonal of 1e30, 1e30, 1e-30, 1e-30", "inf", "1")
def test_a_determinant_whose_partial_product_overflows():
    x = torch.diag(torch.tensor([1e30, 1e30, 1e-30, 1e-30]))
    assert xp.linalg.det(x).item() == pytest.approx(1, rel=1e-4)


@known_difference("`sign` of complex64 `3e38 + 3e38j`", "0", "0.707 + 0.707j")
def test_the_sign_of_a_number_whose_magnitude_overflows():
    assert xp.sign(torch.tensor(3e38 + 3e38j)).item() == pytest.approx((1 + 1j) / 2**0.5)


@known_difference("`equal(int32([8193]), float16([8192]))`", "True", "False")
def test_a_comparison_of_integers_with_floats():
    integers = torch.tensor([8193], dtype=torch.int32)
    assert not xp.equal(integers, torch.tensor([8192], dtype=torch.float16))


@known_difference(
    "The second derivative of `matrix_norm(ord=2)` if a singular value is 0", "NaN", "a number"
)
def test_the_second_derivative_of_a_singular_matrixs_norm():
    x = torch.tensor([[2.0, 0], [0, 0], [0, 0]])
    step = torch.tensor([[0.0, 0], [0, 0], [1, 0]])
    # The norm is the square root of 4 + t ** 2.
    found = second_derivative(lambda t: xp.linalg.matrix_norm(x + t * step, ord=2))
    assert found == pytest.approx(0.5)


@known_difference(
    "The second derivative of complex `eigh`, through the vectors and `abs` of the values",
    "an error",
    "a number",
)
def test_the_second_derivative_of_complex_eigenvectors():
    x, step = torch.tensor([[1 + 0j, 0], [0, 3]]), torch.tensor([[0, 1j], [-1j, 0]])

    def function(t):
        values, vectors = xp.linalg.eigh(x + t * step)
        return xp.abs(values)[1] + xp.sum(xp.real(vectors * xp.conj(vectors)))

    # The eigenvalue is 2 + sqrt(1 + t ** 2), and the vectors have length 1.
    assert second_derivative(function) == pytest.approx(1, rel=1e-4)


@known_difference("`pow(x, 0.5)` of `[-inf, -0.]`; likewise -0.5", "`[NaN, -0.]`", "`[inf, 0.]`")
def test_a_power_that_is_taken_for_a_square_root():
    result = xp.pow(torch.tensor([-math.inf, -0.0]), 0.5)
    assert result.tolist() == [math.inf, 0]
    assert not result.signbit().any()
