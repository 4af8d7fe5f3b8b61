"""A Gaussian process and Sinkhorn's algorithm, written once, with their gradients.

python docs/examples/gradients.py [BACKEND ...]
"""

import math
import sys
from typing import NamedTuple, Self

import numpy as np

import ctp
from ctp import Tensor
from ctp.extra import solve_triangular
from ctp.special import logsumexp

# A Gaussian process


class Hyperparameters(NamedTuple):
    """The logarithms of the kernel's variance and length, and of the variance of the noise."""

    variance: Tensor
    length: Tensor
    noise: Tensor


def matern(A: Tensor, B: Tensor, logs: Hyperparameters) -> Tensor:
    """Return the Matérn kernel of order 5/2. A norm has the slope 0 where two points coincide."""
    xp = ctp.namespace(A, B)
    r = math.sqrt(5) * xp.linalg.vector_norm(A[:, None, :] - B, axis=-1) / xp.exp(logs.length)
    return xp.exp(logs.variance - r) * (1 + r + r * r / 3)


def factorise(logs: Hyperparameters, X: Tensor) -> Tensor:
    xp = ctp.namespace(X)
    identity = xp.eye(X.shape[0], dtype=X.dtype, device=ctp.device(X))
    return xp.linalg.cholesky(matern(X, X, logs) + xp.exp(logs.noise) * identity)


def log_likelihood(logs: Hyperparameters, X: Tensor, y: Tensor) -> Tensor:
    xp, factor = ctp.namespace(X, y), factorise(logs, X)
    whitened = solve_triangular(factor, y)
    volume = xp.sum(xp.log(xp.linalg.diagonal(factor)))
    return -xp.sum(whitened**2) / 2 - volume - y.shape[0] * math.log(math.tau) / 2


@ctp.jit
def ascend(state: tuple[Tensor, Tensor, Tensor], X: Tensor, y: Tensor) -> tuple[Tensor, ...]:
    """Take a step of Rprop: each step size grows while its slope keeps its sign."""
    xp, (logs, steps, before) = ctp.namespace(X, y), state
    slopes = ctp.grad(lambda logs, X, y: log_likelihood(Hyperparameters(*logs), X, y))(logs, X, y)
    steps = xp.clip(xp.where(slopes * before < 0, 0.5 * steps, 1.2 * steps), max=1.0)
    return logs + steps * xp.sign(slopes), steps, slopes


class GaussianProcess:
    """Regression whose hyperparameters make the training data most likely."""

    def __init__(self, *, n_iter: int = 50) -> None:
        self.n_iter = n_iter

    def fit(self, X: Tensor, y: Tensor) -> Self:
        xp = ctp.namespace(X, y)
        zeros = xp.zeros(3, dtype=X.dtype, device=ctp.device(X))
        state = zeros, zeros + 0.1, zeros
        for _ in range(self.n_iter):
            state = ctp.evaluate(ascend(state, X, y))
        self.logs_, self.X_ = Hyperparameters(*xp.unstack(state[0])), X
        factor = factorise(self.logs_, X)
        self.weights_ = solve_triangular(factor.T, solve_triangular(factor, y), upper=True)
        return self

    def predict(self, X: Tensor) -> Tensor:
        return ctp.namespace(X).matmul(matern(X, self.X_, self.logs_), self.weights_)


# Optimal transport


def iterate(scores: Tensor, a: Tensor, b: Tensor, *, tol: float = 1e-6) -> Tensor:
    """Return the plan `exp(scores + f[:, None] + g)` with row sums `a` and column sums `b`."""
    xp = ctp.namespace(scores, a, b)

    def step(state: tuple[Tensor, Tensor, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        f = xp.log(a) - logsumexp(scores + state[1], axis=1)
        g = xp.log(b) - logsumexp(scores + f[:, None], axis=0)
        return f, g, xp.max(xp.abs(g - state[1]))

    start = xp.zeros_like(a), xp.zeros_like(b), math.inf
    f, g, _ = ctp.while_loop(lambda state: state[2] > tol, step, start, max_steps=1000)
    return xp.exp(scores + f[:, None] + g)


def implicit_rule(tangents: tuple[Tensor, ...], plan: Tensor, *args: Tensor, **_: float) -> Tensor:
    """Find how the potentials must move, so that the plan keeps its sums. That is linear."""
    xp, (by_scores, by_a, by_b) = ctp.namespace(plan), tangents
    a, b = xp.sum(plan, axis=1), xp.sum(plan, axis=0)
    rows = (by_a - xp.sum(plan * by_scores, axis=1)) / a
    columns = by_b - xp.sum(plan * by_scores, axis=0) - xp.matmul(rows, plan)
    # To add a number to f and take it from g changes nothing. The last term settles that number.
    identity = xp.eye(b.shape[0], dtype=b.dtype, device=ctp.device(b))
    system = identity * b - xp.matmul(plan.T / a, plan) + b[:, None] * b
    g = xp.linalg.solve(system, columns)
    f = rows - xp.matmul(plan, g) / a
    return plan * (by_scores + f[:, None] + g)


sinkhorn = ctp.custom_derivative(iterate, jvp=implicit_rule)


def transport_cost(X: Tensor, Y: Tensor, *, blur: float = 0.5) -> Tensor:
    """Return the mean squared distance of the plan that moves the points `X` to `Y`."""
    xp = ctp.namespace(X, Y)
    costs = xp.sum((X[:, None, :] - Y) ** 2, axis=-1)
    a, b = (xp.full_like(Z[:, 0], 1 / Z.shape[0]) for Z in (X, Y))
    return xp.sum(costs * sinkhorn(-costs / blur, a, b))


def main(names: list[str]) -> None:
    random = np.random.default_rng(0)
    X, Y = random.uniform(-2, 2, (2, 40, 1)).astype("float32")
    y = np.sin(2 * X[:, 0]) + random.normal(0, 0.1, 40).astype("float32")
    for name in names or ["numpy"]:
        data = ctp.to_backend({"X": X, "Y": Y, "y": y}, name)
        model = GaussianProcess().fit(data["X"], data["y"])
        slopes = ctp.to_array(ctp.grad(transport_cost)(data["X"], data["Y"]))
        noise = math.exp(float(model.logs_.noise) / 2)
        print(f"{name}: noise {noise:.3f}, steepest slope of the cost {abs(slopes).max():.4f}")


if __name__ == "__main__":
    main(sys.argv[1:])
