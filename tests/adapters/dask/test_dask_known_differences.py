"""What stays wrong on Dask. Each test asserts the right value, and is a strict failure."""

import dask
import pytest
from helpers import known_difference

import ctp

xp = ctp.namespace("dask")


@pytest.fixture(autouse=True)
def synchronous():
    with dask.config.set(scheduler="synchronous"):
        yield


def read(x):
    return x.compute().tolist()


@known_difference("`x[0][0] = 1`, a write through a slice", "`x` unchanged", "a changed `x`")
def test_a_write_through_a_slice():
    x = xp.zeros((2, 2))
    with ctp.patch("dask"):
        x[0][0] = 1
    assert read(x) == [[1, 0], [0, 0]]
