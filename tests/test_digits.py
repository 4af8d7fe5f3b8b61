"""The digits example, against scikit-learn's own estimators."""

import sys

import numpy as np
import pytest
from helpers import ROOT, example, run
from sklearn import cluster, decomposition, linear_model, preprocessing

import ctp
from ctp_conformance import assert_close

pytestmark = pytest.mark.slow

digits = example("digits")


@pytest.fixture(scope="module")
def data():
    return digits.load()


def test_the_results_are_scikit_learns(xp, data):
    X_train, y_train, X_test, y_test = data
    ours = digits.analyse(*(ctp.to_backend(x, xp) for x in data[:3]))

    scaler = preprocessing.StandardScaler().fit(X_train.astype(float))
    pca = decomposition.PCA(30, svd_solver="full").fit(scaler.transform(X_train.astype(float)))
    train, test = (pca.transform(scaler.transform(X.astype(float))) for X in (X_train, X_test))
    kmeans = cluster.KMeans(10, init=ours["initial centers"], n_init=1, max_iter=20, tol=0).fit(
        train
    )
    ridge = linear_model.RidgeClassifier().fit(train, y_train)

    assert_close(ours["projection"], test, atol=5e-3)
    assert_close(ours["centers"], kmeans.cluster_centers_, atol=5e-3)
    assert_close(ours["scores"], ridge.decision_function(test), atol=1e-3)
    assert_close(ours["predictions"], ridge.predict(test))
    assert np.mean(ours["predictions"] == y_test) > 0.88


def test_the_script_prints_a_row_for_each_backend():
    heading, *rows = run(
        sys.executable, ROOT / "docs" / "examples" / "digits.py"
    ).stdout.splitlines()
    assert heading.split() == ["backend", "device", "accuracy", "vs", "NumPy", "time"]
    assert [row.split()[0] for row in rows] == [b.name for b in ctp.available_backends()]
    assert max(float(row.split()[3]) for row in rows) < 1e-2
