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
from ctp.extra import median, quantile, solve_triangular, top_k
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


@ctp.jit
def nearest(queries: Tensor, points: Tensor, norms: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return the distances and indices of each query's `k` nearest points. `norms` are squared."""
    xp = ctp.namespace(queries, points)
    # A product ranks all points quickly but loses digits, so it only draws up a shortlist.
    scores = norms - (2 * queries) @ points.T
    shortlist = xp.sort(top_k(scores, min(2 * k, points.shape[0]), mode="smallest")[1])
    squares = xp.sum((queries[:, None, :] - take_rows(points, shortlist)) ** 2, axis=-1)
    squares, places = top_k(squares, k, mode="smallest")
    return xp.sqrt(squares), xp.take_along_axis(shortlist, places, axis=1)


class KNeighborsClassifier:
    """A vote of the `k` nearest rows. A tie goes to the earlier row, and to the lower label."""

    def __init__(self, n_classes: int, *, k: int = 5, max_pairs: int = 2**22) -> None:
        self.n_classes = n_classes
        self.k = k
        self.max_pairs = max_pairs

    def fit(self, X: Tensor, y: Tensor) -> Self:
        xp = ctp.namespace(X, y)
        # Unlike the mean, the median ignores outliers, and leaves ties among whole numbers exact.
        self.center_ = ctp.evaluate(median(X, axis=0))
        self.points_, self.labels_ = X - self.center_, y
        self.norms_ = ctp.evaluate(xp.sum(self.points_**2, axis=1))
        return self

    def kneighbors(self, X: Tensor) -> tuple[Tensor, Tensor]:
        xp = ctp.namespace(X)
        size, n = max(1, self.max_pairs // self.points_.shape[0]), X.shape[0]
        blocks = (X[i : min(i + size, n), :] - self.center_ for i in range(0, n, size))
        found = [ctp.evaluate(nearest(x, self.points_, self.norms_, self.k)) for x in blocks]
        distances, indices = zip(*found, strict=True)
        return xp.concat(distances), xp.concat(indices)

    def predict(self, X: Tensor) -> Tensor:
        xp = ctp.namespace(X)
        ballots = one_hot(take_rows(self.labels_, self.kneighbors(X)[1]), self.n_classes)
        return xp.argmax(xp.count_nonzero(ballots, axis=1), axis=1)


# A Gaussian mixture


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
def improve(mixture: Mixture, X: Tensor, ridge: float) -> tuple[Mixture, Tensor]:
    """Take one step of expectation-maximisation. Also return the score before it."""
    xp = ctp.namespace(X)
    logs = log_densities(mixture, X)
    shares, score = ctp.evaluate((softmax(logs, axis=0), xp.mean(logsumexp(logs, axis=0))))
    totals = xp.sum(shares, axis=1) + xp.finfo(X.dtype).eps  # A component may have no rows.
    shares = shares / totals[:, None]
    means = ctp.evaluate(shares @ X)
    deviations = (X - means[:, None, :]) * xp.sqrt(shares)[:, :, None]
    covariances = xp.matrix_transpose(deviations) @ deviations + ridge * identity(X)
    return Mixture(totals / X.shape[0], means, covariances), score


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
        return logsumexp(log_densities(self.mixture_, X), axis=0)

    def predict(self, X: Tensor) -> Tensor:
        return ctp.namespace(X).argmax(log_densities(self.mixture_, X), axis=0)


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


@ctp.jit
def descend(
    model: Linear, X: Tensor, y: Tensor, order: Tensor, rates: Linear, penalty: float, size: int
) -> Linear:
    """Take a step downhill for each `size` rows, in the given order."""

    def step(model: Linear, rows: Tensor) -> tuple[Linear, None]:
        slopes = gradient(model, take_rows(X, rows), take_rows(y, rows), penalty)
        share = rows.shape[0] / size  # Each row counts the same, even in a short batch.
        moved = [x - share * rate * dx for x, rate, dx in zip(model, rates, slopes, strict=True)]
        return Linear(*moved), None

    whole = order.shape[0] // size * size
    model, _ = ctp.scan(step, model, ctp.reshape(order[:whole], (-1, size)))
    return step(model, order[whole:])[0] if whole < order.shape[0] else model


class LogisticRegression:
    """Multinomial, by gradient descent on shuffled mini-batches at a rate that falls to zero."""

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
        self.center_ = xp.mean(X, axis=0)
        X = X - self.center_
        # With each column's steps scaled to its curvature, one rate suits data in any units.
        curvature = xp.var(X, axis=0) + self.penalty
        scales = Linear(1 / xp.where(curvature > 0, curvature, math.inf), xp.ones_like(X[0, 0]))
        zeros = xp.zeros((self.n_classes, width), dtype=X.dtype, device=ctp.device(X))
        model, size = Linear(zeros, xp.zeros_like(zeros[:, 0])), min(self.batch_size, n)
        for epoch in range(self.n_epochs):
            rates = Linear(*[self.rate * (1 - epoch / self.n_epochs) * x for x in scales])
            model = ctp.evaluate(
                descend(model, X, y, rng.permutation(n), rates, self.penalty, size)
            )
        self.model_ = model
        return self

    def predict_proba(self, X: Tensor) -> Tensor:
        return softmax((X - self.center_) @ self.model_.coef.T + self.model_.intercept, axis=1)

    def predict(self, X: Tensor) -> Tensor:
        return ctp.namespace(X).argmax(self.predict_proba(X), axis=1)


# The demonstration


def analyse(X_train: Tensor, y_train: Tensor, X_test: Tensor) -> dict[str, Tensor]:
    """Fit every model that the backend can, and return what each makes of the test data."""
    imputer = MedianImputer().fit(X_train)
    scaler = RobustScaler().fit(imputer.transform(X_train))
    train, test = ctp.evaluate([scaler.transform(imputer.transform(X)) for X in (X_train, X_test)])
    results = {
        "neighbours": KNeighborsClassifier(3).fit(train, y_train).predict(test),
        "mixture": GaussianMixture(3, ridge=0.1).fit(train).score_samples(test),
    }
    if ctp.supports(ctp.backend_of(train), "grad"):
        results["regression"] = LogisticRegression(3).fit(train, y_train).predict(test)
    return results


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
        accuracies = [
            f"{np.mean(results[name] == y_test):.2%}" if name in results else "-"
            for name in ("neighbours", "regression")
        ]
        score = f"{np.mean(results['mixture']):.3f}"
        print(row(backend.name, backend.device_type, *accuracies, score, f"{seconds:.2f} s"))


if __name__ == "__main__":
    main(sys.argv[1:])
