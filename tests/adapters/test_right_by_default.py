"""Input on which a library's own function is silently wrong. ctp gives the value, or an error."""

import math
import operator
from fractions import Fraction

import numpy as np
import pytest
import scipy.signal
import scipy.special
from helpers import assert_gives, each, enable_x64, held, name_of, needs, on

import ctp
from ctp import extra, special
from ctp_conformance._compiling import really_compiled

T = 1_700_000_000
TRACING = each("jax", "torch", "mlx")


@pytest.fixture
def xp(xp):
    if name_of(xp) == "array_api_strict":
        pytest.skip("array-api-strict is left as it is")
    return xp


def moved(xp, *arrays):
    return [on(xp, x) for x in arrays]


def read(x):
    return ctp.to_array(x).tolist()


class TestLargeIntegersBesideFloats:
    @pytest.mark.parametrize(
        ("first", "second", "start"),
        [
            ("int32", "float32", 2**24),
            ("int32", "float16", 8192),
            ("int64", "float64", 2**53),
            ("int64", "float32", 2**40),
            ("uint32", "int32", 2**31 - 8),
            ("uint64", "int64", 2**62),
        ],
    )
    def test_comparisons_and_searches(self, xp, first, second, start):
        if held(xp, [first, second]) != [first, second] or not ctp.supports(
            xp, "less", dtype=first
        ):
            pytest.skip("it lacks these dtypes")
        left = np.array([0, start - 1, start, start + 1, np.iinfo(first).max], first)
        right = np.array([-1, start], second)
        (x, y), pairs = moved(xp, left, right), (left.tolist(), right.tolist())
        for name, test in [("equal", operator.eq), ("less", operator.lt), ("greater", operator.gt)]:
            expected = [[test(a, b) for b in pairs[1]] for a in pairs[0]]
            assert read(getattr(xp, name)(x[:, None], y)) == expected
            expected = [[test(b, a) for b in pairs[1]] for a in pairs[0]]
            assert read(getattr(xp, name)(y, x[:, None])) == expected
        assert read(xp.isin(x, y)) == [a in pairs[1] for a in pairs[0]]
        assert read(xp.searchsorted(y, x)) == [sum(b < a for b in pairs[1]) for a in pairs[0]]
        assert read(xp.searchsorted(x, y, side="right")) == [0, 3]

    def test_a_python_float(self, xp):
        (t,) = moved(xp, np.int32([T, T + 1, T + 2]))
        assert read(xp.less(t, T + 0.5)) == [True, False, False]
        assert read(xp.equal(float(T + 1), t)) == [False, True, False]
        assert read(xp.not_equal(t, math.nan)) == [True] * 3
        assert read(xp.searchsorted(t, T + 1.5)) == 2
        assert read(xp.subtract(t, T + 0.5)) == [-0.5, 0.5, 1.5]
        assert read(xp.remainder(t, 60.0)) == [n % 60 for n in (T, T + 1, T + 2)]
        (midnight,) = moved(xp, np.int32([19_000 * 86_400 - 1, 19_000 * 86_400]))
        assert read(xp.floor_divide(midnight, 86_400.0)) == [18_999, 19_000]

    def test_subtracting_an_array(self, xp):
        t, start = moved(xp, np.int32([T + 30, -1]), np.float32([T, 0.25]))
        assert read(xp.subtract(t, start)) == [30, -1.25]
        assert read(xp.subtract(start, t)) == [-30, 1.25]

    def test_subtracting_integers_that_no_dtype_holds(self, xp):
        if name_of(xp) != "torch" and held(xp, ["uint64"]):
            x, y = moved(xp, np.uint64([2**62 + 5]), np.int64([2**62]))
            assert read(xp.subtract(x, y)) == [5]

    def test_interp(self, xp):
        points = [T, T + 60, T + 10**8, T + 10**8 + 60]
        x, values = [T + 30, T + 10**8 + 45], np.float32([0, 6, 10, 14])
        arrays = moved(xp, np.int32(x), np.int32(points), values)
        for operands in [arrays[:2], (x, arrays[1]), (arrays[0], points), (x, points)]:
            assert read(extra.interp(*operands, arrays[2])) == [3, 13]
        assert read(extra.interp(arrays[0], [float(p) for p in points], arrays[2])) == [3, 13]
        (floats,) = moved(xp, np.float32([T]))
        assert read(extra.interp(floats, [T - 30, T + 30], arrays[2][:2])) == [3]

    @pytest.mark.parametrize(
        ("x", "points"),
        [
            (T + 30.5, np.int32([T, T + 60])),
            ([4_000_000_030], np.uint32([4e9, 4e9 + 60])),
            (1e6 + 0.03, np.float32([1e6, 1e6 + 1])),
            ([2020.001, 2020.3], np.int32([2020, 2021])),
            (np.float32([100.02]), [100.01, 100.05]),
            (np.float32([-1]), np.float32([-math.inf, 0])),
            (np.float32([5e-31]), np.float32([0, 1e-30])),
        ],
    )
    def test_interp_keeps_the_digits_of_its_operands(self, xp, x, points):
        if not ctp.supports(xp, "less", dtype=getattr(points, "dtype", "int32")):
            pytest.skip("it lacks this dtype")
        values = np.float32([0, 1e10])
        found = extra.interp(*moved(xp, x, points, values))
        assert_gives(xp, found, np.interp(x, points, values), "float32")

    def test_a_python_integer(self, xp):
        (x,) = moved(xp, np.float32([T, math.nan]))
        assert read(xp.less(x, T + 30)) == read(xp.greater(T + 30, x)) == [True, False]
        assert read(xp.not_equal(x, T + 1)) == [True, True]
        assert read(xp.subtract(x, T + 30))[0] == -30

    def test_histogram(self, xp):
        values = T + np.int32([0, 10, 20, 30, 59, 60, 61])
        (t,) = moved(xp, values)
        for options in [
            {"bins": 4},
            {"bins": 3, "range": (T, T + 60)},
            {"bins": [T + 0.5, T + 25.5, T + 60.2, T + 60.4, T + 60.6]},
            {"bins": [-1e30, T + 15, 1e20, 1e30]},
        ]:
            assert read(extra.histogram(t, **options)[0]) == read(
                np.histogram(values, **options)[0]
            )
        if held(xp, ["float64"]):
            assert read(extra.histogram(t, bins=4)[1]) == read(np.histogram(values, bins=4)[1])
        (edges,) = moved(xp, np.float32([T - 128, T, T + 128]))
        assert read(extra.histogram(t - 1, bins=edges)[0]) == [1, 6]

    @pytest.mark.parametrize(("dtype", "start"), [("int32", T), ("int64", T * 10**9)])
    def test_variances_and_softmax(self, xp, dtype, start):
        if held(xp, [dtype]):
            (t,) = moved(xp, np.array([start + 10 * i for i in range(5)], dtype))
            for function in (xp.var, extra.nanvar):
                assert read(function(t)) == pytest.approx(200)
            wanted = scipy.special.log_softmax(np.arange(0.0, 50, 10))
            assert read(special.log_softmax(t)) == pytest.approx(wanted, rel=1e-5)


