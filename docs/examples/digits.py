"""Four small estimators, written once, run on every available backend.

    python docs/examples/digits.py [BACKEND ...]

The data is scikit-learn's bundled copy of the UCI handwritten digits (E. Alpaydin, C. Kaynak).
"""

import sys
import time

import numpy as np

import ctp


def one_hot(labels, count, like):
    """Return a matrix, with the dtype of `like`, that has a one in each row's labelled column."""
    xp = ctp.namespace(labels)
    classes = xp.arange(count, dtype=labels.dtype, device=ctp.device(labels))
    return xp.astype(labels[:, None] == classes, like.dtype)


class StandardScaler:
    def fit(self, X):
        xp = ctp.namespace(X)
        # Otherwise a lazy backend would read all the data again at each use of these.
        self.mean_ = ctp.evaluate(xp.mean(X, axis=0))
        deviation = ctp.evaluate(xp.std(X, axis=0))
        self.scale_ = xp.where(deviation == 0, 1.0, deviation)
        return self

    def transform(self, X):
        return (X - self.mean_) / self.scale_


class PCA:
    def __init__(self, n_components):
        self.n_components = n_components

    def fit(self, X):
        xp = ctp.namespace(X)
        self.mean_ = ctp.evaluate(xp.mean(X, axis=0))
        centred = X - self.mean_
        variances, vectors = xp.linalg.eigh(ctp.evaluate(centred.T @ centred / (X.shape[0] - 1)))
        self.explained_variance_ = xp.flip(variances)[: self.n_components]
        components = xp.flip(vectors, axis=1)[:, : self.n_components].T
        # An eigenvector's sign is arbitrary: make its largest entry positive.
        largest = xp.argmax(xp.abs(components), axis=1, keepdims=True)
        self.components_ = components * xp.sign(xp.take_along_axis(components, largest, axis=1))
        return self

    def transform(self, X):
        return (X - self.mean_) @ self.components_.T


def nearest_center(X, centers):
    xp = ctp.namespace(X)
    return xp.argmin(xp.sum(centers * centers, axis=1) - 2 * (X @ centers.T), axis=1)


def cluster_totals(X, centers):
    """Return the sum and the number of the rows that are nearest to each centre."""
    members = one_hot(nearest_center(X, centers), centers.shape[0], like=X)
    return members.T @ X, ctp.namespace(X).sum(members, axis=0)[:, None]


class KMeans:
    def __init__(self, n_clusters, *, n_iter=20, seed=0):
        self.n_clusters = n_clusters
        self.n_iter = n_iter
        self.seed = seed

    def fit(self, X):
        xp = ctp.namespace(X)
        rng = ctp.random.Generator(ctp.backend_of(X), self.seed)
        rows = rng.integers(self.n_clusters, high=X.shape[0])
        self.initial_centers_ = self.cluster_centers_ = ctp.evaluate(xp.take(X, rows, axis=0))
        for _ in range(self.n_iter):
            sums, counts = ctp.sum_blocks(cluster_totals, X, self.cluster_centers_)
            means = sums / xp.maximum(counts, 1.0)
            self.cluster_centers_ = ctp.evaluate(xp.where(counts > 0, means, self.cluster_centers_))
        return self

    def predict(self, X):
        return nearest_center(X, self.cluster_centers_)


class RidgeClassifier:
    def __init__(self, n_classes, *, alpha=1.0):
        self.n_classes = n_classes
        self.alpha = alpha

    def fit(self, X, y):
        xp = ctp.namespace(X, y)
        targets = 2 * one_hot(y, self.n_classes, like=X) - 1
        X_mean, target_mean = (
            ctp.evaluate(xp.mean(X, axis=0)),
            ctp.evaluate(xp.mean(targets, axis=0)),
        )
        centred = X - X_mean
        penalty = self.alpha * xp.eye(X.shape[1], dtype=X.dtype, device=ctp.device(X))
        gram = ctp.evaluate(centred.T @ centred) + penalty
        self.coef_ = ctp.evaluate(xp.linalg.solve(gram, centred.T @ (targets - target_mean)))
        self.intercept_ = target_mean - X_mean @ self.coef_
        return self

    def decision_function(self, X):
        return X @ self.coef_ + self.intercept_

    def predict(self, X):
        return ctp.namespace(X).argmax(self.decision_function(X), axis=1)


def analyse(X_train, y_train, X_test):
    """Fit everything, and return the results as NumPy arrays."""
    scaler = StandardScaler().fit(X_train)
    pca = PCA(30).fit(scaler.transform(X_train))
    train, test = (pca.transform(scaler.transform(X)) for X in (X_train, X_test))
    kmeans = KMeans(10).fit(train)
    ridge = RidgeClassifier(10).fit(train, y_train)
    results = {
        "projection": test,
        "initial centers": kmeans.initial_centers_,
        "centers": kmeans.cluster_centers_,
        "scores": ridge.decision_function(test),
        "predictions": ridge.predict(test),
    }
    return {name: ctp.to_array(x) for name, x in results.items()}


def load():
    """Return the training data and labels, then the test data and labels: every fourth digit."""
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    X, y, test = X.astype("float32"), y.astype("int32"), np.arange(len(y)) % 4 == 0
    return X[~test], y[~test], X[test], y[test]


def main(names):
    *data, y_test = load()
    reference = analyse(*data)
    print(f"{'backend':<18}{'device':<8}{'accuracy':>9}{'vs NumPy':>11}{'time':>10}")
    for backend in [ctp.default_backend(prefer=name) for name in names] or ctp.available_backends():
        start = time.perf_counter()
        results = analyse(*(ctp.to_backend(x, backend) for x in data))
        seconds = time.perf_counter() - start
        accuracy = np.mean(results["predictions"] == y_test)
        difference = max(np.max(np.abs(results[key] - reference[key])) for key in reference)
        print(
            f"{backend.name:<18}{backend.device_type:<8}{accuracy:>9.2%}"
            f"{difference:>11.1e}{seconds:>8.2f} s"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
