"""The methods, operators and writes of MLX's arrays, once ctp has corrected the class."""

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
