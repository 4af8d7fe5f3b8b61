"""Input on which `jax.numpy` is silently wrong. Expected values are Python's or NumPy's."""

import math
import operator
from functools import partial

import numpy as np
import pytest
from helpers import before

import ctp

jax = pytest.importorskip("jax")


@pytest.fixture(scope="module")
def jx():
    return ctp.namespace("jax")


def array(values, dtype="float32"):
    return jax.numpy.asarray(np.asarray(values, dtype))


def close(actual, expected, rtol=1e-5, atol=0):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(np.asarray(actual).astype(complex), expected, rtol, atol)


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


class TestIntegers:
    @pytest.mark.parametrize(
        ("name", "compare"),
        [("less", operator.lt), ("equal", operator.eq), ("greater", operator.gt)],
    )
    def test_comparisons_are_exact(self, jx, name, compare):
        function, x = getattr(jx, name), array([44, 100], "int8")
        for value in (300, -300, 2**70):
            assert function(x, value).tolist() == [compare(44, value), compare(100, value)]
            assert function(value, x).tolist() == [compare(value, 44), compare(value, 100)]
        assert jax.jit(function)(x, 300).tolist() == [compare(44, 300), compare(100, 300)]
        unsigned, signed = [2**32 - 1, 5, 5], [-1, 5, 6]
        found = function(array(unsigned, "uint32"), array(signed, "int32"))
        assert found.tolist() == list(map(compare, unsigned, signed))
        assert function(array(8192, "float16"), array(8193, "int32")) == compare(8192, 8193)

    def test_one_that_would_wrap_is_refused(self, jx):
        x = array([1, 100], "int8")
        for call in (
            lambda: jx.maximum(x, 300),
            lambda: jx.remainder(x, 300),
            lambda: jx.pow(300, x),
            lambda: jx.bitwise_left_shift(x, 256),
            lambda: jx.where(x > 1, x, 300),
            lambda: jx.diff(x, prepend=300),
            lambda: jx.arange(120, 140, dtype=jx.int8),
            lambda: jx.arange(2**31 - 2, 2**31 + 2, dtype=jx.int32),
        ):
            with pytest.raises(ctp.DTypeError, match="does not fit"):
                call()

    def test_one_that_has_a_right_answer_gets_it(self, jx):
        x = array([0, 101], "uint8")
        assert jx.bitwise_and(x, ~1).tolist() == [0, 100]
        assert jx.logical_and(x, 256).tolist() == [False, True]
        assert jx.isin(x, 256).tolist() == [False, False]
        assert jx.isin(256, x, invert=True).tolist() is True
        assert jx.add(array([1], "uint32"), 4_000_000_000).tolist() == [4_000_000_001]
        assert jx.multiply(array([2]), 2**40).tolist() == [2**41]
        close(jx.divide(x, 300), [0, 101 / 300])

    def test_ufuncs_keep_their_methods(self, jx):
        x = array([1, 2, 3], "int32")
        assert jx.add.reduce(x) == 6
        assert jx.add.at(x, 0, 5, inplace=False).tolist() == [6, 2, 3]
        assert jx.multiply.accumulate(x[::-1]).tolist() == [3, 6, 6]

    def test_small_indices_and_counts(self, jx):
        x = jx.arange(300.0)
        assert jx.take(x, array([-1], "int8")).tolist() == [299]
        assert jx.take(x, array([255], "uint8"), mode="wrap").tolist() == [255]
        assert jx.repeat(x[:3], array([127, 0, 127], "int8")).tolist() == [0] * 127 + [2] * 127

    def test_integers_among_floats(self, jx):
        table = array([8192, 2**15], "float16")
        assert jx.isin(array([8192, 8193], "int32"), table).tolist() == [True, False]
        assert jx.searchsorted(table, array([8193], "int32")).tolist() == [1]
        rounded = array([2**24 + 1, 2**31 - 1], "int32")
        assert jx.isin(array([2**24, 2**31]), rounded).tolist() == [False, False]


