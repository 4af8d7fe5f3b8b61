"""A Python number in a loop's state means the same on every backend."""

import numpy as np
import pytest
from helpers import DEFAULT_INTEGER, assert_same, each, held, name_of, needs

import ctp


@pytest.fixture(params=each("numpy", "jax", "torch", "mlx", "dask"))
def xp(request):
    return ctp.namespace(request.param)


def total(start, xs):
    return ctp.scan(lambda total, x: (total + x, total), start, xs)


def test_an_integer_has_the_default_dtype(xp):
    last, before = total(0, ctp.tensor(xp, [200] * 3, dtype="uint8"))
    dtype = DEFAULT_INTEGER.get(name_of(xp), "int64")
    assert_same(last, np.array(600, dtype))
    assert_same(before, np.array([0, 200, 400], dtype))


@pytest.mark.parametrize("start", [0, 0.0, False])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64"])
def test_a_number_takes_the_precision_of_the_floats(xp, start, dtype):
    if held(xp, [dtype]):
        last, before = total(start, ctp.tensor(xp, [0.5, 1], dtype=dtype))
        assert_same(last, np.array(1.5, dtype))
        assert_same(before, np.array([0, 0.5], dtype))


def test_a_running_mean_keeps_the_precision_of_its_data(xp):
    def step(state, x):
        n, mean, scaled = state
        return (n + 1, mean + (x - mean) / (n + 1), scaled / (n + 1)), x * n

    xs = ctp.tensor(xp, [1, 2, 6], dtype="float32")
    (_, mean, scaled), ys = ctp.scan(step, (0, 0.0, xs[2]), xs)
    assert_same(mean, np.float32(3))
    assert_same(scaled, np.float32(1))
    assert_same(ys, np.float32([0, 2, 12]))


def test_a_step_that_asks_for_more_precision_gets_it(xp):
    if held(xp, ["float64"]):
        xs = ctp.tensor(xp, [1, 2**-30], dtype="float32")
        last = ctp.scan(lambda s, x: (s + xp.astype(x, xp.float64), None), 0, xs)[0]
        assert_same(last, np.float64(1 + 2**-30))


def test_a_number_is_never_truncated(xp):
    x = ctp.tensor(xp, [1, 2], dtype="float32")
    assert_same(ctp.scan(lambda s, _: (0.5, None), 1, x)[0], np.float32(0.5))
    assert int(ctp.scan(lambda s, _: (7, None), True, x)[0]) == 7
    halved = ctp.while_loop(lambda s: s[0] > 0.3, lambda s: (s[0] / 2, s[1]), (1, x))[0]
    assert_same(halved, np.float32(0.25))
    with pytest.raises(ctp.DTypeError, match="made int8 into 0.5"):
        ctp.scan(lambda s, _: (0.5, None), ctp.tensor(xp, 1, dtype="int8"), x)
    with pytest.raises(ctp.DTypeError, match="does not fit"):
        ctp.scan(lambda s, _: (2**70, None), 1, x)


@pytest.mark.parametrize(
    "library, dtype", [("numpy", "uint64"), *[pytest.param("jax", "uint32", marks=needs("jax"))]]
)
def test_an_unsigned_sum_that_no_signed_dtype_holds(library, dtype):
    large = int(np.iinfo(dtype).max) - 5
    assert int(total(0, ctp.tensor(library, [large, 2], dtype=dtype))[0]) == large + 2


def test_numbers_alone_take_the_backend_of_what_the_step_makes(xp):
    x, small = ctp.tensor(xp, [1, 2], dtype="float32"), ctp.tensor(xp, 200, dtype="uint8")
    last, before = ctp.scan(lambda s, _: (s * xp.sum(x), s), 1.0, length=3)
    assert ctp.namespace(last, before) is xp
    assert_same(before, np.float32([1, 3, 9]))
    assert int(ctp.while_loop(lambda s: s < 500, lambda s: s + small, 0)) == 600


def test_starting_again_skips_no_random_numbers(xp):
    rng, plain = ctp.random.Generator(xp, 0), ctp.random.Generator("numpy", 0)
    xs = ctp.tensor(xp, [0, 0], dtype="float32")
    ys = ctp.scan(lambda s, x: ((s[0], s[0].uniform(()) + x), s[1]), (rng, 0), xs)[1]
    assert_same(ys, np.float32([0, plain.uniform(())]))
    assert rng.counter == 2
