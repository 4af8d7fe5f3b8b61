"""Where NumPy is known to differ. Each test asserts the right value, and fails."""

import numpy as np
from helpers import known_difference


@known_difference(
    "The operator in `x ** 0.5` of `[-inf, -0.]`", "`[NaN, -0.]`", "`[inf, 0.]`, as from `xp.pow`"
)
def test_a_power_that_is_taken_for_a_square_root():
    with np.errstate(invalid="ignore"):
        assert (np.float32([-np.inf, -0.0]) ** 0.5).tobytes() == np.float32([np.inf, 0]).tobytes()
