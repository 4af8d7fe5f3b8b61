"""`bincount` and `histogram`, against NumPy."""

import numpy as np
import pytest
from helpers import DEFAULT_INTEGER, assert_gives, assert_near, held, name_of, on

import ctp
from ctp.extra import bincount, histogram

rng = np.random.default_rng(0)
LABELS, WEIGHTS = rng.integers(0, 7, 50).astype("uint8"), rng.normal(size=50).astype("float32")


def test_counts_and_weights(xp):
    integer = DEFAULT_INTEGER.get(name_of(xp), "int64")
    x, weights = on(xp, LABELS, WEIGHTS)
    assert_gives(xp, bincount(x), np.bincount(LABELS), integer)
    assert_gives(xp, bincount(x, length=300), np.bincount(LABELS, minlength=300), integer)
    assert_gives(
        xp, bincount(x, weights=weights), np.bincount(LABELS, WEIGHTS), "float32", atol=1e-6
    )
    assert_gives(xp, bincount(x, weights=x * 40), np.bincount(LABELS, LABELS * 40), integer)
    assert_gives(xp, bincount(on(xp, np.array([-1, 0, 2, 3, 2])), length=3), [1, 0, 2])
    assert_gives(xp, bincount(x[:0]), np.zeros(0), integer)
    assert_gives(xp, bincount(x[:0], weights=weights[:0], length=2), [0, 0], "float32")
    assert_gives(xp, bincount(x, length=0), np.zeros(0), integer)


def test_many_small_weights_add_up_and_large_integers_stay_exact(xp):
    x, weights = on(xp, np.arange(300_000) % 2, np.full(300_000, 0.1, "float32"))
    assert_gives(xp, bincount(x, weights=weights, length=2), [15_000] * 2, "float32")
    x, weights = on(xp, np.array([0, 0]), np.array([2**30, 1]))
    assert_gives(xp, bincount(x, weights=weights), [2**30 + 1], rtol=0)


@pytest.mark.parametrize(
    "options", [{}, {"bins": 7, "range": (-1, 0.4)}, {"bins": [-1, 0, 0, 0.5, np.inf]}], ids=str
)
def test_histograms(xp, options):
    x = (np.random.default_rng(1).integers(-15, 15, (5, 10)) / 10).astype("float32")
    if options:
        x[0, :3] = np.nan, np.inf, -np.inf
    for weights in (None, WEIGHTS.reshape(5, 10)):
        counts, edges = histogram(on(xp, x), weights=on(xp, weights), **options)
        wanted = np.histogram(x, weights=weights, **options)
        assert_gives(xp, counts, wanted[0], atol=1e-5)
        assert_gives(xp, edges, wanted[1], "float32", rtol=0)


def test_histograms_of_integers_constants_and_nothing(xp):
    large, edges = 2**30 + np.array([0, 1, 1, 2]), 2**30 + np.array([0, 1, 2])
    assert_gives(xp, histogram(on(xp, large), bins=on(xp, edges))[0], [1, 3])
    for x in (LABELS, np.ones(3, "float32"), np.zeros(0, "float32")):
        for result, wanted in zip(histogram(on(xp, x), bins=4), np.histogram(x, 4), strict=True):
            assert_gives(xp, result, wanted)


def test_bad_input(xp):
    x, floats = on(xp, np.array([1, -1]), np.array([1, np.nan], "float32"))
    for error, call in [
        (ctp.DTypeError, lambda: bincount(floats)),
        (ctp.ShapeError, lambda: bincount(x[None, :])),
        (ctp.ShapeError, lambda: bincount(x, weights=floats[:1], length=2)),
        (ctp.ShapeError, lambda: bincount(x, length=2**50)),
        (ctp.ShapeError, lambda: histogram(x, bins=[1])),
        (ValueError, lambda: bincount(x)),
        (ValueError, lambda: bincount(x, length=-1)),
        (ValueError, lambda: histogram(floats)),
        *((ValueError, lambda b=b: histogram(x, bins=b)) for b in (0, "auto", 2.5, [2, 1])),
        *((ValueError, lambda r=r: histogram(x, range=r)) for r in ((1, 0), (0, np.inf), 3)),
    ]:
        with pytest.raises(error) as caught:
            call()
        assert isinstance(caught.value, ctp.Error)


@pytest.mark.parametrize("with_range", [False, True])
def test_a_histogram_of_nanoseconds_counts_its_ends(xp, with_range):
    if not held(xp, ["int64"]) or name_of(xp) == "array_api_strict":
        pytest.skip("It needs int64 beside floats")
    offsets = [200, 10**9, 10**9 + 134, 3 * 10**9 + 2]
    stamps = [1_700_000_000 * 10**9 + offset for offset in offsets]
    ends = {"range": (stamps[0], stamps[-1])} if with_range else {}
    counts, _ = ctp.extra.histogram(on(xp, np.array(stamps)), bins=3, **ends)
    assert ctp.to_array(counts).tolist() == [2, 1, 1]


def test_listed_edges_far_from_zero_stay_apart(xp):
    if not held(xp, ["float64"]):
        pytest.skip("float32 cannot tell them apart")
    bins = [1_700_000_000 + k for k in (0, 15, 30)]
    assert ctp.to_array(ctp.extra.histogram(on(xp, np.int32(bins)), bins=bins)[1]).tolist() == bins


def test_many_weights_in_one_of_many_bins(xp):
    x, weights = on(xp, np.zeros(200_000, "int32"), np.full(200_000, 0.1, "float32"))
    assert_near(ctp.extra.bincount(x, weights=weights, length=150_000)[:2], [20_000, 0])


def test_integer_weights_of_values_outside_the_bins_are_left_out(xp):
    x, weights = on(xp, np.int32([-1, 0, 1, 2, 9]), np.int32([1, 2, 3, 4, 5]))
    assert ctp.to_array(ctp.extra.bincount(x, weights=weights, length=2)).tolist() == [2, 3]
