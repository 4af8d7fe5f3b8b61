"""An assertion for results from any two backends."""

from typing import Any

import numpy as np

import ctp
from ctp._base import dtypes as _dtypes


def assert_close(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float = 0.0,
    check_dtype: bool = False,
) -> None:
    """Assert equal shapes and close values. Each side is an array of any backend, or Python data.

    NaNs are equal. Integers are compared exactly unless a tolerance is given. `rtol` defaults to
    the square root of the epsilon of the less precise side.
    """
    __tracebackhide__ = True
    a, b = (
        np.asarray(ctp.to_array(x) if isinstance(x, ctp.Tensor) else x) for x in (actual, expected)
    )
    if a.shape != b.shape:
        raise AssertionError(f"Shapes differ: got {a.shape}, expected {b.shape}.")
    names = [a.dtype.name, b.dtype.name]
    if check_dtype and names[0] != names[1]:
        raise AssertionError(f"Dtypes differ: got {names[0]}, expected {names[1]}.")
    epsilons = [_dtypes.epsilon(name) for name in names if name in _dtypes.FLOATING]
    if not (epsilons or rtol or atol):
        # As Python integers: NumPy would compare int64 with uint64 as floats.
        np.testing.assert_array_equal(a.astype(object), b.astype(object))
        return
    wide = complex if any(name in _dtypes.COMPLEX for name in names) else float
    rtol = max(epsilons, default=0.0) ** 0.5 if rtol is None else rtol
    np.testing.assert_allclose(a.astype(wide), b.astype(wide), rtol=rtol, atol=atol)
