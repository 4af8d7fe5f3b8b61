"""Creation, lazy sources, known faults, and what the namespace keeps of Dask's own."""

import math
import pickle

import array_api_extra as xpx
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import ctp

xp = ctp.namespace("dask")
DATA = np.arange(24.0).reshape(6, 4)


def refuse(*args, **kwargs):
    raise AssertionError("Something was computed.")


@pytest.fixture(autouse=True)
def nothing_computes_unasked():
    with dask.config.set(scheduler=refuse):
        yield


def read(x):
    return x.compute(scheduler="synchronous")


def assert_equal(x, expected):
    np.testing.assert_array_equal(read(x), expected, strict=True)


@pytest.mark.parametrize("chunks", ["auto", 3])
@pytest.mark.parametrize(
    ("name", "args", "kwargs"),
    [
        ("arange", (10,), {}),
        ("arange", (7, -9, -3), {"dtype": np.int8}),
        ("arange", (0.5, 2.05, 0.1), {"dtype": np.float32}),
        ("arange", (5, 2), {}),
        ("linspace", (0.1, 0.7, 11), {}),
        ("linspace", (0, 1j, 7), {"endpoint": False}),
        ("linspace", (2, 3, 1), {}),
        ("linspace", (2, 3, 0), {"dtype": np.float32}),
        ("eye", (4, 7), {"k": 2}),
        ("eye", (7, 2), {"k": -3, "dtype": np.bool}),
        ("eye", (0, 3), {}),
        ("full", ((4, 5), True), {}),
        ("full", (4, 2**64 - 1), {"dtype": np.uint64}),
        ("ones", ((0, 10**6, 10**6),), {}),
        ("zeros", ((),), {"dtype": np.int8}),
        ("asarray", ([[1, 2], [3, 4]],), {}),
    ],
)
def test_creation(name, args, kwargs, chunks):
    x = getattr(xp, name)(*args, **kwargs, chunks=chunks)
    expected = getattr(np, name)(*args, **kwargs)
    assert (x.shape, x.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(read(x), expected, 1e-6, strict=True)


def test_linspace_ends_exactly():
    assert read(xp.linspace(0.1, 0.7, 1000, chunks=7))[[0, -1]].tolist() == [0.1, 0.7]


@pytest.mark.parametrize("bounds", [(2**53 + 1, 2**53 + 4), (-(2**63), 2**63 - 1, 2**62)])
def test_arange_of_large_integers(bounds):
    assert read(xp.arange(*bounds, chunks=2)).tolist() == list(range(*bounds))


@pytest.mark.parametrize(
    "make",
    [
        lambda: xp.full((3,), 300, dtype=xp.uint8),
        lambda: xp.full_like(xp.ones(3, dtype=xp.uint8), -1),
        lambda: xp.asarray([300], dtype=xp.uint8),
        lambda: xp.arange(300, dtype=xp.uint8),
    ],
)
def test_an_integer_that_does_not_fit_is_refused_at_once(make):
    with pytest.raises(OverflowError):
        make()


@pytest.mark.parametrize(
    "call",
    [
        lambda x: xp.matmul(x[:, :1], x),
        lambda x: xp.linalg.matmul(x, x[:1]),
        lambda x: xp.tensordot(x[:, :1], x, axes=1),
        lambda x: xp.vecdot(x[:, :1], x),
        lambda x: xp.linalg.inv(x),
        lambda x: xp.linalg.solve(x[:4], x[:1]),
        lambda x: xp.linalg.qr(x, mode="full"),
        lambda x: xp.reshape(x, (5, 5)),
        lambda x: xp.reshape(x[x > 1], (2, -1)),
        lambda x: xp.repeat(x, xp.arange(3), axis=0),
        lambda x: xp.take_along_axis(x, xp.zeros((5, 1), dtype=xp.int64)),
        lambda x: xp.max(x[:0], axis=0),
        lambda x: xp.fft.fft(x, norm="sideways"),
        lambda x: xp.zeros(3, device="cuda"),
        lambda x: xp.asarray(DATA, copy=False),
    ],
)
def test_bad_arguments_are_refused_at_once(call):
    with pytest.raises(ValueError):
        call(xp.asarray(DATA, chunks=2))


@pytest.mark.parametrize("chunks", [2, -1])
@pytest.mark.parametrize("index", [np.int64(6), np.int64(-7), np.uint64(2**64 - 1)])
@pytest.mark.parametrize("function", [xp.take, xp.take_along_axis])
def test_an_index_out_of_bounds_is_an_error(function, index, chunks):
    result = function(xp.arange(6, chunks=chunks), xp.asarray([index]), axis=0)
    with pytest.raises(IndexError):
        read(result)


@pytest.mark.parametrize("name", ["eigvals", "eigh", "svdvals", "pinv", "matrix_rank"])
@pytest.mark.parametrize("rows", [2, 12])
def test_a_matrix_with_a_nan_is_an_error(name, rows):
    data = np.ones((2 if name.startswith("eig") else rows, 2))
    data[0, 1] = np.nan
    result = getattr(xp.linalg, name)(xp.asarray(data, chunks=(4, 1)))
    with pytest.raises(np.linalg.LinAlgError):
        dask.compute(result, scheduler="synchronous")


@pytest.mark.parametrize("chunks", [-1, (3_000_000, 2)])
@pytest.mark.slow
def test_float32_stays_accurate_along_20_million_rows(chunks):
    rows, low, high = 20_000_000, float(np.float32(0.1)), float(np.float32(0.7))
    x = da.from_array(
        np.tile(np.float32([[low, low], [high, high]]), (rows // 2, 1)), chunks, False
    )
    mean, deviation = (low + high) / 2, (high - low) / 2
    for result, expected in [
        (xp.sum(x, axis=0), rows * mean),
        (xp.mean(x, axis=0), mean),
        (xp.var(x, axis=0), deviation**2),
        (xp.cumulative_sum(x, axis=0)[-1], rows * mean),
        (xp.linalg.vector_norm(x, axis=0), math.sqrt(rows * (mean**2 + deviation**2))),
    ]:
        np.testing.assert_allclose(read(result), np.float32([expected] * 2), 1e-5, strict=True)


def test_a_product_with_constant_chunks_is_as_accurate_as_numpys():
    x = xp.full(2_000_000, 0.1, dtype=xp.float32)
    assert read(xp.matmul(x, xp.ones_like(x))) == pytest.approx(200_000, rel=1e-3)


def test_narrow_dtypes_do_not_overflow():
    assert_equal(xp.mean(xp.ones(100_000, dtype=np.float16, chunks=70_000)), np.float16(1))
    assert_equal(xp.cumulative_sum(xp.asarray([200, 100], dtype=xp.uint8)), np.uint64([200, 300]))


def test_dtype_functions_read_no_values():
    x = xp.ones(3, dtype=xp.float32)
    assert xp.can_cast(x, xp.float64)
    assert xp.result_type(x, xp.asarray(1.0)) == np.float64
    assert type(xp.finfo(x).eps) is float
    assert xp.iinfo(xp.arange(3)).bits == 64


def test_the_only_device_is_the_cpu():
    assert xp.__array_namespace_info__().devices() == ("cpu",)
    assert ctp.device(xp.ones(1, device="cpu")) == "cpu"


def test_unknown_sizes_are_none():
    x = xp.asarray(DATA, chunks=2)
    assert (ctp.shape(x), ctp.size(x)) == ((6, 4), 24)
    rows = x[x[:, 0] > 5]
    assert (ctp.shape(rows), ctp.size(rows), ctp.rank(rows)) == ((None, 4), None, 2)
    assert ctp.shape(xp.unique_values(x)) == (None,)


def test_the_default_limit():
    assert xp.sort(xp.zeros(2**26, chunks=2**24)).npartitions == 1
    assert xp.sort(xp.zeros(2**27, chunks=2**24)).npartitions > 1
    with pytest.raises(ctp.ShapeError, match=r"the limit is 512\.00 MiB"):
        xp.fft.fft(xp.zeros(2**27, chunks=2**24))


class Stored:
    """Reads on demand, as a data set of h5py does."""

    shape, dtype, ndim = DATA.shape, DATA.dtype, DATA.ndim

    def __init__(self):
        self.reads = []

    def __getitem__(self, index):
        self.reads.append(index)
        return DATA[index]

    def __array__(self, dtype=None, copy=None):
        return np.array(self[...], dtype)


def test_a_stored_array_is_read_only_when_computing():
    source = Stored()
    x = xp.asarray(source, dtype=xp.float32, chunks=(2, 4))
    assert not source.reads
    assert_equal(x, DATA.astype("float32"))
    assert len(source.reads) == 3


def test_a_memory_map_is_not_loaded_unless_copied(tmp_path):
    mapped = np.memmap(tmp_path / "data", "float64", "w+", shape=3)
    view, copy = xp.asarray(mapped), xp.asarray(mapped, copy=True)
    mapped[:] = 1
    assert_equal(view, np.ones(3))
    assert_equal(copy, np.zeros(3))


def test_a_dask_data_frame_is_not_loaded():
    x = xp.asarray(dd.from_pandas(pd.DataFrame(DATA), npartitions=3))
    assert ctp.shape(x) == (None, 4)
    assert_equal(xp.mean(x, axis=0), DATA.mean(axis=0))


def test_lazy_values_inside_arguments_stay_lazy():
    total = xp.sum(xp.asarray(DATA))
    assert_equal(xp.asarray([[total, 1], [2, total]]), np.array([[276.0, 1], [2, 276]]))
    assert_equal(xp.full((2,), total), np.full(2, 276.0))


@pytest.mark.parametrize("convert", [xp.asarray, xp.from_dlpack])
def test_data_in_memory_is_copied(convert):
    source = DATA.copy()
    x = convert(source[::-1])
    source[:] = 0
    assert_equal(x, DATA[::-1])


def test_swapped_bytes_are_put_in_order():
    assert_equal(xp.asarray(DATA.astype(DATA.dtype.newbyteorder())), DATA)


def test_a_series_is_read_by_position():
    assert_equal(xp.asarray(pd.Series([1.0, 2.0], index=[5, 0])), np.array([1.0, 2.0]))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: xp.reshape(x, x.shape, copy=True),
        lambda x: xp.roll(x, 0, axis=0),
        lambda x: xp.tile(x, (1, 1)),
        lambda x: xp.concat([x]),
        lambda x: xp.clip(x),
    ],
)
def test_assigning_to_a_result_leaves_the_input_alone(call):
    x = xp.asarray(DATA)
    call(x)[0] = -1
    assert_equal(x, DATA)


def test_a_permutation_is_lazy_and_equals_numpys():
    with dask.config.set({"array.chunk-size": "1 KiB"}):
        order = ctp.random.Generator("dask", 3).permutation(1000)
    assert_equal(order, ctp.random.Generator("numpy", 3).permutation(1000))


@pytest.mark.parametrize("module", ["", "linalg", "fft"])
def test_every_name_of_dask_is_there(module):
    ours, native = (getattr(m, module) if module else m for m in (xp, da))
    assert [name for name in dir(native) if name[0] != "_" and not hasattr(ours, name)] == []
    assert xp.map_blocks is da.map_blocks


def test_dasks_own_arguments_still_work():
    x = xp.asarray(DATA, chunks=2)
    assert_equal(xp.sum(x, axis=0, split_every=2), DATA.sum(axis=0))
    assert_equal(xp.var(x, ddof=1), DATA.var(ddof=1))
    assert_equal(xp.take(x, [2, 0], 1), DATA[:, [2, 0]])
    assert_equal(xp.linalg.cholesky(4 * xp.eye(2), lower=True), 2 * np.eye(2))
    assert xp.ones((2,), name="mine").name == "mine"


def test_masked_chunks_and_other_dtypes_are_left_to_dask():
    x = xp.asarray(DATA, chunks=2)
    assert read(xp.var(da.ma.masked_array(x, x > 5))) == pytest.approx(np.var(np.arange(6)))
    assert_equal(xp.sort(xp.asarray(["b", "a"], chunks=1)), np.array(["a", "b"]))


def test_functions_pickle():
    for function in (xp.sum, xp.sort, xp.finfo, xp.linalg.pinv, xp.fft.fft):
        assert pickle.loads(pickle.dumps(function)).__name__ == function.__name__


def test_patch_adds_the_missing_members_and_takes_them_away():
    x, before = xp.asarray(DATA, chunks=2), dict(vars(da.Array))
    with ctp.patch("dask"):
        assert x.__array_namespace__() is xp
        assert x.to_device(x.device).device == "cpu"
        assert_equal(xp.from_dlpack(x).mT, DATA.T)
        with pytest.raises(BufferError):
            x.__dlpack__(copy=False)
        with dask.config.set(scheduler="synchronous"):
            np.testing.assert_array_equal(np.from_dlpack(x), DATA)
        assert ctp.supports("dask", "dlpack")
    assert vars(da.Array) == before
    assert not ctp.supports("dask", "dlpack")


def test_array_api_extra_works():
    x = xp.asarray(DATA, chunks=2)
    assert_equal(xpx.at(x, 0).set(1.0, copy=True, xp=xp), np.vstack([np.ones(4), DATA[1:]]))
    assert_equal(xpx.pad(x, 1, xp=xp), np.pad(DATA, 1))
    assert_equal(xpx.kron(x, x[:2], xp=xp), np.kron(DATA, DATA[:2]))
    assert_equal(xpx.nunique(x % 5, xp=xp), np.int64(5))
    assert_equal(xpx.create_diagonal(x[0], xp=xp), np.diag(DATA[0]))
    assert_equal(xpx.one_hot(xp.arange(3), 3, xp=xp), np.eye(3))
    assert_equal(xpx.lazy_apply(np.sort, -x, as_numpy=True, xp=xp), np.sort(-DATA))
    result = xpx.apply_where(x > 0, x, lambda x: 1 / x, fill_value=0.0, xp=xp)
    assert_equal(result, np.divide(1, DATA, out=np.zeros((6, 4)), where=DATA > 0))
