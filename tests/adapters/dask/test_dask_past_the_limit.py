"""Sorts, quantiles and lookups along an axis that may not be gathered, against NumPy's."""

import os
import signal
import sys
import types
from collections import namedtuple

import numpy as np
import pytest
from helpers import assert_same, example

import ctp

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
xp = ctp.namespace("dask")
RANDOM = np.random.default_rng(0)
N = 1009
SPECIAL = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 5e-324, -5e-324, 1, -1]
DATA = {
    "random": RANDOM.normal(size=N),
    "sorted": np.arange(N, dtype="float32"),
    "reversed": -np.arange(N),
    "a third is one value": np.where(RANDOM.random(N) < 1 / 3, 0.5, RANDOM.random(N)),
    "special": RANDOM.choice(SPECIAL, N),
    "half precision": RANDOM.choice(SPECIAL, N).astype("float16"),
    "ends of uint64": RANDOM.choice(np.array([0, 1, 2**63, 2**64 - 1], "uint64"), N),
    "int8": RANDOM.integers(-128, 128, N, "int8"),
    "bool": RANDOM.random(N) < 0.5,
}


@pytest.fixture(autouse=True)
def small_limit():
    with dask.config.set({"ctp.max-chunk-size": 512}, scheduler="synchronous"):
        yield


def lazily(function, *args, **options):
    with dask.config.set(scheduler=lambda *args, **kwargs: pytest.fail("It computed.")):
        return function(*args, **options)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("name", DATA)
def test_a_sort_is_stable_and_keeps_its_chunks(name, descending):
    x = DATA[name]
    ranks = np.unique(x, return_inverse=True)[1]
    order = np.argsort(-ranks if descending else ranks, stable=True)
    lazy = da.from_array(x, chunks=((9, 0, *[50] * 20),))
    for function, expected in [(xp.sort, x[order]), (xp.argsort, order)]:
        found = lazily(function, lazy, descending=descending)
        assert found.chunks == ((9, *[50] * 20),)
        assert_same(found, expected)


def test_the_tasks_of_a_sort_do_not_grow_with_the_square_of_its_chunks():
    x = xp.zeros(400 * 10**6, chunks=10**6)
    assert len(xp.sort(x).dask) < 400**2 / 2


@pytest.mark.parametrize("n", [65, 127, 4000])
def test_a_sort_of_columns(n):
    x = RANDOM.integers(0, 50, (n, 3))
    lazy = da.from_array(x, chunks=(40, 2))
    order = xp.argsort(lazy, axis=0)
    assert_same(order, np.argsort(x, axis=0, stable=True))
    if n < 200:
        assert_same(xp.take_along_axis(lazy, order, axis=0), np.sort(x, axis=0))


def test_a_permutation_is_that_of_the_other_backends():
    with dask.config.set({"array.chunk-size": 800}):
        found = lazily(ctp.random.Generator("dask", 3).permutation, N)
    assert found.npartitions > 5
    assert_same(found, ctp.random.Generator("numpy", 3).permutation(N))


@pytest.mark.parametrize("method", ["linear", "higher", "inverted_cdf", "averaged_inverted_cdf"])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
def test_quantiles(method, dtype):
    x, q = (RANDOM.normal(size=(400, 3)) * 20).round().astype(dtype), [0, 0.25, 0.333, 1]
    if dtype != "int16":
        x[::7, 1], x[:, 2] = np.nan, np.where(x[:, 2] > 0, 1e30, -1e-30)
    lazy, options = da.from_array(x, chunks=(150, 2)), {"axis": 0, "method": method}
    for policy, oracle in [("omit", np.nanquantile), ("propagate", np.quantile)]:
        found = lazily(ctp.extra.quantile, lazy, q, nan_policy=policy, **options)
        np.testing.assert_allclose(found.compute(), oracle(x, q, **options), rtol=1e-6)


