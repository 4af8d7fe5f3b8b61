"""`top_k`, against Python's stable sort; `quantile`, `median` and the variances, against NumPy."""

import warnings
from functools import partial

import numpy as np
import pytest
from helpers import assert_gives, assert_same, held, name_of, needs, on

import ctp
from ctp.extra import median, nanstd, nanvar, quantile, top_k

nan, inf = np.nan, np.inf
METHODS = ["linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf"]


def quietly(function, *args, **kwargs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*args, **kwargs)


def with_nans(*shape):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(shape) < 0.2, nan, rng.normal(size=shape)).astype("float32")
    x[0], x[1] = nan, rng.normal(size=shape[1:])
    return x


@pytest.mark.parametrize("mode", ["largest", "smallest"])
@pytest.mark.parametrize("values", [[nan, -nan, inf, -inf, 0.0, -0.0, 1], [-128, 127, 0], None])
def test_top_k_is_sorted_with_nan_largest_and_ties_to_the_lower_index(xp, mode, values):
    rng = np.random.default_rng(0)
    x = rng.choice(values, (40, 3)) if values else rng.normal(size=(40, 3))
    x = x.astype("int8" if x.dtype.kind == "i" else "float32")
    keys = [[(v != v, v if v == v else 0) for v in column] for column in x.T.tolist()]
    order = np.array(
        [sorted(range(40), key=c.__getitem__, reverse=mode == "largest") for c in keys]
    ).T
    for k in (0, 5, 17, 40):
        found, indices = top_k(on(xp, x), k, axis=-2, mode=mode)
        assert_gives(xp, indices, order[:k])
        assert_gives(xp, found, np.take_along_axis(x, order[:k], 0), x.dtype.name)


def long_rows(dtype):
    """Rows whose extremes are tied, crowded together, at the very end, or hidden among NaNs."""
    x = np.random.default_rng(0).integers(10, 5000, (8, 10_007)).astype(dtype)
    x[1], x[2, 500:504], x[2, 700:704], x[3, -2:] = 7, 1, 6000, [6000, 1]
    if dtype == "float32":
        x[4, ::3], x[5:] = nan, nan
        x[6, [9000, 9500]], x[7, [3, 8000]] = inf, [-inf, 0]
    return x


@pytest.mark.parametrize("mode", ["largest", "smallest"])
@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_top_k_of_a_few_among_many(xp, mode, dtype):
    x = long_rows(dtype)
    keys = [[(v != v, v if v == v else 0) for v in row] for row in x.tolist()]
    order = np.array(
        [sorted(range(len(c)), key=c.__getitem__, reverse=mode == "largest")[:4] for c in keys]
    )
    found, indices = top_k(on(xp, x), 4, mode=mode)
    assert_gives(xp, indices, order)
    assert_gives(xp, found, np.take_along_axis(x, order, 1), dtype)


@pytest.mark.parametrize("method", METHODS)
def test_quantiles(xp, method):
    x, q = with_nans(4, 101), [0, 0.07, 0.29, 0.5, 0.55, 0.125, 1]
    for policy, oracle in [("propagate", np.quantile), ("omit", np.nanquantile)]:
        wanted = quietly(oracle, x.astype(float), q, axis=-1, method=method)
        result = quantile(on(xp, x), q, axis=-1, method=method, nan_policy=policy)
        assert_gives(xp, result, wanted, "float32", atol=1e-6)


@pytest.mark.parametrize("axis", [None, (-1, 0), ()])
def test_the_shapes_of_reductions(xp, axis):
    x = np.random.default_rng(0).normal(size=(3, 2, 4)).astype("float32")
    options, q = {"axis": axis, "keepdims": axis is not None}, np.array([[0.25], [0.5]], "float32")
    wanted = np.quantile(x, q, **options) if axis != () else np.broadcast_to(x, (2, 1, 3, 2, 4))
    assert_gives(xp, quantile(*on(xp, x, q), **options), wanted, atol=1e-6)
    assert_gives(xp, median(on(xp, x), **options), wanted[1, 0], "float32", atol=1e-6)
    assert_gives(xp, nanvar(on(xp, x), **options), np.var(x, **options), "float32")


