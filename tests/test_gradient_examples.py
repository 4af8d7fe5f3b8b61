"""The Gaussian process against scikit-learn's, and Sinkhorn's gradient against differences."""

import numpy as np
import pytest
from helpers import each, example, needs
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import ctp

gradients = example("gradients")
pytestmark = [needs("jax"), pytest.mark.parametrize("name", each("numpy", "torch", "jax", "mlx"))]


@pytest.fixture(autouse=True)
def no_cpp_compiler(name, monkeypatch):
    monkeypatch.setenv("CTP_JIT", "off" if name in ("torch", "mlx") else "on")


@pytest.mark.slow_on("jax", "numpy")
def test_the_gaussian_process_finds_scikit_learns_hyperparameters(name):
    random = np.random.default_rng(0)
    X, test = random.uniform(-2, 2, (2, 30, 2))
    y = np.sin(2 * X[:, 0]) + X[:, 1] / 2 + random.normal(0, 0.2, 30)
    kernel = kernels.ConstantKernel() * kernels.Matern(nu=2.5) + kernels.WhiteKernel()
    theirs = GaussianProcessRegressor(kernel, alpha=0).fit(X, y)
    X, y, points = ctp.to_backend([X, y, test], name, dtype="float32")
    ours = gradients.GaussianProcess().fit(X, y)
    np.testing.assert_allclose([float(x) for x in ours.logs_], theirs.kernel_.theta, atol=0.02)
    np.testing.assert_allclose(ctp.to_array(ours.predict(points)), theirs.predict(test), atol=0.01)


def plain_cost(X, Y, blur=0.5):
    costs = ((X[:, None] - Y) ** 2).sum(-1)
    plan = np.exp(-costs / blur)
    for _ in range(500):
        plan /= plan.sum(1, keepdims=True) * len(X)
        plan /= plan.sum(0) * len(Y)
    return (plan * costs).sum()


@pytest.mark.slow_on("jax", "numpy")
def test_the_implicit_gradient_of_sinkhorns_plan(name):
    X, Y = np.random.default_rng(1).random((4, 2)), np.random.default_rng(2).random((5, 2))
    expected = approx_fprime(X.ravel(), lambda x: plain_cost(x.reshape(4, 2), Y), 1e-7)
    function = ctp.value_and_grad(ctp.jit(gradients.transport_cost))
    value, slopes = function(*ctp.to_backend([X, Y], name, dtype="float32"))
    assert float(value) == pytest.approx(plain_cost(X, Y), rel=1e-4)
    np.testing.assert_allclose(ctp.to_array(slopes).ravel(), expected, atol=1e-4)
