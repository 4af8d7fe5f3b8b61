"""`beta`, `dirichlet`, `poisson` and `binomial`, against SciPy's distributions."""

import numpy as np
import pytest
from helpers import assert_near, needs
from scipy import stats

import ctp
from ctp.random import Generator

N = 100_000
DRAWS = {
    "beta": {"a": 0.5, "b": [2.0, 30.0]},
    "dirichlet": {"a": [0.2, 1.0, 7.0]},
    "poisson": {"rate": [2.5, 400.0]},
    "binomial": {"n": [12, 1000], "p": 0.7},
}


def assert_counts_follow(x, distribution):
    edges = np.unique(distribution.ppf([1e-4, 1e-3, *np.linspace(0.01, 0.99, 60), 0.999, 0.9999]))
    edges = edges[distribution.sf(edges) > 5e-5]
    found = np.bincount(np.searchsorted(edges, x), minlength=len(edges) + 1)
    expected = np.diff([0, *distribution.cdf(edges), 1]) * len(x)
    assert stats.chisquare(found, expected).pvalue > 1e-4
    assert distribution.ppf(1e-9) <= x.min() and x.max() <= distribution.isf(1e-9)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("rate", [0.001, 0.7, 9.99, 10, 13.3, 250, 1e6, 2e9])
def test_poisson(rate, dtype):
    x = Generator("numpy", 1).poisson(N, rate=rate, dtype=dtype)
    assert x.dtype == dtype
    assert_counts_follow(x, stats.poisson(rate))
    assert rate < 10 or abs(np.mean(x % 2) - 0.5) < 0.01


@pytest.mark.parametrize(
    ("n", "p"),
    [
        (1, 0.3),
        (19, 0.5),
        (20, 0.5),
        (45, 0.77),
        (10**4, 0.002),
        (2 * 10**9, 0.4),
        (10**9, 1 - 1e-9),
    ],
)
def test_binomial(n, p):
    assert_counts_follow(Generator("numpy", 2).binomial(N, n=n, p=p), stats.binom(n, p))


@pytest.mark.parametrize(("a", "b"), [(0.2, 0.7), (2, 5), (1e4, 3e4), (1, 1e6)])
def test_beta(a, b):
    x = Generator("numpy", 3).beta(N, a=a, b=b)
    assert stats.kstest(x.astype(float), stats.beta(a, b).cdf).pvalue > 1e-4


@pytest.mark.parametrize("size", [1e-30, 1e-3, 1, 1e5])
def test_dirichlet(size):
    a = size * np.array([1, 2, 5])
    x = Generator("numpy", 4).dirichlet(N, a=a)
    np.testing.assert_allclose(x.sum(1), 1, rtol=1e-6)
    for shares, own in zip(x.T, a, strict=True):
        for level in (0.1, 0.25, 0.9):
            assert abs(np.mean(shares < level) - stats.beta.cdf(level, own, a.sum() - own)) < 0.007


def test_certain_outcomes(xp):
    generator = Generator(xp, 0)
    assert_near(generator.poisson(2, rate=0), [0, 0])
    assert_near(generator.binomial(3, n=[0, 50, 50], p=[0.5, 0, 1]), [0, 0, 50])
    assert_near(generator.dirichlet((), a=[3.0]), [1])
    assert generator.poisson((0, 2), rate=20).shape == (0, 2)


@pytest.mark.parametrize("name", DRAWS)
def test_every_backend_draws_alike(xp, name):
    ours, theirs = Generator(xp, 5), Generator("numpy", 5)
    arrays = {key: ctp.tensor(xp, value) for key, value in DRAWS[name].items()}
    found = ctp.to_array(getattr(ours, name)((500, 2), **arrays))
    expected = getattr(theirs, name)((500, 2), **DRAWS[name])
    assert found.dtype == expected.dtype and ours.counter == theirs.counter
    assert np.mean(np.isclose(found, expected, rtol=1e-3, atol=1e-6)) > 0.995


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("beta", {"a": 1, "b": -0.5}),
        ("beta", {"a": [1, 2, 3], "b": 1}),
        ("dirichlet", {"a": [1, np.nan]}),
        ("dirichlet", {"a": 1}),
        ("poisson", {"rate": -1}),
        ("poisson", {"rate": 3e9}),
        ("binomial", {"n": 2.5, "p": 0.5}),
        ("binomial", {"n": 2**31, "p": 0.5}),
        ("binomial", {"n": 3, "p": 1.5}),
    ],
)
def test_bad_parameters_are_refused_before_any_draw(xp, name, parameters):
    generator = Generator(xp, 0)
    with pytest.raises((ctp.ArgumentError, ctp.ShapeError)):
        getattr(generator, name)(2, **parameters)
    assert generator.counter == 0


@needs("jax")
@pytest.mark.parametrize("rate", [3.0, -1.0])
def test_traced(rate):
    calls = []

    @ctp.jit
    def draw(generator, rate):
        calls.append(None)
        return generator.poisson(100, rate=rate)

    for seed in (1, 2):
        expected = Generator("numpy", seed).poisson(100, rate=rate) if rate > 0 else [-1] * 100
        assert_near(draw(Generator("jax", seed), ctp.tensor("jax", rate)), expected)
    assert len(calls) == 1


@needs("torch")
def test_the_gradient_of_a_beta_mean_is_unbiased():
    slope = ctp.grad(lambda a: Generator("torch", 0).beta(20_000, a=a, b=2.0).mean())
    assert_near(slope(ctp.tensor("torch", 0.5)), 2 / 2.5**2, rtol=0.03)
