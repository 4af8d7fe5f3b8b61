"""Seeds from scikit-learn, Philox, `choice` and `gamma`."""

import copy
import itertools
import math
import pickle

import numpy as np
import pytest
import scipy.special
import scipy.stats
from helpers import assert_same, each, held, on

import ctp
from ctp.random import Generator

WORD = 2**32 - 1


def philox(key, counter):
    """Philox-4x32-10 as its authors define it, on Python integers."""
    k, c = [key & WORD, key >> 32], [counter >> 32 * i & WORD for i in range(4)]
    for _ in range(10):
        p, q = 0xD2511F53 * c[0], 0xCD9E8D57 * c[2]
        c = [q >> 32 ^ c[1] ^ k[0], q & WORD, p >> 32 ^ c[3] ^ k[1], p & WORD]
        k = [(k[0] + 0x9E3779B9) & WORD, (k[1] + 0xBB67AE85) & WORD]
    return c


def philox_words(key, first, blocks):
    return [w for i in range(first, first + blocks) for w in philox(key, i // 2)[i % 2 * 2 :][:2]]


def test_the_stream_of_philox(xp):
    known = [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    assert philox(0, 0) == known
    assert_same(Generator(xp, 0, algorithm="philox").bits(4), np.uint32(known))
    rng = Generator(xp, seed := 0x80000001_DEADBEEF, algorithm="philox")
    for first in (2**33 - 3, 2**32 - 2):  # Either low word wraps within the draw.
        rng.counter = first
        assert_same(rng.bits(12), np.uint32(philox_words(seed, first, 6)))


def test_philox_has_streams_children_and_pickles():
    def key(words):
        return words[0] | words[1] << 32

    rng = Generator("numpy", 7, stream=5, algorithm="philox")
    own = key(philox_words(7, 2**63 + 5, 1))
    assert rng.spawn(1)[0].bits(2).tolist() == philox_words(key(philox_words(own, 0, 1)), 0, 1)
    for clone in (pickle.loads(pickle.dumps(rng)), copy.deepcopy(rng)):
        assert clone.bits(2).tolist() == philox_words(own, 1, 1)


@pytest.mark.parametrize("source", [np.random.RandomState, np.random.default_rng])
def test_numpys_generators_are_seeds_and_are_advanced(source):
    state, seed = source(3), int.from_bytes(source(3).bytes(8), "little")
    first, second = (Generator("numpy", state).bits(4).tolist() for _ in range(2))
    assert first == Generator("numpy", seed).bits(4).tolist() != second


def test_none_is_a_fresh_seed_that_pickles():
    first, second = Generator("numpy", None), Generator("numpy", None)
    assert pickle.loads(pickle.dumps(first)).bits(4).tolist() == first.bits(4).tolist()
    assert first.bits(4).tolist() != second.bits(8).tolist()[4:]


@pytest.mark.parametrize("library", each("numpy", "torch"))
def test_many_small_draws_are_those_of_fresh_generators_and_share_no_memory(library):
    rng, plan = Generator(library, 1), np.random.default_rng(0)
    draws = [
        lambda rng, n: rng.integers(n, high=1000),
        lambda rng, n: rng.integers(n, high=2**40, dtype="int64"),
        lambda rng, n: rng.normal((n, 1), loc=-0.0),
        lambda rng, n: rng.uniform(n, dtype="float64"),
    ]
    for _ in range(300):
        if plan.random() < 0.1:
            rng.counter = max(0, rng.counter - int(plan.integers(40)))
        draw, n, fresh = draws[plan.integers(4)], int(plan.integers(1, 30)), copy.copy(rng)
        x = draw(rng, n)
        assert_same(x, ctp.to_array(draw(fresh, n)))
        x[...] = 0


@pytest.mark.slow_on("jax")
def test_choice_gives_the_same_indices_everywhere_and_none_of_weight_zero(xp):
    weights = np.random.default_rng(0).lognormal(0, 3, 301).astype("float32")
    weights[::3] = 0
    for options in ({}, {"replace": False}, {"p": weights}, {"p": weights, "replace": False}):
        wanted = Generator("numpy", 1).choice(301, (4, 50), **options)
        given = {name: on(xp, value) for name, value in options.items()}
        assert_same(Generator(xp, 1).choice(301, (4, 50), **given), wanted)
        assert wanted.dtype == "int32" and ("p" not in options or weights[wanted].all())
        assert options.get("replace", True) or len(np.unique(wanted)) == 200
    for shape in ((), (0, 2)):
        assert_same(Generator(xp, 1).choice(2, shape, p=[0, 3]), np.ones(shape, "int32"))


@pytest.mark.parametrize("scale", [1, 1e-200, 1e300])
def test_choice_follows_its_weights(scale):
    weights = np.random.default_rng(0).integers(1, 9, 700) * 1.0
    counts = np.bincount(Generator("numpy", 1).choice(700, 200_000, p=weights * scale))
    assert scipy.stats.chisquare(counts, weights / weights.sum() * 200_000).pvalue > 1e-3


def test_choice_reaches_every_one_of_millions():
    """A running sum in float32 would give some of these twice their share, and others none."""
    drawn = Generator("numpy", 1).choice(2**23 + 1, 300_000, p=np.full(2**23 + 1, 0.1, "float32"))
    for bins in (drawn % 64, drawn[drawn < 2**23] >> 17):
        assert scipy.stats.chisquare(np.bincount(bins)).pvalue > 1e-3


def test_without_replacement_each_draw_is_from_the_rest():
    rng, p = Generator("numpy", 1), np.array([0.5, 0.3, 0.2])
    pairs = [tuple(rng.choice(3, 2, p=p, replace=False)) for _ in range(1500)]
    orders = list(itertools.permutations(range(3), 2))
    wanted = [1500 * p[i] * p[j] / (1 - p[i]) for i, j in orders]
    assert scipy.stats.chisquare([pairs.count(order) for order in orders], wanted).pvalue > 1e-3


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("a", [0.2, 1, 2.5, 1e3, 1e7])
def test_gamma_has_its_distribution(a, dtype):
    x = Generator("numpy", 1).gamma(100_000, a=a, scale=3, dtype=dtype)
    assert x.dtype == dtype and x.min() > 0
    assert scipy.stats.kstest(x.astype(float), scipy.stats.gamma(a, scale=3).cdf).pvalue > 1e-3


def test_gamma_is_the_same_everywhere_and_takes_an_array_of_shapes(xp):
    a = np.float32([0.5, 1, 40])
    for dtype in held(xp, ["float32", "float64"]):
        wanted = Generator("numpy", 1).gamma((500, 3), a=a, dtype=dtype)
        x = Generator(xp, 1).gamma((500, 3), a=on(xp, a), dtype=dtype)
        np.testing.assert_allclose(ctp.to_array(x), wanted, rtol=1e-3, strict=True)
    np.testing.assert_allclose(wanted.mean(0), a, rtol=0.15)


@pytest.mark.parametrize("library", each("torch"))
def test_gamma_has_the_derivative_of_its_quantile(library):
    x = Generator("numpy", 1).gamma(5, a=2.5).astype(float)
    moved = [scipy.special.gammaincinv(a, scipy.special.gammainc(2.5, x)) for a in (2.499, 2.501)]
    slope = ctp.grad(lambda a: Generator(library, 1).gamma(5, a=a).sum())(ctp.tensor(library, 2.5))
    assert float(slope) == pytest.approx(np.sum(moved[1] - moved[0]) / 0.002, rel=1e-3)


def test_bad_input_is_ctps_error_and_uses_nothing_up(xp):
    rng = Generator(xp, 0)
    weights = [[1, -1], [0, 0], [1, math.nan], [1, math.inf], [1], [[1, 1]], [1j, 1]]
    for call in [
        *(lambda p=p: rng.choice(2, 1, p=ctp.tensor(xp, p)) for p in weights),
        *(lambda a=a: rng.gamma(2, a=a) for a in (0, -1, math.inf, "1", [1, 0], [1, 1, 1])),
        lambda: rng.choice(2, 2, p=[1, 0], replace=False),
        lambda: rng.choice(2, 3, replace=False),
        lambda: rng.choice(0, 1),
        lambda: rng.choice([1, 2], 1),
        lambda: rng.choice(2, -1, p=[1, 1]),
        lambda: rng.gamma(1, a=1, scale=-1),
        lambda: rng.gamma(1, a=1, dtype="int32"),
        lambda: Generator(xp, 0, algorithm="pcg"),
    ]:
        with pytest.raises(ctp.Error):
            call()
    assert rng.counter == 0
