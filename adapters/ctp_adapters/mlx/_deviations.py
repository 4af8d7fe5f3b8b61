"""What is known to be lacking, and the tests that are known to fail, under `ctp.patch("mlx")`."""

from ctp._adapter_api import OPEN, Deviation, Gap
from ctp._adapter_api import dtypes as _dtypes
from ctp._portable.deviations import (
    HALF_FACTORISATIONS,
    REAL_TRANSFORMS,
)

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


GAPS = (
    HALF_FACTORISATIONS,
    Gap(("*",), ("complex128",), "MLX does not have it."),
    Gap((*REAL_TRANSFORMS, "linalg.eig", "linalg.eigvals"), ("float64",), _REASON),
)
UNPATCHED = Gap(("boolean indexing",), _dtypes.ALL, 'It needs ctp.patch("mlx").')
ON_GPU = Gap(("*",), ("float64",), "The GPU has no double precision.")
