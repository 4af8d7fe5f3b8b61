"""Unmodified scikit-learn on MLX arrays, under `ctp.patch("mlx")`."""

import inspect

import joblib
import numpy as np
import pytest
import sklearn
from helpers import skip_unless_patchable
from sklearn import (
    datasets,
    decomposition,
    discriminant_analysis,
    linear_model,
    metrics,
    mixture,
    model_selection,
    pipeline,
    preprocessing,
)
from sklearn.metrics import pairwise
from sklearn.utils import all_estimators, get_tags
from sklearn.utils._array_api import NamespaceAndDevice
from sklearn.utils._test_common.instance_generator import _construct_instances
from sklearn.utils.estimator_checks import check_array_api_input

import ctp
from ctp_conformance import assert_close

mx = pytest.importorskip("mlx.core")
pytestmark = pytest.mark.filterwarnings(
    "ignore::FutureWarning",
    "ignore::scipy.linalg.LinAlgWarning",
    "ignore::UserWarning",
    "ignore::DeprecationWarning",
)


@pytest.fixture(autouse=True)
def patched():
    skip_unless_patchable("mlx")
    with ctp.patch("mlx"):
        yield


def declaring_support():
    for _, cls in all_estimators():
        try:
            instances = list(_construct_instances(cls))
        except Exception:  # scikit-learn cannot construct a few itself.
            continue
        for estimator in instances:
            tags = get_tags(estimator)
            # scikit-learn checks none that takes labels for its input.
            if tags.array_api_support and tags.input_tags.two_d_array:
                yield estimator


OPTIONS = [
    decomposition.PCA(3, svd_solver="full", whiten=True),
    decomposition.PCA(3, svd_solver="covariance_eigh"),
    decomposition.PCA(3, svd_solver="randomized", power_iteration_normalizer="QR"),
    discriminant_analysis.LinearDiscriminantAnalysis(),
    linear_model.Ridge(solver="svd"),
    linear_model.RidgeCV(gcv_mode="eigen"),
    linear_model.RidgeCV(gcv_mode="svd"),
    mixture.GaussianMixture(covariance_type="diag", init_params="random"),
    mixture.GaussianMixture(covariance_type="spherical", init_params="random"),
    preprocessing.MinMaxScaler(clip=True),
    preprocessing.PolynomialFeatures(3),
]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "estimator", [*declaring_support(), *OPTIONS], ids=lambda e: " ".join(repr(e).split())[:60]
)
@pytest.mark.slow
def test_scikit_learns_own_check(estimator, dtype):
    by_name = "array_namespace" in inspect.signature(check_array_api_input).parameters  # Until 1.9.
    library = "mlx.core" if by_name else NamespaceAndDevice("mlx.core", None)
    try:
        check_array_api_input(type(estimator).__name__, estimator, library, dtype_name=dtype)
    except np.linalg.LinAlgError as error:
        if "A singular matrix detected" not in str(error):
            raise
        pytest.skip("with this BLAS, SciPy cannot invert the covariance in the check's NumPy half")


X, Y = datasets.make_classification(
    90, 6, n_informative=4, n_redundant=0, n_classes=3, random_state=0
)
SCORES = np.random.default_rng(0).dirichlet(np.ones(3), 90)
GUESS = SCORES.argmax(axis=1)
WEIGHTS = SCORES[:, 0] + 0.5


def outputs(estimator):
    def job(xp):
        fitted = sklearn.clone(estimator)
        fitted.set_params(**{key: 0 for key in fitted.get_params() if key.endswith("random_state")})
        x = xp.asarray(np.abs(X))
        x = x @ x.T if get_tags(fitted).input_tags.pairwise else x
        fitted.fit(x, xp.asarray(Y))
        methods = ("transform", "predict", "predict_proba", "decision_function", "score_samples")
        results = [getattr(fitted, name)(x) for name in methods if hasattr(fitted, name)]
        if isinstance(fitted, discriminant_analysis.LinearDiscriminantAnalysis):
            results[0] = abs(results[0])  # The signs of its components are arbitrary.
        return results

    return job


def on(function, *arrays, **options):
    return lambda xp: function(*map(xp.asarray, arrays), **options)


def scaled_classifier():
    return pipeline.make_pipeline(
        preprocessing.StandardScaler(), linear_model.RidgeClassifier(solver="svd")
    )


def search(x, y):
    grid = {"ridgeclassifier__alpha": [0.1, 100]}
    return (
        model_selection.GridSearchCV(scaled_classifier(), grid, cv=3)
        .fit(x, y)
        .cv_results_["mean_test_score"]
    )


