"""Input on which bare PyTorch is silently wrong, or refuses what the standard allows."""

import math
import operator
import warnings

import numpy as np
import pytest

import ctp

torch = pytest.importorskip("torch")
xp = ctp.namespace(torch.empty(0))

PAIRS = [("uint16", "int16"), ("uint16", "int8"), ("uint32", "int32"), ("int64", "uint32")]
INDEX_DTYPES = [f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)]


def tensor(values, dtype="float32"):
    return torch.tensor(values, dtype=getattr(torch, dtype))


def long(value, dtype="float32"):
    """Return enough elements to reach both the vectorised loop of a kernel and its remainder."""
    return tensor([value] * 67, dtype)


def close(actual, expected, rtol=1e-5):
    assert tuple(actual.shape) == np.shape(expected)
    np.testing.assert_allclose(actual.tolist(), expected, rtol=rtol)


def compiled(function, **options):
    def call(*args):
        with warnings.catch_warnings():  # PyTorch warns about itself as its compiler loads.
            warnings.simplefilter("ignore", DeprecationWarning)
            torch.compiler.reset()
            return torch.compile(
                lambda *a: function(*a), fullgraph=True, backend="eager", **options
            )(*args)

    return call


def mapped(function):
    return lambda *args: torch.vmap(function)(*(x[None] for x in args))[0]


every_mode = pytest.mark.parametrize(
    "mode", [pytest.param(lambda function: function, id="eager"), compiled, mapped]
)


