"""`matrix_function` and `expm` against SciPy, and the derivatives of vectors whose values tie."""

import mpmath
import numpy as np
import pytest
from helpers import assert_gives, assert_near, each, held, on
from scipy import linalg

import ctp
from ctp.extra import expm, matrix_function

RANDOM = np.random.default_rng(0)
ROTATION = linalg.qr(RANDOM.normal(size=(4, 4)))[0]
DIRECTION = (lambda a: a + a.T)(RANDOM.normal(size=(4, 4)))
WEIGHTS = RANDOM.normal(size=(4, 4))
AUTODIFF = pytest.mark.parametrize("name", each("torch", "jax", "mlx"))


def with_values(*values):
    return ROTATION * values @ ROTATION.T


def differences(function, h=1e-4):
    left, centre, right = (np.sum(function(t) * WEIGHTS) for t in (-h, 0, h))
    return (right - left) / (2 * h), (right - 2 * centre + left) / h**2


def along(name, function, a):
    """Return the weighted sum of the function as `a` moves, and where to start."""
    dtype = "float32" if name == "jax" else "float64"
    a, direction, weights, t = ctp.to_backend(
        [a, DIRECTION, WEIGHTS, np.zeros(())], name, dtype=dtype
    )
    return lambda t: ctp.namespace(t).sum(function(a + t * direction) * weights), t


def test_functions_of_a_batch(xp):
    a = np.stack([with_values(1, 2, 3, 4), np.eye(4)]).astype("float32")
    assert_gives(
        xp,
        matrix_function(on(xp, a), xp.log),
        [with_values(*np.log([1, 2, 3, 4])), 0 * a[1]],
        atol=1e-5,
    )
    turned = matrix_function(on(xp, a), lambda w: xp.exp(1j * w))
    assert_gives(xp, turned, linalg.expm(1j * a), "complex64", atol=1e-5)
    with pytest.raises(ctp.ShapeError, match="one number for each"):
        matrix_function(on(xp, a), xp.sum)


@AUTODIFF
@pytest.mark.slow_on("jax")
@pytest.mark.parametrize(
    "values", [(1, 1, 1, 1), (1, 2, 2, 5), (1, 1 + 1e-6, 1 + 1e-3, 1.02), (0.1, 1, 3, 9)]
)
def test_whitening_has_two_derivatives_at_and_near_ties(name, values):
    a = with_values(*values)
    first, second = differences(lambda t: linalg.inv(linalg.sqrtm(a + t * DIRECTION)), 3e-5)
    function, t = along(name, lambda a: matrix_function(a, lambda w: w**-0.5), a)

    def both(t):
        return (
            ctp.grad(function)(t),
            ctp.jvp(function, (t,), (1.0,))[1],
            ctp.hessian(function)(t),
        )

    found = (ctp.jit(both) if name == "jax" else both)(t)
    assert [float(x) for x in found] == pytest.approx(
        [first, first, second], rel=2e-3 if name == "jax" else 2e-5
    )


@AUTODIFF
def test_the_function_may_read_a_variable(name):
    a = ctp.to_backend(with_values(1, 1, 2, 3), name, dtype="float32")
    xp = ctp.namespace(a)
    slope = ctp.jacobian(lambda t: matrix_function(a, lambda w: xp.exp(-t * w)))(xp.asarray(0.5))
    assert_near(
        slope, -with_values(1, 1, 2, 3) @ linalg.expm(-0.5 * with_values(1, 1, 2, 3)), atol=1e-5
    )


@AUTODIFF
@pytest.mark.parametrize("mode", ["forward", "reverse"])
@pytest.mark.parametrize("factorise", ["eigh", "svd"])
def test_tied_vectors_have_no_derivative_and_the_others_keep_theirs(name, mode, factorise):
    def projection(xp, a, value):
        v = xp.linalg.eigh(a)[1] if factorise == "eigh" else xp.flip(xp.linalg.svd(a)[0], axis=1)
        return v[:, value, None] * v[:, value]

    a, xp = with_values(1, 2, 2, 5), ctp.namespace(name)
    expected = differences(lambda t: projection(np, a + t * DIRECTION, 3))[0]
    for value, wanted in [(3, expected), (1, np.nan)]:
        function, t = along(name, lambda a, value=value: projection(xp, a, value), a)
        assert_near(ctp.jacobian(function, mode=mode)(t), wanted, rtol=1e-3)


HARD = {
    "large norm": RANDOM.normal(size=(4, 4)) * 30,
    "rotation": (DIRECTION * np.sign(np.subtract.outer(range(4), range(4)))) * 100,
    "overscaled": np.array([[1, 1e9], [0, -1]]),
    "stiff": np.array([[-1e10, 0], [1, -1]]),
    "cancelling": np.array([[-49.0, 24], [-64, 31]]),
    "nilpotent": np.triu(np.full((4, 4), 1e4), 1),
    "tiny": WEIGHTS * 1e-9,
    "complex": WEIGHTS * (2 + 3j),
}


@pytest.mark.slow_on("jax")
@pytest.mark.parametrize("case", HARD)
def test_expm_is_as_accurate_as_scipys(xp, case):
    a = HARD[case]
    if not held(xp, [a.dtype.name]):
        pytest.skip("no double precision")
    with mpmath.workdps(60):
        exact = np.array(mpmath.expm(mpmath.matrix(a.tolist())).tolist(), complex)
    ours, theirs = (abs(x - exact).max() for x in (ctp.to_array(expm(on(xp, a))), linalg.expm(a)))
    # One rounding of that matrix can move its exponential by 5e-14, so a smaller error is luck.
    floor = linalg.expm_cond(a) * 2.0**-53 if case == "cancelling" else 2e-15
    assert ours <= 5 * theirs + floor * abs(exact).max()


def test_each_matrix_of_a_batch_has_its_own_squarings(xp):
    a = np.stack([WEIGHTS * 1e-3, -np.eye(4) * 1e4, WEIGHTS * 4, WEIGHTS * np.nan]).astype(
        "float32"
    )
    expected = [*linalg.expm(a[:3].astype(float)), a[3]]
    assert_gives(xp, expm(on(xp, a)), expected, "float32", rtol=2e-4)
    assert_gives(xp, expm(on(xp, np.zeros((2, 2), "int32"))), np.eye(2))
    with pytest.raises(ctp.ShapeError, match="square"):
        expm(on(xp, a[:, :2]))


def test_expm_of_a_very_stiff_matrix(xp):
    result = ctp.extra.expm(on(xp, np.float32([[-1e14, 1], [0, -1]])))
    assert_near(result, [[0, np.exp(-1) / 1e14], [0, np.exp(-1)]], atol=0)
