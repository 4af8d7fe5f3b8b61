"""The models of docs/examples/models.py, against scikit-learn's own on the same float32 data."""

import runpy
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from timing import race

import ctp

ROWS, FEATURES, CLASSES = 100_000, 32, 10
STEPS, QUERIES, NEIGHBOURS, PENALTY = 3, 1000, 5, 1e-3
PEER = "scikit-learn"
#: Those that are made for one machine's CPU.
BACKENDS = ("numpy", "torch", "jax")


def mixture(models, backends, X, y, queries):
    """Steps from one start, and then the labels, which scikit-learn's `fit` always works out."""
    from sklearn.mixture import GaussianMixture

    ours = models.GaussianMixture(CLASSES, max_iter=STEPS, tol=0)
    start = ours.start(X)
    theirs = GaussianMixture(
        CLASSES,
        max_iter=STEPS,
        tol=0,
        weights_init=start.weights,
        means_init=start.means,
        precisions_init=np.linalg.inv(start.covariances),
    )

    def peer():
        labels = theirs.fit_predict(X)
        return (theirs.weights_, theirs.means_, theirs.covariances_), labels

    def portable(X, start):
        labels = ours.fit(X, start).predict(X)
        return ours.mixture_, labels

    def check(actual, expected):
        # In float32, scikit-learn's are themselves about 1e-4 from those in float64.
        for a, b in zip(actual[0], expected[0], strict=True):
            np.testing.assert_allclose(a, b, atol=1e-3 * np.abs(b).max(), strict=True)
        assert np.mean(actual[1] == expected[1]) > 0.999

    return [peer], {b: partial(portable, *moved((X, start), b)) for b in backends}, check


def neighbours(models, backends, X, y, queries):
    """The distances and indices. Neither side's `fit` is timed."""
    from sklearn.neighbors import KNeighborsClassifier

    def portable(backend):
        ours = models.KNeighborsClassifier(CLASSES, k=NEIGHBOURS).fit(*moved((X, y), backend))
        return partial(ours.kneighbors, moved(queries, backend))

    def check(actual, expected):
        np.testing.assert_allclose(actual[0], expected[0], rtol=1e-6)
        np.testing.assert_array_equal(actual[1], expected[1])

    peer = partial(KNeighborsClassifier(NEIGHBOURS).fit(X, y).kneighbors, queries)
    return [peer], {b: portable(b) for b in backends}, check


def gradient(models, backends, X, y, queries):
    """Over all rows. The peer is the loss that scikit-learn's solvers use, which is not public."""
    from sklearn._loss import HalfMultinomialLoss
    from sklearn.linear_model._linear_loss import LinearModelLoss
    from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

    point = np.random.default_rng(0).normal(0, 0.1, (FEATURES + 1, CLASSES)).astype("float32").T
    model = models.Linear(np.ascontiguousarray(point[:, :-1]), point[:, -1].copy())
    peer = partial(
        LinearModelLoss(HalfMultinomialLoss(n_classes=CLASSES), fit_intercept=True).gradient,
        point,
        X,
        y.astype("float32"),
        l2_reg_strength=PENALTY,
    )
    # On a busy machine its threads can wait for each other for a second, so it may also use one.
    peers = [partial(peer, n_threads=n) for n in sorted({1, _openmp_effective_n_threads()})]

    def check(actual, expected):
        np.testing.assert_allclose(np.column_stack(actual), expected, atol=1e-5, strict=True)

    calls = {b: partial(models.gradient, *moved((model, X, y), b), PENALTY) for b in backends}
    return peers, calls, check


def moved(tree, backend):
    return ctp.evaluate(ctp.to_backend(tree, backend, copy=True))


def against_the_quickest(case, peers, calls, rounds):
    """Race all, and keep only the quickest of the peers, as the reference."""
    calls = {name: lambda f=f: ctp.evaluate(f()) for name, f in calls.items()}
    rows = race("models", "cpu", case, dict(enumerate(peers)) | calls, rounds=rounds)
    best = min(rows[: len(peers)], key=lambda row: row.seconds)._replace(variant=PEER)
    return [row._replace(ratio=row.seconds / best.seconds) for row in (best, *rows[len(peers) :])]


def against_scikit_learn(backends):
    """A row for scikit-learn, and one for each backend whose results agree with it."""
    import sklearn
    from sklearn.datasets import make_classification

    path = Path(__file__).parents[2] / "docs" / "examples" / "models.py"
    models = SimpleNamespace(**runpy.run_path(str(path)))
    backends = [name for name in backends if name in BACKENDS]
    X, y = make_classification(
        ROWS + QUERIES,
        FEATURES,
        n_informative=FEATURES,
        n_redundant=0,
        n_classes=CLASSES,
        n_clusters_per_class=1,
        random_state=0,
    )
    X, y = X.astype("float32"), y.astype("int32")
    for case, rounds in [(mixture, 9), (neighbours, 15), (gradient, 30)]:
        # The portable models do not look for NaN either.
        with sklearn.config_context(assume_finite=True):
            peers, calls, check = case(models, backends, X[:ROWS], y[:ROWS], X[ROWS:])
            expected = peers[0]()
            for call in calls.values():
                check(ctp.to_backend(call(), "numpy"), expected)
            rows = against_the_quickest(case.__name__, peers, calls, rounds)
        yield from rows
