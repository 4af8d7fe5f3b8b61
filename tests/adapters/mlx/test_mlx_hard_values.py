"""Values at the ends of a dtype's range, mixed dtypes, and odd lists."""

import bisect
import math

import numpy as np
import pytest
from helpers import assert_same

import ctp

mx = pytest.importorskip("mlx.core")


@pytest.fixture
def xp():
    return ctp.namespace("mlx:cpu")


@pytest.fixture(params=["with float64", "without float64"])
def either_device(request, monkeypatch):
    """Take the paths of a CPU, and those of a GPU."""
    xp = ctp.namespace("mlx:cpu")
    if request.param == "without float64":
        monkeypatch.setattr("ctp_adapters.mlx._elementwise.has_float64", lambda: False)
        dtypes = ctp.find_backend("mlx")._adapter.dtypes
        holds = dtypes.holds
        monkeypatch.setattr(dtypes, "holds", lambda n, d: n != "float64" and holds(n, d))
    return xp


def normal(shape, dtype):
    real, imag = np.random.default_rng(0).normal(size=(2, *shape))
    return real + 1j * imag if dtype == "complex64" else real


LAYOUTS = [((7,), None), ((140_003,), 0), ((70_001, 2), 0), ((70_001, 2), 1), ((300, 601), 0)]


@pytest.mark.parametrize(("shape", "axis"), [*LAYOUTS, ((3, 2, 30_011), (0, 2))])
@pytest.mark.parametrize(
    ("dtype", "exponent"), [("float32", 90), ("complex64", 90), ("float64", 900)]
)
def test_deviations_and_norms_stay_in_range(xp, shape, axis, dtype, exponent):
    values = normal(shape, dtype).astype(dtype)
    wide = values.astype(np.result_type(dtype, "float64"))
    for scale in (2.0**exponent, 2.0**-exponent):
        x = xp.asarray(values * scale)
        norm = np.sqrt((abs(wide) ** 2).sum(axis))
        np.testing.assert_allclose(xp.linalg.vector_norm(x, axis=axis), norm * scale, 1e-5)
        np.testing.assert_allclose(xp.std(x, axis=axis), wide.std(axis) * scale, 1e-5)


@pytest.mark.parametrize(("shape", "axis"), LAYOUTS)
def test_variance_far_from_zero(either_device, shape, axis):
    values = (2e6 + 8 * normal(shape, "float32")).astype("float32")
    result = either_device.var(mx.array(values), axis=axis, keepdims=True)
    assert result.dtype == mx.float32
    np.testing.assert_allclose(result, values.astype(float).var(axis, keepdims=True), 1e-5)


