"""Values at the ends of a dtype's range, Dask's spellings, and input that is too large."""

import math
import statistics
from operator import attrgetter

import dask
import dask.array as da
import numpy as np
import pytest

import ctp

xp = ctp.namespace("dask")
ROWS = 400_000
TENTH = float(np.float32(0.1))


@pytest.fixture(autouse=True)
def synchronous():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_close(x, expected, tolerance=1e-12):
    values = x.compute()
    assert (values.dtype, values.shape) == (x.dtype, x.shape)
    np.testing.assert_allclose(values, expected, tolerance)


COLUMNS = [
    [3e200, -4e200, 0.0, 1.0, 2e200],
    [3e-200, 4e-200, 0.0, 0.0, 1e-201],
    [1.7e308, 1.7e308, 1.6e308, -1.7e308, 1.5e308],
    [1e300] * 5,
    [1e-300] * 5,
    [1e15 + n for n in (0.125, 0.5, 3, 1, 0.25)],
    [1.0, 2.0, 4.0, 0.0, 0.0],
]


@pytest.mark.parametrize("chunks", [-1, 1, (2, -1)])
@pytest.mark.parametrize("unknown", [False, True])
def test_moments_of_extreme_doubles(chunks, unknown):
    x = da.from_array(np.transpose(COLUMNS), chunks=chunks)
    if unknown:
        x = da.concatenate([x, x])[xp.arange(10, chunks=5) >= 5]
    assert_close(xp.mean(x, axis=0), [statistics.mean(column) for column in COLUMNS])
    assert_close(xp.std(x, axis=0), [statistics.pstdev(column) for column in COLUMNS])
    assert_close(xp.var(x[:, 3:], axis=0), [statistics.pvariance(c) for c in COLUMNS[3:]])


@pytest.mark.parametrize("chunks", [-1, 1])
@pytest.mark.parametrize("ord", [2, 3, 0.5, -2, 40])
@pytest.mark.parametrize(
    ("dtype", "unit"),
    [
        *(("float16", 2.0**10), ("float32", 2.0**70), ("complex64", 2.0**-90)),
        *(("float64", 2.0**700), ("float64", 2.0**-1000), ("complex128", 2.0**700)),
    ],
)
def test_norms_of_extreme_values(dtype, unit, ord, chunks):
    x = xp.asarray([3 * unit, -4 * unit], dtype=dtype, chunks=chunks)
    expected = (3**ord + 4**ord) ** (1 / ord) * unit
    assert_close(xp.linalg.vector_norm(x, ord=ord), expected, 8 * np.finfo(dtype).eps)
    assert_close(xp.linalg.matrix_norm(x[None]), 5 * unit, 8 * np.finfo(dtype).eps)


def test_values_that_are_not_finite_pass_through():
    x = xp.asarray([[1e308, math.inf, 1e308], [1e308, math.nan, 1e308]], chunks=(1, 2))
    with np.errstate(invalid="ignore"):
        assert_close(xp.mean(x, axis=1), [math.inf, math.nan])
        assert_close(xp.linalg.vector_norm(x, axis=1), [math.inf, math.nan])
        assert_close(xp.std(x, axis=1), [math.nan, math.nan])


def test_partial_products_of_half_precision_do_not_overflow():
    half = xp.asarray([300, -300], dtype=np.float16, chunks=1)
    assert_close(xp.matmul(half, xp.abs(half)), 0)
    assert_close(xp.tensordot(half, xp.abs(half), axes=1), 0)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda x: xp.sum(x, 0, split_every=4), ROWS * TENTH),
        (lambda x: xp.sum(x, 0, None, True)[0], ROWS * TENTH),
        (lambda x: xp.sum(a=x, axis=0, out=None), ROWS * TENTH),
        (lambda x: xp.sum(x, axis=0, out=xp.zeros(2, dtype=x.dtype)), ROWS * TENTH),
        (lambda x: xp.mean(x, 0, xp.float32), TENTH),
        (lambda x: xp.mean(x, axis=0, split_every={0: 2}), TENTH),
        (lambda x: xp.var(x, 0, ddof=1) + 1e-9, 1e-9),
        (lambda x: xp.std(x, 0, xp.float32, False, 1, 2) + 1e-9, 1e-9),
        (lambda x: xp.cumulative_sum(x, axis=0, out=xp.zeros_like(x))[-1], ROWS * TENTH),
    ],
)
def test_dasks_spellings_are_as_accurate(call, expected):
    x = da.from_array(np.full((ROWS, 2), TENTH, np.float32), name=False)
    assert_close(call(x), [expected] * 2, 1e-6)


