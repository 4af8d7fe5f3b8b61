"""An operand that the result's floating dtype would make infinite, or zero."""

import numpy as np
import pytest
import scipy.special
from helpers import each, mlx_is_frozen, on

import ctp

pytestmark = pytest.mark.parametrize("library", each("numpy", "torch", "jax", "mlx", "dask"))

SMALL, LARGE, COUNT = np.float16([1e-3]), np.float16([6e4]), np.int32([100_000])
HALF = [
    *(("multiply", SMALL, b) for b in (1e6, 100_000, COUNT)),
    *(("divide", LARGE, b) for b in (1e6, COUNT)),
    *(("multiply", 1e-8, LARGE), ("multiply", LARGE, 1e-6), ("divide", COUNT, LARGE)),
    *(("add", -LARGE, 7e4), ("subtract", 7e4, LARGE), ("remainder", -LARGE, COUNT)),
    *(("floor_divide", 2e5, LARGE), ("pow", COUNT, SMALL), ("pow", 1e-9, SMALL)),
    ("atan2", LARGE, 1e5),
]
SINGLE = [
    ("multiply", np.float32([1e-3]), 1e40),
    ("multiply", np.complex64([1e-3j]), 1e40),
    ("multiply", 1e-50, np.float32([1e38])),
    ("divide", np.float32([1e38]), 10**40),
    ("divide", np.float32([1e-30]), 1e-50),
    ("add", np.float32([-3e38]), 4e38),
    ("pow", 1e40, np.float32([0.5])),
]


def called(xp, name, *operands):
    given = [on(xp, x) if isinstance(x, np.ndarray) else x for x in operands]
    return ctp.to_array(getattr(xp, name)(*given))


def in_double(name, *operands):
    return getattr(np, name)(*[np.float64(1) * x for x in operands])


@pytest.mark.parametrize(("name", "a", "b"), HALF)
def test_half_precision_is_computed_in_a_wider_dtype(library, name, a, b):
    result = called(ctp.namespace(library), name, a, b)
    np.testing.assert_allclose(result.astype(float), in_double(name, a, b), rtol=1e-3)
    assert result.dtype == np.float16 or any(x is COUNT for x in (a, b))


@pytest.mark.parametrize(("name", "a", "b"), SINGLE)
def test_single_precision_is_widened_or_refused(library, name, a, b):
    xp, dtype = ctp.namespace(library), getattr(a, "dtype", None) or b.dtype
    if not (library == "mlx" and dtype.kind == "c"):  # It has no complex128.
        result = called(xp, name, a, b)
        assert result.dtype == dtype
        np.testing.assert_allclose(result, in_double(name, a, b), rtol=1e-6)
    else:
        with pytest.raises(ctp.DTypeError, match="does not fit"):
            called(xp, name, a, b)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("name", ["less", "less_equal", "equal", "greater"])
def test_comparisons_are_exact(library, name, dtype):
    xp, x = ctp.namespace(library), np.array([-np.inf, -1, 0, 1, np.inf, np.nan], dtype)
    for number in (1e-300, -1e-300, 1e300, -1e300):
        assert called(xp, name, x, number).tolist() == in_double(name, x, number).tolist()
        assert called(xp, name, number, x).tolist() == in_double(name, number, x).tolist()


def test_a_tiny_number_may_vanish_in_a_sum(library):
    assert called(ctp.namespace(library), "add", np.float32([1]), 1e-300).tolist() == [1]


@pytest.mark.parametrize(
    ("dtype", "number"), [("float16", -1e9), ("float32", 1e300), ("int8", 300)]
)
def test_where_refuses_a_number_that_does_not_fit(library, dtype, number):
    xp, mask, x = ctp.namespace(library), np.array([True, False]), np.ones(2, dtype)
    for operands in ((x, number), (number, x)):
        with pytest.raises(ctp.DTypeError, match="does not fit"):
            called(xp, "where", mask, *operands)
    assert called(xp, "where", mask, x, -np.inf).tolist() == [1, -np.inf]


