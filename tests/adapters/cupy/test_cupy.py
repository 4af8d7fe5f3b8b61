"""What ctp corrects in CuPy. These need a GPU, or the stand-in on which `nox -s slow` runs them."""

import bisect
import itertools
import math

import numpy as np
import pytest
from helpers import assert_gives, assert_same, needs, on

import ctp
from ctp._evidence import manifest, probing
from ctp_conformance import _claims

if ctp.find_backend("cupy") is None:
    pytest.skip("CuPy cannot compute here", allow_module_level=True)
xp = ctp.namespace("cupy")


@pytest.mark.parametrize("name", manifest.FUNCTIONS)
def test_each_function_of_the_standard_gives_its_samples_result(name):
    assert probing.problem_with(ctp.find_backend(xp), name, probing.by_preference(name)[0]) is None


@pytest.mark.parametrize(
    "value, dtype",
    [
        (-0.0, "float64"),
        (-0.0, "float16"),
        (-1e-60, "float32"),
        (complex(0, -0.0), "complex64"),
        (complex(-0.0, 0), "complex128"),
    ],
)
def test_a_zero_of_rank_0_keeps_its_sign(value, dtype):
    host = np.array(value, dtype)
    for x in (
        xp.asarray(value, dtype=dtype),
        xp.asarray(value, dtype=dtype, copy=True),
        xp.asarray(host),
        xp.asarray(host[()]),
        xp.from_dlpack(host),
        xp.full((), value, dtype=dtype),
        ctp.tensor(xp, value, dtype=dtype),
        ctp.to_backend(host, xp),
        ctp.extra.at(xp.ones(2, dtype=dtype))[0].set(value)[0],
    ):
        assert_same(x, host)


def test_a_python_number_takes_the_default_dtype_and_is_always_copied():
    for value in (True, 1, 2**63, 1.5, 1j):
        assert_same(xp.asarray(value), np.array(value))
    with pytest.raises(ValueError, match="copy"):
        xp.asarray(1.0, copy=False)


def test_the_ends_of_a_spacing_are_exact():
    assert_same(xp.linspace(-1, -0.0, 2), [-1, -0.0])
    assert_same(
        xp.linspace(1, 3j, 2, endpoint=False, dtype="complex64"), np.csingle([1, 0.5 + 1.5j])
    )


def test_a_range_may_have_a_step_that_its_dtype_cannot_hold():
    assert_same(xp.arange(5, 0, -2, dtype=xp.uint8), np.uint8([5, 3, 1]))
    assert_same(xp.arange(-100, 128, 200, dtype=xp.int8), np.int8([-100, 100]))
    with pytest.raises(OverflowError):
        xp.arange(120, 135, 5, dtype=xp.int8)


#: Pairs of dtypes that C would compare wrongly, with values at which it would.
MIXED = [
    (np.uint32([1, 2, 2**32 - 1]), np.int32([-1, 0, 2])),
    (np.uint64([1, 2**63, 2**64 - 1]), np.int64([-1, 1, 2**63 - 1])),
    (np.int32([-1, 2**24 + 1]), np.float32([-1, 0.5, 2**24])),
    (np.int64([3, 2**53 + 1]), np.float64([3, 2**53, math.inf])),
]


@pytest.mark.parametrize("pair", MIXED, ids=lambda pair: f"{pair[0].dtype}-{pair[1].dtype}")
def test_operands_of_two_dtypes_are_searched_exactly(pair):
    for table, values in (pair, pair[::-1]):
        x1, x2, table, values = *on(xp, table, values), table.tolist(), values.tolist()
        for side, place in [("left", bisect.bisect_left), ("right", bisect.bisect_right)]:
            assert_same(xp.searchsorted(x1, x2, side=side), [place(table, v) for v in values])
        assert_same(xp.isin(x2, x1), [v in table for v in values])
        assert_same(xp.isin(x2, x1, invert=True), [v not in table for v in values])


@pytest.mark.parametrize("host", [pair[0] for pair in MIXED], ids=lambda x: x.dtype.name)
def test_python_numbers_are_searched_exactly(host):
    x, table = on(xp, host), host.tolist()
    for value in (-1, 0.5, 1.0, -math.inf, 2**70, table[-1], table[-1] - 1):
        assert_same(xp.searchsorted(x, value), bisect.bisect_left(table, value))
        assert_same(xp.isin(x, value), [v == value for v in table])
        assert_same(xp.isin(value, x), value in table)


def test_a_complex_nan_in_the_table_hides_no_other_element():
    table = xp.asarray([complex(1, math.nan)] * 5 + [2j, 3])
    assert_same(xp.isin(xp.asarray([2j, 3, 1], dtype=complex), table), [True, True, False])


@pytest.mark.parametrize("name", ["argmax", "argmin"])
def test_the_first_nan_is_the_extreme(name):
    host = np.random.default_rng(0).random((3, 2000))
    host[:2][host[:2] < 0.1] = np.nan
    for options in [{}, {"axis": 1, "keepdims": True}, {"axis": 0}]:
        assert_same(getattr(xp, name)(on(xp, host), **options), getattr(np, name)(host, **options))


