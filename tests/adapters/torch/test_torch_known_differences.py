"""Where PyTorch is known to differ. Each test asserts the right value, and fails."""

import pytest

import ctp

torch = pytest.importorskip("torch")
xp = ctp.namespace(torch.empty(0))


def second_derivative(function):
    return torch.func.grad(torch.func.grad(function))(torch.tensor(0.0)).item()


def test_the_second_derivative_of_a_singular_matrixs_norm():
    x = torch.tensor([[2.0, 0], [0, 0], [0, 0]])
    step = torch.tensor([[0.0, 0], [0, 0], [1, 0]])
    # The norm is the square root of 4 + t ** 2.
    found = second_derivative(lambda t: xp.linalg.matrix_norm(x + t * step, ord=2))
    assert found == pytest.approx(0.5)


def test_the_second_derivative_of_complex_eigenvectors():
    x, step = torch.tensor([[1 + 0j, 0], [0, 3]]), torch.tensor([[0, 1j], [-1j, 0]])

    def function(t):
        values, vectors = xp.linalg.eigh(x + t * step)
        return xp.abs(values)[1] + xp.sum(xp.real(vectors * xp.conj(vectors)))

    # The eigenvalue is 2 + sqrt(1 + t ** 2), and the vectors have length 1.
    assert second_derivative(function) == pytest.approx(1, rel=1e-4)
