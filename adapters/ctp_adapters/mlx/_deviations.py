"""The official tests that are known to fail, under `ctp.patch("mlx")`."""

from ctp._adapter_api import OPEN, Deviation

_REASON = "The result for float64 is complex128, which MLX does not have."

DEVIATIONS = tuple(
    Deviation(test, OPEN, _REASON, intermittent=True)
    for test in (
        "test_fft.py::test_ihfft",
        "test_fft.py::test_rfft",
        "test_fft.py::test_rfftn",
        "test_linalg.py::test_eig",
        "test_linalg.py::test_eigvals",
    )
)
