"""`ctp.extra` and `ctp.special` on Dask: what stays in chunks, and what is gathered."""

import tracemalloc

import dask
import dask.array as da
import numpy as np
import pytest
import scipy.signal
import scipy.special

import ctp
from ctp import extra, special

xp = ctp.namespace("dask")
DATA = np.random.default_rng(0).normal(size=(400, 3))


def rows(x, n):
    return ctp.namespace(x).astype(abs(x[:, 0]) * 1000, int) % n


def added(table, index, values):
    np.add.at(table := table.copy(), index, values)
    return table


#: Each with its oracle.
BY_CHUNKS = {
    "at": (
        lambda x: extra.at(xp.zeros((5, 3)))[rows(x, 5)].add(x),
        lambda x: added(np.zeros((5, 3)), rows(x, 5), x),
    ),
    "bincount": (
        lambda x: extra.bincount(rows(x, 5), weights=x[:, 1], length=5),
        lambda x: np.bincount(rows(x, 5), x[:, 1]),
    ),
    "histogram": (
        lambda x: extra.histogram(x, range=(0, 2))[0],
        lambda x: np.histogram(x, range=(0, 2))[0],
    ),
    "top_k": (lambda x: extra.top_k(x, 4, axis=0)[1], lambda x: np.argsort(-x, 0)[:4]),
    "nanvar": (lambda x: extra.nanvar(x, axis=0), lambda x: np.var(x, 0)),
    "convolve": (
        lambda x: xp.sum(extra.convolve(x, xp.ones((3, 2))) ** 2),
        lambda x: np.sum(scipy.signal.convolve(x, np.ones((3, 2))) ** 2),
    ),
    "einsum": (lambda x: extra.einsum("ni,nj,n->ij", x, x, x[:, 0]), lambda x: x.T * x[:, 0] @ x),
    "logsumexp": (lambda x: special.logsumexp(x, axis=0), lambda x: scipy.special.logsumexp(x, 0)),
    "lstsq": (
        lambda x: extra.lstsq(x[:, :2], x[:, 2], rtol=1e-9),
        lambda x: np.linalg.lstsq(x[:, :2], x[:, 2])[0],
    ),
}


@pytest.mark.parametrize("name", BY_CHUNKS)
@pytest.mark.slow
def test_it_holds_a_few_chunks_at_a_time(name):
    function, _ = BY_CHUNKS[name]
    x = da.random.default_rng(0).normal(size=(1_200_000, 3), chunks=(10_000, 3))
    with dask.config.set({"ctp.max-chunk-size": "300 kB", "scheduler": "synchronous"}):
        function(x[:20_000]).compute()  # For the imports.
        result = function(x)
        tracemalloc.start()
        result.compute()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < x.nbytes / 3


@pytest.mark.parametrize("name", BY_CHUNKS)
def test_after_a_filter(name):
    function, oracle = BY_CHUNKS[name]
    keep = (np.arange(400) // 50 % 3 > 0) & (DATA[:, 1] > -1)
    x = da.from_array(DATA, chunks=(50, 2))[da.from_array(keep, chunks=50)]
    if name in ("top_k", "convolve"):
        with pytest.raises(ctp.ShapeError, match="compute_chunk_sizes"):
            function(x)
    else:
        np.testing.assert_allclose(function(x).compute(), oracle(DATA[keep]))
    np.testing.assert_allclose(function(x.compute_chunk_sizes()).compute(), oracle(DATA[keep]))


def test_a_large_array_is_updated_in_its_own_chunks():
    x = da.from_array(DATA, chunks=(30, 2))
    with dask.config.set({"ctp.max-chunk-size": 1000}):
        result = extra.at(x)[rows(x, 400)].add(x)
    assert result.chunks == x.chunks
    np.testing.assert_allclose(result.compute(), added(DATA, rows(DATA, 400), DATA))


def test_the_others_gather_within_the_limit():
    x = da.from_array(DATA, chunks=(50, 3))
    square = xp.reshape(x, (-1,))[:900].reshape(30, 30)
    with dask.config.set({"ctp.max-chunk-size": 2000}):
        np.testing.assert_allclose(extra.median(x, axis=1).compute(), np.median(DATA, 1))
        for call in (
            lambda: extra.interp(x, x[:, 0], x[:, 1]),
            lambda: extra.lu_factor(square),
            lambda: extra.solve_triangular(square, square),
        ):
            with pytest.raises(ctp.ShapeError, match="max-chunk-size"):
                call()
