"""Each of the generator's draws, once. A new method needs a row here."""

import inspect

import numpy as np
import pytest
import scipy.stats
from helpers import assert_gives, on

import ctp
from ctp.random import Generator

if ctp.find_backend("cupy") is None:
    pytest.skip("CuPy cannot compute here", allow_module_level=True)
xp = ctp.namespace("cupy")

N = 2000
WEIGHTS = np.float32([0.1, 0.2, 0.7])
#: A call of each method, and the distribution of its values.
DRAWS = {
    "bits": (lambda rng, xp: rng.bits(N), scipy.stats.uniform(0, 2**32)),
    "uniform": (lambda rng, xp: rng.uniform(N, low=1, high=3), scipy.stats.uniform(1, 2)),
    "normal": (lambda rng, xp: rng.normal(N, loc=1, scale=2), scipy.stats.norm(1, 2)),
    "integers": (lambda rng, xp: rng.integers(N, high=7), scipy.stats.randint(0, 7)),
    "permutation": (lambda rng, xp: rng.permutation(N), scipy.stats.randint(0, N)),
    "choice": (
        lambda rng, xp: rng.choice(3, N, p=on(xp, WEIGHTS)),
        scipy.stats.rv_discrete(values=([0, 1, 2], [0.1, 0.2, 0.7])),
    ),
    "gamma": (lambda rng, xp: rng.gamma(N, a=0.7), scipy.stats.gamma(0.7)),
    "beta": (lambda rng, xp: rng.beta(N, a=0.7, b=2), scipy.stats.beta(0.7, 2)),
    "dirichlet": (lambda rng, xp: rng.dirichlet(N, a=[1, 2, 3])[:, 0], scipy.stats.beta(1, 5)),
    "poisson": (lambda rng, xp: rng.poisson(N, rate=4), scipy.stats.poisson(4)),
    "binomial": (lambda rng, xp: rng.binomial(N, n=50, p=0.6), scipy.stats.binom(50, 0.6)),
    "spawn": (lambda rng, xp: rng.spawn(1)[0].uniform(N), scipy.stats.uniform()),
}


@pytest.mark.parametrize(
    "name", [name for name, _ in inspect.getmembers(Generator, callable) if name[0] != "_"]
)
def test_it_follows_its_distribution_and_is_the_same_on_numpy(name):
    draw, distribution = DRAWS[name]
    result = draw(Generator(xp, 7), xp)
    values = np.sort(ctp.to_array(result)).astype(float)
    shares = np.searchsorted(values, values, side="right") / N
    assert np.abs(shares - distribution.cdf(values)).max() < 2 / N**0.5
    elsewhere = draw(Generator("numpy", 7), ctp.namespace("numpy"))
    assert_gives(xp, result, elsewhere, elsewhere.dtype.name, rtol=1e-4, atol=1e-5)
