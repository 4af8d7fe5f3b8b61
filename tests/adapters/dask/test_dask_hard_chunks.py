"""Empty chunks, unknown sizes, and results that Dask would make the input itself."""

import operator

import dask
import dask.array as da
import numpy as np
import pytest

import ctp

xp = ctp.namespace("dask")
DATA = np.arange(12.0).reshape(6, 2)
ROW = np.array([[3.0, 4.0]])


@pytest.fixture(autouse=True)
def synchronous():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_equal(x, expected):
    declared = [n if n == n else m for n, m in zip(x.shape, np.shape(expected), strict=True)]
    assert tuple(declared) == np.shape(expected)
    np.testing.assert_allclose(x.compute(), expected, 1e-12, strict=True)


def filtered(data, sizes):
    """Return `data` as a filter leaves it: in chunks of these unknown sizes along axis 0."""
    mask = np.concatenate([np.arange(len(data) + 1) < n for n in sizes])
    padded = np.zeros((len(mask), *data.shape[1:]), data.dtype)
    padded[mask] = data
    side = len(data) + 1
    return da.from_array(padded, chunks=side)[da.from_array(mask, chunks=side)]


def sized(data, sizes):
    return filtered(data, sizes).compute_chunk_sizes()


@pytest.mark.parametrize("sizes", [(4, 0, 2), (0, 6, 0), (0, 0, 1, 5), (3, 3, 0)])
def test_reversing_across_empty_chunks(sizes):
    x = sized(DATA, sizes)
    assert_equal(xp.flip(x), DATA[::-1, ::-1])
    assert_equal(xp.flip(m=x, axis=0), DATA[::-1])
    assert_equal(ctp.slice(x, [slice(4, None, -2), ("all",)]), DATA[4::-2])


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x: xp.add(x, xp.ones((1, 2))),
        lambda xp, x: xp.multiply(xp.ones((5, 2)), x),
        lambda xp, x: xp.less(x, np.ones(2)),
        lambda xp, x: xp.subtract(x, xp.mean(x, axis=0)),
        lambda xp, x: xp.where(xp.ones(2) > 0, x, 0.0),
        lambda xp, x: xp.clip(xp.ones((1, 2)), min=x),
        lambda xp, x: xp.stack([x, xp.ones((1, 2))]),
        lambda xp, x: xp.concat([x, xp.ones((1, 3))], axis=1),
        lambda xp, x: xp.diff(x, prepend=xp.ones((1, 1))),
        lambda xp, x: xp.squeeze(x, axis=0),
        lambda xp, x: xp.isin(x, 3.0),
        lambda xp, x: xp.meshgrid(x[:, 0], xp.ones(2))[0],
        lambda xp, x: xp.linalg.diagonal(x),
        lambda xp, x: xp.linalg.outer(x[:, 0], xp.ones(2)),
        lambda xp, x: xp.fft.fftshift(x),
        # Operators are right on one layout, so these results must keep it.
        lambda xp, x: x * xp.exp(x) + xp.add(x, x) + xp.cumulative_sum(x, axis=1),
        lambda xp, x: x[:, 0] / xp.sum(x, axis=1),
    ],
)
def test_one_row_among_empty_chunks(call):
    assert_equal(call(xp, sized(ROW, (0, 1, 0))), call(np, ROW))


def test_generics_on_one_row_among_empty_chunks():
    x = sized(ROW, (0, 1, 0))
    assert_equal(ctp.add(x, xp.ones((1, 2))), ROW + 1)
    assert_equal(ctp.mul(xp.ones((3, 1)), x), np.ones((3, 1)) * ROW)