class TestConversions:
    @pytest.mark.parametrize(
        ("values", "dtype"),
        [([2**40], "int32"), ([-1], "uint8"), ([1e300], "float32"), ([1e10], "int32")],
    )
    def test_a_move_that_loses_a_value(self, xp, values, dtype):
        with pytest.raises(ctp.DTypeError, match="does not fit"):
            ctp.to_backend(np.array(values), xp, dtype=dtype)

    def test_an_update_that_loses_a_value(self, xp):
        if name_of(xp) not in ("cupy", "dask"):
            x, value = moved(xp, np.uint8([0]), np.int32(300)[...])
            with pytest.raises(ctp.DTypeError, match="does not fit"):
                extra.at(x)[0].set(value)

    def test_a_move_that_only_rounds(self, xp):
        values = np.array([0.1, math.inf, math.nan, 1e-300])
        assert_gives(xp, ctp.to_backend(values, xp, dtype="float32"), [0.1, math.inf, math.nan, 0])

    def test_a_float_that_would_become_infinite(self, xp):
        for call in (
            lambda: xp.asarray([1.0, 1e300], dtype=xp.float32),
            lambda: xp.asarray(-1e300, dtype=xp.float32),
            lambda: xp.full((2,), 1e300, dtype=xp.float32),
        ):
            with pytest.raises((ctp.DTypeError, RuntimeError)):
                call()
        if ctp.dtype(xp.asarray(1.0)) == "float32":
            with pytest.raises(ctp.DTypeError, match="does not fit"):
                xp.asarray([[1e300]])

    @needs("jax")
    def test_jax_without_x64(self):
        xp = ctp.namespace("jax")
        with enable_x64(False):
            for values in ([2**40], [1e300], [1e300j], np.uint64([2**32])):
                with pytest.raises(ctp.DTypeError, match="does not fit"):
                    xp.asarray(np.array(values))
                with pytest.raises(ctp.DTypeError, match="does not fit"):
                    xp.asarray([np.array(values)])
                with pytest.raises(ctp.DTypeError, match="does not fit"):
                    xp.add(xp.asarray([1]), np.array(values))
            assert read(xp.asarray(np.array([2**31 - 1]))) == [2**31 - 1]
            unsigned, signed = moved(xp, np.uint32([4e9]), np.int32([1]))
            for call in (xp.add, xp.maximum, lambda *pair: xp.concat(pair), xp.matmul):
                with pytest.raises(ctp.DTypeError, match="uint32 and int32"):
                    call(unsigned, signed)

    def test_a_range_that_would_wrap(self, xp):
        for bounds in [(120, 135, 5), (120.0, 135.0, 5.0), (np.int64(120), 135, 5)]:
            with pytest.raises(ctp.DTypeError, match="does not fit"):
                xp.arange(*bounds, dtype=xp.int8)
        assert read(xp.arange(120, 130, 5, dtype=xp.int8)) == [120, 125]

    def test_a_list_of_integers_is_not_narrowed(self, xp):
        (x,) = moved(xp, np.uint8([200] * 3))
        assert read(extra.convolve(x, [1, 2, 1])) == [200, 600, 800, 600, 200]
        assert read(extra.einsum("i,i", x, [1, 2, 1])) == 800

    def test_pythons_float_is_double(self, xp):
        if held(xp, ["float64"]):
            assert ctp.dtype(xp.ones(5, dtype=float)) == "float64"

    def test_a_mask_is_not_dropped(self, xp):
        masked = pytest.importorskip("marray").masked_namespace(np)
        x = masked.asarray(np.float32([1, 2]), mask=[False, True])
        for call in (ctp.to_array, lambda x: ctp.to_backend(x, xp), lambda x: ctp.tensor(xp, x)):
            with pytest.raises(ctp.BackendError, match="mask"):
                call(x)

    @pytest.mark.parametrize("library", ["pandas", "polars"])
    def test_data_frames(self, xp, library):
        frame = pytest.importorskip(library).DataFrame({"a": [1, 2], "b": [0.5, 4.0]})
        for x in (ctp.to_backend(frame, xp, dtype="float32"), xp.asarray(frame)):
            assert read(x) == [[1, 0.5], [2, 4]]
        assert read(extra.interp(xp.asarray([1.5]), frame["a"], frame["b"])) == [2.25]


