"""The methods, operators and writes of MLX's arrays, once ctp has corrected the class."""

import pickle

import numpy as np
import pytest
import scipy.special
from helpers import assert_near, mlx_is_frozen, on

import ctp

mx = pytest.importorskip("mlx.core")
pytestmark = pytest.mark.skipif(mlx_is_frozen(), reason="MLX's classes are immutable")
xp = ctp.namespace("mlx")
T = 1_700_000_000


@pytest.mark.parametrize("name", ["mean", "var", "std"])
@pytest.mark.parametrize("options", [{}, {"axis": 0}, {"axis": -1, "keepdims": True}])
def test_moments_of_large_integers(name, options):
    values = np.int32([[T, T + 10, T + 20], [T + 5, T + 6, T + 90]])
    result = getattr(on(xp, values), name)(**options)
    assert result.dtype == mx.float32
    assert_near(result, getattr(values, name)(**options))


def test_the_options_of_a_variance():
    x = mx.array([1.0, 2.0, 6.0])
    assert x.var(None, False, 1).item() == x.var(ddof=1).item() == x.var(correction=1).item() == 7
    assert x.var(ddof=1, stream=mx.cpu).item() == 7


@pytest.mark.parametrize("name", ["sum", "mean", "cumsum"])
def test_long_sums(name):
    values = np.full((500_000, 2), 0.1, "float32")
    for axis in (None, 0):
        assert_near(getattr(on(xp, values), name)(axis), getattr(np.float64(values), name)(axis))


def test_other_sums_keep_mlxs_meaning():
    x = mx.arange(300.0)
    assert x.cumsum(reverse=True, inclusive=False).tolist()[-3:] == [597, 299, 0]
    assert mx.ones(300, mx.uint8).sum().item() == 300


@pytest.mark.parametrize("size", [4, 600])
@pytest.mark.parametrize("name", ["sum", "mean", "var", "std"])
def test_a_shapeless_trace_serves_other_sizes(name, size):
    for function in (getattr(xp, name), lambda x: getattr(x, name)()):
        compiled = mx.compile(function, shapeless=True)
        for values in (np.arange(size, dtype="float32"), np.arange(2 * size, dtype="float32")):
            assert_near(compiled(mx.array(values)), getattr(np.float64(values), name)())


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "logsumexp"])
def test_a_shapeless_trace_takes_the_exponential_reductions(name):
    compiled = mx.compile(getattr(ctp.special, name), shapeless=True)
    for values in (np.linspace(0, 3, size, dtype="float32") for size in (4, 9)):
        assert_near(compiled(mx.array(values)), getattr(scipy.special, name)(values), rtol=1e-5)


@pytest.mark.parametrize(
    ("use", "oracle"),
    [
        (lambda g: xp.mean(g * g), lambda g: np.mean(g * g)),
        (lambda g: g[mx.argmax(g)], np.max),
        (lambda g: xp.take(g, mx.argsort(g)[:2]).sum(), lambda g: np.sort(g)[:2].sum()),
        (lambda g: ctp.evaluate(g).sum(), np.sum),
    ],
)
def test_a_look_at_an_inner_gradient_keeps_the_outer_one(use, oracle):
    points = np.linspace(0, 1, 100_000)
    x = mx.array(np.float32(points))

    def penalty(w):
        return use(mx.grad(lambda x: mx.sum(mx.tanh(w * x)))(x))

    high, low = (oracle(w / np.cosh(w * points) ** 2) for w in (0.501, 0.499))
    assert_near(mx.grad(penalty)(mx.array(0.5)), (high - low) / 0.002, rtol=1e-3)


def test_a_list_beside_an_array_is_not_rounded():
    x = on(xp, np.float64([T + 30, 0.1]))
    assert ctp.to_array(x - [T + 10.0, 0.1]).tolist() == [20, 0]
    assert (x == (T + 30.0, 0.1)).tolist() == [True, True]
    assert (mx.array([T, T + 20]) < [T + 15.0]).tolist() == [True, False]
    assert (mx.array([1, 2]) == range(1, 3)).tolist() == [True, True]
    assert (mx.array([0.1]) == [0.1]).tolist() == [True]


