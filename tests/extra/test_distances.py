"""`cdist`, against SciPy in float64."""

import tracemalloc

import numpy as np
import pytest
from helpers import assert_gives, assert_near, name_of, needs, on
from scipy.spatial import distance

import ctp
from ctp.extra import cdist

METRICS = ["euclidean", "sqeuclidean", "cityblock", "cosine"]
RANDOM = np.random.default_rng(0)
X, Y = (RANDOM.normal(size=(n, 7)).astype("float32") for n in (40, 50))
TRACERS = pytest.mark.parametrize(
    "library", [pytest.param(name, marks=needs(name)) for name in ("jax", "torch", "mlx")]
)


def skip_if_norms_overflow(xp):
    if name_of(xp) == "array_api_strict":
        pytest.skip("array-api-strict is left as it is, and its norms overflow")


@pytest.mark.parametrize("metric", METRICS)
def test_batches_broadcast(xp, metric):
    x, y = np.stack([X, Y[:40]]), np.stack([Y, -Y, 2 * Y])[:, None]
    expected = [[distance.cdist(a, b[0], metric) for a in x] for b in y]
    found = cdist(ctp.tensor(xp, x), ctp.tensor(xp, y), metric=metric)
    assert_gives(xp, found, expected, "float32", rtol=3e-5, atol=1e-12)


@pytest.mark.parametrize("size", [1e-25, 1, 1e25])
def test_close_points_far_from_the_origin_and_from_each_other(xp, size):
    if size != 1:
        skip_if_norms_overflow(xp)
    x = (size * (1000 * RANDOM.normal(size=(5, 7))[np.arange(40) % 5] + X / 100)).astype("float32")
    assert_gives(xp, cdist(*[ctp.tensor(xp, x)] * 2), distance.cdist(x, x), rtol=3e-5)


def test_one_far_point_leaves_the_others_alone(xp):
    skip_if_norms_overflow(xp)
    x = np.vstack([X, np.full((1, 7), 1e30, "float32")])
    assert_gives(xp, cdist(ctp.tensor(xp, x), ctp.tensor(xp, Y)), distance.cdist(x, Y), rtol=3e-5)


def test_what_is_not_finite_spoils_only_its_own_distances(xp):
    x, y = X.copy(), Y.copy()
    x[0, 0], x[1, 1], y[2, 2], y[3, 1] = np.nan, np.inf, np.nan, -np.inf
    assert_gives(xp, cdist(ctp.tensor(xp, x), ctp.tensor(xp, y)), distance.cdist(x, y), rtol=3e-5)


def test_integers_lists_nothing_and_bad_input(xp):
    assert_gives(xp, cdist(ctp.tensor(xp, [[0, 0]], dtype="uint8"), [[3, 4]]), [[5]])
    assert_gives(xp, cdist(xp.ones((0, 2)), xp.ones((3, 2))), np.zeros((0, 3)))
    with pytest.raises(ctp.ShapeError, match="needs shapes"):
        cdist(xp.ones((3, 2)), xp.ones((3, 1)))
    with pytest.raises(ctp.ArgumentError, match="cityblock"):
        cdist(xp.ones((3, 2)), xp.ones((3, 2)), metric="manhattan")


@pytest.mark.parametrize("metric", METRICS)
def test_no_temporary_holds_all_differences(metric):
    x = RANDOM.normal(size=(400, 300))
    tracemalloc.start()
    cdist(x, x, metric=metric)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes * 400 / 10


@TRACERS
def test_the_gradient_is_zero_where_points_coincide(library):
    xp, x = ctp.namespace(library), X + 100
    gaps = x[:, None].astype(float) - x
    lengths = np.linalg.norm(gaps, axis=-1, keepdims=True) + np.eye(40)[..., None]
    found = ctp.grad(lambda x: xp.sum(cdist(x, x)))(ctp.tensor(xp, x))
    assert_near(found, 2 * (gaps / lengths).sum(1), rtol=1e-4, atol=1e-4)


@TRACERS
@pytest.mark.slow_on("torch", "mlx")
def test_compiled_and_mapped(library):
    x, y = (ctp.tensor(library, a + 1000) for a in (X, Y))
    expected = distance.cdist(X + 1000, Y + 1000)
    assert_near(ctp.jit(cdist)(x, y), expected)
    assert_near(ctp.vmap(lambda row: cdist(row[None, :], y)[0, :])(x), expected)


def test_the_direction_of_a_point_whose_length_overflows(xp):
    x, y = on(xp, np.float32([[3e38, 3e38]]), np.float32([[1, 1], [1, 0]]))
    assert_near(ctp.extra.cdist(x, y, metric="cosine"), [[0, 1 - 0.5**0.5]])
