"""What needs a whole axis or matrix is refused above a size; what has a blocked form is not."""

import re

import dask
import dask.array as da
import dask.callbacks
import numpy as np
import pytest

import ctp

xp = ctp.namespace("dask")
rng = np.random.default_rng(1)
SQUARE = rng.normal(size=(40, 40))
LONG = rng.normal(size=1000)
TALL = rng.normal(size=(300, 5)) + 1j * rng.normal(size=(300, 5))


@pytest.fixture(autouse=True)
def small_limit():
    with dask.config.set({"ctp.max-chunk-size": "4 kB"}, scheduler="synchronous"):
        yield


def largest_chunk(x):
    """Compute `x`, and return the bytes of the largest array that any task made."""
    sizes = [0]

    def record(key, result, *_):
        sizes.append(getattr(result, "nbytes", 0))

    with dask.callbacks.Callback(posttask=record):
        dask.get(dict(x.dask), x.__dask_keys__())
    return max(sizes)


@pytest.mark.parametrize(
    ("function", "data"),
    [
        (lambda xp, x: xp.fft.fft(x), LONG),
        (lambda xp, x: xp.linalg.inv(x), SQUARE),
        (lambda xp, x: xp.linalg.solve(x, x[0]), SQUARE),
        (lambda xp, x: xp.linalg.eigvalsh(x), SQUARE),
        (lambda xp, x: xp.linalg.svdvals(x), SQUARE),
        # Small inputs with large results.
        (lambda xp, x: xp.linalg.svd(x).S, SQUARE[:, :2]),
        (lambda xp, x: xp.linalg.qr(x, mode="complete").Q, SQUARE[:, :2]),
        (lambda xp, x: xp.fft.fft(x, n=1000), LONG[:10]),
    ],
)
def test_the_refusal_says_how_to_lift_it(function, data):
    x = da.from_array(data, chunks=20)
    with pytest.raises(ctp.ShapeError, match=r"in one chunk, and the limit is 3\.91 kiB") as caught:
        function(xp, x)
    key, value = re.search(r'set\(\{"(.*)": "(.*)"\}\)', str(caught.value)).groups()
    with dask.config.set({key: value}):
        result = function(xp, x)
    np.testing.assert_allclose(result.compute(), function(np, data), atol=1e-9)


def test_a_chunk_that_the_caller_made_is_not_refused():
    np.testing.assert_array_equal(xp.sort(da.from_array(LONG, chunks=-1)), np.sort(LONG))


@pytest.mark.parametrize(
    "function",
    [lambda x: xp.sort(x[x > -9]), xp.unique_values, lambda x: xp.repeat(x, x.astype(int) + 999)],
)
def test_an_unknown_size_is_refused_before_it_is_gathered(function):
    result, sizes = function(da.from_array(LONG, chunks=100)), []
    watch = dask.callbacks.Callback(posttask=lambda key, value, *_: sizes.append(value.nbytes))
    with watch, pytest.raises(ctp.ShapeError, match="max-chunk-size"):
        result.compute()
    assert max(sizes, default=0) <= 4000


@pytest.mark.parametrize(
    ("function", "data", "chunks"),
    [
        (lambda xp, x: xp.sort(x, axis=0), SQUARE, (5, 40)),
        (lambda xp, x: xp.fft.fftn(x), SQUARE, 10),
        (lambda xp, x: xp.linalg.det(x), SQUARE.reshape(16, 10, 10), (16, 2, 10)),
        (lambda xp, x: xp.linalg.solve(x[:, :4], x), SQUARE.reshape(4, 400), (2, 50)),
        (lambda xp, x: xp.linalg.svdvals(x), TALL, (4, 2)),
        (lambda xp, x: xp.linalg.pinv(x), TALL, (30, 5)),
        (lambda xp, x: xp.linalg.pinv(x), TALL.T, (5, 30)),
        (lambda xp, x: xp.linalg.cholesky(x), SQUARE @ SQUARE.T, 15),
        (
            lambda xp, x: xp.linalg.cholesky(x, upper=True),
            TALL[:30] @ TALL[:30].conj().T + np.eye(30),
            10,
        ),
        (lambda xp, x: xp.take(x, xp.arange(0, 1000, 7)), LONG, 100),
        (lambda xp, x: xp.searchsorted(x, x[::50]), np.sort(LONG), 100),
        (lambda xp, x: xp.unique_counts(x).counts, np.round(LONG), 100),
        (lambda xp, x: xp.cumulative_sum(x), LONG, 100),
    ],
)
def test_larger_arrays_are_worked_through_in_chunks(function, data, chunks):
    result = function(xp, da.from_array(data, chunks=chunks))
    assert data.nbytes > 4000 >= largest_chunk(result)
    np.testing.assert_allclose(result.compute(), function(np, data), atol=1e-9)


@pytest.mark.parametrize("data", [TALL, TALL.T, TALL.real.astype("float32")])
@pytest.mark.parametrize("chunks", [7, 40])
def test_tall_and_wide_factorisations(data, chunks):
    x, identity = da.from_array(data, chunks=chunks), np.eye(5)
    q, r = dask.compute(*xp.linalg.qr(x))
    u, s, vh = dask.compute(*xp.linalg.svd(x, full_matrices=False))
    assert q.dtype == r.dtype == u.dtype == vh.dtype == data.dtype
    for actual, expected in [
        (q @ r, data),
        (q.conj().T @ q, identity),
        (r, np.triu(r)),
        (u * s @ vh, data),
        (u.conj().T @ u, identity),
        (s, np.linalg.svdvals(data)),
    ]:
        np.testing.assert_allclose(actual, expected, atol=1000 * np.finfo(data.dtype).eps)