def test_weighted_quantiles(xp):
    x, q = with_nans(4, 10), [0, 0.1, 0.3, 0.5, 0.7, 1]
    for weights in (np.arange(10) % 3, np.ones((4, 10), "float32")):
        for policy, oracle in [("propagate", np.quantile), ("omit", np.nanquantile)]:
            options = {"axis": 1, "method": "inverted_cdf"}
            result = quantile(on(xp, x), q, weights=on(xp, weights), nan_policy=policy, **options)
            wanted = quietly(oracle, x, q, weights=np.broadcast_to(weights, x.shape), **options)
            assert_gives(xp, result, wanted, "float32")


def test_quantiles_of_integers_infinities_and_nothing(xp):
    assert_gives(xp, median(on(xp, np.array([1, 2, 3, 10]))), 2.5)
    large = np.array([2**30 + 1, 0, 2**30 + 3], "int32")
    assert_gives(xp, quantile(on(xp, large), 0.5, method="lower"), 2**30 + 1, "int32", rtol=0)
    x = np.array([[1, 2, inf], [-inf, 1, 2], [inf, inf, inf], [-3e38, -3e38, 3e38]], "float32")
    wanted = [[2, 1, inf, -3e38], [inf, 1.5, inf, 0], [inf, 2, inf, 3e38]]
    assert_gives(xp, quantile(on(xp, x), [0.5, 0.75, 1], axis=1), wanted)
    empty = on(xp, np.zeros((0, 2), "float32"))
    for function in (median, nanvar):
        assert_gives(xp, function(empty, axis=0), [nan, nan], "float32")
        assert_gives(xp, function(empty, axis=1), np.zeros(0), "float32")
    assert_gives(xp, top_k(empty, 1)[1], np.zeros((0, 1)))


@pytest.mark.parametrize("correction", [0, 1.5, 6])
def test_variances_leave_nans_out(xp, correction):
    x = with_nans(5, 7)
    x[2, 0] = inf
    for function, oracle in [(nanvar, np.nanvar), (nanstd, np.nanstd)]:
        wanted = quietly(oracle, x.astype(float), axis=1, ddof=correction)
        assert_gives(xp, function(on(xp, x), axis=-1, correction=correction), wanted, "float32")


def test_variances_hold_far_from_zero_and_near_the_end_of_the_range(xp):
    if name_of(xp) == "array_api_strict":
        pytest.skip("They are as good as the namespace's `var`, which ctp does not correct here.")
    noise = with_nans(30_000, 2).astype(float)
    for dtype in held(xp, ["float16", "float32", "float64"]):
        offset, scale = {"float16": (1e3, 1e3), "float32": (2e6, 1e30), "float64": (1e15, 1e300)}[
            dtype
        ]
        x, rtol = (offset + 8 * noise).astype(dtype), 2e-3 if dtype == "float16" else 1e-5
        wanted = np.nanvar(x.astype(float) - offset, axis=0)
        assert_gives(xp, nanvar(on(xp, x), axis=0), wanted, dtype, rtol)
        x = (scale * noise).astype(dtype)
        assert_gives(xp, nanstd(on(xp, x), axis=0), scale * np.nanstd(noise, axis=0), dtype, rtol)


def test_bad_input(xp):
    x, z = on(xp, np.ones((2, 3), "float32"), np.ones(3, "complex64"))
    weighted = partial(quantile, x, 0.5, method="inverted_cdf")
    for error, call in [
        *((ctp.DTypeError, partial(f, z)) for f in (median, nanvar, lambda z: top_k(z, 1))),
        *(
            (ctp.ShapeError, partial(f, x, axis=a))
            for f in (median, nanstd)
            for a in (2, (0, 0), 0.5)
        ),
        (ctp.ShapeError, lambda: top_k(x, 4)),
        (ctp.ShapeError, lambda: top_k(x, 1, axis=None)),
        (ctp.ShapeError, lambda: weighted(weights=x[0, :], axis=0)),
        (ValueError, lambda: top_k(x, -1)),
        (ValueError, lambda: top_k(x, 1, mode="max")),
        *((ValueError, partial(quantile, x, q)) for q in (50, [0.5, nan], np.array([-0.1]))),
        (ValueError, lambda: quantile(x, 0.5, method="hazen")),
        (ValueError, lambda: quantile(x, 0.5, weights=x)),
        (ValueError, lambda: weighted(weights=[1, -1], axis=0)),
        (ValueError, lambda: median(x, nan_policy="raise")),
        (ValueError, lambda: nanvar(x, correction="1")),
    ]:
        with pytest.raises(error) as caught:
            call()
        assert isinstance(caught.value, ctp.Error)