class TestLstsq:
    YEARS = np.arange(1990, 2020.0)

    @pytest.fixture(params=["eager", "compiled"])
    def lstsq(self, xp, request):
        if request.param == "eager":
            return extra.lstsq
        if name_of(xp) != "jax":
            pytest.skip("Only JAX has other dtypes in a trace than outside it")
        return ctp.jit(extra.lstsq)

    @pytest.mark.parametrize("repeats", [(1, 1), (1, 2), (2, 2)])
    def test_a_trend_over_years(self, xp, lstsq, repeats):
        a = np.repeat(np.stack([self.YEARS**0, self.YEARS], 1), repeats, 1).astype("float32")
        b = np.float32(3 + 0.5 * (self.YEARS - 1990))
        wanted = np.repeat(np.array([-992, 0.5]) / repeats, repeats)
        assert_gives(xp, lstsq(*moved(xp, a, b)), wanted, rtol=2e-3)

    @pytest.mark.parametrize("scale", [1e-12, 1e-5, 1e7])
    def test_columns_of_any_scale_and_the_least_norm(self, xp, lstsq, scale):
        u, v, b = np.random.default_rng(0).integers(-9, 9, (3, 20))
        a = np.stack([u, 4 * u, v * scale], 1).astype("float32")
        first, last = np.linalg.lstsq(np.stack([u, v], 1), b)[0]
        wanted = [first / 17, 4 * first / 17, last / scale]
        assert_gives(xp, lstsq(*moved(xp, a, np.float32(b))), wanted, rtol=1e-3)

    def test_dependent_columns_of_different_scales(self, xp, lstsq):
        k = np.arange(30)
        a, b = np.float32([k**0, 64 * k, 64 * k + 1]).T, np.float32(3 + 0.5 * k)
        assert_gives(xp, lstsq(*moved(xp, a, b)), np.linalg.lstsq(a, b)[0], rtol=0.01)

    def test_a_wide_matrix(self, xp, lstsq):
        a, b = np.float32([[1, 1990, 0], [1, 1991, 0]]), np.float32([3, 3.5])
        assert_gives(xp, lstsq(*moved(xp, a, b)), [-992, 0.5, 0], rtol=2e-3, atol=1e-6)

    @pytest.mark.parametrize("rank", [2, 3])
    def test_a_very_wide_matrix_with_one_large_column(self, xp, lstsq, rank):
        a = np.random.default_rng(0).normal(size=(3, 1500))
        a[:, 0] *= 1e10
        a[2] = a[2] if rank == 3 else a[0] + a[1] / 3
        b = np.array([1, 3, 2.0])
        wanted = np.linalg.lstsq(a[:rank], b[:rank], rcond=1e-14)[0]
        assert_gives(xp, lstsq(*moved(xp, np.float32(a), np.float32(b))), wanted, atol=1e-7)

    def test_large_integers_are_not_rounded(self, xp):
        a, b = moved(xp, np.float32([np.ones(30), np.arange(30)]).T, T + np.arange(30, dtype="i4"))
        if held(xp, ["float64"]):
            assert_gives(xp, extra.lstsq(a, b), [T, 1])
        else:
            with pytest.raises(ctp.DTypeError, match="would round"):
                extra.lstsq(a, b)

    def test_a_parabola_over_years(self, xp, lstsq):
        a, b = np.vander(self.YEARS, 3).astype("float32"), np.float32((self.YEARS - 2000) ** 2)
        assert_gives(xp, lstsq(*moved(xp, a, b)), [1, -4000, 4e6], rtol=0.02)

    @pytest.mark.parametrize(
        ("a", "b"),
        [
            (np.vander(YEARS[:10], 3), (YEARS[:10] - 1995) ** 2),
            ([[1e6, 1, 0, 2], [2e6, 0, 1, 1], [3e6, 1, 1, 0]], [1, 2, 5]),
            ([[1e8, 1e8], [1, 0], [0, 1]], [1e8, 3, 1]),
            ([[1e8, 1e8], *np.eye(2).tolist() * 10], [1e8, *[3, 1] * 10]),
        ],
    )
    def test_it_keeps_what_numpy_keeps(self, xp, lstsq, a, b):
        a, b = np.float32(a), np.float32(b)
        assert_gives(xp, lstsq(*moved(xp, a, b)), np.linalg.lstsq(a, b)[0], rtol=1e-3)

    def test_a_column_that_differs_from_others_only_by_rounding_is_dropped(self, xp, lstsq):
        u, v, b = np.random.default_rng(0).normal(size=(3, 40))
        a = np.stack([u, v, u / 3 + v / 7], 1)
        wanted = np.linalg.lstsq(a, b, rcond=1e-10)[0]
        assert_gives(xp, lstsq(*moved(xp, np.float32(a), np.float32(b))), wanted, rtol=1e-3)


