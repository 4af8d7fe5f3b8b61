"""Four models that need more than the standard, written once, run on every available backend.

    python docs/examples/models.py [BACKEND ...]

On PyTorch and MLX the script compiles only with CTP_JIT=on. They call a C++ compiler, which takes
far longer than so few rows repay.

The data is scikit-learn's bundled copy of the UCI wine recognition data (M. Forina et al.).
"""

import math
import os
import sys
import time
from typing import Any, NamedTuple, Self

import numpy as np

import ctp
from ctp import Tensor
from ctp.extra import cdist, median, quantile, solve_triangular, top_k
from ctp.special import log_softmax, logsumexp, softmax


def one_hot(labels: Tensor, count: int) -> Tensor:
    """Return a mask with one more axis, which is true at each label."""
    xp = ctp.namespace(labels)
    return labels[..., None] == xp.arange(count, dtype=labels.dtype, device=ctp.device(labels))


def take_rows(X: Tensor, rows: Tensor) -> Tensor:
    """Return `X[rows]`, for indices of any rank."""
    xp = ctp.namespace(X, rows)
    return xp.reshape(xp.take(X, xp.reshape(rows, (-1,)), axis=0), (*rows.shape, *X.shape[1:]))


def identity(X: Tensor) -> Tensor:
    """Return the identity matrix that has the width, dtype and device of `X`."""
    return ctp.namespace(X).eye(X.shape[-1], dtype=X.dtype, device=ctp.device(X))


# Imputing and scaling


class MedianImputer:
    """Replace NaN by its column's median, or by zero if the column has no other value."""

    def fit(self, X: Tensor) -> Self:
        xp = ctp.namespace(X)
        medians = median(X, axis=0, nan_policy="omit")
        self.medians_ = ctp.evaluate(xp.where(xp.isnan(medians), 0.0, medians))
        return self

    def transform(self, X: Tensor) -> Tensor:
        xp = ctp.namespace(X)
        return xp.where(xp.isnan(X), self.medians_, X)


class RobustScaler:
    """Subtract each column's median, and divide by its interquartile range unless that is zero."""

    def fit(self, X: Tensor) -> Self:
        xp = ctp.namespace(X)
        quartiles = ctp.evaluate(quantile(X, [0.25, 0.5, 0.75], axis=0, nan_policy="omit"))
        low, self.center_, high = xp.unstack(quartiles)
        self.scale_ = xp.where(high > low, high - low, 1.0)
        return self

    def transform(self, X: Tensor) -> Tensor:
        return (X - self.center_) / self.scale_


# Nearest neighbours


