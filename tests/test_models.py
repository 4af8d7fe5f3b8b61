"""The models example, against scikit-learn's estimators in float64."""

import numpy as np
import pytest
from helpers import assert_gives, claims, example, name_of, needs
from scipy.spatial.distance import cdist
from sklearn import (
    datasets,
    impute,
    linear_model,
    mixture,
    neighbors,
    neural_network,
    pipeline,
    preprocessing,
)

import ctp

models = example("models")
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(autouse=True)
def no_host_fallback(monkeypatch):
    monkeypatch.setenv("CTP_HOST_FALLBACK", "error")


@pytest.fixture
def on(xp, monkeypatch):
    """A function that moves an array to the backend. Dask gets three chunks."""
    # A C++ compiler would take minutes for all these shapes. One test below compiles on PyTorch.
    if name_of(xp) in ("torch", "mlx"):
        monkeypatch.setenv("CTP_JIT", "off")

    def move(x):
        x = ctp.to_backend(x, xp, copy=True)
        return x.rechunk({0: len(x) // 3 + 1}) if name_of(xp) == "dask" else x

    return move


def awkward(X):
    """Return float32 data that is far from zero, and whose first column is constant."""
    X = (X + 10_000).astype("float32")
    X[:, 0] = 12_345.678
    return X


@pytest.fixture(scope="module", params=["plain", "awkward"])
def wine(request):
    X, y = datasets.load_wine(return_X_y=True)
    X = preprocessing.scale(X)
    return awkward(X) if request.param == "awkward" else X.astype("float32"), y.astype("int32")


def test_imputing_and_scaling(xp, on, wine):
    X = np.where(np.random.default_rng(0).random(wine[0].shape) < 0.2, np.nan, wine[0])
    X[:, 1], X[:, 2] = np.nan, X[:, 2].round()
    imputer = impute.SimpleImputer(strategy="median", keep_empty_features=True)
    filled = imputer.fit_transform(X.astype(float))
    ours = models.MedianImputer().fit(on(X)).transform(on(X))
    assert_gives(xp, ours, filled, "float32", rtol=2e-7)

    scaled = models.RobustScaler().fit(ours).transform(ours)
    rounding = 8 * np.spacing(np.nanmax(X))
    assert_gives(xp, scaled, preprocessing.robust_scale(filled), "float32", atol=rounding)


def test_neighbours(xp, on, wine):
    X, y = wine
    train, labels, test = X[::2], y[::2], X[1::2]
    theirs = neighbors.KNeighborsClassifier(4).fit(train.astype(float), labels)
    # The queries make two blocks, and an even k gives tied votes.
    ours = models.KNeighborsClassifier(3, k=4, max_pairs=50 * 89).fit(on(train), on(labels))
    distances, indices = ours.kneighbors(on(test))
    assert_gives(xp, distances, theirs.kneighbors(test)[0], "float32")
    assert_gives(xp, indices, theirs.kneighbors(test)[1])
    assert_gives(xp, ours.predict(on(test)), theirs.predict(test))


@pytest.mark.parametrize("rows", [150, 7])
def test_of_equally_near_rows_the_earlier_is_the_neighbour(xp, on, rows):
    X, y = datasets.load_iris(return_X_y=True)
    X, y = X[:rows].round().astype("float32") + 1e6, y[:rows].astype("int32")
    exact = cdist(X, X)
    distances, indices = models.KNeighborsClassifier(3).fit(on(X), on(y)).kneighbors(on(X))
    assert_gives(xp, indices, np.argsort(exact, stable=True)[:, :5])
    assert_gives(xp, distances, np.sort(exact)[:, :5])


def their_mixture(X, start, **options):
    weights, means, covariances = (ctp.to_array(x).astype(float) for x in start)
    return mixture.GaussianMixture(
        len(weights),
        weights_init=weights / weights.sum(),
        means_init=means,
        precisions_init=np.linalg.inv(covariances),
        **options,
    ).fit(X.astype(float))


@pytest.mark.slow_on("jax")
def test_the_mixture(xp, on, wine):
    X, options = wine[0], {"max_iter": 6, "tol": 0.06}
    ours = models.GaussianMixture(3, ridge=0.1, **options).fit(on(X))
    theirs = their_mixture(X, ours.start(on(X)), reg_covar=0.1, **options)
    assert int(ours.n_iter_) == theirs.n_iter_ < 6
    assert_gives(xp, ours.mixture_.weights, theirs.weights_, "float32", atol=1e-5)
    assert_gives(xp, ours.mixture_.means, theirs.means_, "float32", rtol=2e-7, atol=1e-4)
    assert_gives(xp, ours.mixture_.covariances, theirs.covariances_, "float32", atol=1e-4)
    rounding = 1e-4 + 20 * np.spacing(X.max())
    assert_gives(xp, ours.score_samples(on(X)), theirs.score_samples(X), atol=rounding)
    assert_gives(xp, ours.predict(on(X)), theirs.predict(X))


def test_a_component_that_loses_all_its_rows_spoils_no_other(xp, on):
    X = preprocessing.scale(datasets.load_wine().data).astype("float32")
    start = models.Mixture(
        np.full(3, 1 / 3, "float32"),
        np.stack([X[0], X[-1], X[0] + 1000]),
        np.stack([np.eye(13, dtype="float32")] * 3),
    )
    ours = models.GaussianMixture(3, max_iter=2).fit(on(X), ctp.to_backend(start, xp))
    theirs = their_mixture(X, start, max_iter=2)
    assert theirs.weights_[2] < 1e-9 and int(ours.n_iter_) == 2
    assert_gives(xp, ours.score_samples(on(X)), theirs.score_samples(X), rtol=1e-4)


@needs("jax")
@pytest.mark.filterwarnings("ignore:'C' was deprecated")  # Its successor is new in 1.10.
@pytest.mark.slow_on("jax", "dask")
def test_the_regression_nears_the_optimum(xp, on, wine):
    X, y = wine
    ours = models.LogisticRegression(3, penalty=0.05)
    if not claims(xp, "grad") and name_of(xp) != "dask":
        pytest.skip("no autodiff")
    centred = X - X.mean(0, dtype=float)
    theirs = linear_model.LogisticRegression(C=1 / (0.05 * len(y)), tol=1e-8).fit(centred, y)
    ours.fit(on(X), on(y))
    assert_gives(xp, ours.model_.coef, theirs.coef_, "float32", atol=0.03)
    assert_gives(xp, ours.predict_proba(on(X)), theirs.predict_proba(centred), atol=0.03)


@needs("jax")
@pytest.mark.parametrize("size", [89, 50, 1000])
def test_an_epoch_visits_each_row_once_in_the_generators_order(size):
    """A perceptron with no hidden layer is the same model, and can take one step at a time."""
    X, y = datasets.load_wine(return_X_y=True)
    X, size_used = preprocessing.scale(X), min(size, len(y))
    ours = models.LogisticRegression(3, penalty=0, rate=0.5, batch_size=size, n_epochs=2, seed=7)
    theirs = neural_network.MLPClassifier((), solver="sgd", alpha=0, momentum=0).partial_fit(
        X, y, classes=[0, 1, 2]
    )
    theirs.coefs_[0][:], theirs.intercepts_[0][:] = 0, 0
    rng = ctp.random.Generator("numpy", 7)
    for rate in (0.5, 0.25):
        for rows in np.split(rng.permutation(len(y)), range(size, len(y), size)):
            theirs._optimizer.learning_rate = rate * len(rows) / size_used
            theirs.partial_fit(X[rows], y[rows])
    np.testing.assert_allclose(ours.fit(X, y).predict_proba(X), theirs.predict_proba(X), atol=1e-9)


@needs("torch", "jax")
@pytest.mark.slow
def test_compiled_by_pytorch_the_models_give_what_they_give_on_numpy():
    data = models.load()[:3]
    results, expected = models.analyse(*ctp.to_backend(data, "torch")), models.analyse(*data)
    for name, wanted in expected.items():
        assert_gives(ctp.namespace("torch"), results[name], wanted, rtol=1e-3)


@needs("jax")
def test_no_model_reads_a_value_or_calls_back_to_the_host():
    import jax

    # A tracer has no values, so any move to the host would be an error.
    program = str(jax.make_jaxpr(models.analyse)(*models.load()[:3]))
    assert "while" in program and "scan" in program and "callback" not in program


@needs("dask")
def test_dask_brings_back_nothing_but_the_answers_to_the_loops_condition(monkeypatch):
    import dask.array as da

    compute, results = da.Array.compute, set()

    def watched(x, **options):
        results.add((x.shape, x.dtype.name))
        return compute(x, **options)

    ctp.supports("dask", "grad")
    monkeypatch.setattr(da.Array, "compute", watched)
    models.analyse(*[da.from_array(x, chunks=50) for x in models.load()[:3]])
    assert results == {((), "bool")}


@needs("jax")
def test_the_script_prints_scikit_learns_figures(capsys, monkeypatch):
    X_train, y_train, X_test, y_test = models.load()
    prepare = pipeline.make_pipeline(
        impute.SimpleImputer(strategy="median"), preprocessing.RobustScaler()
    )
    train, test = prepare.fit_transform(X_train), prepare.transform(X_test)
    accuracy = neighbors.KNeighborsClassifier().fit(train, y_train).score(test, y_test)
    start = models.GaussianMixture(3, ridge=0.1).start(train)
    score = their_mixture(train, start, reg_covar=0.1).score(test)

    monkeypatch.setenv("CTP_JIT", "on")  # The script sets it, and this undoes that.
    models.main(["numpy"])
    heading, row = (line.split() for line in capsys.readouterr().out.splitlines())
    figures = dict(zip(heading, row, strict=False))
    assert (figures["backend"], figures["neighbours"]) == ("numpy", f"{accuracy:.2%}")
    assert float(figures["log-likelihood"]) == pytest.approx(score, abs=1e-3)
    assert float(figures["regression"].rstrip("%")) > 90