@pytest.mark.parametrize(
    "name", ["where", "concat", "stack", "matmul", "vecdot", "tensordot", "outer"]
)
def test_integers_beside_half_precision_are_kept_or_refused(library, name):
    def call(xp, count, small):
        if name in ("concat", "stack"):
            return getattr(xp, name)([count, small])
        if name == "outer":
            return xp.linalg.outer(count, small)
        if name == "where":
            return xp.where(small > 0, count, small)
        return getattr(xp, name)(count, small, **({"axes": 1} if name == "tensordot" else {}))

    xp = ctp.namespace(library)
    for count in (np.int32([7]), COUNT):
        is_kept = library in ("numpy", "dask") or (name == "vecdot" and library != "jax")
        if count is COUNT and not is_kept:
            with pytest.raises(ctp.DTypeError, match="does not fit"):
                call(xp, *on(xp, count, SMALL))
        else:
            result = ctp.to_array(call(xp, *on(xp, count, SMALL))).astype(float)
            np.testing.assert_allclose(result, call(np, count, SMALL), rtol=1e-3)


@pytest.mark.parametrize("number", [1e-10, 1e10, COUNT])
def test_a_special_function_of_half_precision(library, number):
    xp = ctp.namespace(library)
    result = ctp.special.xlogy(on(xp, SMALL), on(xp, number) if number is COUNT else number)
    assert ctp.to_array(result).dtype == np.float16
    np.testing.assert_allclose(ctp.to_array(result), float(SMALL[0]) * np.log(number), rtol=1e-3)


@pytest.mark.parametrize("name", ["xlogy", "betaln"])
def test_a_special_function_of_a_tiny_number(library, name):
    xp, function = ctp.namespace(library), getattr(ctp.special, name)
    result = ctp.to_array(function(on(xp, np.float32([2])), 1e-50))
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, getattr(scipy.special, name)(2.0, 1e-50), rtol=1e-6)


def test_the_generic_product(library):
    xp = ctp.namespace(library)
    np.testing.assert_allclose(ctp.to_array(ctp.mul(on(xp, LARGE), 1e-8)), [6e-4], rtol=1e-3)


def test_a_derivative_and_a_compiled_call(library):
    xp = ctp.namespace(library)
    if library in ("numpy", "dask"):
        pytest.skip("It has no transformations of its own")
    x = on(xp, LARGE)
    assert ctp.to_array(ctp.jit(lambda x: xp.divide(x, 1e6))(x)) == np.float16(0.06)
    for name, slope in (("divide", 1e-5), ("atan2", 1e5 / (1e10 + 6e4**2))):
        result = ctp.grad(lambda x, name=name: xp.sum(getattr(xp, name)(x, 1e5)))(x)
        np.testing.assert_allclose(ctp.to_array(result).astype(float), slope, rtol=1e-2)


def test_a_numpy_scalar_does_not_make_the_product_infinite(library):
    result = called(ctp.namespace(library), "multiply", SMALL, np.float32(1e6))
    np.testing.assert_allclose(result.astype(float), [1000], rtol=1e-3)
    assert result.dtype == (np.float16 if library in ("torch", "mlx") else np.float32)


def test_half_precision_equals_its_own_literal(library):
    assert called(ctp.namespace(library), "equal", np.float16([1e-5]), 1e-5).all()


def test_where_takes_numpys_operand_beside_a_nan(library):
    mask, xp = np.array([True, False]), ctp.namespace(library)
    np.testing.assert_equal(called(xp, "where", mask, np.float64(1), np.nan), [1, np.nan])


def test_the_operators_that_ctp_corrects(library):
    if library not in ("dask", "mlx") or (library == "mlx" and mlx_is_frozen()):
        pytest.skip("Its class is left alone")
    xp = ctp.namespace(library)
    small, large, count, late = on(xp, SMALL, LARGE, COUNT, np.int64([2**60 + 1]))
    for result, wanted in [
        *((small * 1e6, 1000), (1e6 * small, 1000), (small * count, 100), (large / 1e5, 0.6)),
        *((large + -7e4, -1e4), (small * 0 == 1e-10, False), (late > 2.0**60, True)),
        (late - on(xp, np.float64([2**60])), 1),
    ]:
        np.testing.assert_allclose(ctp.to_array(result).astype(float), [wanted], rtol=1e-3)
