"""Steps that compute in double precision while `jax_enable_x64` is off."""

import numpy as np
import pytest

import ctp

jax = pytest.importorskip("jax")

# The first row is so large that float32 alone would take the two columns for one.
A, B = np.float32([[1e8, 1e8], [1, 0], [0, 1]]), np.float32([1e8, 3, 1])
INVERSE = np.linalg.pinv(np.float64(A))
JITS = [lambda f: f, jax.jit, ctp.jit]


def solution(b):
    return ctp.extra.lstsq(jax.numpy.asarray(A), b)


@pytest.mark.slow
@pytest.mark.parametrize("outer", JITS, ids=["eager", "jax", "ctp"])
@pytest.mark.parametrize("inner", JITS[:2], ids=["eager", "jax"])
def test_jaxs_own_transformations_keep_the_precision_in_any_order(inner, outer):
    b, solve = jax.numpy.asarray(B), inner(solution)
    calls = [
        (jax.jacfwd(solve), INVERSE),
        (jax.jacrev(solve), INVERSE),
        (lambda b: jax.vmap(solve)(jax.numpy.stack([b, 2 * b]))[1], INVERSE @ (2 * B)),
        (jax.hessian(lambda b: (solve(b) ** 2).sum()), 2 * INVERSE.T @ INVERSE),
    ]
    for call, wanted in calls:
        result = outer(call)(b)
        assert result.dtype == np.float32
        np.testing.assert_allclose(result, wanted, rtol=1e-4, atol=1e-7)


def test_a_loop_has_the_derivative_with_respect_to_the_matrix():
    a, b = np.vander(np.arange(1990, 2000.0), 3), (np.arange(10.0) - 5) ** 3

    def total(shift):
        moved = jax.numpy.asarray(a, "float32").at[0, 1].add(shift)
        step = lambda total, _: (total + ctp.extra.lstsq(moved, b.tolist())[0], None)  # noqa: E731
        return jax.lax.scan(step, 0.0, length=2)[0]

    def oracle(shift):
        scales, moved = a.max(0), a.copy()
        moved[0, 1] += shift
        return 2 * np.linalg.lstsq(moved / scales, b)[0][0] / scales[0]

    wanted = (oracle(1e-6) - oracle(-1e-6)) / 2e-6
    np.testing.assert_allclose(jax.grad(total)(0.0), wanted, rtol=1e-2)


def test_a_traced_share_picks_the_element_that_numpy_picks():
    x, q = np.arange(1001, dtype="int32"), np.linspace(0, 1, 1001, dtype="float32")
    find = jax.jit(lambda x, q: ctp.extra.quantile(x, q, method="lower"))
    assert find(x, q).tolist() == np.quantile(x, np.float64(q), method="lower").tolist()
    slope = jax.grad(lambda q: find(x, q).astype("float32").sum())(jax.numpy.asarray(q))
    assert not slope.any()