def test_convolve_invents_no_values(xp):
    image, kernel = np.zeros((84, 84), "float32"), np.ones((17, 17), "float32")
    image[40, 40] = 1
    assert np.count_nonzero(read(extra.convolve(*moved(xp, image, kernel)))) == 17 * 17
    x = np.float32([1, 2, 3, 4])
    for kernel in np.float32([[math.nan, 1], [1, math.inf]]):
        assert_gives(xp, extra.convolve(*moved(xp, x, kernel)), np.convolve(x, kernel))


@pytest.mark.parametrize("values", [[0, -12], [0, -25], [-25, 0, -30], [0, 0, -25]])
def test_a_small_term_beside_a_dominant_one(xp, values):
    (x,) = moved(xp, np.float32(values))
    total = math.log1p(math.fsum(map(math.exp, sorted(values)[:-1])))
    assert read(special.logsumexp(x)) == pytest.approx(total, rel=1e-5, abs=0)
    assert read(special.log_softmax(x)) == pytest.approx(
        np.subtract(values, total), rel=1e-5, abs=0
    )


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_an_exact_quotient_is_exact(xp, dtype):
    x, divisor = moved(xp, 41 * np.arange(200, dtype=dtype), np.array([41], dtype))
    for other in (41, 41.0, divisor):
        assert read(xp.divide(x, other)) == list(range(200))
    assert read(xp.mean(*moved(xp, np.ones(41, dtype)))) == 1


