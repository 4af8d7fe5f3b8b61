"""Faults of the wrapped libraries, each tried on every backend. Warnings are errors here."""

import cmath
import contextlib
import itertools
import math

import numpy as np
import pytest
from helpers import assert_same, claims, each, held, name_of, numpy_dtype, python

import ctp
from ctp_conformance import assert_close

N = 20_000_000


@pytest.fixture
def xp(xp):
    if name_of(xp) == "array_api_strict":
        pytest.skip("array-api-strict is left as it is")
    return xp


@pytest.fixture(scope="module")
def tenths():
    """Mostly equal values: their roundings all lean the same way."""
    values = np.full(N, 0.1, "float32")
    values[::7] = 0.3
    return values


LONG = {
    "sum": (lambda xp, x, a: xp.sum(x, axis=a), np.sum),
    "mean": (lambda xp, x, a: xp.mean(x, axis=a), np.mean),
    "var": (lambda xp, x, a: xp.var(x, axis=a), np.var),
    "std": (lambda xp, x, a: xp.std(x, axis=a), np.std),
    "norm": (lambda xp, x, a: xp.linalg.vector_norm(x, axis=a), np.linalg.vector_norm),
}


@pytest.mark.parametrize(
    "shape, axis", [((N,), None), ((N // 2, 2), 0), ((2, N // 2 - 3), 1), ((5000, 4000), None)]
)
@pytest.mark.slow
def test_long_reductions_are_accurate(xp, tenths, shape, axis):
    values = tenths[: math.prod(shape)].reshape(shape)
    x, wide = ctp.to_backend(values, xp), values.astype("float64")
    for function, oracle in LONG.values():
        result = function(xp, x, axis)
        assert ctp.dtype(result) == "float32"
        assert_close(result, oracle(wide, axis=axis), rtol=1e-5)
    if axis is None and len(shape) == 2:
        assert_close(xp.linalg.matrix_norm(x), np.linalg.norm(wide), rtol=1e-5)
    else:
        last = (axis or 0) - len(shape)
        assert_close(xp.vecdot(x, x, axis=last), np.sum(wide**2, last), rtol=1e-5)
        running = ctp.to_array(xp.cumulative_sum(x, axis=axis))
        assert np.max(np.abs(running / np.cumsum(wide, last) - 1)) < 1e-5


def test_a_mean_does_not_overflow(xp):
    assert_close(xp.mean(ctp.tensor(xp, np.ones(100_000, "float16"))), 1.0)
    if name_of(xp) != "torch":  # PyTorch refuses integers, as the standard allows.
        assert_close(xp.mean(xp.full(3000, 10**6, dtype=xp.int32)), 1e6)


def test_small_integers_are_widened(xp):
    x = xp.asarray([200, 100], dtype=xp.uint8)
    assert_close(xp.cumulative_sum(x), [200, 300])
    assert_close(xp.cumulative_prod(x), [200, 20_000])
    assert_close(xp.sum(x[:, None], axis=()), [[200], [100]])
    assert_close(xp.linalg.trace(xp.broadcast_to(x, (2, 2))), 300)


def test_indices_have_the_index_dtype(xp):
    index = xp.__array_namespace_info__().default_dtypes()["indexing"]
    x = xp.asarray([1.0, 2.0])
    results = [
        xp.argmax(x),
        xp.argmin(x),
        xp.argsort(x),
        xp.searchsorted(x, x),
        *xp.nonzero(x),
        *xp.unique_all(x)[1:],
    ]
    assert [result.dtype == index for result in results] == [True] * 8


def test_special_real_values(xp):
    assert_close(xp.sign(xp.asarray([math.nan, -2.0, 0.0])), [math.nan, -1, 0])
    assert_close(
        xp.exp(xp.asarray([88.5, 1.0], dtype=xp.float32)), [math.exp(88.5), math.e], rtol=1e-6
    )
    zeros = xp.remainder(
        xp.asarray([-0.0, 0.0, -4.0], dtype=xp.float32),
        xp.asarray([2.0, -2.0, 2.0], dtype=xp.float32),
    )
    assert_same(zeros, np.float32([-0.0 % 2, 0.0 % -2, -4.0 % 2]))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "name",
    [
        "exp",
        "log",
        "sqrt",
        *map("".join, itertools.product(("", "a"), ("cos", "sin", "tan"), ("", "h"))),
    ],
)
def test_complex_functions_at_infinity_agree_with_cmath(xp, name):
    parts = [-math.inf, -2.0, -0.0, 0.0, 0.5, math.inf, math.nan]
    inputs, expected = [], []
    for z in itertools.starmap(complex, itertools.product(parts, parts)):
        # Python raises where C signals an invalid operation. The two differ on a NaN with a zero.
        with contextlib.suppress(ValueError):
            if not cmath.isfinite(z) and not (cmath.isnan(z) and 0 in (z.real, z.imag)):
                expected.append(getattr(cmath, name)(z))
                inputs.append(z)
    result = ctp.to_array(getattr(xp, name)(ctp.tensor(xp, inputs, dtype="complex64")))
    actual, expected = result.view("float32"), np.complex64(expected).view("float32")
    # Where a part of the input is NaN, signs may be left open.
    unsigned = np.repeat(np.isnan(inputs), 2)
    assert_close(
        np.where(unsigned, abs(actual), actual), np.where(unsigned, abs(expected), expected)
    )


def test_signed_zeros_that_depend_on_the_other_part(xp):
    z = ctp.tensor(xp, [complex(math.inf, b) for b in (1, 2)], dtype="complex64")
    assert_same(xp.tanh(z), np.complex64([1, 1]))
    assert_same(xp.sign(ctp.tensor(xp, [-0.0], dtype="float32")), np.float32([0]))


def test_large_ranges(xp):
    if held(xp, ["int64"]):
        for bounds in [
            (2**53 + 1, 2**53 + 4),
            (0, 2**62 + 1, 2**62),
            (2**63 - 1, -(2**63), -(2**63) + 5),
        ]:
            assert_same(xp.arange(*bounds, dtype=xp.int64), np.array(list(range(*bounds))))
    assert_close(
        xp.arange(2**24 - 2, 2**24 + 9, 2, dtype=xp.float32),
        list(range(2**24 - 2, 2**24 + 9, 2)),
        rtol=0,
    )


@pytest.mark.parametrize("value", [300, -1])
def test_an_integer_that_does_not_fit_is_an_error(xp, value):
    for make in (
        lambda: xp.asarray([value], dtype=xp.uint8),
        lambda: xp.asarray(range(value, value + 1), dtype=xp.uint8),
        lambda: xp.full(shape=2, fill_value=value, dtype=xp.uint8),
        lambda: xp.full(2, value, dtype=xp.uint8),
        lambda: xp.full_like(xp.zeros(2, dtype=xp.uint8), value),
    ):
        with pytest.raises((OverflowError, RuntimeError)):
            make()


def test_limits_have_python_types(xp):
    for name, real in [("float32", "float32"), ("complex64", "float32")]:
        info = xp.finfo(getattr(xp, name))
        assert [type(v) for v in (info.eps, info.max, info.min, info.smallest_normal)] == [
            float
        ] * 4
        assert (info.eps, info.bits, info.dtype) == (2**-23, 32, getattr(xp, real))
    assert xp.iinfo(xp.zeros(1, dtype=xp.int8)).dtype == xp.int8
    assert xp.can_cast(xp.int8, xp.int32)
    assert not xp.can_cast(xp.int32, xp.int8)


def test_clip_leaves_its_bounds_alone_and_keeps_the_dtype(xp):
    bound = xp.asarray([-1000, 5], dtype=xp.int32)
    assert_same(xp.clip(xp.asarray([-9, 1], dtype=xp.int8), bound, 1000), np.int8([-9, 5]))
    assert_close(bound, [-1000, 5])


def test_unique_all_and_a_fractional_correction(xp):
    result = xp.unique_all(xp.asarray([8, 3, 8]))
    assert [ctp.to_array(part).tolist() for part in result] == [[3, 8], [1, 0], [1, 0, 1], [1, 2]]
    assert_close(xp.std(xp.asarray([0.0, 6.0]), correction=1.5), 6.0)


@pytest.mark.parametrize("library", each("numpy", "torch", "jax", "mlx", "dask"))
@pytest.mark.slow
def test_bad_input_neither_kills_the_process_nor_gives_finite_nonsense(library):
    python(f"""
        import math, warnings, numpy as np, ctp
        warnings.simplefilter("ignore")
        xp = ctp.namespace({library!r})

        def outcome(function, *arguments):
            try:
                result = function(*arguments)
                # Read as NumPy reads it, which can lose a lazy library's error.
                return np.asarray(result[0] if isinstance(result, tuple) else result)
            except Exception:
                return np.array(math.nan)

        for dtype in (xp.float32, xp.complex64):
            indefinite = xp.asarray([[1, 2], [2, 1]], dtype=dtype)
            singular = xp.ones((2, 2), dtype=dtype)
            for call in [
                (xp.linalg.cholesky, indefinite),
                (xp.linalg.inv, singular),
                (xp.linalg.solve, singular, indefinite),
                (xp.linalg.matrix_power, singular, -1),
            ]:
                assert not np.isfinite(outcome(*call)).all(), call
            for bad in (math.nan, math.inf):
                x = xp.asarray([[bad, 1], [1, 2]], dtype=dtype)
                for name in ("eig", "eigh", "eigvals", "eigvalsh", "pinv", "svd", "svdvals"):
                    assert not np.isfinite(outcome(getattr(xp.linalg, name), x)).any(), name
                assert not outcome(xp.linalg.matrix_rank, x) >= 0

        smallest = xp.asarray([-(2**31)], dtype=xp.int32)
        for divisor in (-1, np.int32(-1), xp.asarray([-1], dtype=xp.int32)):
            assert outcome(xp.remainder, smallest, divisor).tolist() == [0]
            assert outcome(xp.floor_divide, smallest, divisor).tolist() == [-(2**31)]
        for index in (3, -4, 2**30):
            for take in (xp.take, xp.take_along_axis):
                assert np.isnan(outcome(take, xp.ones(3), xp.asarray([index]))).all()
    """)


@pytest.mark.parametrize("library", each("torch", "jax", "mlx"))
def test_one_bad_matrix_does_not_spoil_its_batch(library):
    xp = ctp.namespace(library)
    x = xp.asarray([[[math.nan, 1], [1, 2]], [[2, 1], [1, 2]]])
    assert_close(xp.linalg.eigvalsh(x), [[math.nan] * 2, [1, 3]])
    assert_close(xp.linalg.matrix_rank(x), [-1, 2])


def test_small_determinants_do_not_cancel(xp):
    rng = np.random.default_rng(0)
    covariance = np.cov((30 * rng.normal(size=(500, 1)) + rng.normal(size=(500, 3)) / 10).T)
    x, exact = ctp.tensor(xp, covariance, dtype="float32"), np.float32(covariance).astype(float)
    assert_close(xp.linalg.det(x), np.linalg.det(exact), rtol=0.02)
    sign, logarithm = xp.linalg.slogdet(1e-16 * xp.eye(3, dtype=xp.float32))
    assert_close(xp.stack([sign, logarithm]), [1, 3 * math.log(1e-16)])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_is_summed_in_a_wider_dtype(xp, dtype):
    x = ctp.tensor(xp, np.full(1000, 32.0), dtype=dtype)
    results = [xp.sum(x), xp.mean(x), xp.std(x), xp.linalg.vector_norm(x), xp.cumulative_sum(x)[-1]]
    assert [ctp.dtype(result) for result in results] == [dtype] * 5
    assert_close(xp.stack(results), [32_000, 32, 0, 32 * 1000**0.5, 32_000], rtol=0.01)
    a, b = (ctp.tensor(xp, [300, sign * 300], dtype=dtype) for sign in (1, -1))
    assert_close(xp.vecdot(a, b), 0.0)


def test_long_matrix_norms_are_accurate(xp, tenths):
    values = tenths[:4_000_000].reshape(-1, 2)
    expected = np.linalg.norm(values.astype(float), 1)
    assert_close(xp.linalg.matrix_norm(ctp.tensor(xp, values), ord=1), expected, rtol=1e-5)


def test_bounds_and_search_values_saturate(xp):
    x = xp.asarray([1, 200], dtype=xp.uint8)
    assert_close(xp.clip(x, xp.asarray(-math.inf), xp.asarray([300.0, 100.0])), [1, 100])
    assert [int(xp.searchsorted(x, value)) for value in (-1, 2**32)] == [0, 2]


def test_numpy_scalars_are_not_cast_to_the_other_operand(xp):
    x = xp.asarray([5], dtype=xp.int32)
    assert_close(xp.multiply(x, np.float32(2.5)), [12.5])
    assert_close(xp.less(x, np.float32(5.5)), [True])
    assert_close(xp.maximum(x, np.int32(7)), [7])
    assert_close(xp.remainder(xp.asarray([5.0]), np.float64(2)), [1.0])
    assert_close(xp.sum(xp.zeros(np.int64(2)), axis=np.int64(0)), 0.0)


def test_linspace_meets_whole_numbers(xp):
    if held(xp, ["float64"]):
        assert_same(xp.linspace(0, 100, 101, dtype=xp.float64), np.arange(101.0))


def test_a_copy_is_never_the_same_object(xp):
    x = xp.ones(2)
    assert xp.astype(x, x.dtype) is not x
    assert xp.reshape(x, (2,), copy=True) is not x


def test_isin_of_long_arrays_does_not_compare_every_pair(xp):
    # On JAX, that would take 160 GB.
    values = np.arange(400_000, dtype="int32")
    x1, x2 = ctp.to_backend(values, xp), ctp.to_backend(values[::-1] * 3, xp)
    assert_same(xp.isin(x1, x2), values % 3 == 0)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_isin_with_a_long_table_of_special_values(xp, dtype):
    special = [0.0, -0.0, 1.0, -math.inf, math.inf, math.nan]
    if dtype == "complex64":
        special = [complex(a, b) for a in special for b in special]
    # The standard asks only for integers, so `ctp.supports` would refuse both dtypes.
    if (name_of(xp), dtype) == ("torch", "complex64"):
        pytest.skip("PyTorch's isin takes no complex numbers")
    values = np.array([*special, 7, -7], dtype)
    for start in range(3):
        table = np.tile(values[start:-2:3], 100)
        expected = [value in table.tolist() for value in values.tolist()]
        found = xp.isin(ctp.to_backend(values, xp), ctp.to_backend(table, xp), invert=True)
        assert_same(found, np.logical_not(expected))


def test_acosh_of_zero_with_an_imaginary_nan(xp):
    # Some builds of NumPy give NaN for both parts.
    x = ctp.to_backend(np.complex64([complex(0, math.nan), 2]), xp)
    special, regular = ctp.to_array(xp.acosh(x)).tolist()
    assert math.isnan(special.real)
    assert (abs(special.imag), regular) == pytest.approx((math.pi / 2, math.acosh(2)))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_floor_division_of_half_precision_is_rounded_once(xp, dtype):
    if not claims(xp, "floor_divide", dtype):
        pytest.skip("it has no such dtype")
    a, b = (np.random.default_rng(0).uniform(0.1, top, 500) for top in (200, 2))
    a, b = (x.astype(numpy_dtype(dtype)) for x in (a, b))
    expected = (a.astype(float) // b.astype(float)).astype(a.dtype)
    assert_same(xp.floor_divide(ctp.to_backend(a, xp), ctp.to_backend(b, xp)), expected)


def test_the_sign_of_every_complex_zero_is_positive(xp):
    zeros = np.complex64([complex(a, b) for a in (0.0, -0.0) for b in (0.0, -0.0)])
    result = ctp.to_array(xp.sign(ctp.to_backend(zeros, xp)))
    assert result.tobytes() == np.zeros(4, "complex64").tobytes()


def test_the_sign_of_a_number_whose_magnitude_overflows(xp):
    if name_of(xp) == "torch":
        pytest.skip("a known difference")
    for dtype in held(xp, ["complex64", "complex128"]):
        huge = float(np.finfo(dtype).max)
        z = ctp.tensor(xp, [complex(huge, -huge), 3 + 4j], dtype=dtype)
        assert_close(xp.sign(z), np.array([(1 - 1j) / 2**0.5, 0.6 + 0.8j], dtype))
