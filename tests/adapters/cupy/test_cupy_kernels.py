"""CuPy's own kernels, against NumPy. On the stand-in for a GPU, this is a test of the stand-in."""

import numpy as np
import pytest
from helpers import assert_same, numpy_dtype

import ctp

if ctp.find_backend("cupy") is None:
    pytest.skip("CuPy cannot compute here", allow_module_level=True)
cp = pytest.importorskip("cupy")


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_every_number_of_16_bits_is_widened_exactly_and_every_tie_goes_to_even(name):
    # The normal numbers of float32, which alone are safe from being flushed.
    first, last = (0, 0x7C00) if name == "float16" else (0x80, 0x7F80)
    halves = np.arange(first, last + 1, dtype="uint16").view(numpy_dtype(name))
    exact = halves.astype("float32")
    assert_same(cp.asarray(halves).astype("float32"), exact)
    between = np.concatenate([exact, -(exact[:-1] / 2 + exact[1:] / 2), exact * np.float32(1.0001)])
    assert_same(cp.asarray(between).astype(halves.dtype), between.astype(halves.dtype))


def test_reductions_and_scans_over_many_blocks_and_at_a_high_rank():
    host = np.random.default_rng(0).integers(-99, 99, (3,) * 9).transpose()[::-1, :, 1:]
    x = cp.asarray(host.base).transpose()[::-1, :, 1:]
    assert_same(x + x[0], host + host[0])
    assert_same(x.sum(axis=(0, 4, 8)), host.sum(axis=(0, 4, 8)))
    assert_same(x.cumsum(), host.cumsum())


def test_float32_subnormals_count_as_zero_and_those_of_float64_do_not():
    assert_same(cp.asarray([1e-40], "float32") * 2**20, np.float32([0]))
    assert_same(cp.asarray([1e-310]) * 2**20, [1e-310 * 2**20])


def test_the_least_integer_over_minus_one_wraps():
    assert_same(cp.asarray([-(2**31)], "int32") // -1, np.int32([-(2**31)]))


def test_a_routine_for_which_the_stand_in_has_no_values_is_refused():
    if b"simulated" not in cp.cuda.runtime.getDeviceProperties(0)["name"]:
        pytest.skip("this is a GPU")
    from cupyx.scipy.linalg import lu_factor

    with pytest.raises(RuntimeError, match="NOT_SUPPORTED"):
        lu_factor(cp.eye(3))


def test_a_running_product_in_half_precision_and_a_negative_power():
    xp, x = ctp.namespace("cupy"), np.full(3000, 1.001, "float16")
    last = ctp.to_array(xp.cumulative_prod(xp.asarray(x)))[-1]
    assert last.dtype == np.float16 and last == pytest.approx(float(x[0]) ** 3000, rel=1e-3)
    with pytest.raises(ValueError, match="negative"):
        xp.pow(xp.asarray([2]), -1)


def test_an_unsigned_option_does_not_wrap():
    xp, n = ctp.namespace("cupy"), np.uint8
    assert_same(xp.eye(n(100)), np.eye(100))
    assert_same(xp.triu(xp.ones((300, 300)), k=n(0)), np.triu(np.ones((300, 300))))
    assert_same(xp.linspace(n(100), n(0), n(5)), [100.0, 75.0, 50.0, 25.0, 0.0])