@needs("dask")
def test_on_dask_a_quantile_does_not_cut_up_the_array_that_it_is_subtracted_from():
    import dask.array as da

    values = np.random.default_rng(0).normal(size=(60, 12))
    x = da.from_array(values, chunks=(10, 8))
    for middle in (median(x, axis=0), quantile(x, [0.1, 0.5], axis=0)[1]):
        assert (x - middle).chunks == x.chunks
        np.testing.assert_allclose(middle.compute(), np.median(values, axis=0))


@pytest.mark.parametrize("mode", ["largest", "smallest"])
@pytest.mark.parametrize("size", [9, 200_000])
def test_top_k_of_unsigned_integers_on_both_sides_of_the_top_bit(xp, size, mode):
    for dtype in held(xp, ["uint8", "uint16", "uint32", "uint64"]):
        x = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=size, dtype=dtype)
        order = sorted(range(size), key=x.tolist().__getitem__, reverse=mode == "largest")[:3]
        found, indices = top_k(ctp.to_backend(x, xp), 3, mode=mode)
        assert_same(found, x[order])
        assert ctp.to_array(indices).tolist() == order


@pytest.mark.parametrize(
    ("q", "weights"), [(0.5, [0, 0, 0]), (50, [1, 1, 1]), (0.5, [1, np.nan, 1])]
)
def test_integers_have_no_nan_for_bad_shares_or_weights(xp, q, weights):
    if name_of(xp) == "array_api_strict":
        pytest.skip("ctp does not read its values")
    x, q, weights = on(xp, np.int32([1, 2, 3]), np.float32(q), np.float32(weights))
    with pytest.raises(ctp.ArgumentError):
        ctp.to_array(ctp.extra.quantile(x, q, method="inverted_cdf", weights=weights))


def test_small_weights_count_beside_a_dominant_one(xp):
    values, weights = np.float32([1, 2, 3, 4, 5]), np.float32([1e8, 1, 1, 1, 0])
    q = [0.5, 1 - 2.5e-8, 1 - 1.5e-8, 1]
    x, moved = on(xp, values, weights)
    result = ctp.extra.quantile(x, q, method="inverted_cdf", weights=moved)
    wanted = np.quantile(values, q, method="inverted_cdf", weights=weights)
    assert ctp.to_array(result).tolist() == wanted.tolist() == [1, 2, 3, 4]


@needs("jax")
@pytest.mark.parametrize("method", ["inverted_cdf", "averaged_inverted_cdf"])
def test_the_last_weight_counts_in_a_trace_without_float64(method):
    largest = ctp.jit(lambda x, w: ctp.extra.quantile(x, 1, method=method, weights=w))
    xp = ctp.namespace("jax")
    assert largest(*on(xp, np.float32([1, 2, 3]), np.float32([1e8, 1, 0]))) == 2


@needs("jax")
def test_small_weights_count_in_a_trace_without_float64():
    values, weights = np.float32([1, 2, 3, 4, 5]), np.float32([1e8, 1, 1, 1, 0])
    q = [0.5, 1 - 2.5e-8, 1 - 1.5e-8, 1]
    find = ctp.jit(lambda x, w: ctp.extra.quantile(x, q, method="inverted_cdf", weights=w))
    x, moved = on(ctp.namespace("jax"), values, weights)
    assert find(x, moved).tolist() == [1, 2, 3, 4]
    assert ctp.grad(lambda x: find(x, moved)[2])(x).tolist() == [0, 0, 1, 0, 0]
