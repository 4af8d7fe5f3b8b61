"""NumPy's fast paths."""

import numpy as np
import pytest
from helpers import assert_same

import ctp


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("shape, axis", [((5000,), 0), ((700, 9), 0), ((9, 700), -1), ((20,), 0)])
def test_numpys_quick_sort_is_stable_bit_for_bit(shape, axis, dtype, descending):
    values = (
        np.random.default_rng(0)
        .choice([-0.0, 0.0, 1.0, -1.0, np.nan, -np.nan, np.inf], shape)
        .astype(dtype)
    )
    flip = (lambda x: np.flip(x, axis)) if descending else (lambda x: x)
    expected = flip(np.sort(flip(values), axis, kind="stable"))
    result = ctp.namespace("numpy").sort(values, axis=axis, descending=descending)
    assert result.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("shape", [(257, 2), (1347, 10), (8191, 3), (70_001, 2), (300, 257)])
def test_column_sums_count_every_row_once(shape, dtype):
    # Small integers, so that every order of adding is exact.
    values = np.random.default_rng(0).integers(-9, 9, shape)
    x, xp = values.astype(dtype), ctp.namespace("numpy")
    x.flags.writeable = False
    for axis, keepdims in [(0, False), (-2, True)]:
        expected = values.sum(axis, keepdims=keepdims).astype(dtype)
        assert_same(xp.sum(x, axis=axis, keepdims=keepdims), expected)
        assert_same(xp.sum(x.T, axis=axis + 1, keepdims=keepdims), expected.T)


def test_numpys_own_spellings_still_work():
    xp, x = ctp.namespace("numpy"), np.arange(6.0).reshape(2, 3)
    out = np.empty(3)
    assert xp.sum(x, 0, out=out) is out
    assert xp.sum([1, 2]) == 3
    assert xp.clip(x[0], 0, 1, out=out).tolist() == [0, 1, 1]
    assert xp.reshape(x, 6, order="F").tolist() == [0, 3, 1, 4, 2, 5]
    assert xp.mean(x, 1).tolist() == [1, 4]
    assert xp.tanh(0.0) == 0
    assert xp.asarray(["a"], order="C").dtype == "U1"
    assert xp.add.reduce(x[0]) == 3
    assert xp.finfo(np.float32).tiny == 2**-126


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_the_sign_of_a_subnormal_complex_number(dtype):
    info = np.finfo(dtype)
    z = np.array([complex(info.smallest_subnormal, -info.smallest_subnormal)], dtype)
    np.testing.assert_allclose(ctp.namespace(z).sign(z), (1 - 1j) / 2**0.5, rtol=2 * info.eps)