@pytest.mark.parametrize("method", ["inverted_cdf", "averaged_inverted_cdf"])
def test_weighted_quantiles_are_those_of_repeated_elements(method):
    x, weights, q = DATA["random"][:256], np.arange(256) % 4, [0, 0.125, 0.5, 0.7, 1]
    lazy = da.from_array(x, chunks=100), da.from_array(weights, chunks=90)
    found = ctp.extra.quantile(lazy[0], q, weights=lazy[1], method=method)
    np.testing.assert_allclose(found.compute(), np.quantile(x.repeat(weights), q, method=method))


def test_the_median_of_filtered_or_persisted_data():
    x = da.from_array(DATA["random"], chunks=300)
    assert float(ctp.extra.median(x[x > 0])) == np.median(DATA["random"][DATA["random"] > 0])
    assert float(ctp.extra.median(ctp.evaluate(x + 0))) == np.median(DATA["random"])
    assert np.isnan(float(ctp.extra.median(x[x > 99])))


ROWS, COLUMNS = RANDOM.integers(-100, 100, (4, 5)), RANDOM.integers(-3, 3, 5)


@pytest.mark.parametrize(
    "key",
    [
        (ROWS, COLUMNS),
        (ROWS[0], slice(1, None), COLUMNS),
        (None, slice(None, None, -7), COLUMNS, COLUMNS[::-1]),
        (ROWS, ..., 2),
    ],
)
def test_several_index_arrays(key):
    x = np.arange(1200).reshape(100, 3, 4)
    lazy = da.from_array(x, chunks=(30, 2, 4))
    assert_same(lazily(lazy.__getitem__, key), x[key])
    own = tuple(da.from_array(k, chunks=2) if isinstance(k, np.ndarray) else k for k in key)
    assert_same(lazy[own], x[key])
    with pytest.raises(IndexError):
        lazy[da.from_array(ROWS), da.from_array(COLUMNS + 3)].compute()


@pytest.mark.slow
def test_on_a_cluster_a_sort_survives_a_worker_and_a_function_is_compiled_once(monkeypatch):
    monkeypatch.syspath_prepend(os.path.dirname(example("digits").__file__))
    with (
        dask.config.set({"array.chunk-size": "256 KiB"}, scheduler=None),
        example("cluster").connect() as client,
    ):
        x = ctp.random.Generator("dask", 0).normal(1_000_000)
        expected = np.sort(ctp.random.Generator("numpy", 0).normal(1_000_000))
        from distributed import as_completed, futures_of

        ordered = xp.sort(x).persist()
        next(as_completed(futures_of(ordered)))
        os.kill(next(iter(client.run(os.getpid).values())), signal.SIGKILL)
        assert_same(ordered, expected)
        assert float(ctp.extra.median(ordered)) == pytest.approx(np.median(expected), rel=1e-6)

        def traces(tree, scales):
            @ctp.jit(engine="jax")
            def total(block, scale):
                os.environ["TRACES"] = str(int(os.environ.get("TRACES", 0)) + 1)
                return tree([scale[0] * block.sum()])

            client.run(lambda: os.environ.update(TRACES="0"))
            for scale in scales:
                found = ctp.sum_blocks(total, xp.ones(4000, chunks=100), tree([xp.asarray(scale)]))
                assert float(found[0]) == 4000 * scale
            return max(client.run(lambda: int(os.environ["TRACES"])).values())

        assert traces(tuple, [1.0, 2.0]) == 1
        # A class that travels by value, as a script's does, pickles differently the first times.
        Single = namedtuple("Single", "value")
        assert traces(lambda values: Single(*values), np.arange(12.0)) <= 3


def test_a_compiled_function_travels_by_value_if_its_module_does(monkeypatch):
    cloudpickle = pytest.importorskip("cloudpickle")
    from ctp_adapters.dask import _shipping

    module = types.ModuleType("only_on_the_client")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec("import ctp\n@ctp.jit\ndef double(x): return 2 * x", vars(module))
    cloudpickle.register_pickle_by_value(module)
    try:
        result = ctp.map_blocks(module.double, da.arange(3, chunks=2))
    finally:
        cloudpickle.unregister_pickle_by_value(module)
    monkeypatch.delitem(sys.modules, module.__name__)
    _shipping.unpacked.cache_clear()
    assert result.compute().tolist() == [0, 2, 4]
