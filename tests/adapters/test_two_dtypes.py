"""Sums and comparisons in which to round an operand first would lose the result."""

import operator

import numpy as np
import pytest
from helpers import assert_near, each, held, mlx_is_frozen, needs, on
from scipy.spatial.distance import cdist as scipy_cdist

import ctp

T = 2**30
EAGER = each("numpy", "torch", "jax", "mlx", "dask")


def read(x):
    return ctp.to_array(x).tolist()


@pytest.mark.parametrize("library", EAGER)
def test_a_sum_that_cancels(library):
    xp = ctp.namespace(library)
    times, start = on(xp, np.int32([T + 1, T + 3])), on(xp, np.float32([-T]))
    assert read(xp.add(times, start)) == read(xp.add(start, times)) == [1, 3]
    assert read(xp.add(times, 0.5 - T)) == [1.5, 3.5]
    assert xp.add(times, start).dtype == xp.result_type(times, start)


@pytest.mark.parametrize("library", EAGER)
def test_the_generic_sum_cancels_too(library):
    xp = ctp.namespace(library)
    times, start = on(xp, np.int32([T + 1, T + 3])), on(xp, np.float32([-T]))
    assert read(ctp.add(times, start)) == read(ctp.add(start, times)) == [1, 3]
    assert ctp.dtype(ctp.add(times, start)) == "float32"
    assert read(ctp.add(times, 0.5 - T)) == read(ctp.add(0.5 - T, times)) == [1.5, 3.5]
    assert read(ctp.add(start, T + 5)) == [5]


@pytest.mark.parametrize("library", EAGER)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock"])
def test_distances_between_large_integers(library, metric):
    xp, x = ctp.namespace(library), np.int32([[T + 1, 0], [T + 30, 4]])
    for y in (np.int32([[T + 7, 3]]), np.float32([[T, 3]]), [[T + 7, 3]]):
        operands = on(xp, x), y if isinstance(y, list) else on(xp, y)
        if held(xp, ["float64"]):
            assert_near(ctp.extra.cdist(*operands, metric=metric), scipy_cdist(x, y, metric))
        else:
            with pytest.raises(ctp.DTypeError, match="would round these integers"):
                ctp.extra.cdist(*operands, metric=metric)


@needs("jax")
@pytest.mark.parametrize("function", [ctp.extra.cdist, ctp.extra.lstsq])
def test_in_a_trace_integers_that_must_be_rounded_give_nan(function):
    xp = ctp.namespace("jax")
    assert np.isnan(read(ctp.jit(function)(*on(xp, np.int32([[T + 1]]), np.int32([[T]]))))).all()
    assert read(ctp.jit(function)(*on(xp, np.int32([[2]]), np.int32([[4]])))) == [[2]]


@pytest.mark.parametrize("library", EAGER)
def test_a_difference_of_large_integers_by_convolution(library):
    xp = ctp.namespace(library)
    times = on(xp, np.int32([T + 1, T + 31, T + 41]))
    for kernel in (on(xp, np.float32([1, -1])), [1.0, -1.0]):
        assert read(ctp.extra.convolve(times, kernel, mode="valid")) == [30, 10]
        assert read(ctp.extra.convolve(kernel, times, mode="valid")) == [30, 10]
    assert read(ctp.extra.convolve(times, [np.inf], mode="valid")) == [np.inf] * 3


@needs("jax")
def test_a_sum_with_numpys_float64_on_jax():
    xp = ctp.namespace("jax")
    assert read(xp.add(xp.asarray([-float(T)]), np.float64([T + 1.5]))) == [1.5]


@pytest.mark.parametrize("library", each("numpy", "torch"))
def test_a_large_floored_quotient_with_out(library):
    xp, rng = ctp.namespace(library), np.random.default_rng(0)
    x, y = (rng.uniform(*ends, 1000).astype("float32") for ends in [(2**22, 2**23), (0.6, 1)])
    out = on(xp, x.copy())
    assert xp.floor_divide(out, on(xp, y), out=out) is out
    assert read(out) == [a // b for a, b in zip(x.tolist(), y.tolist(), strict=True)]


@needs("mlx")
class TestMlx:
    @pytest.fixture
    def xp(self):
        if mlx_is_frozen():
            pytest.skip("the class is immutable")
        return ctp.namespace("mlx:cpu")

    def test_the_operator_for_a_sum(self, xp):
        times, start = xp.asarray([T + 1]), xp.asarray([-float(T)])
        assert read(times + start) == read(start + (T + 1)) == read(-float(T) + times) == [1]

    def test_operators_do_not_round_numpys_array(self, xp):
        x, times = xp.asarray([float(T)]), np.float64([T + 1.5])
        assert read(x < times) == read(x != times) == [True]
        assert read(x - times) == [-1.5] and (x - times).dtype == xp.float32
        x -= times
        assert read(x) == [-1.5] and x.dtype == xp.float32

    def test_float64_beside_a_complex_operand(self, xp):
        x, z = xp.asarray([T + 1.0, T], dtype=xp.float64), xp.asarray([T + 0j])
        for other in (z, T + 0j):
            assert read(x == other) == read(xp.equal(other, x)) == [False, True]
            assert read(x != other) == [True, False]
            assert read(x - other) == read(xp.add(-other, x)) == [1, 0]
        assert read(x + 2j) == [T + 2j] * 2

    @pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow"])
    def test_float64_that_complex64_cannot_hold(self, xp, name):
        x = xp.asarray([1e300], dtype=xp.float64)
        for other in (1j, xp.asarray([1j])):
            for operands in ((x, other), (other, x)):
                with pytest.raises(ctp.DTypeError):
                    getattr(operator, name)(*operands)
            with pytest.raises(ctp.DTypeError):
                xp.where(x > 0, x, other)


@pytest.mark.parametrize("library", EAGER)
@pytest.mark.parametrize(("value", "dtype"), [(3, "uint16"), (2049, "uint16"), (2049, "uint32")])
def test_unsigned_integers_beside_half_precision(library, value, dtype):
    xp = ctp.namespace(library)
    x, y = on(xp, np.array([value], dtype), np.float16([-2]))
    assert read(xp.add(x, y)) == read(ctp.add(x, y)) == read(xp.subtract(x, -y)) == [value - 2]


@pytest.mark.parametrize("library", EAGER)
@pytest.mark.parametrize("dtype", ["int16", "int32"])
def test_integers_beside_bfloat16(library, dtype):
    xp = ctp.namespace(library)
    x, y = on(xp, np.array([257], dtype)), ctp.tensor(library, [256.0], dtype="bfloat16")
    assert read(xp.greater(x, y)) == read(xp.not_equal(y, x)) == [True]
    assert read(xp.subtract(x, y)) == read(ctp.add(x, -y)) == [1]
