"""What is known to be lacking, and the tests that are known to fail, under `ctp.patch("mlx")`."""

from ctp._adapter_api import OPEN, Deviation, Gap
from ctp._adapter_api import dtypes as _dtypes
from ctp._portable.deviations import (
    HALF_FACTORISATIONS,
    REAL_TRANSFORMS,
)

_REASON = "The result for float64 is complex128, which MLX does not have."

_NO_COMPLEX128 = tuple(
    Deviation(test, OPEN, _REASON, intermittent=True)
    for test in (
        "test_fft.py::test_ihfft",
        "test_fft.py::test_rfft",
        "test_fft.py::test_rfftn",
        "test_linalg.py::test_eig",
        "test_linalg.py::test_eigvals",
    )
)

_NO_RULE = "MLX refuses to differentiate the factorisation."
#: The checks of tier H that ask it to.
_WITHOUT_DERIVATIVES = (
    *(
        f"{name}[*derivatives*]"
        for name in (
            "cholesky",
            "eig",
            "eigh",
            "eigvals",
            "eigvalsh",
            "svd",
            "svdvals",
        )
    ),
    *(f"{name}[complex derivatives]" for name in ("det", "slogdet")),
    "matrix_norm[*derivatives*]",  # Those that need singular values.
    "qr[derivatives]",
)

DEVIATIONS = (
    *_NO_COMPLEX128,
    *(Deviation(f"hard::linalg.{check}", OPEN, _NO_RULE) for check in _WITHOUT_DERIVATIVES),
    # Intermittent, as QR has no derivative to check at a singular matrix.
    Deviation("hard::linalg.qr[derivatives at zero]", OPEN, _NO_RULE, intermittent=True),
    Deviation(
        "hard::cumulative_prod[derivatives at zero]",
        OPEN,
        "MLX's rule divides by the elements, so the second derivative at a zero is NaN.",
    ),
)

GAPS = (
    HALF_FACTORISATIONS,
    Gap(("*",), ("complex128",), "MLX does not have it."),
    Gap((*REAL_TRANSFORMS, "linalg.eig", "linalg.eigvals"), ("float64",), _REASON),
)
UNPATCHED = Gap(("boolean indexing",), _dtypes.ALL, 'It needs ctp.patch("mlx").')
ON_GPU = Gap(("*",), ("float64",), "The GPU has no double precision.")
