"""What the members of CuPy's array class get wrong. The namespace's functions are right."""

import numpy as np
import pytest
from helpers import assert_same, known_difference

import ctp

if ctp.find_backend("cupy") is None:
    pytest.skip("CuPy cannot compute here", allow_module_level=True)
xp = ctp.namespace("cupy")


@known_difference("`x % 7` of float32 1e10", "what a rounded quotient leaves, such as 0", "4")
def test_the_remainder_operator_is_exact():
    assert_same(xp.asarray([1e10], dtype=xp.float32) % 7, np.float32([10**10 % 7]))


@known_difference("`x << 2**32` of int64, and `>>`", "`x`", "0")
def test_the_shift_operators_read_the_whole_count():
    assert_same(xp.asarray([1]) << 2**32, [0])


@known_difference("`x[0] = -0.0`", "+0", "-0")
def test_an_assigned_zero_keeps_its_sign():
    x = xp.ones(1)
    x[0] = -0.0
    assert_same(x, [-0.0])