@pytest.mark.parametrize("shapes", [((), ()), ((2,), ()), ((), (2,)), ((3, 1), (2,))])
def test_a_long_matrix_product(xp, shapes):
    n = 1_000_003
    a, b = np.full((*shapes[0], n), 0.1, "float32"), np.ones((n, *shapes[1]), "float32")
    assert_gives(xp, xp.matmul(*moved(xp, a, b)), a.astype(float) @ b, rtol=1e-4)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_values_at_the_ends_of_the_range(xp):
    def repeated(*values):
        return moved(xp, *[np.full(67, value, "float32") for value in values])

    for exponent, wanted in [(0.5, [math.inf, 0]), (-0.5, [0, math.inf])]:
        assert read(xp.pow(*moved(xp, np.float32([-math.inf, -0.0])), exponent)) == wanted
    assert_gives(xp, xp.sinh(*repeated(-89.25)), [math.sinh(-89.25)] * 67, rtol=1e-5)
    assert_gives(xp, xp.cosh(*repeated(89.25)), [math.cosh(89.25)] * 67, rtol=1e-5)
    wanted = float(Fraction(float(np.float32(2e37))) % Fraction(float(np.float32(0.003))))
    assert read(ctp.vmap(xp.remainder)(*repeated(2e37, 0.003))) == [wanted] * 67
    for diagonal in ([1e30, 1e30, 1e-30, 1e-30], [1e-30, 1e-30, 1e30, 1e30]):
        assert_gives(xp, xp.linalg.det(*moved(xp, np.diag(np.float32(diagonal)))), 1, rtol=1e-4)
    assert_gives(xp, xp.sign(*moved(xp, np.complex64([3e38 + 3e38j]))), [(1 + 1j) / 2**0.5])
    large = np.full((1000, 100), 1e36, "float32")
    assert_gives(xp, ctp.vmap(xp.mean)(*moved(xp, large[:2].repeat(9, 1))), [1e36] * 2, rtol=1e-5)
    assert_gives(xp, xp.mean(*moved(xp, large), axis=0), large[0], rtol=1e-5)


def test_large_integer_exponents(xp):
    exponents = [0, 63, 64, 70, 4100, 2**31 - 1]
    found = read(xp.pow(*moved(xp, np.int32([3]), np.int32(exponents))))
    assert [n % 2**32 for n in found] == [pow(3, n, 2**32) for n in exponents]


