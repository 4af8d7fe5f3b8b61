"""`x[key] = value` under the patch, against NumPy's."""

import itertools
import math

import dask
import dask.array as da
import numpy as np
import pytest

import ctp

DATA = np.arange(24).reshape(4, 2, 3)
MASK = np.array([True, False, True, True])


@pytest.fixture(autouse=True)
def patched():
    with dask.config.set(scheduler="synchronous"), ctp.patch("dask"):
        yield


def lazy(array):
    return da.from_array(array, chunks=2)


def values_for(shape):
    """Yield distinct values in the shape, and in others that broadcast to it."""
    shapes = {shape, (1, *shape), *(shape[i:] for i in range(len(shape) + 1))}
    shapes |= {(*shape[:i], 1, *shape[i + 1 :]) for i in range(len(shape))}
    for own in sorted(shapes if shape else [()]):
        yield -1 - np.arange(math.prod(own)).reshape(own)


def check(key, lazy_key=None):
    for value, wrap in zip(values_for(DATA[key].shape), itertools.cycle([lazy, np.asarray])):
        x, expected = lazy(DATA), DATA.copy()
        x[lazy_key or key], expected[key] = wrap(value), value
        np.testing.assert_array_equal(x.compute(), expected, f"{key} {value.shape}", strict=True)


@pytest.mark.parametrize("first", [-1, None, ..., np.s_[::-1], np.s_[1::2], np.s_[3:1]], ids=str)
def test_basic_keys(first):
    for rest in itertools.product([1, None, np.s_[:], np.s_[::-1], np.s_[0:1:-1]], repeat=2):
        check((first, *rest))


@pytest.mark.parametrize("index", [MASK, np.array([3, 0]), MASK & False, np.arange(0)], ids=str)
@pytest.mark.parametrize("rest", [(), (1,), (1, np.s_[::-1]), np.s_[:, None, ::-2]], ids=str)
def test_an_index_array(index, rest):
    check((index, *rest))
    check((index, *rest), (lazy(index), *rest))


def test_an_index_array_after_an_integer():
    check(np.s_[1, 0, [2, 0]])
    check((1, 0, MASK[:3]), (1, 0, lazy(MASK[:3])))


def test_a_row_for_a_lazy_mask_computes_nothing():
    x, mask = lazy(DATA), lazy(MASK)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        x[mask, 0] = [7, 8, 9]
    assert x.compute()[:, 0].tolist() == [[7, 8, 9], [6, 7, 8], [7, 8, 9], [7, 8, 9]]


def test_an_array_with_no_elements():
    x = da.zeros((0, 2))
    x[:, :] = da.ones((0, 2))
    assert x.compute().shape == (0, 2)


def test_a_masked_value_keeps_its_mask():
    x = da.zeros((2, 2))
    x[0, ::-1] = np.ma.array([1.0, 2.0], mask=[True, False])
    x[1, None, 0] = np.ma.masked
    assert x.compute().tolist() == [[2, None], [None, 0]]


@pytest.mark.parametrize(
    ("key", "value", "error"),
    [
        (np.s_[3:1], np.ones((2, 2, 3)), ValueError),
        (np.s_[0, 0, None], np.ones((2, 3)), ValueError),
        (np.s_[0, 0], np.ones((2, 3)), ValueError),
        (np.s_[0, 0], [1, 2, math.nan], ValueError),
        (np.s_[4, ::-1], 1, IndexError),
        (np.s_[0, 0, 0, 0], 1, IndexError),
        (np.s_[[0, 4], 0], 1, IndexError),
        (np.s_[MASK[:3], 0], np.ones(3), IndexError),
        (np.s_[lazy(MASK[:3]), 0], np.ones(3), IndexError),
    ],
)
def test_a_refused_write_changes_nothing(key, value, error):
    x = lazy(DATA)
    with pytest.raises(error):
        x[key] = value
    np.testing.assert_array_equal(x.compute(), DATA)
