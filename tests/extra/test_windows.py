"""`sliding_windows`, against NumPy's."""

import numpy as np
import pytest
from helpers import assert_gives, assert_near, needs
from numpy.lib.stride_tricks import sliding_window_view

import ctp
from ctp.extra import sliding_windows

X = np.arange(210, dtype="float32").reshape(5, 6, 7)


def test_along_one_axis_or_several(xp):
    x = ctp.tensor(xp, X)
    assert_gives(xp, sliding_windows(x, 3), sliding_window_view(X, 3, -1))
    assert_gives(xp, sliding_windows(x, 5, axis=0, step=10**12), sliding_window_view(X, 5, 0))
    assert_gives(xp, sliding_windows(x, (2, 3)), sliding_window_view(X, (2, 3), (1, 2)))
    found = sliding_windows(xp.flip(x)[:, 1:, :], (3, 2), axis=(2, 0), step=(2, 3))
    assert_gives(xp, found, sliding_window_view(np.flip(X)[:, 1:], (3, 2), (2, 0))[::3, :, ::2])


@pytest.mark.parametrize(
    ("size", "options"), [(8, {}), (0, {}), (2, {"step": 0}), ((2, 2), {"axis": (0, 1, 2)})]
)
def test_bad_sizes_are_refused(xp, size, options):
    with pytest.raises(ValueError, match="size|step"):
        sliding_windows(ctp.tensor(xp, X), size, **options)


def test_on_numpy_it_is_a_view_that_cannot_be_written():
    windows = sliding_windows(X, 2)
    assert np.shares_memory(windows, X) and not windows.flags.writeable


@needs("dask")
def test_windows_cross_chunks():
    xp = ctp.namespace("dask")
    found = sliding_windows(xp.arange(50, chunks=3), 7, step=4)
    assert found.npartitions > 1
    assert_gives(xp, found, sliding_window_view(np.arange(50), 7)[::4])


@pytest.mark.parametrize(
    "library", [pytest.param(n, marks=needs(n)) for n in ("jax", "torch", "mlx")]
)
def test_derivatives_add_up_over_windows(library):
    xp = ctp.namespace(library)
    slopes = ctp.vmap(ctp.grad(lambda x: xp.sum(sliding_windows(x, 3))))(xp.ones((2, 5)))
    assert_near(slopes, [[1, 2, 3, 2, 1]] * 2)
