"""SciPy's special functions on patched MLX, which it takes from `xp.special`."""

import math

import numpy as np
import pytest
from helpers import skip_unless_patchable
from scipy import special

import ctp
from ctp_conformance import assert_close

mx = pytest.importorskip("mlx.core")

X = np.array([0.1, 0.5, 0.8])
#: The arguments before the last.
FUNCTIONS = {
    **dict.fromkeys(("digamma", "erf", "erfc", "erfinv", "expit", "gammaln", "log_ndtr"), ()),
    **dict.fromkeys(("logit", "ndtr", "ndtri", "psi"), ()),
    **dict.fromkeys(("betaln", "gammainc", "gammaincc", "xlogy"), (2.5,)),
    "betainc": (2.5, 3),
    "betaincc": (2.5, 3),
    **dict.fromkeys(("chdtr", "chdtrc", "stdtr"), (3.0,)),
}


@pytest.fixture
def xp():
    skip_unless_patchable("mlx")
    with ctp.patch("mlx"), mx.stream(mx.cpu):
        yield ctp.namespace("mlx")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_it_stays_on_the_device_and_keeps_its_gradient(xp, name):
    function, first = getattr(special, name), FUNCTIONS[name]
    ours = [xp.asarray(a, dtype=xp.float32) for a in first]
    x = xp.asarray(X, dtype=xp.float32)
    # A tracer has no values to give to NumPy.
    values = mx.vmap(lambda x: function(*ours, x))(x)
    assert values.dtype == xp.float32
    assert_close(values, function(*first, X), rtol=1e-4, atol=1e-6)
    slopes = (function(*first, X + 1e-6) - function(*first, X - 1e-6)) / 2e-6
    assert_close(mx.grad(lambda x: function(*ours, x).sum())(x), slopes, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("first", ["int32", "int64", "float32", "float64"])
@pytest.mark.parametrize("second", ["int32", "float32", "float64", "complex64"])
def test_the_dtypes_are_scipys(xp, first, second):
    a, b = np.array([0, 3], first), np.array([2, 5], second)
    expected = special.xlogy(a, b)
    if expected.dtype == np.complex128:
        with pytest.raises(ctp.DTypeError, match="complex128"):
            special.xlogy(xp.asarray(a), xp.asarray(b))
    else:
        actual = special.xlogy(xp.asarray(a), xp.asarray(b))
        assert ctp.dtype(actual) == expected.dtype.name
        assert_close(actual, expected, rtol=8 * np.finfo(expected.dtype).eps)


def test_a_python_number_takes_the_arrays_precision(xp):
    assert special.xlogy(0.1, xp.asarray(np.array(3.0))).item() == pytest.approx(
        0.1 * math.log(3), rel=1e-14
    )
    assert special.xlogy(2, xp.asarray(3.0)).dtype == xp.float32


def test_complex_input_goes_through_the_host_unless_that_is_forbidden(xp, monkeypatch):
    z = np.complex64([1 + 2j])
    assert_close(special.erf(xp.asarray(z)), special.erf(z))
    monkeypatch.setenv("CTP_HOST_FALLBACK", "error")
    with pytest.raises(ctp.NotImplementedError, match="special.erf"):
        special.erf(xp.asarray(z))


def test_a_gradient_that_numpy_would_drop_is_an_error_under_ctps_grad(xp):
    x = xp.asarray(3.0)
    with pytest.raises(ctp.BackendError, match="drop its gradient"):
        ctp.grad(lambda x: x + special.i0(x))(x)
    constant = ctp.grad(lambda x: x * special.i0(ctp.stop_gradient(x)))(x)
    assert_close(constant, special.i0(3.0), rtol=1e-6)


DEGREES = [-1, 0, 0.5, 3, 1e3, 1e6, np.inf, np.nan]
POINTS = [-np.inf, -30, -2, -1e-4, 0, 1e-12, 0.3, 2, 1e5, np.inf, np.nan]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "name, values",
    [
        *((name, [DEGREES, POINTS]) for name in ("chdtr", "chdtrc", "stdtr")),
        ("stdtrit", [[0.5, 3], [0, 1e-6, 0.3, 1]]),
        ("betaincc", [[1e-3, 2, 50], [0.5, 1e4], [-1, 0, 1e-20, 1e-3, 0.6, 1]]),
    ],
)
def test_distributions_hold_in_the_tails_and_at_the_edges(xp, name, values, dtype):
    arrays = [a.astype(dtype) for a in np.meshgrid(*values)]
    expected = getattr(special, name)(*(a.astype(float) for a in arrays))
    actual = getattr(special, name)(*map(xp.asarray, arrays))
    assert ctp.dtype(actual) == dtype
    assert_close(actual, expected, rtol=1e-5 if dtype == "float32" else 1e-7, atol=1e-37)


def test_the_slope_of_students_distribution_at_zero(xp):
    slope = mx.grad(lambda t: special.stdtr(xp.asarray(1.0), t))(xp.asarray(0.0))
    assert slope.item() == pytest.approx(1 / math.pi)