PAIRED = [
    lambda xp, a, b: xp.add(a, b),
    lambda xp, a, b: xp.maximum(a[:, :1], b),
    lambda xp, a, b: xp.hypot(a[:, 0], b.T),
    lambda xp, a, b: xp.where(a > 4, 0.0, b),
    lambda xp, a, b: xp.clip(a, max=b),
    lambda xp, a, b: xp.vecdot(a, b),
    lambda xp, a, b: xp.vecdot(a, b, axis=-2),
    lambda xp, a, b: xp.matmul(a.T, b),
    lambda xp, a, b: xp.matmul(a[:, None, :], b[:, :, None]),
    lambda xp, a, b: xp.tensordot(a, b),
    lambda xp, a, b: xp.repeat(a, xp.astype(b[:, 0], xp.int64), axis=0),
    lambda xp, a, b: xp.take_along_axis(a, xp.astype(b % 4 // 2, xp.int64), axis=1),
    lambda xp, a, b: xp.linalg.solve(a[:, 1:, None], b[:, None, :]),
    lambda xp, a, b: xp.linalg.cross(a[:, [0, 1, 1]], b[:, [1, 0, 0]]),
]


@pytest.mark.parametrize("call", PAIRED)
@pytest.mark.parametrize(
    ("left", "right"),
    [((3, 1), (1, 3)), ((2, 2), (4,)), ((4,), (1, 1, 1, 1)), ((1, 1), (2,)), ((1, 1), (1, 0))],
)
def test_unknown_sizes_that_differ_give_no_wrong_answer(call, left, right):
    a, b = DATA[: sum(left)], DATA[::-1][: sum(right)]
    try:
        actual = call(xp, filtered(a, left), filtered(b, right)).compute()
    except ValueError:
        return
    np.testing.assert_allclose(actual, call(np, a, b), strict=True)


@pytest.mark.parametrize("call", PAIRED[:-1])
@pytest.mark.parametrize("sizes", [(6,), (1, 0, 5)])
def test_arrays_from_one_mask_combine(call, sizes):
    a, b = filtered(DATA, sizes), filtered(DATA[::-1], sizes)
    assert_equal(call(xp, a, b), call(np, DATA, DATA[::-1]))


@pytest.mark.parametrize("call", PAIRED[:-1])
def test_an_unknown_size_beside_a_known_one(call):
    a, b = filtered(DATA, (6,)), da.from_array(DATA[::-1], chunks=2)
    assert_equal(call(xp, a, b), call(np, DATA, DATA[::-1]))


def test_an_unknown_size_of_one_broadcasts():
    assert_equal(xp.add(filtered(ROW, (1,)), filtered(DATA, (2, 4))), ROW + DATA)
    assert_equal(xp.add(filtered(DATA, (6,)), filtered(ROW, (1,))), ROW + DATA)


def test_generics_refuse_unknown_sizes_that_differ():
    a, b = filtered(DATA[:4], (3, 1)), filtered(DATA[:4], (1, 3))
    with pytest.raises(ctp.ShapeError, match="compute_chunk_sizes"):
        ctp.add(a, b).compute()


@pytest.mark.parametrize(
    "call",
    [
        lambda x: ctp.slice(x, [("all",), ("range", 0, 9, 1)]),
        lambda x: ctp.transpose(x, (0, 1)),
        lambda x: ctp.reshape(x, x.shape),
        lambda x: ctp.as_dtype(x, x.dtype),
        lambda x: xp.flip(x, axis=()),
        lambda x: xp.squeeze(x, axis=()),
        lambda x: xp.expand_dims(x, axis=()),
        lambda x: xp.permute_dims(x, (0, 1)),
        lambda x: xp.moveaxis(x, 0, 0),
        lambda x: xp.broadcast_to(x, x.shape),
        lambda x: xp.broadcast_arrays(x, x)[1],
        lambda x: xp.where(True, x, x),
        lambda x: xp.max(x, axis=()),
        lambda x: xp.repeat(x, 1, 0),
        lambda x: xp.roll(x, 0, 0),
        lambda x: xp.diff(x, 0),
        lambda x: xp.concat([x], 0),
        lambda x: xp.reshape(x, x.shape, merge_chunks=False),
        lambda x: xp.fft.fftshift(x, axes=()),
        lambda x: xp.fft.fftn(x, axes=()),
    ],
)
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_assigning_to_a_result_leaves_the_input_alone(call, dtype):
    x = xp.asarray(DATA, dtype=dtype)
    call(x)[0] = -1
    assert_equal(x, DATA.astype(dtype))


def test_copy_false_still_gives_the_array_itself():
    x = sized(ROW, (0, 1, 0))
    assert xp.asarray(x, copy=False) is xp.astype(x, x.dtype, copy=False) is x


BOUNDS = (None, -9, -8, -7, -1, 0, 3, 7, 9)


@pytest.mark.parametrize("chunks", [(7,), (2, 0, 4, 1, 0)])
@pytest.mark.parametrize("step", [-9, -2, -1, 2])
def test_slice_bounds(chunks, step):
    data = np.arange(7)
    x = da.from_array(data, chunks=(chunks,))
    keys = [slice(start, stop, step) for start in BOUNDS for stop in BOUNDS]
    results = [ctp.slice(x, [key]) for key in keys]
    with ctp.patch("dask"):
        results += [x[key] for key in keys]
    for key, result, values in zip(keys * 2, results, dask.compute(*results), strict=True):
        assert (result.shape, values.tolist()) == (data[key].shape, data[key].tolist()), key


@pytest.mark.parametrize(
    "key",
    [
        np.s_[-9::-1],
        np.s_[..., -3::-1],
        np.s_[None, ::-2, None, -3::-1],
        np.s_[[4, 0], -3::-1],
        np.s_[::-1, 0],
        np.s_[DATA[:, 0] > 3, ::-1],
    ],
)
def test_indexing_under_the_patch(key):
    x, expected = sized(DATA, (4, 0, 2)), DATA.copy()
    with ctp.patch("dask"):
        assert_equal(x[key], DATA[key])
        x[key] = expected[key] = -1
    assert_equal(x, expected)


@pytest.mark.parametrize("index", [[True, False], [1, 0, 1]], ids=str)
def test_a_lazy_index_beside_one_row_among_empty_chunks(index):
    with ctp.patch("dask"):
        assert_equal(sized(ROW, (0, 1, 0))[:, xp.asarray(index)], ROW[:, index])
        assert_equal(sized(ROW, (0, 1, 0)).T[xp.asarray(index)], ROW.T[index])


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "mod", "pow", "lt", "eq"])
def test_operators_under_the_patch(name):
    apply = getattr(operator, name)
    with ctp.patch("dask"):
        x = sized(ROW, (0, 1, 0))
        assert_equal(apply(x, xp.ones((1, 2))), apply(ROW, 1.0))
        assert_equal(apply(2.0, x), apply(2.0, ROW))
        with pytest.raises(ctp.ShapeError):
            apply(filtered(DATA[1:5], (3, 1)), filtered(DATA[1:5], (1, 3))).compute()


