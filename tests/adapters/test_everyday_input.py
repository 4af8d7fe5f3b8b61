"""Timestamps, data frames and tall matrices, in functions that would round or drop a part."""

import numpy as np
import pytest
from helpers import assert_near, each, needs, on

import ctp
from ctp import extra

pandas, polars = pytest.importorskip("pandas"), pytest.importorskip("polars")

T = 1_700_000_000
TIMES = np.int32([T + 1, T + 50, T + 118, T + 177])
every_library = pytest.mark.parametrize("library", each("numpy", "torch", "jax", "mlx", "dask"))
every_frame = pytest.mark.parametrize("frames", [pandas, polars], ids=["pandas", "polars"])


def eager_and_traced(library, function, *arrays):
    """JAX has other dtypes in a trace than outside it."""
    arrays = [on(ctp.namespace(library), x) for x in arrays]
    return [function(*arrays), *([ctp.jit(function)(*arrays)] if library == "jax" else [])]


@every_library
def test_pinv_has_the_standards_tolerance(library):
    xp, a = ctp.namespace(library), np.random.default_rng(0).normal(size=(10_000, 2)) * [1, 200]
    inverse = ctp.to_array(xp.linalg.pinv(on(xp, np.float32(a))))
    np.testing.assert_allclose(inverse @ a, np.eye(2), atol=1e-3)


@every_library
@pytest.mark.parametrize("shape", ["steep", "wide"])
def test_lstsq_keeps_singular_values_that_run_on_into_the_rounding(library, shape):
    noise = np.random.default_rng(0)
    if shape == "steep":
        a = np.vander(np.linspace(0, 1, 40), 12).astype("float32")
    else:
        a = np.float32(noise.normal(size=(20, 1500)) * np.logspace(0, 8, 20)[:, None])
    b = np.float32(noise.normal(size=len(a)))
    found = ctp.to_array(extra.lstsq(*on(ctp.namespace(library), a, b)))
    wanted = np.linalg.lstsq(a, b)[0]
    np.testing.assert_allclose(found, wanted, atol=1e-4 * abs(wanted).max())


@every_library
@pytest.mark.parametrize(
    "kernel",
    [[0.1, -0.1], np.float32([1, -3, 3, -1]), np.float16([1, -1]), np.complex64([1j, -1j])],
    ids=["list", "float32", "float16", "complex64"],
)
def test_timestamps_in_a_convolution(library, kernel):
    xp, wanted = ctp.namespace(library), np.convolve(np.float64(TIMES), kernel, "valid")
    taps = kernel if isinstance(kernel, list) else on(xp, kernel)
    if library == "mlx" and np.iscomplexobj(kernel):  # It has no complex128.
        with pytest.raises(ctp.DTypeError, match="would round"):
            extra.convolve(on(xp, TIMES), taps)
        return
    for result in eager_and_traced(library, lambda x: extra.convolve(x, taps, mode="valid"), TIMES):
        assert_near(result, wanted)
    if taps is not kernel:
        for column in (TIMES.tolist(), pandas.Series(TIMES)):
            assert_near(extra.convolve(column, taps, mode="valid"), wanted)


@every_library
@every_frame
def test_a_frame_with_a_column_of_timestamps_and_one_of_floats(library, frames):
    xp = ctp.namespace(library)
    frame = frames.DataFrame({"one": np.ones(4), "time": TIMES})
    b, point = on(xp, np.float32(TIMES - T), np.int32([[1, T]]))
    for call, wanted in (
        (lambda: extra.lstsq(frame, b), [-T, 1]),
        (lambda: extra.cdist(point, frame), [TIMES - T]),
    ):
        if library == "jax":
            with pytest.raises(ctp.DTypeError, match="would round"):
                call()
        else:
            np.testing.assert_allclose(ctp.to_array(call()), wanted, rtol=1e-5)


@every_library
@pytest.mark.parametrize("name", ["remainder", "floor_divide"])
def test_neither_operand_of_a_remainder_is_rounded(library, name):
    function, oracle = getattr(ctp.namespace(library), name), getattr(np, name)
    for x, period in ((TIMES, 59.94), (np.arange(9, dtype="int32"), 0.1)):
        for result in eager_and_traced(library, lambda x, p=period: function(x, p), x):
            np.testing.assert_allclose(ctp.to_array(result), oracle(x, period), rtol=1e-6)
    for result in eager_and_traced(library, lambda x: function(T + 30, x), np.float32([60])):
        np.testing.assert_allclose(ctp.to_array(result), oracle(T + 30, [60.0]), rtol=1e-7)


