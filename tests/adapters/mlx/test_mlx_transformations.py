"""The corrections keep `mx.grad`, `mx.jvp`, `mx.vmap` and `mx.compile` right."""

import math

import numpy as np
import pytest
from helpers import python

import ctp

mx = pytest.importorskip("mlx.core")

_RANDOM = np.random.default_rng(0)
Z, DIRECTION = (_RANDOM.normal(size=(2, 4, 3, 2)) @ [1, 1j]).astype("complex64")

#: Each is called with NumPy, too.
COMPLEX = {
    "abs": lambda xp, z: xp.abs(z),
    "sign": lambda xp, z: xp.sign(z),
    "prod": lambda xp, z: xp.prod(z, axis=0, keepdims=True),
    "cumulative_prod": lambda xp, z: xp.cumulative_prod(z, axis=0),
    "std": lambda xp, z: xp.std(z, axis=0),
    "norm": lambda xp, z: xp.linalg.vector_norm(z, ord=1),
    "Q": lambda xp, z: xp.linalg.qr(z).Q,
    "R": lambda xp, z: xp.linalg.qr(z.mT).R,
}


@pytest.fixture
def xp():
    return ctp.namespace("mlx:cpu")


def assert_near(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=2e-3, atol=1e-4)


@pytest.mark.parametrize("name", COMPLEX)
def test_derivatives_of_complex_functions(xp, name):
    def along_line(xp, z, direction, t):
        result = COMPLEX[name](xp, z + t * direction) * (1 + 2j)
        return xp.sum(xp.real(result))

    def own(t):
        return along_line(xp, mx.array(Z), mx.array(DIRECTION), t)

    h, zero = 1e-4, mx.array(0.0)
    left, centre, right = (
        along_line(np, Z.astype(complex), DIRECTION.astype(complex), t) for t in (-h, 0, h)
    )
    first = (right - left) / (2 * h)
    assert_near(mx.grad(own)(zero), first)
    assert_near(mx.jvp(own, [zero], [mx.array(1.0)])[1][0], first)
    assert_near(mx.grad(lambda t: mx.vmap(own)(t).sum())(mx.zeros(2)), [first] * 2)
    assert_near(mx.grad(mx.grad(own))(zero), (right - 2 * centre + left) / h**2)


@pytest.mark.parametrize("name", COMPLEX)
def test_complex_functions_can_be_mapped(xp, name):
    mapped = mx.vmap(lambda z: COMPLEX[name](xp, z), in_axes=2)(mx.array(np.dstack([Z, DIRECTION])))
    assert_near(mapped, [COMPLEX[name](np, z) for z in (Z, DIRECTION)])


@pytest.mark.parametrize(
    "function", [COMPLEX["sign"], lambda xp, z: xp.take(z, xp.asarray([1, -1]), axis=0)]
)
@pytest.mark.slow
def test_complex_functions_compile(xp, function):
    assert_near(mx.compile(lambda z: function(xp, z))(mx.array(Z)), function(np, Z))


def test_a_mapped_qr_of_singular_matrices(xp):
    z = np.complex64([np.zeros((2, 2)), np.eye(2), [[0, 1j], [0, 2]]])
    q, r = mx.vmap(lambda a: list(xp.linalg.qr(a)))(mx.array(z))
    assert_near(q @ r, z)
    assert_near(q @ q.conj().mT, [np.eye(2)] * 3)


def test_inverses_and_determinants_can_be_mapped(xp):
    x = xp.asarray([[[2, 0], [0, 4]], [[1, 2], [2, 4]]], dtype=xp.float64)
    assert_near(mx.vmap(xp.linalg.inv)(x), [np.diag([0.5, 0.25]), np.full((2, 2), np.nan)])
    assert_near(mx.vmap(xp.linalg.det)(x), [8, 0])
    assert_near(mx.vmap(lambda a: xp.linalg.slogdet(a).logabsdet)(x), [math.log(8), -math.inf])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_small_determinants_keep_their_gradients(xp, dtype):
    singular, regular = (xp.asarray(np.array([[1, 2], [2, d]], dtype)) for d in (4, 5))
    assert_near(mx.grad(xp.linalg.det)(singular), [[4, -2], [-2, 1]])
    assert_near(mx.grad(lambda a: xp.linalg.slogdet(a).logabsdet)(regular), [[5, -2], [-2, 1]])


def test_derivatives_of_hypot(xp):
    assert_near(mx.grad(mx.grad(lambda y: xp.hypot(y, 1.0)))(mx.array(0.0)), 1)
    assert_near(mx.grad(lambda y: xp.hypot(y, 4e25))(mx.array(3e25)), 0.6)


@pytest.mark.parametrize("n", [2, 140_000])
@pytest.mark.parametrize("size", [1e25, 1.0, 1e-25, 0.0])
def test_gradients_of_norms_and_deviations(xp, n, size):
    signs = np.resize(np.float32([1, -1]), n)
    x, direction = mx.array(signs * size), signs * (size > 0)
    assert_near(mx.grad(xp.linalg.vector_norm)(x) * math.sqrt(n), direction)
    assert_near((mx.grad(xp.std)(x) * n)[1:], direction[1:])


def test_gradients_pass_through_lists_and_the_ends_of_ranges(xp):
    one = mx.array(1.0)
    assert mx.grad(lambda t: xp.sum(xp.asarray([[1.0, 2.0], [t, 3 * t]])))(one).item() == 4
    assert mx.grad(lambda t: xp.sum(xp.linspace(t, 3.0, 3)))(one).item() == 1.5
    assert mx.grad(lambda t: xp.sum(xp.arange(t, 3.5)))(one).item() == 3


def test_computed_indices_need_no_gradient(xp):
    def assigned(x):
        y = x * 1
        y[(x * 2).astype(mx.int32)[1:]] = 0
        return y[1:] + x[1]

    def gradient(function):
        return mx.grad(lambda x: function(x).sum())(mx.array([0.1, 0.6])).tolist()

    assert gradient(lambda x: xp.take(x, (x * 2).astype(mx.int32))) == [1, 1]
    assert gradient(lambda x: xp.take_along_axis(x, (x > 0).astype(mx.int32))) == [0, 2]
    assert gradient(lambda x: x[xp.astype(x > 0, xp.int32)]) == [0, 2]
    assert gradient(lambda x: x[xp.asarray(x * 2, dtype=xp.int32)]) == [1, 1]
    with ctp.patch("mlx"):
        assert gradient(lambda x: x[(x * 2).astype(mx.int32)]) == [1, 1]
        assert gradient(assigned) == [0, 1]


@pytest.mark.slow
def test_a_process_ends_cleanly_just_after_its_threads():
    for _ in range(12):
        python(
            """
            import sys, threading, ctp
            xp = ctp.namespace("mlx:cpu")
            threads = [threading.Thread(target=lambda: xp.tanh(xp.ones(3))) for _ in range(8)]
            sys.setswitchinterval(1e-6)
            [thread.start() for thread in threads], [thread.join() for thread in threads]
            """
        )