def test_complex_isin(xp):
    x, table = (
        np.complex64([1 + 2j, 2 + 1j, 1 + 1j, math.nan, 3]),
        np.complex64([3, 2 + 1j, 1 + 2j]),
    )
    assert read(xp.isin(*moved(xp, x, table))) == [True, True, False, False, True]


class TestBadValues:
    def test_an_index_out_of_range(self, xp):
        if name_of(xp) == "cupy":
            pytest.skip("a GPU gives NaN")
        (x,) = moved(xp, np.float32([1, 2, 3]))
        for index in moved(xp, np.int32([0, 3]), np.int32([-4]), np.uint8([200])):
            for call in (xp.take, xp.take_along_axis, lambda x, i: extra.at(x)[i].add(1)):
                with pytest.raises((IndexError, RuntimeError, ctp.Error), match="range|bounds"):
                    read(call(x, index))

    @needs("jax")
    def test_jax_checks_a_sorter_and_counts(self):
        xp = ctp.namespace("jax")
        with pytest.raises(IndexError):
            xp.searchsorted(xp.ones(3), 1.0, sorter=xp.asarray([0, 1, 7]))
        with pytest.raises(ValueError, match="negative"):
            xp.repeat(xp.ones(3), xp.asarray([1, -1, 2]))

    def test_unsorted_points(self, xp):
        if name_of(xp) == "cupy":
            pytest.skip("a GPU gives NaN")
        (x,) = moved(xp, np.float32([3, 2, 1]))
        for call in (lambda: extra.interp(x, x, x), lambda: extra.histogram(x, bins=x)[0]):
            with pytest.raises(ValueError, match="ascend"):
                read(call())

    @pytest.mark.slow_on("torch", "mlx")
    @pytest.mark.parametrize("library", TRACING)
    def test_in_a_trace_they_give_nan(self, library):
        xp = ctp.namespace(library)

        def program(operands):
            x, index = operands
            counts = extra.histogram(x, bins=x, weights=x)[0]
            return [xp.take(x, index), xp.take_along_axis(x, index), extra.interp(x, x, x), counts]

        operands = moved(xp, np.float32([3, 2, 1]), np.int32([-1, 3, -4]))
        results = really_compiled(ctp.find_backend(library), program, operands)
        for result, wanted in zip(results, [[1], [1], [], []], strict=True):
            assert [x for x in read(result) if not math.isnan(x)] == wanted

    @pytest.mark.slow_on("torch", "mlx")
    @pytest.mark.parametrize("library", TRACING)
    def test_in_a_trace_a_bad_pivot_gives_nan(self, library):
        xp = ctp.namespace(library)
        operands = moved(xp, np.float32([np.eye(2)] * 2), np.int32([[0, 1], [7, 1]]))

        def program(factors):
            return [extra.lu_solve(tuple(factors), factors[0])]

        (result,) = really_compiled(ctp.find_backend(library), program, operands)
        np.testing.assert_array_equal(read(result), [np.eye(2), np.full((2, 2), math.nan)])


@needs("jax")
def test_a_traced_python_integer_is_not_wrapped():
    import jax

    xp = ctp.namespace("jax")
    x = xp.asarray([100], dtype=xp.int8)
    for function, wanted in [(xp.maximum, 300), (xp.remainder, 100), (xp.floor_divide, 0)]:
        assert read(jax.jit(function)(x, 300)) == read(function(x, xp.asarray(300))) == [wanted]


@needs("torch")
def test_pytorchs_double_convolution_takes_a_few_copies_of_memory():
    import torch

    x, kernel = torch.ones(10**6, dtype=torch.float64), torch.ones(100, dtype=torch.float64)
    with torch.profiler.profile(profile_memory=True) as profile:
        assert extra.convolve(x, kernel)[500] == 100
    assert max(event.self_cpu_memory_usage for event in profile.events()) <= 4 * x.nbytes