@pytest.mark.parametrize(
    ("value", "dtype", "n"),
    [
        *((value, "float32", n) for value in (3e38, 1e-35) for n in (1000, 100_003)),
        (1e308, "float64", 1000),
        (3e38 - 3e38j, "complex64", 1000),
    ],
)
def test_a_mean_stays_in_range(xp, value, dtype, n):
    np.testing.assert_allclose(xp.mean(xp.asarray(np.full(n, value, dtype))), value, 1e-5)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floor_division_agrees_with_the_remainder(either_device, dtype):
    a = np.arange(-60, 60).astype(dtype)
    for b in (0.1, -0.1, 0.3, 2.0):
        expected = (a.astype(float) // float(np.array(b, dtype))).astype(dtype)
        assert_same(either_device.floor_divide(mx.array(a, getattr(mx, dtype)), b), expected)


def test_variance_of_large_integers(xp):
    assert xp.var(xp.arange(200_000) % 2 + 2**30).item() == 0.25


def test_isin_compares_integers_with_complex_numbers_exactly(xp):
    found = xp.isin(xp.asarray([1, 2, 2**24 + 1]), xp.asarray([1 + 0j, 2 + 1j, 2**24]))
    assert found.tolist() == [True, False, False]


def test_floor_division_of_integers_by_a_float(xp):
    assert_same(xp.floor_divide(xp.asarray([1, 7]), 0.1), np.float32([9, 69]))


def test_python_integers_at_and_past_the_ends(xp):
    x = xp.asarray([1, 2**64 - 1], dtype=xp.uint64)
    assert xp.equal(x, 2**64 - 1).tolist() == [False, True]
    assert xp.where(x == 1, 2**63, x).tolist() == [2**63, 2**64 - 1]
    assert xp.clip(x, -1, 2**70).tolist() == x.tolist()
    assert xp.multiply(xp.ones(1), 2**70).tolist() == [2.0**70]
    for array, value in [(x, -1), (x, np.int8(-1)), (x, 2**64), (xp.asarray([True]), 2**40)]:
        for operands in [(array, value), (value, array)]:
            with pytest.raises(ctp.DTypeError, match="does not fit"):
                xp.add(*operands)


MIXED = [
    (np.int32([-(2**31), 8192, 8193, 70_000, 2**31 - 1]), np.float16([-np.inf, 0.5, 8192, np.inf])),
    (np.int32([-3, 2**24, 2**24 + 1, 2**31 - 1]), np.float32([-3.5, -3, 2**24, 2**31])),
    (np.int64([-(2**63), -3, 2**53 + 1, 2**63 - 1]), np.float64([-1e30, -3.5, -3, 2**53, 2**63])),
    (np.uint64([0, 2**62 + 1, 2**64 - 1]), np.int64([-1, 0, 2**62, 2**63 - 1])),
    (np.uint64([0, 2**24 + 1, 2**64 - 1]), np.float32([-0.5, 2**24, 2**64])),
]


@pytest.mark.parametrize("pair", MIXED)
def test_searches_compare_mixed_dtypes_exactly(either_device, pair):
    xp = either_device
    for table, queries in (pair, pair[::-1]):
        x, y = (mx.array(a, getattr(mx, a.dtype.name)) for a in (table, queries))
        listed, values = table.tolist(), queries.tolist()
        assert xp.isin(y, x).tolist() == [v in listed for v in values]
        assert xp.isin(y, x, invert=True).tolist() == [v not in listed for v in values]
        for side, search in [("left", bisect.bisect_left), ("right", bisect.bisect_right)]:
            assert xp.searchsorted(x, y, side=side).tolist() == [search(listed, v) for v in values]


@pytest.mark.parametrize("value", [2.0**24 + 1, 2.0**24 + 0.5, -1e30, math.inf])
def test_searches_compare_a_python_float_with_integers_exactly(xp, value):
    listed = [2**24, 2**24 + 1, 2**24 + 2]
    x = xp.asarray(listed)
    assert xp.searchsorted(x, value).item() == bisect.bisect_left(listed, value)
    assert xp.searchsorted(x, value, side="right").item() == bisect.bisect_right(listed, value)
    assert xp.isin(x, value).tolist() == [n == value for n in listed]


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        ([np.float64(0.1)], "float64"),
        ([[1, 2], (0.1, np.float64(0.1))], "float64"),
        ([np.array([0.1]), [1]], "float64"),
        ([range(1), [np.float64(0.1)]], "float64"),
        ([np.int64(2**40), 1], "int64"),
        ([np.uint64(2**63), 1], "uint64"),
        ([np.int8(1)], "int8"),
        ([np.int8(1), 300], "int32"),
        ([np.float16(1), 70_000], "float32"),
    ],
)
def test_a_list_keeps_the_dtypes_of_what_it_holds(xp, data, dtype):
    assert_same(xp.asarray(data), np.array(data, dtype))


def test_a_list_that_holds_an_array_and_itself_is_refused(xp):
    data = [xp.ones(1)]
    data += [data, data]
    with pytest.raises(ctp.ShapeError, match="nested"):
        xp.asarray(data)


def test_an_array_beyond_memory_is_refused(xp):
    shape, x = (2**24, 2**24), xp.ones((2**12, 2**12))
    for make in (
        lambda: xp.zeros(shape),
        lambda: xp.ones(shape),
        lambda: xp.full(shape, 2),
        lambda: xp.eye(2**24),
        lambda: xp.tile(x, x.shape),
        lambda: xp.repeat(x, 2**18, axis=0),
    ):
        with pytest.raises(ctp.ShapeError, match="GiB"):
            make()


def test_the_extremes_of_an_empty_batch(xp):
    for function in (xp.argmax, xp.argmin):
        assert_same(function(xp.zeros((0, 3)), axis=1), np.zeros(0, "int64"))
        assert function(xp.zeros((0, 3)), axis=-1, keepdims=True).shape == (0, 1)
        with pytest.raises(ValueError, match="zero size"):
            function(xp.zeros((0, 3)), axis=0)


def test_a_triangle_with_a_large_offset(xp):
    assert_same(xp.triu(xp.ones((2, 2)), k=1 - 2**31), np.ones((2, 2), "float32"))
    assert_same(xp.tril(xp.ones((2, 2)), k=-(2**40)), np.zeros((2, 2), "float32"))


def test_complex_numbers_at_the_ends(xp):
    assert xp.pow(xp.asarray([0j, 0j]), xp.asarray([0j, 2])).tolist() == [1, 0]
    assert xp.pow(xp.asarray(0j), 0).item() == 1
    signs = xp.sign(xp.asarray([2.4e38 + 3.2e38j, 3e-30 - 4e-30j, 0]))
    np.testing.assert_allclose(signs, [0.6 + 0.8j, 0.6 - 0.8j, 0], 1e-6)


def test_half_precision_does_not_drift_or_overflow_on_the_way(xp):
    x = xp.full(1000, 1 + 2**-10, dtype=xp.float16)
    np.testing.assert_allclose(xp.cumulative_prod(x)[-1], (1 + 2**-10) ** 1000, 1e-3)
    assert xp.fft.rfftfreq(200_000, dtype=xp.float16)[-1].item() == 0.5