JOBS = {
    **{" ".join(repr(e).split())[:60]: outputs(e) for e in [*declaring_support(), *OPTIONS]},
    **{
        f.__name__: on(f, Y, GUESS)
        for f in (
            metrics.accuracy_score,
            metrics.balanced_accuracy_score,
            metrics.cohen_kappa_score,
            metrics.confusion_matrix,
            metrics.hamming_loss,
            metrics.multilabel_confusion_matrix,
            metrics.zero_one_loss,
        )
    },
    **{
        f.__name__: on(f, Y, GUESS, average="macro")
        for f in (
            metrics.f1_score,
            metrics.jaccard_score,
            metrics.precision_score,
            metrics.recall_score,
        )
    },
    **{
        f.__name__: on(f, WEIGHTS, SCORES[:, 1])
        for f in (
            metrics.explained_variance_score,
            metrics.max_error,
            metrics.mean_absolute_error,
            metrics.mean_gamma_deviance,
            metrics.mean_pinball_loss,
            metrics.mean_squared_error,
            metrics.mean_squared_log_error,
            metrics.median_absolute_error,
            metrics.r2_score,
        )
    },
    **{
        f.__name__: on(f, Y == 0, SCORES[:, 0])
        for f in (
            metrics.brier_score_loss,
            metrics.det_curve,
            metrics.precision_recall_curve,
        )
    },
    **{
        f.__name__: on(f, SCORES)
        for f in (
            pairwise.chi2_kernel,
            pairwise.cosine_distances,
            pairwise.cosine_similarity,
            pairwise.euclidean_distances,
            pairwise.laplacian_kernel,
            pairwise.manhattan_distances,
            pairwise.polynomial_kernel,
            pairwise.rbf_kernel,
            preprocessing.normalize,
        )
    },
    "calinski_harabasz_score": on(metrics.calinski_harabasz_score, X, Y),
    "log_loss": on(metrics.log_loss, Y, SCORES),
    "label_binarize": lambda xp: preprocessing.label_binarize(xp.asarray(Y), classes=xp.arange(3)),
    "LabelEncoder": on(preprocessing.LabelEncoder().fit_transform, 7 * Y),
    "train_test_split": on(model_selection.train_test_split, X, Y, random_state=0),
    "cross_val_score": lambda xp: model_selection.cross_val_score(
        scaled_classifier(), xp.asarray(X), xp.asarray(Y), cv=3
    ),
    "cross_val_predict": lambda xp: model_selection.cross_val_predict(
        linear_model.Ridge(solver="svd"), xp.asarray(X), xp.asarray(WEIGHTS), cv=3
    ),
    "GridSearchCV": on(search, X, Y),
}


@pytest.mark.parametrize("name", JOBS)
def test_ordinary_jobs_match_numpy(name):
    with sklearn.config_context(array_api_dispatch=True):
        expected, actual = (JOBS[name](xp) for xp in (np, ctp.namespace("mlx:cpu")))
    if not isinstance(expected, list | tuple):
        expected, actual = [expected], [actual]
    for got, wanted in zip(actual, expected, strict=True):
        assert_close(got, wanted, rtol=1e-5, atol=1e-6)


def test_a_mixture_with_full_covariances():
    """`reg_covar` is added through a view, and the first responsibilities are written to one."""
    models = []
    for xp in (np, ctp.namespace("mlx:cpu")):
        with sklearn.config_context(array_api_dispatch=True):
            model = mixture.GaussianMixture(
                2, init_params="random_from_data", reg_covar=0.5, random_state=0
            )
            models.append(model.fit(xp.asarray(X)))
    assert_close(models[1].weights_, models[0].weights_, rtol=1e-6)
    assert_close(models[1].covariances_, models[0].covariances_, atol=1e-6)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_pairwise_distances_in_threads(metric):
    expected = metrics.pairwise_distances(X * 2, metric=metric)
    with sklearn.config_context(array_api_dispatch=True):
        lazy = ctp.to_backend(X, "mlx:cpu") * 2
        assert_close(metrics.pairwise_distances(lazy, metric=metric, n_jobs=3), expected, atol=1e-6)


def test_estimators_fitted_in_threads():
    def predict(xp):
        with sklearn.config_context(array_api_dispatch=True), joblib.parallel_config("threading"):
            ridge = linear_model.Ridge(solver="svd")
            data = xp.asarray(X) * 2, xp.asarray(WEIGHTS)
            return model_selection.cross_val_predict(ridge, *data, cv=6, n_jobs=2)

    assert_close(predict(ctp.namespace("mlx:cpu")), predict(np), atol=1e-6)


def test_a_fitted_estimator_survives_joblib(tmp_path):
    xp = ctp.namespace("mlx:cpu")
    with sklearn.config_context(array_api_dispatch=True):
        fitted = decomposition.PCA(2, svd_solver="full").fit(xp.asarray(X))
        joblib.dump(fitted, tmp_path / "pca")
        loaded = joblib.load(tmp_path / "pca")
        assert loaded.components_.dtype == mx.float64
        assert_close(loaded.transform(xp.asarray(X)), fitted.transform(xp.asarray(X)), rtol=0)
