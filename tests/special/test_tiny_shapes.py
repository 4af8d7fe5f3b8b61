"""The incomplete functions for a shape near zero."""

import numpy as np
import scipy.special
from helpers import assert_near, on

from ctp import special, to_array


def test_the_upper_gamma_tail(xp):
    result = special.gammaincc(*on(xp, np.float32([1e-30, 1e-9]), np.float32([1, 3])))
    assert_near(result, scipy.special.gammaincc([1e-30, 1e-9], [1, 3]), rtol=1e-4, atol=0)


def test_a_probability_is_never_negative(xp):
    result = special.betainc(*on(xp, np.float32(50), np.float32(1e-20), np.float32(0.99)))
    assert 0 <= to_array(result) < 1e-6
