"""Deviations and gaps that several libraries have."""

from importlib.util import find_spec

from ctp._base import dtypes as _dtypes
from ctp._seam.deviations import OUT_OF_REACH, PERMITTED, Deviation, Gap

_PYTHON_RULE = "Floor division with an infinity follows Python, which the standard allows."
_INFINITE_CASES = (
    "x1_i is +infinity and isfinite(x2_i) and x2_i > 0",
    "x1_i is +infinity and isfinite(x2_i) and x2_i < 0",
    "x1_i is -infinity and isfinite(x2_i) and x2_i > 0",
    "x1_i is -infinity and isfinite(x2_i) and x2_i < 0",
    "isfinite(x1_i) and x1_i > 0 and x2_i is -infinity",
    "isfinite(x1_i) and x1_i < 0 and x2_i is +infinity",
)

FLOOR_DIVISION = tuple(
    Deviation(f"test_special_cases.py::{test}[{name}({case}) -> *]", PERMITTED, _PYTHON_RULE)
    for test, name in [
        ("test_binary", "floor_divide"),
        ("test_binary", "__floordiv__"),
        ("test_iop", "__ifloordiv__"),
    ]
    for case in _INFINITE_CASES
)

_ZERO_SIGN = "The % operator gives a zero the sign of the dividend; `xp.remainder` is right."

REMAINDER_OPERATOR = tuple(
    Deviation(f"test_special_cases.py::{test}({case}) -> *]", OUT_OF_REACH, _ZERO_SIGN)
    for test in ("test_binary[__mod__", "test_iop[__imod__")
    for case in ("x1_i is -0 and x2_i > 0", "x1_i is +0 and x2_i < 0")
)


def absent_members(*members: str) -> tuple[Deviation, ...]:
    return tuple(
        Deviation(test.format(member), OUT_OF_REACH, "An array lacks this method.")
        for member in members
        for test in (
            "test_has_names.py::test_has_names[array_method-{}]",
            "test_signatures.py::test_array_method_signature[{}]",
        )
    )


_FACTORISATIONS = (
    "cholesky det eig eigh eigvals eigvalsh inv matrix_rank pinv qr slogdet solve svd svdvals"
)
FACTORISATIONS = tuple(f"linalg.{name}" for name in _FACTORISATIONS.split())
HALF_FACTORISATIONS = Gap(FACTORISATIONS, _dtypes.HALF, "LAPACK has no half precision.")
#: NumPy's `matrix_rank` takes bfloat16.
NUMPYS_FACTORISATIONS = (
    HALF_FACTORISATIONS._replace(capabilities=set(FACTORISATIONS) - {"linalg.matrix_rank"}),
    HALF_FACTORISATIONS._replace(capabilities=["linalg.matrix_rank"], dtypes=["float16"]),
)
REAL_TRANSFORMS = ("fft.ihfft", "fft.rfft", "fft.rfftn")
HALF_TRANSFORMS = Gap(REAL_TRANSFORMS, _dtypes.HALF, "The transform refuses half precision.")
NO_AUTODIFF = Gap(("grad",), _dtypes.ALL, "It has no autodiff, and cannot borrow one.")


_NO_ENGINE = NO_AUTODIFF._replace(
    reason="It borrows from JAX or PyTorch, and neither is installed."
)


def with_borrowed_autodiff(gaps: tuple[Gap, ...]) -> tuple[Gap, ...]:
    return gaps if find_spec("jax") or find_spec("torch") else (*gaps, _NO_ENGINE)