def test_a_search_follows_its_sorter():
    x, sorter = on(xp, np.uint64([7, 3, 5]), np.uint64([1, 2, 0]))
    assert_same(xp.searchsorted(x, xp.asarray([-1, 6]), sorter=sorter), [0, 2])


def test_a_descending_sort_keeps_the_order_of_zeros():
    assert_same(xp.sort(xp.asarray([0.0, 1.0, -0.0]), descending=True), [1.0, 0.0, -0.0])


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_functions_at_extreme_magnitudes(dtype):
    huge = float(np.finfo(dtype).max)
    z = xp.asarray([1e-20, 1e-20j - 1e-20], dtype=dtype)
    assert_gives(xp, xp.expm1(z), [1e-20, 1e-20j - 1e-20], dtype)
    z = xp.asarray([complex(huge, -huge), 3 + 4j, 0], dtype=dtype)
    assert_gives(xp, xp.sign(z), [(1 - 1j) / 2**0.5, 0.6 + 0.8j, 0], dtype)
    assert_gives(xp, xp.divide(z / 2, z[0]), [0.5, 0, 0], dtype, atol=1e-30)
    assert_gives(xp, xp.divide(z.real / 2, 1j * huge), [-0.5j, 0, 0], dtype, atol=1e-30)
    assert_gives(xp, xp.reciprocal(z[:2]), [0, 0.12 - 0.16j], dtype, atol=1e-30)


def test_the_neighbours_of_infinity_in_half_precision():
    x, y = np.float16(list(itertools.product([np.inf, -np.inf, 1, np.nan], repeat=2))).T
    assert_gives(xp, xp.nextafter(*on(xp, x, y)), np.nextafter(x, y), "float16", rtol=0)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex128"])
def test_a_mean_stays_in_range(dtype):
    info = np.finfo(dtype)
    row = np.array([info.max, info.smallest_normal], dtype)
    assert_gives(xp, xp.mean(on(xp, np.stack([row, row])), axis=0), row, dtype)


def test_half_precision_is_added_in_a_wider_dtype():
    x = xp.full((3000, 2), 0.1, dtype=xp.float16)
    exact = np.cumsum(ctp.to_array(x).astype(float), axis=0)
    assert_gives(xp, xp.cumulative_sum(x, axis=0), exact, "float16", rtol=1e-3)
    assert_gives(xp, xp.cumulative_sum(x[:200, 0]), exact[:200, 0], "float16", rtol=1e-3)
    out = xp.empty(2, dtype=xp.float16)
    assert xp.sum(x, axis=0, out=out) is out
    assert_gives(xp, out, exact[-1], "float16", rtol=1e-3)


@pytest.mark.parametrize("name", ["remainder", "floor_divide"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8"])
def test_division_is_exact(name, dtype):
    values = [1e10, 7, 1, 0.1, 5, np.inf, 0.0, np.nan, 0.3] if "float" in dtype else [7, 2, 100]
    with np.errstate(all="ignore"):
        values = np.array([sign * value for value in values for sign in (1, -1)]).astype(dtype)
        x, y = np.array(list(itertools.product(values, repeat=2))).T
        for operands in [(x, y), (x, 3), (3, y), (x, -0.0 if "float" in dtype else -1)]:
            result = ctp.to_array(getattr(xp, name)(*on(xp, *operands)))
            wanted = getattr(np, name)(*operands)
            np.testing.assert_array_equal(result, wanted, strict=True)
            assert (np.signbit(result) == np.signbit(wanted))[wanted == 0].all()


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_a_shift_by_the_width_or_more_leaves_nothing(dtype):
    x, top = xp.asarray([5, -5], dtype=dtype), np.iinfo(dtype).max
    for count in (np.iinfo(dtype).bits, top // 2 + 1, top):
        for amount in (count, xp.asarray(count, dtype=dtype)):
            assert_same(xp.bitwise_left_shift(x, amount), np.array([0, 0], dtype))
            assert_same(xp.bitwise_right_shift(x, amount), np.array([0, -1], dtype))


def test_a_batch_is_solved_for_no_columns():
    a = xp.ones((3, 1, 1), dtype=xp.float32)
    assert_same(xp.linalg.solve(a, xp.ones((1, 0))), np.empty((3, 1, 0)))


def test_empty_matrices_have_rank_0():
    for shape in [(2, 0), (3, 0, 2), (0, 2, 2)]:
        assert_same(xp.linalg.matrix_rank(xp.ones(shape)), np.zeros(shape[:-2], "int64"))


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
def test_an_empty_batch_is_transformed(name):
    host = np.ones((2, 0, 4, 4), "float32" if name == "rfftn" else "complex64")
    function = getattr(xp.fft, name)
    assert_same(function(on(xp, host), axes=(2, 3)), getattr(np.fft, name)(host, axes=(2, 3)))
    with pytest.raises(ValueError, match="data points"):
        function(on(xp, host), axes=(1, 3))


@needs("jax", "torch")
def test_grad_is_not_claimed_if_no_engine_has_the_gpu():
    if ctp.find_backend("jax:cuda") or ctp.find_backend("torch:cuda"):
        pytest.skip("an engine has the GPU")
    backend = ctp.find_backend("cupy")
    assert not _claims.claims(backend, "grad")
    reason = backend._adapter.library.why_lacking("grad", "float32", None)
    assert "cuda:0" in reason and "install" not in reason
