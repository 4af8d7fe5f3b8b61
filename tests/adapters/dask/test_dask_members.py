"""Where Dask's own members and functions are wrong. None of these needs `ctp.patch`."""

import dask
import dask.array as da
import numpy as np
import pytest

import ctp

xp = ctp.namespace("dask")


@pytest.fixture(autouse=True)
def synchronous():
    with dask.config.set(scheduler="synchronous"):
        yield


def read(x):
    return x.compute().tolist()


def test_a_backward_slice_from_before_the_start():
    assert read(xp.arange(7)[-9::-1]) == []


def test_a_backward_slice_across_an_empty_chunk():
    assert read(da.from_array(np.arange(3), chunks=((2, 0, 1),))[::-1]) == [2, 1, 0]


def test_a_write_to_a_backward_slice_after_an_integer():
    x = xp.zeros((1, 2, 2))
    x[0, ::-1] = [[1, 2], [3, 4]]
    assert read(x) == [[[3, 4], [1, 2]]]


def test_an_integer_and_an_index_array_on_each_side_of_a_slice():
    assert xp.zeros((1, 3, 2))[0, :, [0, 1]].shape == (2, 3)


def test_an_operator_on_one_row_among_empty_chunks():
    assert read(da.from_array(np.ones((1, 2)), chunks=((0, 1, 0), 2)) + 1) == [[2, 2]]


def test_an_operator_on_unknown_sizes():
    x = xp.arange(6, chunks=3)
    try:
        values = read(x[x < 4] + x[x > 1])
    except ValueError:
        return
    assert values == [2, 4, 6, 8]


def test_the_matmul_operator_with_an_inner_size_of_one():
    with pytest.raises(ValueError):
        read(xp.ones((2, 1)) @ xp.ones((3, 2), chunks=1))


def test_a_lazy_index_out_of_bounds():
    with pytest.raises(IndexError):
        read(xp.arange(6, chunks=2)[xp.asarray([0, 6])])


def test_the_methods_of_the_array():
    x = da.from_array(np.full((400_000, 2), 0.1, np.float32), name=False)
    assert read(x.mean(0)) == pytest.approx([0.1, 0.1], rel=1e-5)


@pytest.mark.parametrize(
    ("dtype", "size"), [("float32", 1e30), ("float64", 1e300), (complex, 1e300j)]
)
def test_the_product_of_a_chunk_overflows(dtype, size):
    x = xp.asarray([1 / size, size, -size, 1 / size], dtype=dtype, chunks=((1, 2, 1),))
    assert read(xp.prod(x)) == read(x.prod()) == pytest.approx(-1)


def test_a_power_that_is_taken_for_a_square_root():
    x = xp.asarray([-np.inf, -0.0], dtype=xp.float32)
    with np.errstate(invalid="ignore"):
        for result in (x**0.5, xp.pow(x, 0.5)):
            assert result.compute().tobytes() == np.float32([np.inf, 0]).tobytes()


def test_values_that_a_lazy_mask_leaves_over():
    x = xp.zeros((4, 2), chunks=2)
    with pytest.raises(ValueError, match="do not fit"):
        x[xp.arange(4, chunks=2) > 1, :] = np.ones((3, 2))
        read(x)


def test_index_arrays_beside_new_axes_or_of_a_higher_rank():
    values = np.arange(24).reshape(2, 3, 4)
    x = xp.asarray(values, chunks=2)
    for key in [(0, None, [0, 1]), (None, [1], None), (..., [0, 3], None), (0, ..., None, [2])]:
        assert (x[key].shape, read(x[key])) == (values[key].shape, values[key].tolist())
    assert read(x[np.ones((2, 1), int)]) == values[np.ones((2, 1), int)].tolist()


def test_what_was_right_stays():
    x = xp.arange(4.0, chunks=2)
    x[:2] = pytest.importorskip("pandas").Series([8, 9])
    assert read(x) == [8, 9, 2, 3]
    # A data frame's partitions must match the chunks, empty ones too.
    assert (da.from_array(np.ones(3), chunks=((2, 0, 1),)) * 2).chunks == ((2, 0, 1),)


@pytest.mark.parametrize(
    "call",
    [
        lambda r: r @ np.ones(2),
        lambda r: np.ones(1) @ r,
        lambda r: r.dot(np.ones(2)),
        lambda r: r.dot(2),
        lambda r: np.float64(2) * r,
        lambda r: np.ones(2) + r,
        lambda r: np.maximum(r, 0),
        lambda r: r.clip(0, r),
        lambda r: r.cumsum(0),
        lambda r: r.cumprod(axis=0, dtype="float32"),
        lambda r: r.cumsum(axis=None),
    ],
)
def test_one_row_among_empty_chunks(call):
    x = da.from_array(np.arange(12.0).reshape(6, 2), chunks=2)
    found, wanted = call(x[x[:, 0] == 4].compute_chunk_sizes()), call(np.array([[4.0, 5]]))
    np.testing.assert_array_equal(found.compute(), wanted, strict=True)


def test_running_totals_pass_empty_chunks_and_keep_their_precision():
    x = da.from_array(np.array([1.0, 2, 0, 0, 3, 0]), chunks=2)
    assert x[x > 0].cumsum(0).compute().tolist() == [1, 3, 6]
    assert x[x > 0].cumprod(0).compute().tolist() == [1, 2, 6]
    assert da.full(3_000_000, 0.1, dtype="f4").cumsum(0)[-1].compute() == pytest.approx(3e5)


def test_a_product_does_not_broadcast_its_inner_axis():
    x = da.ones((2, 3), chunks=1)
    for call in (lambda: x @ np.ones(1), lambda: np.ones(1) @ x, lambda: x.dot(da.ones(1))):
        with pytest.raises(ValueError, match="Cannot"):
            call()


def test_a_moment_far_from_zero_and_a_choice_among_empty_chunks():
    values = np.float32(17e8 + np.array([0, 128, 512]))
    moment = da.from_array(values, chunks=2).moment(2).compute()
    assert moment.dtype == np.float32 and moment == pytest.approx(np.float64(values).var())
    assert read(da.from_array(np.array([0]), chunks=((0, 1, 0),)).choose([7, 8])) == [7]