class TestPromotion:
    @pytest.mark.parametrize("a", INDEX_DTYPES)
    @pytest.mark.parametrize("b", ["uint16", "uint32", "uint64"])
    def test_result_type_and_can_cast(self, a, b):
        first, second = getattr(torch, a), getattr(torch, b)
        assert xp.can_cast(first, second) == np.can_cast(a, b)
        assert xp.can_cast(second, first) == np.can_cast(b, a)
        if np.result_type(a, b).kind == "f":
            with pytest.raises(RuntimeError):
                xp.result_type(first, second)
        else:
            expected = getattr(torch, np.result_type(a, b).name)
            assert xp.result_type(first, second) is xp.result_type(second, 1, first) is expected

    @pytest.mark.parametrize(("a", "b"), PAIRS)
    def test_every_function_that_promotes(self, a, b):
        x, y = np.array([1, 9, np.iinfo(a).max // 4], a), np.array([2, 3, 3], b)
        names = "add subtract multiply floor_divide remainder maximum less equal bitwise_xor "
        names += "bitwise_right_shift matmul vecdot linalg.outer linalg.cross isin searchsorted"
        for call in [
            *(lambda m, x, y, n=n: operator.attrgetter(n)(m)(x, y) for n in names.split()),
            lambda m, x, y: m.tensordot(x, y, axes=1),
            lambda m, x, y: m.concat([x, y]),
            lambda m, x, y: m.concat([x, y], axis=None),
            lambda m, x, y: m.stack([x, y], axis=1),
            lambda m, x, y: m.diff(x, prepend=y),
            lambda m, x, y: m.where(x == 9, x, y),
            lambda m, x, y: m.add(x, y[0]),
        ]:
            actual = call(xp, torch.from_numpy(x), torch.from_numpy(y)).numpy()
            np.testing.assert_array_equal(actual, call(np, x, y), strict=True)

    @every_mode
    def test_it_traces(self, mode):
        result = mode(lambda x, y: xp.concat([xp.add(x, y), x, xp.stack([x, y])[1]]))(
            tensor([65535], "uint16"), tensor([-1], "int16")
        )
        assert (result.dtype, result.tolist()) == (torch.int32, [65534, 65535, -1])

    def test_searches_do_not_round_integers(self):
        for size in (3, 40):
            table = torch.arange(size, dtype=torch.float16) + 8192
            assert xp.isin(tensor([8193, 8192], "int32"), table).tolist() == [False, True]
        assert xp.searchsorted(tensor([2**24]), tensor([2**24 + 1], "int32")).tolist() == [1]
        assert xp.searchsorted(tensor([1, 2]), tensor(1 + 1e-9, "float64")).item() == 1

    @pytest.mark.parametrize("name", ["sum", "prod", "cumulative_sum", "cumulative_prod"])
    def test_totals_of_uint64(self, name):
        x = np.array([2**63, 1], "uint64")
        for options in ({}, {"axis": 0}):
            actual = getattr(xp, name)(torch.from_numpy(x), **options).numpy()
            np.testing.assert_array_equal(actual, getattr(np, name)(x, **options), strict=True)
        result = getattr(xp, name)(tensor([200], "uint8"), dtype=torch.uint32)
        assert (result.dtype, result.item()) == (torch.uint32, 200)


class TestPythonIntegers:
    @pytest.mark.parametrize(
        ("dtype", "value"), [("int8", 300), ("uint8", -1), ("int64", 2**63), ("float32", 2**70)]
    )
    def test_comparisons_are_exact(self, dtype, value):
        x = tensor([100], dtype)
        for name, compare in [("less", operator.lt), ("not_equal", operator.ne)]:
            out = torch.empty(0, dtype=torch.bool)
            assert getattr(xp, name)(x, value, out=out) is out
            assert out.tolist() == [compare(100, value)]
            assert getattr(xp, name)(value, x).tolist() == [compare(value, 100)]
        assert xp.isin(x, value).tolist() == [False]
        assert xp.isin(value, x, invert=True).item() is True

    @every_mode
    def test_a_comparison_traces(self, mode):
        assert mode(lambda x: xp.less(x, 300))(tensor([100], "int8")).tolist() == [True]

    def test_an_integer_that_the_compiler_holds_as_a_symbol(self):
        less = compiled(xp.less, dynamic=True)
        assert [less(tensor([100], "int8"), n).item() for n in (50, 300)] == [False, True]

    @pytest.mark.parametrize(
        "call",
        [
            lambda x: xp.add(x, 300),
            lambda x: xp.maximum(-1, x),
            lambda x: xp.remainder(x, 257),
            lambda x: xp.bitwise_left_shift(x, 257),
            lambda x: xp.divide(x, 300, rounding_mode="floor"),
            lambda x: xp.where(x > 9, x, -1),
            lambda x: xp.clip(x, None, -1),
            lambda x: xp.arange(250, 260, dtype=x.dtype),
        ],
    )
    def test_what_would_wrap_is_refused(self, call):
        with pytest.raises(OverflowError):
            call(tensor([5], "uint8"))

    def test_what_has_a_right_answer_is_not_refused(self):
        x = tensor([6], "uint8")
        close(xp.divide(x, 300), [0.02])
        close(xp.divide(-3, x), [-0.5])
        assert xp.bitwise_and(x, ~3).tolist() == [4]
        assert xp.logical_and(x, 256).tolist() == [True]
        assert xp.clip(x, -1, 300).tolist() == [6]
        assert xp.arange(254, 256, dtype=x.dtype).tolist() == [254, 255]


class TestIndices:
    @pytest.mark.parametrize("dtype", INDEX_DTYPES)
    def test_every_dtype(self, dtype):
        x, index = torch.arange(300.0), 127 if "u" in dtype else -1
        assert xp.take(x, tensor([index], dtype)).tolist() == [index % 300]
        assert xp.repeat(x[:2], tensor([127, 127], dtype)).shape == (254,)
        assert xp.searchsorted(tensor([5, 1]), 3, sorter=tensor([1, 0], dtype)).item() == 1

    @pytest.mark.parametrize("dtype", ["uint16", "uint32", "uint64"])
    def test_wide_unsigned_elements(self, dtype):
        top, index = np.iinfo(dtype).max, tensor([-1], "int64")
        x = tensor([1, top], dtype)
        assert xp.take(x, index).tolist() == xp.take_along_axis(x, index).tolist() == [top]
        assert xp.repeat(x, tensor([0, 2], "int64")).tolist() == [top, top]

    @pytest.mark.parametrize("name", ["take", "take_along_axis"])
    def test_a_huge_index_does_not_count_from_the_end(self, name):
        with pytest.raises((IndexError, RuntimeError)):
            getattr(xp, name)(torch.arange(4), tensor([2**64 - 1], "uint64"))


class TestShapes:
    @pytest.mark.parametrize("name", ["count_nonzero", "sum", "prod", "mean"])
    def test_no_axes(self, name):
        x = np.float32([[0, 2, 3]])
        close(getattr(xp, name)(torch.from_numpy(x), axis=()), getattr(np, name)(x, axis=()))

    @pytest.mark.parametrize("name", ["sum", "prod", "mean"])
    def test_pytorchs_keywords(self, name):
        x, function = torch.ones(2, 3), getattr(xp, name)
        assert function(x, dim=()).shape == (2, 3)
        assert function(x, dim=0, keepdims=True).shape == (1, 3)
        assert function(x, dim=1, keepdim=True).shape == (2, 1)

    @pytest.mark.parametrize("name", ["fft", "rfft", "irfft", "hfft", "ihfft", "rfftn", "ifftn"])
    def test_transforms_of_an_empty_batch(self, name):
        options = {"axes": (1,)} if name.endswith("n") else {}
        x = torch.zeros(0, 4, requires_grad=True)
        result = getattr(xp.fft, name)(x, **options)
        expected = getattr(np.fft, name)(np.zeros((0, 4), "float32"), **options)
        np.testing.assert_array_equal(result.detach().numpy(), expected, strict=True)
        assert result.requires_grad

    @every_mode
    def test_an_empty_transform_traces(self, mode):
        assert mode(xp.fft.rfft)(torch.zeros(0, 4)).shape == (0, 3)

    @pytest.mark.parametrize(("shift", "axis"), [(1, (0, 1)), ((1, -1), (1, 0)), (1, ())])
    def test_roll(self, shift, axis):
        x = np.arange(6).reshape(2, 3)
        close(xp.roll(torch.from_numpy(x), shift, axis=axis), np.roll(x, shift, axis))


SIZES = [("float32", 1e25), ("float32", 1e-25), ("float64", 1e200), ("float64", 1e-200)]
SIZES += [("complex64", 1e25), ("complex128", 1e-200)]


class TestMoments:
    @pytest.mark.parametrize("correction", [3, 3.5])
    @pytest.mark.parametrize("name", ["var", "std"])
    def test_no_degrees_of_freedom(self, name, correction):
        assert getattr(xp, name)(tensor([1, 2, 4]), correction=correction).isnan()

    @every_mode
    @pytest.mark.parametrize(("dtype", "offset"), [("float32", 2e6), ("float64", 1e15)])
    def test_variance_far_from_zero(self, mode, dtype, offset):
        x = (offset + np.random.default_rng(0).normal(0, 8, 30_000)).astype(dtype)
        close(mode(xp.var)(torch.from_numpy(x)), np.var(x.astype(float) - offset))

    @every_mode
    @pytest.mark.parametrize(("dtype", "size"), SIZES)
    def test_powers_stay_in_range(self, mode, dtype, size):
        def moments(x):
            norms = [xp.linalg.vector_norm(x, ord=order) for order in (2, 3, 40, -2)]
            return xp.stack([xp.std(x), xp.linalg.matrix_norm(x), *norms])

        expected = [0.5, 5, *(np.linalg.norm([3, 4], order) for order in (2, 3, 40, -2))]
        close(mode(moments)(tensor([[3 * size, 4 * size]], dtype)), np.multiply(expected, size))

    @pytest.mark.parametrize(("dtype", "size"), SIZES[:4])
    def test_each_row_has_its_own_scale_and_gradient(self, dtype, size):
        x = tensor([[3 * size, 4 * size], [3, 4], [0, 0]], dtype).requires_grad_()
        norms = xp.linalg.vector_norm(x, axis=1)
        close(norms, [5 * size, 5, 0])
        close(xp.std(x, axis=1), [size / 2, 0.5, 0])
        close(torch.autograd.grad(norms.sum(), x)[0], [[0.6, 0.8], [0.6, 0.8], [0, 0]])

    @pytest.mark.parametrize(("dtype", "value"), [("float32", 1e36), ("float64", -1e308)])
    def test_the_mean_of_large_values(self, dtype, value):
        x = tensor([[value, 1e-30]] * 1000, dtype)
        close(xp.mean(x[:, 0]), value)
        for options in ({"axis": 0}, {"dim": 0}, {"axis": 0, "out": x.new_empty(0)}):
            close(xp.mean(x, **options), [value, 1e-30])

    def test_keywords_keep_a_norm_accurate(self):
        x = torch.full((1_000_000, 2), 0.1)
        for options in ({"dtype": torch.float32}, {"out": torch.empty(0)}):
            close(xp.linalg.vector_norm(x, axis=0, **options), [100, 100])
        close(xp.linalg.matrix_norm(x, ord=1, dim=(0, 1), keepdim=True), [[1e5]])
        close(xp.linalg.matrix_norm(tensor([[3e20, 4e20]]), dim=(1, 0)), 5e20)


class TestElementwise:
    def test_out_keeps_the_corrections(self):
        out = torch.empty(1)
        assert xp.remainder(tensor([-2]), 2, out=out) is out
        assert not out.signbit()
        out = torch.empty(1, dtype=torch.complex64)
        assert xp.round(tensor([complex(1, math.inf)], "complex64"), out=out).real == 1
        assert xp.expm1(tensor([complex(math.inf, 0)], "complex64"), out=out).imag == 0
        out = torch.empty(1, dtype=torch.int8)
        assert xp.clip(tensor([5], "int8"), max=tensor([257], "int16"), out=out) == 5

    def test_pytorchs_keywords_keep_nan_from_misleading_a_search(self):
        table = tensor([1, 2, math.nan, math.nan, math.nan])
        found = xp.searchsorted(table, tensor([2, math.nan]), right=True, out_int32=True)
        assert (found.dtype, found.tolist()) == (torch.int32, [2, 5])

    def test_floor_divide_agrees_with_remainder(self):
        x, tenth = long(1, "float16"), float(np.float16(0.1))
        close(xp.floor_divide(x, 0.1), [1 // tenth] * 67)
        close(xp.remainder(x, 0.1), [1 % tenth] * 67)

    def test_the_edge_of_the_range(self):
        x, y = (float(np.float32(v)) for v in (2e37, 0.003))
        close(xp.remainder(long(x), y), [x % y] * 67)
        close(xp.remainder(x, long(y)), [x % y] * 67)
        close(xp.linspace(-3e38, 3e38, 4), [-3e38, -1e38, 1e38, 3e38])

    @every_mode
    def test_complex_zero_to_the_zero(self, mode):
        close(mode(xp.pow)(long(0, "complex64"), long(0, "complex64")), [1] * 67)


@pytest.mark.parametrize("dtype", [None, torch.bool, torch.uint8])
def test_asarray_refuses_a_list_that_holds_itself(dtype):
    endless = []
    endless.append(endless)
    with pytest.raises(ctp.ShapeError):
        xp.asarray(endless, dtype=dtype)
