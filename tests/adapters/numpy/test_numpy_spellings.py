"""NumPy's corrections hold however a call is spelt. Warnings are errors here."""

import cmath
import math

import numpy as np
import pytest
from helpers import numpy_dtype

import ctp

xp = ctp.namespace("numpy")
ROWS = 1_000_000
TENTH = float(np.float32(0.1))


class Subclass(np.ndarray):
    pass


@pytest.fixture(scope="module")
def tenths():
    return np.full((ROWS, 2), 0.1, "float32")


@pytest.mark.parametrize(
    "call, expected",
    [
        (lambda x: xp.sum(x, 0, out=np.empty(2, "float32")), ROWS * TENTH),
        (lambda x: xp.sum(x, axis=0, where=x > 0, initial=1), ROWS * TENTH + 1),
        (lambda x: xp.sum(x.astype("float64"), axis=0, dtype=xp.float32), ROWS * TENTH),
        (lambda x: xp.sum(x.view(Subclass), axis=0), ROWS * TENTH),
        (lambda x: xp.mean(x, 0), TENTH),
        (lambda x: xp.mean(x, 0, "float32", np.empty(2, "float32")), TENTH),
        (lambda x: xp.mean(x, axis=0, where=x > 0), TENTH),
        (lambda x: xp.mean(x.view(Subclass), axis=0), TENTH),
        (lambda x: xp.std(x, axis=0, dtype=xp.float32) + 1, 1),
        (lambda x: xp.std(x, axis=0, where=x > 0) + 1, 1),
        (lambda x: xp.var(x.view(Subclass), axis=0, out=np.empty(2, "float32")) + 1, 1),
        (lambda x: xp.cumulative_sum(x, axis=0, out=np.empty_like(x))[-1], ROWS * TENTH),
        (lambda x: xp.cumulative_sum(x.astype(float), axis=0, dtype=xp.float32)[-1], ROWS * TENTH),
        (lambda x: xp.vecdot(x, np.ones((ROWS, 1), "int8"), axis=-2), ROWS * TENTH),
        (lambda x: xp.vecdot(x, x, axis=-2, out=np.empty(2, "float32")), ROWS * TENTH**2),
        (lambda x: xp.linalg.vector_norm(x.view(Subclass), axis=0), math.sqrt(ROWS) * TENTH),
    ],
)
def test_long_columns(tenths, call, expected):
    result = call(tenths)
    assert (result.dtype, result.shape) == (np.float32, (2,))
    np.testing.assert_allclose(result, expected, rtol=1e-5)


def test_a_sum_of_integers_in_single_precision():
    ones = np.broadcast_to(np.uint8(1), (20_000_000, 2))
    assert xp.sum(ones, axis=0, dtype=xp.float32).tolist() == [2e7, 2e7]


@pytest.mark.parametrize("options", [{}, {"dtype": "float64"}, {"where": True}])
def test_no_degrees_of_freedom(options):
    for x in ([1.0, 2, 4], np.array([1, 2, 4]), np.float32([1, 2, 4]).view(Subclass)):
        assert math.isnan(xp.var(x, correction=3, **options))
        assert math.isnan(xp.std(x, correction=3.5, **options))


@pytest.mark.parametrize("dtype, size", [("float32", 1e36), ("float64", 1e306)])
def test_intermediates_do_not_overflow(dtype, size):
    x = np.tile([size, 3 * size], 500).astype(dtype)
    for spelt in (x, x.view(Subclass), list(x)):
        found = [xp.mean(spelt), xp.std(spelt), xp.linalg.vector_norm(spelt, ord=3)]
        np.testing.assert_allclose(
            np.array(found, float) / size, [2, 1, 14000 ** (1 / 3)], rtol=1e-5
        )
    assert xp.std(x, dtype=dtype, out=np.empty((), dtype)) == pytest.approx(size)


def test_results_keep_numpys_types():
    x = np.arange(6.0).reshape(2, 3)
    for function in (xp.sum, xp.mean, xp.std, xp.var, xp.linalg.vector_norm):
        assert type(function(x)) is np.float64
        assert type(function(x.astype("float16"))) is np.float16
        assert type(function(x.view(Subclass), axis=0)) is Subclass
    masked = np.ma.masked_array(np.float32([1, 3, 99] * 200), [0, 0, 1] * 200)
    assert (xp.mean(masked), xp.var(masked), xp.sum(masked)) == (2, 1, 800)
    assert xp.mean(np.array([1, 3], "timedelta64[s]")) == np.timedelta64(2, "s")
    assert xp.mean(x, dtype=int) == 2
    with pytest.raises(ValueError, match="shape"):
        xp.mean(x, out=np.empty(3))


def test_complex_corrections_hold_with_out_and_for_python_data():
    z, out = np.complex64([2e-9 + 1e-9j]), np.empty(1, "complex64")
    assert xp.log1p(z, out=out) is out
    for result in (out[0], xp.log1p(complex(z[0])), xp.log1p(z.tolist())[0]):
        assert cmath.isclose(result, z[0], rel_tol=1e-6)
    assert xp.tanh(np.complex64([complex(math.inf, 2)]), out).tobytes() == np.complex64(1).tobytes()


def test_clip_of_bfloat16():
    x = np.array([0, 2, 9], numpy_dtype("bfloat16"))
    for result in (xp.clip(x, 1.0, 3.0), xp.clip(x, x[:1] + 1, 3), xp.clip(x, 1, 3, out=x.copy())):
        assert (result.dtype, result.tolist()) == (x.dtype, [1, 2, 3])


def test_where_refuses_an_integer_that_it_would_wrap():
    x = np.int8([1, 0])
    with pytest.raises(OverflowError, match="300"):
        xp.where(x > 0, x, 300)
    assert xp.where(x)[0].tolist() == [0]
