"""The generator: against Threefry's known answers, JAX's implementation and plain Python."""

import copy
import math
import pickle

import numpy as np
import pytest
import scipy.stats
from helpers import INTEGERS, assert_same, held, in_threads, needs

import ctp
from ctp.random import Generator
from ctp.random import _threefry as threefry

WORD = 2**32 - 1


def reference_block(key, counter):
    """Threefry-2x32-20 as its authors define it, on Python integers."""
    keys = [key & WORD, key >> 32, (key & WORD) ^ (key >> 32) ^ 0x1BD11BDA]
    x = [(counter + keys[0]) & WORD, ((counter >> 32) + keys[1]) & WORD]
    for group in range(1, 6):
        for r in (13, 15, 26, 6) if group % 2 else (17, 29, 16, 24):
            x[0] = (x[0] + x[1]) & WORD
            x[1] = ((x[1] << r | x[1] >> 32 - r) & WORD) ^ x[0]
        x = [(x[0] + keys[group % 3]) & WORD, (x[1] + keys[(group + 1) % 3] + group) & WORD]
    return x


def reference_words(key, count, counter=0):
    return [w for i in range(-(-count // 2)) for w in reference_block(key, counter + i)][:count]


def as_integer(words):
    return sum(word << 32 * i for i, word in enumerate(words))


@pytest.mark.parametrize(
    "key, counter, expected",
    [
        (0, 0, [0x6B200159, 0x99BA4EFE]),
        (2**64 - 1, 2**64 - 1, [0x1CB996FC, 0xBB002BE7]),
        (0x03707344_13198A2E, 0x85A308D3_243F6A88, [0xC4923A9C, 0x483DF7A0]),
    ],
)
def test_the_published_known_answers(key, counter, expected):
    assert reference_block(key, counter) == expected
    assert threefry.block((key & WORD, key >> 32), counter) == as_integer(expected)


@needs("jax")
def test_bits_match_jaxs_threefry(xp):
    from jax.extend.random import threefry_2x32

    counters = np.concatenate([np.arange(50), np.zeros(50)]).astype("uint32")
    expected = np.asarray(threefry_2x32(np.uint32([0xDEADBEEF, 0x80000001]), counters))
    assert_same(Generator(xp, 0x80000001_DEADBEEF).bits((50, 2)), expected.reshape(2, 50).T)


class TestTheStream:
    """The stream is part of the contract: each draw is pinned to its definition."""

    def test_bits(self, xp):
        assert_same(Generator(xp, 0).bits(2), np.uint32([0x6B200159, 0x99BA4EFE]))
        rng = Generator(xp, 7)
        rng.counter = 2**32 - 2  # The low word wraps within the draw.
        assert_same(rng.bits(9), np.uint32(reference_words(7, 9, 2**32 - 2)))
        assert rng.counter == 2**32 + 3

    def test_streams_and_spawned_generators(self, xp):
        key = as_integer(reference_block(7, 2**63 + 5))
        rng = Generator(xp, 7, stream=5)
        assert_same(rng.bits(2), np.uint32(reference_block(key, 0)))
        for i, child in enumerate(rng.spawn(2), start=1):
            assert_same(
                child.bits(2), np.uint32(reference_block(as_integer(reference_block(key, i)), 0))
            )
        assert rng.counter == 3

    def test_uniform(self, xp):
        words = reference_words(7, 6)
        assert_same(Generator(xp, 7).uniform(6), np.float32([(w >> 8) / 2**24 for w in words]))
        if held(xp, ["float64"]):
            doubles = [
                ((a >> 5) * 2**26 + (b >> 6)) / 2**53
                for a, b in zip(words[::2], words[1::2], strict=True)
            ]
            assert_same(Generator(xp, 7).uniform(3, dtype="float64"), doubles)

    def test_normal(self, xp):
        units = np.array([(w >> 8) / 2**24 for w in reference_words(7, 2000)])
        radius, angle = np.sqrt(-2 * np.log(1 - units[::2])), 2 * math.pi * units[1::2]
        expected = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
        values = ctp.to_array(Generator(xp, 7).normal((1000, 2)))
        assert values.dtype == np.float32
        np.testing.assert_allclose(values, expected, rtol=0, atol=1e-5)

    def test_integers(self, xp):
        for dtype in held(xp, INTEGERS):
            limits = np.iinfo(dtype)
            for low, high in [
                (3, 100),
                (int(limits.min), int(limits.max) + 1),
                (5, int(limits.max)),
            ]:
                size = 2 if high - low <= 2**32 else 4
                words = reference_words(7, 5 * size)
                fractions = [as_integer(words[i : i + size]) for i in range(0, len(words), size)]
                expected = [low + (f * (high - low) >> 32 * size) for f in fractions]
                values = Generator(xp, 7).integers(5, low=low, high=high, dtype=dtype)
                assert_same(values, np.array(expected, dtype))
        assert ctp.dtype(Generator(xp, 7).integers(1, high=2)) == "int32"

    def test_permutation(self, xp):
        keys = np.uint32(reference_words(7, 200)).view("int32").reshape(100, 2).tolist()
        expected = sorted(range(100), key=lambda i: keys[i][::-1])
        assert_same(Generator(xp, 7).permutation(100), np.int32(expected))


def test_keys_that_tie_in_their_high_bits_are_still_ordered_stably():
    from ctp.random._distributions import order_of

    keys = np.array([2**40 + 1, -5, 2**40, -5, 2**62])
    assert order_of(ctp.namespace(keys), keys).tolist() == [1, 3, 2, 0, 4]


@pytest.mark.parametrize("shape", [(), 0, (2, 0), (1, 1), [3, np.int8(1)]])
def test_shapes(xp, shape):
    expected = np.empty(shape).shape
    rng = Generator(xp, 1)
    for x in (
        rng.bits(shape),
        rng.uniform(shape, high=2),
        rng.normal(shape),
        rng.integers(shape, high=3),
    ):
        assert ctp.shape(x) == ctp.to_array(x).shape == expected
    assert ctp.shape(rng.permutation(0)) == (0,)


def test_a_long_draw_has_no_seams(xp):
    n = 2**20 + 3
    words = ctp.to_array(Generator(xp, 7).bits(n))
    for start in (2**17 - 2, 2**20 - 2):
        assert words[start : start + 5].tolist() == reference_words(7, 5, start // 2)


@needs("dask")
@pytest.mark.parametrize("chunk_size", [4, 12, 28, 100, 10**6])
def test_dask_is_lazy_and_its_chunks_change_nothing(chunk_size):
    import dask

    def refuse(*args, **kwargs):
        raise AssertionError("computed")

    def draws(rng):
        return [
            rng.uniform((3, 2, 5)),
            rng.normal(7),
            rng.integers((5, 3), high=9),
            rng.permutation(9),
        ]

    with dask.config.set({"array.chunk-size": chunk_size, "scheduler": refuse}):
        lazy = draws(Generator("dask", 3))
    assert (lazy[0].npartitions > 1) == (chunk_size < 120)
    for x, expected in zip(lazy, draws(Generator("numpy", 3)), strict=True):
        assert_same(x, expected)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_uniforms_stay_within_their_bounds(xp, dtype):
    eps = {"float16": 2**-10, "bfloat16": 2**-7, "float32": 2**-23, "float64": 2**-52}[dtype]
    largest = 6e4 if dtype == "float16" else 3e38
    for low, high in (
        [(0, 1), (1, 1 + 2 * eps), (0.1, 0.3), (-1, 0), (-largest, largest)]
        if held(xp, [dtype])
        else []
    ):
        x = Generator(xp, 0).uniform(20_000, low=low, high=high, dtype=dtype)
        values = ctp.to_array(x, dtype="float64")
        assert ctp.dtype(x) == dtype
        assert low <= values.min() < values.max() < high


def test_the_extreme_words_give_finite_normals(xp):
    from ctp.random import _distributions as distributions

    words = [xp.asarray([0, -1], dtype=xp.int32)] * 4
    for dtype in held(xp, ["float32", "float64"]):
        for values in distributions.normal(
            xp, words[: 4 if dtype == "float64" else 2], dtype, 0.0, 1.0
        ):
            assert np.abs(ctp.to_array(values)).max() < distributions.NORMAL_REACH


class TestDistributions:
    """On NumPy alone, since the other backends give the same numbers."""

    @pytest.mark.parametrize("dtype", ["float32", "float64"])
    def test_uniform_and_normal(self, dtype):
        rng = Generator("numpy", 1)
        assert (
            scipy.stats.kstest(
                rng.uniform(10**6, low=-2, high=3, dtype=dtype), scipy.stats.uniform(-2, 5).cdf
            ).pvalue
            > 1e-3
        )
        normal = rng.normal(10**6, loc=1, scale=2, dtype=dtype)
        assert scipy.stats.kstest(normal, scipy.stats.norm(1, 2).cdf).pvalue > 1e-3
        assert scipy.stats.pearsonr(normal[::2], normal[1::2]).pvalue > 1e-3

    def test_integers_have_no_modulo_bias(self):
        # From 32 bits, a remainder would double the lowest third, and a product every third value.
        values = Generator("numpy", 1).integers(10**6, high=3 * 2**30, dtype="uint32")
        for bins in (values >> 30, values % 3):
            assert scipy.stats.chisquare(np.bincount(bins)).pvalue > 1e-3

    def test_permutations_are_equally_likely(self):
        rng = Generator("numpy", 1)
        _, counts = np.unique([rng.permutation(3) for _ in range(1200)], axis=0, return_counts=True)
        assert len(counts) == 6
        assert scipy.stats.chisquare(counts).pvalue > 1e-3

    def test_spawned_generators_and_streams_are_independent(self):
        parent = Generator("numpy", 1)
        family = [
            *parent.spawn(2),
            *parent.spawn(1),
            parent,
            Generator("numpy", 1, stream=1),
            Generator("numpy", 2),
        ]
        draws = [rng.integers(10**5, high=8) for rng in family]
        for i, a in enumerate(draws):
            for b in draws[:i]:
                assert scipy.stats.chisquare(np.bincount(8 * a + b, minlength=64)).pvalue > 1e-4


def test_a_generator_pickles_with_its_place(xp):
    rng = Generator(xp, 5, stream=2)
    rng.bits(3)
    clones = [pickle.loads(pickle.dumps(rng)), copy.deepcopy(rng)]
    expected = ctp.to_array(rng.bits(4))
    for clone in clones:
        x = clone.bits(4)
        assert ctp.namespace(x) is xp
        assert_same(x, expected)


def test_a_stored_generator_opens():
    stored = (
        b"cfunctools\npartial\n(cctp.random\nGenerator\ntR(Vnumpy\nI7\ntR(N(dVcounter\nI3\nstb."
    )
    assert pickle.loads(stored).bits(2).tolist() == reference_block(7, 3)
    assert b"ctp._" not in pickle.dumps(Generator("numpy", 7))


def test_two_threads_never_get_the_same_draws():
    rng = Generator("numpy", 7)
    draws = in_threads(lambda i: [rng.bits(2).tolist() for _ in range(50)])
    assert sorted(sum(draws, [])) == sorted(reference_block(7, i) for i in range(400))  # noqa: RUF017


@needs("jax")
def test_jaxs_own_compiler_cannot_repeat_a_draw():
    import jax

    rng = Generator("jax", 7)
    for repeating in (
        jax.jit(lambda: rng.bits(2)),
        lambda: jax.lax.map(lambda _: rng.spawn(1)[0].bits(2), jax.numpy.ones(2)),
    ):
        with pytest.raises(ctp.Error, match="same numbers"):
            repeating()
    assert rng.counter == 0
    assert jax.jit(lambda: Generator("jax", 7).bits(2))().tolist() == reference_block(7, 0)
    slope = jax.grad(lambda x: x * rng.uniform(()))
    assert slope(1.0) != slope(1.0)


@pytest.mark.parametrize(
    "draw, error",
    [
        (lambda rng: rng.bits(-1), ctp.ShapeError),
        (lambda rng: rng.bits((2, 1.5)), ctp.ShapeError),
        (lambda rng: rng.uniform(1, low=1, high=1), ValueError),
        (lambda rng: rng.uniform(1, low=1 + 1e-9, high=1 + 2e-9), ValueError),
        (lambda rng: rng.uniform(1, high=math.inf), ValueError),
        (lambda rng: rng.uniform(1, high="2"), ValueError),
        (lambda rng: rng.uniform(1, dtype="int32"), ctp.DTypeError),
        (lambda rng: rng.normal(1, scale=-1), ValueError),
        (lambda rng: rng.normal(1, loc=math.nan), ValueError),
        (lambda rng: rng.normal(1, scale=1e38), ValueError),
        (lambda rng: rng.normal(1, dtype="float16"), ctp.DTypeError),
        (lambda rng: rng.integers(1, high=0), ValueError),
        (lambda rng: rng.integers(1, high=2**31 + 1), ValueError),
        (lambda rng: rng.integers(1, low=-1, high=1, dtype="uint8"), ValueError),
        (lambda rng: rng.integers(1, high=2.0), ValueError),
        (lambda rng: rng.permutation(-1), ValueError),
        (lambda rng: rng.spawn(-1), ValueError),
        (lambda rng: setattr(rng, "counter", -1), ValueError),
        (lambda rng: Generator("numpy", -1), ValueError),
        (lambda rng: Generator("numpy", 2**64), ValueError),
        (lambda rng: Generator("numpy", 1.5), ValueError),
        (lambda rng: Generator("numpy", 0, stream=0.5), ValueError),
    ],
)
def test_bad_input_is_ctps_error_and_uses_nothing_up(draw, error):
    rng = Generator("array_api_strict", 0)
    with pytest.raises(error) as caught:
        draw(rng)
    assert isinstance(caught.value, ctp.Error)
    assert rng.counter == 0