class TestReductions:
    @pytest.mark.parametrize("name", ["var", "std"])
    def test_data_far_from_zero_in_every_spelling(self, jx, name):
        values = np.float32(2e6 + normal(30_000, 2))
        x, mask = array(values), normal(30_000, 2) > 0
        ours, exact = getattr(jx, name), getattr(np, name)
        close(ours(x, 0, jx.float32, None, 1, True), exact(values, 0, float, None, 1, True))
        close(ours(jx.where(mask, x, math.nan), where=mask), exact(values, dtype=float, where=mask))
        centre = values[:1]
        if not before("jax", "0.10.2"):
            close(ours(x, axis=0, mean=array(centre)), exact(values, 0, float, mean=centre))
        close(ours(array([2**30, 2**30 + 2], "int32")), 1)
        assert np.isnan(ours(array([1, 2, 4]), correction=3))

    @pytest.mark.parametrize("size", [5e37, 1e-25])
    def test_no_intermediate_leaves_the_range(self, jx, size):
        values = np.array([[3, 4], [0, 0], [3 / size, 4 / size]]) * size
        x = array(values)
        close(jx.std(x, axis=1), values.std(1))
        close(jax.vmap(jx.std)(x), values.std(1))
        close(jx.std(x * 1j, axis=1), values.std(1))
        close(jx.linalg.matrix_norm(x), np.linalg.norm(values))
        for order in (2, 3, -2):
            found = jx.linalg.vector_norm(x[::2], axis=1, ord=order)
            close(found, np.linalg.norm(values[::2], order, 1))
        close(jax.grad(jx.linalg.vector_norm)(x[0]), [0.6, 0.8])
        close(jax.grad(jx.std)(x[0]), [-0.5, 0.5])
        close(jax.grad(jx.var)(x[0]), [-size / 2, size / 2])

    def test_a_mean_or_variance_whose_sum_overflows(self, jx):
        x = array(np.tile([1e36, 1e-36], (1000, 1)))
        close(jx.mean(x, 0), [1e36, 1e-36])
        close(jax.grad(jx.mean)(x), np.full(x.shape, 1 / 2000))
        close(jx.var(array([1e19, -1e19] * 50)), 1e38)

    def test_half_precision(self, jx):
        close(jx.std(array([0, 1000], "float16")), 500)
        close(jx.floor_divide(array(514, "float16"), 0.5825), 882)
        close(jx.cumulative_sum(array([6e4, 6e4, -6e4], "float16"))[-1], 6e4)
        close(jx.sum(jx.full(50_000, 0.1), dtype=jx.bfloat16), 5000, rtol=0.01)
        close(jx.mean(jx.ones(70_000), dtype=jx.float16), 1)
        close(jx.linspace(0, 1, 70_001, dtype=jx.float16)[35_000], 0.5)
        close(jx.fft.rfftfreq(70_000, dtype=jx.float16)[-1], 0.5)

    def test_no_spelling_overlooks_a_nan(self, jx):
        x = jx.ones((100_000, 2)).at[7].set(math.nan)
        assert np.isnan(jx.max(x, initial=0.0))
        assert np.isnan(jx.linalg.vector_norm(x, ord=math.inf))
        assert np.isnan(jx.linalg.matrix_norm(x, ord=math.inf))
        assert jx.min(x, initial=5.0, where=~jx.isnan(x)) == 1

    @pytest.mark.parametrize("size", [1, 1e25])
    @pytest.mark.parametrize(("shape", "axis"), [((3, 40_001), 0), ((2, 1, 3, 2, 8, 8, 8), 3)])
    def test_shapes_that_trouble_the_compiler(self, jx, shape, axis, size):
        values = np.float32((3 + normal(*shape)) * size).astype(float)
        x = array(values)
        close(jx.std(x, axis=axis), values.std(axis), atol=1e-6 * size)
        close(jx.linalg.vector_norm(x, axis=axis), np.linalg.vector_norm(values, axis=axis))


def derivative(function, x):
    """Differentiate by each element. This is exact for a function that is linear in each."""
    steps = np.eye(x.size).reshape(-1, *x.shape)
    slopes = [(function(x + step) - function(x - step)) / 2 for step in steps]
    return np.reshape(slopes, x.shape + np.shape(slopes[0]))