def nearest(queries: Tensor, points: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return the distances and indices of each query's `k` nearest points."""
    squares, indices = top_k(cdist(queries, points, metric="sqeuclidean"), k, mode="smallest")
    return ctp.namespace(squares).sqrt(squares), indices


class KNeighborsClassifier:
    """A vote of the `k` nearest rows. A tie goes to the earlier row, and to the lower label."""

    def __init__(self, n_classes: int, *, k: int = 5, max_pairs: int = 2**24) -> None:
        self.n_classes = n_classes
        self.k = k
        self.max_pairs = max_pairs

    def fit(self, X: Tensor, y: Tensor) -> Self:
        self.points_, self.labels_ = X, y
        return self

    def kneighbors(self, X: Tensor) -> tuple[Tensor, Tensor]:
        rows = max(1, self.max_pairs // self.points_.shape[0])
        return ctp.map_blocks(nearest, X, self.points_, self.k, rows=rows)

    def predict(self, X: Tensor) -> Tensor:
        xp = ctp.namespace(X)
        ballots = one_hot(take_rows(self.labels_, self.kneighbors(X)[1]), self.n_classes)
        return xp.argmax(xp.count_nonzero(ballots, axis=1), axis=1)


# A Gaussian mixture


#: So many rows at a time are compared with every component.
ROWS = 2**14


class Mixture(NamedTuple):
    weights: Tensor
    means: Tensor
    covariances: Tensor


@ctp.jit
def log_densities(mixture: Mixture, X: Tensor) -> Tensor:
    """Return the logarithm of each weighted component's density at each row."""
    xp = ctp.namespace(X)
    whitening = solve_triangular(xp.linalg.cholesky(mixture.covariances), identity(X))
    white = (X - mixture.means[:, None, :]) @ xp.matrix_transpose(whitening)
    peaks = xp.sum(xp.log(xp.linalg.diagonal(whitening) / math.sqrt(2 * math.pi)), axis=1)
    return (xp.log(mixture.weights) + peaks)[:, None] - xp.vecdot(white, white) / 2


@ctp.jit
def expect(X: Tensor, mixture: Mixture) -> tuple[Tensor, Tensor]:
    """Return each row's share in each component, and its log-likelihood."""
    logs = log_densities(mixture, X)
    return softmax(logs, axis=0).T, logsumexp(logs, axis=0)


def first_moments(block: tuple[Tensor, Tensor, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    xp, (X, shares, scores) = ctp.namespace(*block), block
    return xp.sum(shares, axis=0), shares.T @ X, xp.sum(scores)


@ctp.jit
def scatter(block: tuple[Tensor, Tensor], means: Tensor) -> Tensor:
    xp, (X, shares) = ctp.namespace(means), block
    deviations = (X - means[:, None, :]) * xp.sqrt(shares.T)[:, :, None]
    return xp.matrix_transpose(deviations) @ deviations


def improve(mixture: Mixture, X: Tensor, ridge: float) -> tuple[Mixture, Tensor]:
    """Take one step of expectation-maximisation. Also return the score before it."""
    xp, n = ctp.namespace(X), X.shape[0]
    shares, scores = ctp.evaluate(ctp.map_blocks(expect, X, mixture, rows=ROWS))
    totals, sums, score = ctp.evaluate(ctp.sum_blocks(first_moments, (X, shares, scores)))
    totals = totals + xp.finfo(X.dtype).eps  # A component may have no rows.
    means = sums / totals[:, None]
    covariances = ctp.sum_blocks(scatter, (X, shares), means, rows=ROWS) / totals[:, None, None]
    return Mixture(totals / n, means, covariances + ridge * identity(X)), score / n


class Progress(NamedTuple):
    mixture: Mixture
    # The loop makes arrays of these numbers.
    steps: Any = 0
    score: Any = -math.inf
    gain: Any = math.inf


@ctp.jit
def converge(mixture: Mixture, X: Tensor, max_iter: int, tol: float, ridge: float) -> Progress:
    """Improve a mixture until its score, the mean log-likelihood, changes by less than `tol`."""

    def unfinished(now: Progress) -> Tensor:
        return (now.steps < max_iter) & (abs(now.gain) >= tol)

    def step(now: Progress) -> Progress:
        better, score = improve(now.mixture, X, ridge)
        return Progress(better, now.steps + 1, score, score - now.score)

    return ctp.while_loop(unfinished, step, Progress(mixture))


class GaussianMixture:
    """Components with full covariances, to whose diagonals `ridge` is added."""

    def __init__(
        self,
        n_components: int,
        *,
        max_iter: int = 100,
        tol: float = 1e-3,
        ridge: float = 1e-6,
        seed: int = 0,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.ridge = ridge
        self.seed = seed

    def start(self, X: Tensor) -> Mixture:
        """Return equal components, as broad as the data, around rows that are drawn at random."""
        xp, count = ctp.namespace(X), self.n_components
        rng = ctp.random.Generator(ctp.backend_of(X), self.seed)
        means = take_rows(X, rng.choice(X.shape[0], count, replace=False))
        weights = xp.full_like(means[:, 0], 1 / count)
        variances = xp.broadcast_to(xp.var(X, axis=0) + self.ridge, means.shape)
        return ctp.evaluate(Mixture(weights, means, variances[:, :, None] * identity(X)))

    def fit(self, X: Tensor, start: Mixture | None = None) -> Self:
        mixture = self.start(X) if start is None else start
        # Far from zero, the sums that give the means would lose their digits.
        center = ctp.evaluate(ctp.namespace(X).mean(X, axis=0))
        mixture = mixture._replace(means=mixture.means - center)
        last = converge(mixture, X - center, self.max_iter, self.tol, self.ridge)
        self.mixture_ = last.mixture._replace(means=last.mixture.means + center)
        self.n_iter_ = last.steps
        return self

    def score_samples(self, X: Tensor) -> Tensor:
        return ctp.map_blocks(expect, X, self.mixture_, rows=ROWS)[1]

    def predict(self, X: Tensor) -> Tensor:
        shares = ctp.map_blocks(expect, X, self.mixture_, rows=ROWS)[0]
        return ctp.namespace(X).argmax(shares, axis=1)


# Logistic regression


class Linear(NamedTuple):
    coef: Tensor
    intercept: Tensor


@ctp.jit
def loss(model: Linear, X: Tensor, y: Tensor, penalty: float) -> Tensor:
    """Return the mean cross-entropy, plus a penalty on the coefficients."""
    xp = ctp.namespace(X, y)
    logs = log_softmax(model.coef @ X.T + model.intercept[:, None], axis=0)
    fit = xp.sum(xp.where(one_hot(y, logs.shape[0]).T, logs, 0.0), axis=0)
    return penalty / 2 * xp.sum(model.coef**2) - xp.mean(fit)


gradient = ctp.grad(loss)


def slopes_of_block(block: tuple[Tensor, Tensor], model: Linear, penalty: float) -> Linear:
    """Return the gradient times the number of rows, so that each row counts the same."""
    return ctp.tree_map(lambda x: x * block[0].shape[0], gradient(model, *block, penalty))


def step(model: Linear, X: Tensor, y: Tensor, rates: Linear, penalty: float) -> Linear:
    """Take a step downhill. On Dask, each chunk's gradient is found where the chunk is."""
    slopes = ctp.sum_blocks(slopes_of_block, (X, y), model, penalty)
    return ctp.tree_map(lambda x, rate, slope: x - rate * slope, model, rates, slopes)


@ctp.jit
def descend(
    model: Linear, X: Tensor, y: Tensor, order: Tensor, rates: Linear, penalty: float, size: int
) -> Linear:
    """Take a step for each `size` rows, in the given order."""

    def on_batch(model: Linear, rows: Tensor) -> tuple[Linear, None]:
        return step(model, take_rows(X, rows), take_rows(y, rows), rates, penalty), None

    whole = order.shape[0] // size * size
    model, _ = ctp.scan(on_batch, model, ctp.reshape(order[:whole], (-1, size)))
    return on_batch(model, order[whole:])[0] if whole < order.shape[0] else model


class LogisticRegression:
    """Multinomial, by gradient descent on shuffled mini-batches at a rate that falls to zero.

    For data that outgrows memory, make `batch_size` all the rows. Each step then is one pass.
    """

    def __init__(
        self,
        n_classes: int,
        *,
        penalty: float = 1e-2,
        rate: float = 1.0,
        batch_size: int = 64,
        n_epochs: int = 30,
        seed: int = 0,
    ) -> None:
        self.n_classes = n_classes
        self.penalty = penalty
        self.rate = rate
        self.batch_size = batch_size
        self.n_epochs = n_epochs
        self.seed = seed

    def fit(self, X: Tensor, y: Tensor) -> Self:
        xp, (n, width) = ctp.namespace(X, y), X.shape
        rng = ctp.random.Generator(ctp.backend_of(X), self.seed)
        self.center_ = ctp.evaluate(xp.mean(X, axis=0))
        X = X - self.center_
        # With each column's steps scaled to its curvature, one rate suits data in any units.
        curvature = ctp.evaluate(xp.var(X, axis=0)) + self.penalty
        scales = Linear(
            1 / xp.where(curvature > 0, curvature, math.inf), xp.ones_like(curvature[0])
        )
        zeros = xp.zeros((self.n_classes, width), dtype=X.dtype, device=ctp.device(X))
        model, size = Linear(zeros, xp.zeros_like(zeros[:, 0])), min(self.batch_size, n)
        for epoch in range(self.n_epochs):
            rate = self.rate * (1 - epoch / self.n_epochs) / size
            rates = Linear(*[rate * x for x in scales])
            if size == n:
                model = step(model, X, y, rates, self.penalty)
            else:
                model = descend(model, X, y, rng.permutation(n), rates, self.penalty, size)
            model = ctp.evaluate(model)
        self.model_ = model
        return self

    def predict_proba(self, X: Tensor) -> Tensor:
        return softmax((X - self.center_) @ self.model_.coef.T + self.model_.intercept, axis=1)

    def predict(self, X: Tensor) -> Tensor:
        return ctp.namespace(X).argmax(self.predict_proba(X), axis=1)


# The demonstration


def analyse(X_train: Tensor, y_train: Tensor, X_test: Tensor) -> dict[str, Tensor]:
    """Fit every model, and return what each makes of the test data."""
    imputer = MedianImputer().fit(X_train)
    scaler = RobustScaler().fit(imputer.transform(X_train))
    train, test = ctp.evaluate([scaler.transform(imputer.transform(X)) for X in (X_train, X_test)])
    return {
        "neighbours": KNeighborsClassifier(3).fit(train, y_train).predict(test),
        "mixture": GaussianMixture(3, ridge=0.1).fit(train).score_samples(test),
        "regression": LogisticRegression(3).fit(train, y_train).predict(test),
    }


def load() -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return the training data and labels, then every fourth wine's. A tenth of X is missing."""
    from sklearn.datasets import load_wine

    X, y = load_wine(return_X_y=True)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    X, y, test = X.astype("float32"), y.astype("int32"), np.arange(len(y)) % 4 == 0
    return X[~test], y[~test], X[test], y[test]


def main(names: list[str]) -> None:
    *data, y_test = load()
    row = "{:<18}{:<8}{:>12}{:>12}{:>16}{:>10}".format
    print(row("backend", "device", "neighbours", "regression", "log-likelihood", "time"))
    asked = os.environ.get("CTP_JIT")
    for backend in [ctp.default_backend(prefer=name) for name in names] or ctp.available_backends():
        os.environ["CTP_JIT"] = asked or ("off" if backend.name in ("torch", "mlx") else "on")
        start = time.perf_counter()
        results = ctp.to_backend(analyse(*ctp.to_backend(data, backend)), "numpy")
        seconds = time.perf_counter() - start
        accuracies = [f"{np.mean(results[n] == y_test):.2%}" for n in ("neighbours", "regression")]
        score = f"{np.mean(results['mixture']):.3f}"
        print(row(backend.name, backend.device_type, *accuracies, score, f"{seconds:.2f} s"))


if __name__ == "__main__":
    main(sys.argv[1:])