def test_an_empty_ellipsis_between_index_arrays():
    values, key = np.arange(8).reshape(2, 2, 2), np.s_[:, [0, 1], ..., [1, 0]]
    assert on(xp, values)[key].tolist() == values[key].tolist()


@pytest.mark.parametrize(
    ("values", "call"),
    [
        (np.int32([T]), lambda x: x * np.array([1000])),
        (np.uint8([200]), lambda x: x - np.array([201])),
        (np.uint8([1, 5, 200]), lambda x: x @ np.array([2, 2, 2])),
        (np.uint8([200, 200]), lambda x: x.cumsum(0)),
        (np.int8([100, 100]), lambda x: x.cumprod(0)),
        (np.int32([T + 35, T + 25, -T - 26]), lambda x: x.round(-1)),
        (np.int32([123456789]), lambda x: x.round(2)),
        (np.float64([2.5, 0.123456789]), lambda x: x.round(7)),
    ],
)
def test_it_gives_numpys_values(values, call):
    assert call(on(xp, values)).tolist() == call(values).tolist()


def test_a_result_that_was_right_keeps_its_dtype():
    x = on(xp, np.uint8([1, 2]))
    assert {r.dtype for r in (x + np.array([1]), x.cumsum(0), x.round(-1))} == {mx.uint8}


@pytest.mark.parametrize("values", [np.float16([700]), np.float32([3e38])])
def test_rounding_does_not_overflow(values):
    assert on(xp, values).round(2).tolist() == values.tolist()


def test_a_pickle_keeps_float64():
    values = [T + 30.5, 1e300]
    assert pickle.loads(pickle.dumps(on(xp, np.array(values)))).tolist() == values
    assert b"ctp" not in pickle.dumps(mx.ones(1))


def test_a_float_that_is_written_to_integers_is_not_rounded_first():
    x = mx.zeros(1, mx.int64)
    x[0] = 1.7e12 + 1
    assert x.item() == 1_700_000_000_001


def test_updates_with_a_value_of_another_dtype():
    assert mx.array([4.0]).at[0].subtract(mx.array(1, mx.uint8)).tolist() == [3]
    assert mx.array([4.0]).at[0].divide(mx.array(2)).tolist() == [2]
    assert mx.array([4]).at[0].multiply(2.0).tolist() == [8]
    for update in (lambda x: x.divide(2), lambda x: x.multiply(2.5), lambda x: x.add(2**40)):
        with pytest.raises(ctp.DTypeError):
            update(mx.array([4]).at[0])


def test_many_updates_of_one_element():
    total = mx.zeros(1).at[mx.zeros(1_000_000, mx.int32)].add(0.1)
    assert total.dtype == mx.float32 and total.item() == pytest.approx(1e5)


def test_numpys_values_in_updates_and_powers():
    x = mx.array([1, 2])
    for value in (np.int64(1), np.array([1, 1]), np.float32(1)):
        assert x.at[:].add(value).tolist() == [2, 3]
    assert (x ** np.int64(2)).tolist() == [1, 4] and x.round(-10).tolist() == [0, 0]
    assert (x + np.uint64([1, 2])).tolist() == [2, 4]
    for power in (lambda: x**-1, lambda: 2**-x):
        with pytest.raises(ValueError, match="negative"):
            power()


def test_running_totals_in_half_precision_and_a_dominant_term():
    assert on(xp, np.float16([6e4, 6e4, -6e4])).cumsum(0)[-1].item() == 6e4
    assert on(xp, np.float16([256, 256, 0.5])).cumprod()[-1].item() == 2**15
    assert_near(mx.array([0.0, -25]).logsumexp(), np.exp(-25), atol=0)


def test_a_compiled_running_sum_of_bytes_does_not_wrap():
    assert ctp.jit(lambda x: x.cumsum(0))(on(xp, np.uint8([200, 200]))).tolist() == [200, 400]


def test_traced_arithmetic_with_wider_integers_does_not_wrap():
    x, wide = ctp.tensor("mlx", [100, 2], dtype="int8"), np.array([1000, 3])
    assert ctp.jit(lambda x: x * wide)(x).tolist() == [100_000, 6]
    assert ctp.vmap(lambda x: x + wide)(x).tolist() == [[1100, 103], [1002, 5]]