@every_library
@pytest.mark.parametrize("bounds", [(0.5, None), (None, 1.5), (300, None), (np.float32([0.5]), 9)])
def test_clip_refuses_a_bound_that_integers_cannot_take(library, bounds):
    xp = ctp.namespace(library)
    bounds = [on(xp, bound) if isinstance(bound, np.ndarray) else bound for bound in bounds]
    with pytest.raises(ctp.DTypeError, match="does not fit"):
        ctp.evaluate(xp.clip(on(xp, np.uint8([0, 1, 2])), *bounds))


@every_library
def test_integers_have_no_negative_powers(library):
    xp = ctp.namespace(library)
    assert ctp.to_array(xp.pow(on(xp, np.int32([3])), np.int64(2))) == 9
    with pytest.raises(ValueError, match="negative"):
        ctp.evaluate(xp.pow(*on(xp, np.int32([2, 3]), np.int32([1, -2]))))


@every_library
@every_frame
@pytest.mark.parametrize("values", [[T * 1000], [1.0, np.nan]])
def test_a_column_is_not_wrapped(library, frames, values):
    xp = ctp.namespace(library)
    with pytest.raises(ctp.DTypeError, match="does not fit"):
        xp.asarray(frames.Series(values), dtype=xp.int32)


@pytest.mark.parametrize("library", each("numpy", "dask"))
@every_frame
@pytest.mark.parametrize("name", ["sum", "prod", "mean", "std", "max", "min", "argmax", "argmin"])
def test_a_frame_is_reduced_as_an_array_is(library, frames, name):
    function, values = getattr(ctp.namespace(library), name), np.array([3, np.nan, 8])
    for given in (frames.Series(values), frames.DataFrame({"a": values, "b": values})):
        np.testing.assert_equal(ctp.to_array(function(given)), getattr(np, name)(np.asarray(given)))


@needs("torch")
def test_pytorch_does_not_leave_a_sum_to_pandas():
    with pytest.raises((AttributeError, TypeError)):
        ctp.namespace("torch").sum(pandas.Series([3, np.nan]))


@every_library
def test_a_long_contraction(library):
    xp = ctp.namespace(library)
    x = on(xp, np.full((1_500_000, 2), 0.1, "float32"))
    assert_near(xp.tensordot(x, x, axes=([0], [0])), np.full((2, 2), 15_000), rtol=1e-4)


@every_library
@pytest.mark.parametrize(
    ("first", "second", "axes"),
    [
        ((200, 2, 300), (3, 300, 200), ([0, -1], [2, 1])),
        ((200, 300), (200, 300), 2),
        ((2, 3, 60_000), (60_000,), 1),
    ],
)
def test_a_long_contraction_keeps_the_order_of_its_axes(library, first, second, axes):
    xp, noise = ctp.namespace(library), np.random.default_rng(0)
    a, b = (noise.normal(size=shape).astype("float32") for shape in (first, second))
    result = xp.tensordot(*on(xp, a, b), axes=axes)
    wanted = np.tensordot(np.float64(a), np.float64(b), axes)
    assert result.dtype == xp.float32 and result.shape == wanted.shape
    np.testing.assert_allclose(ctp.to_array(result), wanted, atol=1e-2)


@every_library
def test_a_long_row_of_a_sparse_matrix(library):
    xp, n = ctp.namespace(library), 500_000
    entries = on(xp, np.full(n, 0.1, "float32"), np.zeros(n, "int32"), np.arange(n, dtype="int32"))
    product = ctp.sparse.Matrix(*entries, shape=(1, n)) @ xp.ones(n, dtype=xp.float32)
    assert product.dtype == xp.float32
    assert_near(product, [n / 10])


@every_library
def test_a_long_product_in_half_precision(library):
    xp, x = ctp.namespace(library), np.full(3000, 1.001, "float16")
    last = ctp.to_array(xp.cumulative_prod(on(xp, x)))[-1]
    total = ctp.to_array(xp.prod(on(xp, np.stack([x, x], 1)), axis=0))[0]
    for result in (last, total):
        assert result.dtype == np.float16
        assert result == pytest.approx(float(x[0]) ** 3000, rel=1e-3)