def test_matmul_under_the_patch():
    x = xp.asarray([[100, 100]], dtype=xp.int8, chunks=1)
    with ctp.patch("dask"):
        assert_equal(x @ x.T, np.int8([[20000 % 256]]))
        with pytest.raises(ValueError):
            x @ x


@pytest.mark.filterwarnings("ignore:Increasing number of chunks")
@pytest.mark.parametrize("rows", [10, 100_000])
def test_the_tasks_of_take_grow_as_the_chunks_do(rows):
    def tasks(count):
        indices = xp.zeros(count * rows, dtype=xp.int64, chunks=rows)
        return len(xp.take(xp.ones(count * rows, chunks=rows), indices).dask)

    assert tasks(100) <= 13 * tasks(10)


def test_take_between_many_chunks():
    data, indices = np.arange(600.0).reshape(2, 300), np.arange(-128, 128, dtype=np.int8)[::-1]
    result = xp.take(da.from_array(data, chunks=(1, 17)), da.from_array(indices, chunks=19), axis=1)
    assert result.chunksize == (1, 19)
    assert_equal(result, data[:, indices])


def test_the_power_zero_of_a_matrix_of_unknown_size():
    x = da.from_array(DATA, chunks=2)
    with pytest.raises(ctp.ShapeError, match="compute_chunk_sizes"):
        xp.linalg.matrix_power(x[x[:, 0] < 3], 0)
