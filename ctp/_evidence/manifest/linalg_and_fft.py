"""The standard's `linalg` and `fft` extensions."""

import math
from dataclasses import replace
from typing import Any

from ctp._base.dtypes import ALL, COMPLEX, FLOATING, NUMERIC, REAL_FLOATING
from ctp._evidence.manifest.functions import NEW, PRODUCTS, SQUARE, M
from ctp._evidence.manifest.model import Operation, Sample, define

# Eigenvalues and singular values 1 and 3, for both.
SYMMETRIC, HERMITIAN = [[2, 1], [1, 2]], [[2, 1j], [-1j, 2]]
INVERSE = [[-2, 1], [1.5, -0.5]]
R = math.sqrt(0.5)
SIGNAL, SPECTRUM, HALF = [1, 2, 3, 4], [10, -2 + 2j, -2, -2 - 2j], [10, -2 + 2j, -2]
SPECTRUM_2D = [[10, -2], [-4, 0]]


def _linalg(name: str, args: tuple[Any, ...], expected: Any, **more: Any) -> Operation:
    return define(f"linalg.{name}", "F", more.pop("dtypes", FLOATING), args, expected, **more)


def _hermitian(name: str, expected: Any, complex_expected: Any = None, **more: Any) -> Operation:
    sample = Sample((HERMITIAN,), complex_expected or expected)
    return replace(
        _linalg(name, (SYMMETRIC,), expected, **more), special={"complex floating": sample}
    )


def _fft(name: str, dtypes: tuple[str, ...], x: Any, expected: Any, **more: Any) -> Operation:
    return define(f"fft.{name}", "F", dtypes, (x,), expected, **more)


# Factors are unique only up to signs and order, so these compare what is not.


def _magnitudes(factors: Any, xp: Any) -> Any:
    return tuple(xp.abs(factor) for factor in factors)


def _sorted(values: Any, xp: Any) -> Any:
    return xp.astype(xp.sort(xp.real(values)), values.dtype)


def _eig(result: Any, xp: Any) -> Any:
    return _sorted(result.eigenvalues, xp), xp.abs(result.eigenvectors)


LINALG = (
    *(replace(op, name=f"linalg.{op.name}", tier="F") for op in PRODUCTS),
    _hermitian("cholesky", [[2**0.5, 0], [R, 1.5**0.5]], [[2**0.5, 0], [-1j * R, 1.5**0.5]]),
    _linalg("cross", ([1, 1, 0], [0, 2, 0]), [0, 0, 2], dtypes=NUMERIC, degree=2),
    _linalg("det", (SQUARE,), -2, degree=2),
    _linalg("diagonal", (M,), [1, 5], dtypes=ALL, degree=1),
    _hermitian("eig", ([1, 3], [[R, R], [R, R]]), result=("complex", "real"), pick=_eig),
    _hermitian("eigh", ([1, 3], [[R, R], [R, R]]), result="real", pick=_magnitudes),
    _hermitian("eigvals", [1, 3], result="complex", pick=_sorted),
    _hermitian("eigvalsh", [1, 3], result="real"),
    _linalg("inv", (SQUARE,), INVERSE, degree=-1),
    _linalg("matrix_norm", (SQUARE,), 30**0.5, result="real", degree=0),
    _linalg("matrix_power", (SQUARE, 2), [[7, 10], [15, 22]], degree=2),
    _linalg("matrix_rank", ([[1, 2], [0, 0]],), 1, result="index", degree=0),
    _linalg("outer", ([1, 2], [3, 4]), [[3, 4], [6, 8]], dtypes=NUMERIC, degree=2),
    _linalg("pinv", (SQUARE,), INVERSE, degree=-1),
    _linalg(
        "qr", ([[3], [4]],), ([[0.6], [0.8]], [[5]]), result="real", degree=0, pick=_magnitudes
    ),
    _hermitian("slogdet", (1, math.log(3)), result=("same", "real")),
    _linalg("solve", (SQUARE, [5, 11]), [1, 2], degree=0),
    _hermitian("svd", ([[R, R]] * 2, [3, 1], [[R, R]] * 2), result="real", pick=_magnitudes),
    _hermitian("svdvals", [3, 1], result="real"),
    _linalg("trace", (SQUARE,), 5, dtypes=NUMERIC, result="widened", degree=1),
    _linalg("vector_norm", ([3, 4],), 5, result="real", degree=0),
)

FFT = (
    _fft("fft", COMPLEX, SIGNAL, SPECTRUM),
    _fft("ifft", COMPLEX, SPECTRUM, SIGNAL),
    _fft("fftn", COMPLEX, SQUARE, SPECTRUM_2D),
    _fft("ifftn", COMPLEX, SPECTRUM_2D, SQUARE),
    _fft("rfft", REAL_FLOATING, SIGNAL, HALF, result="complex"),
    _fft("irfft", COMPLEX, HALF, SIGNAL, result="real"),
    _fft("rfftn", REAL_FLOATING, SQUARE, SPECTRUM_2D, result="complex"),
    _fft("irfftn", COMPLEX, SPECTRUM_2D, SQUARE, result="real"),
    _fft("hfft", COMPLEX, [2.5, -0.5 - 0.5j, -0.5], SIGNAL, result="real"),
    _fft("ihfft", REAL_FLOATING, SIGNAL, [2.5, -0.5 - 0.5j, -0.5], result="complex"),
    _fft("fftfreq", REAL_FLOATING, 4, [0, 0.25, -0.5, -0.25], **NEW),
    _fft("rfftfreq", REAL_FLOATING, 4, [0, 0.25, 0.5], **NEW),
    _fft("fftshift", FLOATING, [1, 2, 3], [3, 1, 2], degree=1),
    _fft("ifftshift", FLOATING, [1, 2, 3], [2, 3, 1], degree=1),
)

OPERATIONS = LINALG + FFT
