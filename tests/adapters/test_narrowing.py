"""A conversion that would lose a value is an error, whichever way the value comes in."""

import numpy as np
import pytest
from helpers import assert_near, each, held, mlx_is_frozen, needs, on

import ctp

T = 1_700_000_000
every_library = pytest.mark.parametrize("library", each("numpy", "torch", "jax", "mlx", "dask"))


def read(x):
    return ctp.to_array(x).tolist()


@every_library
@pytest.mark.parametrize(
    ("value", "dtype"),
    [(np.int64(2**40), "int32"), (np.float64(1e300), "float32"), (1e10, "int32"), (np.nan, "int8")],
)
def test_a_value_to_fill_with(library, value, dtype):
    xp = ctp.namespace(library)
    with pytest.raises(ctp.DTypeError, match="does not fit"):
        xp.full_like(on(xp, np.ones(2, dtype)), value)
    with pytest.raises(ctp.DTypeError, match="does not fit"):
        xp.full(2, value, dtype=getattr(xp, dtype))


@needs("jax")
@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x, n: xp.full(2, n),
        lambda xp, x, n: xp.where(x > 1, x, n),
        lambda xp, x, n: xp.maximum(x, n),
        lambda xp, x, n: xp.multiply(n, x),
        lambda xp, x, n: xp.divide(x, n),
    ],
)
def test_jax_does_not_wrap_numpys_scalar(call):
    xp = ctp.namespace("jax")
    with pytest.raises(ctp.DTypeError, match="does not fit int32"):
        call(xp, xp.asarray([1, 2]), np.int64(2**40 + 1))


@every_library
def test_bounds_that_leave_integers_alone(library):
    xp = ctp.namespace(library)
    x = on(xp, np.int32([T + 10, T + 90]))
    for bounds in [(0, np.inf), (0.0, None), (0, np.int64(2**32)), (np.float32(1), 2e9)]:
        assert read(xp.clip(x, *bounds)) == [T + 10, T + 90]


@needs("jax", "pandas")
def test_jax_does_not_round_a_list_or_a_column_before_a_search():
    import pandas as pd

    xp = ctp.namespace("jax")
    for values in ([T + 10.0], pd.Series([T + 10.0])):
        for search in (xp.isin, xp.searchsorted):
            with pytest.raises(ctp.DTypeError, match="would round"):
                search(xp.asarray([T, T + 10]), values)
    assert read(xp.isin(xp.asarray([0.1, 0.2]), [0.1])) == [True, False]


@every_library
def test_numpys_float64_scalar_is_not_rounded(library):
    xp = ctp.namespace(library)
    x, later = on(xp, np.float32([T])), np.float64(T + 30)
    assert read(xp.less(x, later)) == read(xp.not_equal(later, x)) == [True]
    assert read(xp.subtract(x, later)) == read(xp.add(-later, x)) == [-30]
    assert read(xp.less(x, np.float64("nan"))) == [False]


@every_library
def test_integers_beyond_half_precision(library):
    xp = ctp.namespace(library)
    count, share = on(xp, np.int32([100_000]), np.float16([0.001]))
    for function in (ctp.mul, ctp.mm):
        with pytest.raises(ctp.DTypeError, match="does not fit float16"):
            read(function(count, share))
    assert read(ctp.mul(count // 1000, on(xp, np.float16([0.5])))) == [50]


@needs("dask")
@pytest.mark.parametrize(
    "call",
    [
        lambda x: ctp.to_backend(x, "dask", dtype="uint8"),
        lambda x: ctp.tensor("dask", x * 1000, dtype="float16"),
        lambda x: ctp.extra.at(ctp.tensor("dask", [50], dtype="uint8"))[:].min(x),
    ],
)
def test_dask_refuses_when_it_computes(call):
    lazy = call(ctp.tensor("dask", [300]))
    with pytest.raises(ctp.DTypeError, match="does not fit"):
        lazy.compute()


@pytest.mark.parametrize("library", each("mlx", "dask"))
@pytest.mark.parametrize(
    ("value", "dtype"),
    [(np.int64(2**40), "int32"), (2**40, "int32"), (np.nan, "int32"), (1j, "float32")],
)
def test_a_write(library, value, dtype):
    if library == "mlx" and mlx_is_frozen():
        pytest.skip("MLX's classes are immutable")
    x = on(ctp.namespace(library), np.ones(2, dtype))
    with pytest.raises(ctp.DTypeError, match="does not fit"):
        x[0] = value
    assert read(x) == [1, 1]


@every_library
def test_a_masked_array(library):
    with pytest.raises(ctp.BackendError, match="mask"):
        ctp.namespace(library).asarray(np.ma.array([1, 2], mask=[0, 1]))


@every_library
def test_sums_of_integer_weights(library):
    xp = ctp.namespace(library)
    x, weights = on(xp, np.int32([0, 0, 1]), np.int32([T, T, 1]))
    if ctp.dtype(xp.asarray(0)) == "int64":
        assert read(ctp.extra.bincount(x, weights=weights)) == [2 * T, 1]
    else:
        with pytest.raises(ctp.DTypeError, match="does not fit int32"):
            ctp.extra.bincount(x, weights=weights)
    assert read(ctp.extra.bincount(x[1:], weights=weights[:2])) == [T, T]


@every_library
def test_a_frame_in_a_regression_and_integers_in_a_factorisation(library):
    pd, xp = pytest.importorskip("pandas"), ctp.namespace(library)
    if not held(xp, ["float64"]):
        pytest.skip("It is refused")
    frame, b = pd.DataFrame({"c": 1, "t": [T, T + 10, T + 20]}), on(xp, np.float32([1, 2, 3]))
    assert_near(ctp.extra.lstsq(frame, b), [1 - T / 10, 0.1])
    factors = ctp.extra.lu_factor(on(xp, np.int32([[1, T], [1, T + 100]])))
    assert_near(ctp.extra.lu_solve(factors, b[:2])[1], 0.01)


@needs("jax")
@pytest.mark.parametrize(
    ("x", "points"),
    [([T * 1000 + 30], [0, T * 1000, T * 1000 + 60]), ([0, T + 30.5], [1, T, T + 60])],
)
def test_jax_refuses_places_that_it_cannot_tell_apart(x, points):
    with pytest.raises(ctp.DTypeError, match="would round"):
        ctp.extra.interp(x, points, ctp.tensor("jax", [0.0, 0.0, 6.0]))


@every_library
def test_an_unsigned_row_number_does_not_count_from_the_end(library):
    matrix = ctp.sparse.asmatrix(np.eye(3, dtype="float32"), library)
    with pytest.raises(IndexError):
        read(matrix.take_rows(np.uint32([2**32 - 1])).values)