@needs("torch")
def test_pytorch_traces_a_complex_sign():
    import torch

    sign = torch.compile(ctp.namespace("torch").sign, backend="eager", fullgraph=True)
    assert sign(torch.tensor([3 + 4j])).item() == pytest.approx(0.6 + 0.8j)


def test_a_difference_of_large_integers_with_a_float_at_an_end(xp):
    times = on(xp, np.int32([T, T + 1, T + 3]))
    gap, start = moved(xp, np.float32([np.nan]), np.float32([T]))
    np.testing.assert_array_equal(read(xp.diff(times, prepend=gap)), [np.nan, 1, 2])
    assert read(xp.diff(times, n=2, prepend=start, append=start)) == [1, 1, -5]
    assert read(xp.diff(start, append=times)) == [0, 1, 2]
    compiled = ctp.jit(lambda x, end: ctp.namespace(x).diff(x, prepend=end))
    if name_of(xp) == "jax":
        assert read(compiled(times, start)) == [0, 1, 2]


@needs("jax")
@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_jax_does_not_round_numpys_float64_operand(dtype):
    xp, own = ctp.namespace("jax"), np.array([1, 1, 1, 2**24, 5, 7], dtype)
    if dtype == "int32":
        own[3] += 1
    x, other = on(xp, own), np.array([1 + 1e-10, 1 - 1e-10, 1, 2**24 + 1, np.inf, np.nan])
    for name in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"):
        assert read(getattr(xp, name)(x, other)) == getattr(np, name)(own, other).tolist()
        assert read(getattr(xp, name)(other, x)) == getattr(np, name)(other, own).tolist()
    np.testing.assert_allclose(read(xp.subtract(x, other)), own - other, rtol=1e-6)
    for search in (xp.isin, xp.searchsorted):
        for operands in [(xp.sort(x), other), (np.sort(other), x)]:
            with pytest.raises(ctp.DTypeError, match="would round"):
                search(*operands)
    assert read(xp.isin(x, np.array([5.0, np.nan]))) == [False] * 4 + [True, False]


@needs("mlx")
@pytest.mark.filterwarnings("ignore:mlx has no complex128")
def test_mlx_refuses_a_transform_of_numbers_beyond_single_precision():
    xp = ctp.namespace("mlx")
    x = on(xp, np.array([[1e300, 1], [0, 1]]))
    for function in (xp.fft.rfft, xp.fft.rfftn, xp.linalg.eigvals):
        with pytest.raises(OverflowError, match="does not fit float32"):
            function(x)


def test_interp_over_a_span_that_overflows(xp):
    ends, unit, x = moved(xp, *map(np.float32, ([-3e38, 3e38], [0, 1], [0, 0.25, 1])))
    np.testing.assert_allclose(read(extra.interp(x * 3e38, ends, unit)), [0.5, 0.625, 1], 1e-6)
    np.testing.assert_allclose(read(extra.interp(x, unit, ends)), [-3e38, -1.5e38, 3e38], 1e-6)


@pytest.mark.parametrize(("dtype", "bits"), [("float32", 24), ("float64", 53)])
def test_a_large_floored_quotient_is_right_to_the_unit(xp, dtype, bits):
    if held(xp, [dtype]) != [dtype]:
        pytest.skip("it lacks this dtype")
    rng = np.random.default_rng(0)
    b = (rng.uniform(1, 2, 200) * rng.choice([-1, 1], 200)).astype(dtype)
    a = (b * 2.0 ** rng.uniform(bits - 4, bits, 200) * rng.choice([-1, 1], 200)).astype(dtype)
    exact = [Fraction(p) // Fraction(q) for p, q in zip(a.tolist(), b.tolist(), strict=True)]
    assert read(xp.floor_divide(*moved(xp, a, b))) == exact
    assert read(xp.floor_divide(on(xp, a), 3.0)) == [Fraction(p) // 3 for p in a.tolist()]
    if name_of(xp) == "jax":
        assert read(ctp.jit(xp.floor_divide)(*moved(xp, a, b))) == exact