@every_library
def test_the_edges_of_a_histogram_give_its_counts(library):
    x = on(ctp.namespace(library), TIMES)
    counts, edges = extra.histogram(x, bins=3)
    wanted = np.histogram(TIMES, 3)[0].tolist()
    assert ctp.to_array(counts).tolist() == wanted
    assert ctp.to_array(extra.histogram(x, bins=edges)[0]).tolist() == wanted


@needs("jax")
@pytest.mark.parametrize(
    "call",
    [
        lambda xp: xp.max(np.array([T * 1000])),
        lambda xp: xp.sort(np.array([1e300])),
        lambda xp: xp.concat([np.array([T * 1000]), np.array([1])]),
        lambda xp: xp.add(np.array([T * 1000]), np.array([1])),
        lambda xp: xp.asarray(range(T * 1000, T * 1000 + 2)),
        lambda xp: xp.vecdot(*on(xp, np.uint32([3e9]), np.int32([1]))),
        lambda xp: xp.linalg.outer(*on(xp, np.uint32([3e9]), np.int32([1]))),
        lambda xp: ctp.jit(lambda t: extra.interp([0.0, T + 30.5], t, [0.0, 1, 2, 3]))(
            on(xp, TIMES)
        ),
    ],
)
def test_jax_refuses_host_data_that_it_would_change(call):
    with pytest.raises(ctp.DTypeError, match="does not fit|would round|holds both"):
        call(ctp.namespace("jax"))


@needs("jax")
def test_jax_takes_host_data_that_it_can_hold():
    xp = ctp.namespace("jax")
    assert xp.max(np.array([T])) == T and xp.var(np.array([0.1, 0.3])) == pytest.approx(0.01)
    with np.errstate(over="ignore"):
        assert xp.greater(np.array([1e300]), 1)
    for name in ("diff", "var", "argsort", "argmax"):
        for values in (np.float64(TIMES), T * np.int64(1000) + [9, 1, 5]):
            assert_near(getattr(xp, name)(values), getattr(np, name)(values))
    with pytest.raises(IndexError):
        xp.take(xp.arange(3), 5)


@every_library
def test_the_exponential_of_a_stiff_matrix(library):
    rates = np.float32([[-1e6, 1e6], [1, -1]])
    for result in eager_and_traced(library, extra.expm, rates):
        assert_near(result, [[1e-6, 1 - 1e-6]] * 2, atol=0)


@every_library
def test_creation_from_numpys_scalars_and_arrays_of_rank_0(library):
    xp = ctp.namespace(library)
    assert ctp.to_array(xp.arange(np.uint8(3), 0, -1)).tolist() == [3, 2, 1]
    assert xp.isdtype(xp.arange(xp.max(on(xp, np.int32([3])))).dtype, "integral")
    start, stop, small = on(xp, np.int32(T), np.int32(T + 100), np.zeros(1, "uint8"))
    start, stop = xp.asarray(start), xp.asarray(stop)
    spaced = xp.linspace(start, stop, 3, dtype=xp.int32)
    assert ctp.to_array(spaced).tolist() == [T, T + 50, T + 100]
    for call in (
        lambda: xp.full_like(small, start),
        lambda: xp.full((1,), start, dtype=xp.uint8),
        lambda: xp.asarray(list(np.array([100, 300])), dtype=xp.uint8),
    ):
        with pytest.raises((OverflowError, ctp.DTypeError)):
            ctp.evaluate(call())


@needs("torch")
def test_pytorchs_own_transformations_pass_the_checks():
    import torch

    xp, x, i = ctp.namespace("torch"), torch.ones(3), torch.tensor([1, 2, 3])
    slope = torch.func.grad(lambda v: (xp.subtract(v, i) + ctp.add(v, i) + xp.pow(i, i) * v).sum())
    assert slope(x).tolist() == [3, 6, 29]

    def calls(v):
        scaled = xp.multiply(xp.divide(v, np.sqrt(64)), np.float32(2))
        return xp.tensordot(scaled, xp.where(v > 0, v, -1e30), axes=1)

    compiled = torch.compile(calls, fullgraph=True, backend="eager")
    assert compiled(torch.ones(70_000)) == 17_500
