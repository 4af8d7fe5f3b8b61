"""What stays wrong on Dask. Each test asserts the right value, and is a strict failure."""

import dask
import dask.array as da
import numpy as np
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


@known_difference("Unpatched, `arange(7)[-9::-1]`", "7 elements", "none")
def test_a_backward_slice_from_before_the_start():
    assert read(xp.arange(7)[-9::-1]) == []


@known_difference("Unpatched, `x[::-1]` of 3 elements in chunks (2, 0, 1)", "none", "all 3")
def test_a_backward_slice_across_an_empty_chunk():
    assert read(da.from_array(np.arange(3), chunks=((2, 0, 1),))[::-1]) == [2, 1, 0]


@known_difference(
    "Unpatched, `x[0, ::-1] = [[1, 2], [3, 4]]`", "`[[2, 1], [4, 3]]`", "`[[3, 4], [1, 2]]`"
)
def test_a_write_to_a_backward_slice_after_an_integer():
    x = xp.zeros((1, 2, 2))
    x[0, ::-1] = [[1, 2], [3, 4]]
    assert read(x) == [[[3, 4], [1, 2]]]


@known_difference("`x[0, :, [0, 1]]` of shape (1, 3, 2)", "shape (3, 2)", "(2, 3), as on NumPy")
def test_an_integer_and_an_index_array_on_each_side_of_a_slice():
    with ctp.patch("dask"):
        assert xp.zeros((1, 3, 2))[0, :, [0, 1]].shape == (2, 3)


@known_difference("Unpatched, `x + 1` of one row in chunks (0, 1, 0)", "three rows", "one")
def test_an_operator_on_one_row_among_empty_chunks():
    assert read(da.from_array(np.ones((1, 2)), chunks=((0, 1, 0), 2)) + 1) == [[2, 2]]


@known_difference(
    "Unpatched, `x[x < 4] + x[x > 1]` of `arange(6)` in chunks of 3",
    "six values",
    "`[2, 4, 6, 8]` or an error",
)
def test_an_operator_on_unknown_sizes():
    x = xp.arange(6, chunks=3)
    try:
        values = read(x[x < 4] + x[x > 1])
    except ValueError:
        return
    assert values == [2, 4, 6, 8]


@known_difference("Unpatched, `a @ b` of shapes (2, 1) and (3, 2)", "a matrix", "an error")
def test_the_matmul_operator_with_an_inner_size_of_one():
    with pytest.raises(ValueError):
        read(xp.ones((2, 1)) @ xp.ones((3, 2), chunks=1))


@known_difference("`x[i]` with a lazy `i` that is out of bounds", "a value", "an error")
def test_a_lazy_index_out_of_bounds():
    with ctp.patch("dask"), pytest.raises(IndexError):
        read(xp.arange(6, chunks=2)[xp.asarray([0, 6])])


@known_difference("The method `x.mean(0)` of 400,000 float32 rows of 0.1", "0.05% off", "0.1")
def test_the_methods_of_the_array():
    x = da.from_array(np.full((400_000, 2), 0.1, np.float32), name=False)
    assert read(x.mean(0)) == pytest.approx([0.1, 0.1], rel=1e-5)


@known_difference("`prod` of float32 `[1e-30, 1e30, 1e30, 1e-30]` in chunks (1, 2, 1)", "inf", "1")
def test_the_product_of_a_chunk_overflows():
    x = xp.asarray([1e-30, 1e30, 1e30, 1e-30], dtype=xp.float32, chunks=((1, 2, 1),))
    with np.errstate(over="ignore"):
        assert read(xp.prod(x)) == pytest.approx(1)


@known_difference(
    "`take` with lazy indices, at 10 times the chunks of 128 MiB",
    "about 70 times the tasks",
    "about 10 times",
)
@pytest.mark.filterwarnings("ignore:Increasing number of chunks")
def test_take_between_chunks_too_large_to_join():
    def tasks(count):
        indices = xp.zeros(count * 2**24, dtype=xp.int64, chunks=2**24)
        return len(xp.take(xp.ones(count * 2**24, chunks=2**24), indices).dask)

    assert tasks(100) <= 13 * tasks(10)


@known_difference("`pow(x, 0.5)` of `[-inf, -0.]`, as on NumPy", "`[NaN, -0.]`", "`[inf, 0.]`")
def test_a_power_that_is_taken_for_a_square_root():
    x = xp.asarray([-np.inf, -0.0], dtype=xp.float32)
    with np.errstate(invalid="ignore"):
        for result in (x**0.5, xp.pow(x, 0.5)):
            assert result.compute().tobytes() == np.float32([np.inf, 0]).tobytes()