def test_dasks_keywords_keep_their_meaning():
    data = np.arange(32, dtype=np.float32)
    x, out = da.from_array(data, chunks=1), xp.zeros(())
    assert len(xp.sum(x, split_every=2).dask) > len(xp.sum(x).dask)
    assert xp.mean(x, dtype=xp.float64).dtype == xp.var(x, dtype=xp.float64).dtype == np.float64
    assert xp.std(x, ddof=1, dtype=xp.float64, out=out) is out
    assert_close(out, statistics.stdev(range(32)))
    with pytest.raises(TypeError):
        xp.var(x, ddof=1, correction=2)
    assert_close(xp.var(x, ddof=33), math.nan)
    assert_close(xp.linalg.cholesky(a=xp.asarray([[1.0, 1], [1, 2]])), [[1, 1], [0, 1]])
    assert_close(xp.add.outer(x[:2], x[:2]), [[0, 1], [1, 2]])


TIES = np.array([[1, 1, 0, 2], [0, 2, 1, 1]])
SWAP = np.eye(4)[::-1]


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "expected"),
    [
        ("argmax", (TIES,), {"split_every": 2}, 3),
        ("argmin", (TIES, None, False), {}, 2),
        ("max", (TIES[:, :0], 0, False, 2), {}, np.zeros(0, int)),
        ("roll", (TIES, 1, (0, 1)), {}, np.roll(TIES, 1, (0, 1))),
        ("roll", (TIES[0], (np.uint8(1),)), {"axis": (0,)}, [2, 1, 1, 0]),
        ("diff", (TIES > 0, 1, 1), {}, np.diff(TIES > 0)),
        ("tensordot", (np.int8([100, 100]), np.int8([1, 1]), 1), {}, np.int8(-56)),
        ("linalg.solve", (SWAP, np.arange(4.0)), {"assume_a": "gen"}, [3.0, 2, 1, 0]),
        ("fft.fft", (np.ones(4, np.complex64), 4), {}, np.complex64([4, 0, 0, 0])),
        ("searchsorted", (np.uint64([2**63 - 2, 2**63 - 1]), 2**63 - 1), {}, 1),
        ("searchsorted", (np.int8([1, 127]), 300, "left"), {}, 2),
        ("triu", (TIES, np.uint8(3)), {}, np.triu(TIES, 3)),
    ],
)
def test_other_corrections_hold_for_dasks_spellings(name, args, kwargs, expected):
    lazy = [da.from_array(a, chunks=2) if isinstance(a, np.ndarray) else a for a in args]
    result = attrgetter(name)(xp)(*lazy, **kwargs).compute()
    np.testing.assert_array_equal(result, expected, strict=True)


def test_take_checks_bounds_with_a_positional_axis():
    with pytest.raises(IndexError):
        xp.take(xp.arange(6, chunks=2), xp.asarray([6]), 0).compute()


@pytest.mark.parametrize("options", [{}, {"dtype": np.complex128}])
def test_complex_input_near_zero(options):
    z = 2e-19 + 1e-19j
    for function in (xp.log1p, xp.expm1):
        assert_close(function(xp.asarray([z]), **options), [z])


@pytest.mark.parametrize(
    "call",
    [
        lambda x: xp.where(x > 0, x, 300),
        lambda x: xp.where(x > 0, -129, x),
        lambda x: xp.asarray([x[0], 300], dtype=xp.int8),
        lambda x: xp.linspace(0, 300, 3, dtype=xp.int8),
        lambda x: xp.full_like(x, 300, shape=(2,)),
    ],
)
def test_a_python_integer_is_not_wrapped(call):
    with pytest.raises(OverflowError):
        call(xp.asarray([100, -1], dtype=xp.int8)).compute()


def holding_itself(*others):
    items = [*others]
    items += [items, items]
    return items


def doubled(times):
    items = [0.0]
    for _ in range(times):
        items = [items, items]
    return items


@pytest.mark.parametrize(
    "call",
    [
        lambda: xp.asarray(holding_itself()),
        lambda: xp.asarray(holding_itself(xp.ones(2))),
        lambda: xp.asarray(holding_itself(), order="C"),
        lambda: xp.asarray(doubled(50)),
        lambda: xp.asarray(range(10**12)),
        lambda: xp.add(xp.ones(2), holding_itself()),
        lambda: xp.stack(holding_itself()),
        lambda: xp.zeros(2**60),
        lambda: xp.arange(10**16),
        lambda: xp.linspace(0, 1, 10**16),
        lambda: xp.tile(xp.ones(4, chunks=2), (10**9,)),
        lambda: xp.tile(xp.ones(4), (10**17,)),
        lambda: ctp.random.Generator("dask", 0).uniform((2**40, 2**10)),
    ],
)
def test_input_without_end_is_refused(call):
    with pytest.raises(ValueError):
        call()


def test_a_lazy_array_may_outgrow_memory():
    assert_close(xp.ones((10**6, 10**6))[-1, -1], 1)