class TestDerivatives:
    @pytest.mark.parametrize(
        "matrices",
        [
            [[[1, 2], [2, 4]]],
            [[[1, 2, 3], [2, 4, 6], [1, 0, 1]]],
            [
                np.diag([0, 1, 2, 3]),
                np.eye(4, k=1),
                np.arange(16).reshape(4, 4) / 7,
                np.zeros((4, 4)),
                normal(4, 3) @ normal(3, 4),
                normal(4, 4),
            ],
        ],
    )
    def test_determinants_of_singular_matrices(self, jx, matrices):
        slope = jax.grad(jx.linalg.det)
        both = jax.jit(jax.jacfwd(lambda x: (slope(x),) * 2, has_aux=True))
        first = partial(derivative, np.linalg.det)
        for x in map(np.float32, matrices):
            hessian, gradient = both(x)
            close(gradient, first(x), atol=1e-5)
            close(hessian, derivative(first, x), atol=1e-5)

    def test_the_deviation_of_a_constant(self, jx):
        close(jax.grad(jx.std)(jx.ones(2)), [0, 0])

    def test_hypot(self, jx):
        slope = jax.grad(jx.hypot)
        close(jax.grad(slope)(1.0, 1.0), 2**-1.5)
        close(jax.grad(slope)(0.0, 1.0), 1)
        close([slope(3e25, 4e25), slope(3e-25, 4e-25)], [0.6, 0.6])

    def test_complex_sign(self, jx):
        close(jax.grad(lambda x: jx.real(jx.sign(x + 4j)))(3.0), 16 / 125)

    def test_complex_acosh(self, jx):
        z = -0.25 + 0.5j
        slope = jax.grad(lambda x: jx.real(jx.acosh(x + 0.5j)))(-0.25)
        close(slope, (1 / (np.sqrt(z - 1) * np.sqrt(z + 1))).real)


def test_complex_values_near_zero(jx):
    z = 2e-9 + 1e-9j
    close(jx.sinh(array(z, "complex64")), z)
    close(jx.imag(jx.cosh(array(z, "complex64"))), 2e-18)


def test_a_list_that_holds_itself_after_a_number(jx):
    data = [1.0]
    data.append(data)
    with pytest.raises(ctp.ShapeError, match="nested"):
        jx.asarray(data)


@pytest.mark.parametrize("size", [1e25, 1e-25])
def test_eigenvalues_of_large_and_small_matrices(jx, size):
    x = array(np.array([[2, 1], [1, 2]]) * size)
    close(np.sort(jx.linalg.eigvals(x)), [size, 3 * size])
    close(np.sort(jx.linalg.eig(x).eigenvalues), [size, 3 * size])


def test_the_rank_of_empty_matrices(jx):
    assert jx.linalg.matrix_rank(jx.zeros((2, 3, 0))).tolist() == [0, 0]


def test_a_huge_divisor(jx):
    x = array([2e38, 3e38])
    close(jx.divide(x, x[:1]), [1, 1.5])
    close(jx.floor_divide(x, 1.4e38), [1, 2])


def test_a_small_log_determinant_does_not_overflow(jx):
    close(jx.linalg.slogdet(array([[1e25, 1], [1, -1e25]])), [-1, 50 * math.log(10)])


def test_weak_types_stay_weak(jx):
    x = jx.broadcast_to(jx.asarray(2.0), (2, 2))
    for name in ("add", "divide", "floor_divide", "hypot", "pow"):
        assert getattr(jx, name)(x, 3.0).weak_type == getattr(jax.numpy, name)(x, 3.0).weak_type
    for name in ("mean", "std", "sum", "max", "linalg.vector_norm", "linalg.matrix_norm"):
        ours, own = (operator.attrgetter(name)(module)(x) for module in (jx, jax.numpy))
        assert ours.weak_type == own.weak_type, name


def test_singular_values_of_many_rows_need_no_square_workspace(jx):
    values = np.random.default_rng(0).normal(size=(200_000, 2)).astype("float32")
    x, wanted = jx.asarray(values), np.linalg.svdvals(np.float64(values))
    np.testing.assert_allclose(jx.linalg.svdvals(x), wanted, rtol=1e-5)
    np.testing.assert_allclose(jx.linalg.matrix_norm(x.T, ord=2), wanted[0], rtol=1e-5)
