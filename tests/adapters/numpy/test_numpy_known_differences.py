"""Where NumPy is known to differ. Each test asserts the right value, and fails."""

import numpy as np
from helpers import known_difference

import ctp


@known_difference("`x ** 0.5` or `pow(x, 0.5)` of `[-inf, -0.]`", "`[NaN, -0.]`", "`[inf, 0.]`")
def test_a_power_that_is_taken_for_a_square_root():
    x = np.float32([-np.inf, -0.0])
    with np.errstate(invalid="ignore"):
        for result in (x**0.5, ctp.namespace(x).pow(x, 0.5)):
            assert result.tobytes() == np.float32([np.inf, 0]).tobytes()
