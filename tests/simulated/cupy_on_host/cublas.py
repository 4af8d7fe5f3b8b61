"""cuBLAS's products and triangular solves, done by NumPy and SciPy.

The functions have the parameters of CuPy's wrappers. Matrices are stored by columns, and `lda` is
the distance between two columns of `a`. CuPy's products always pass 1 for alpha and 0 for beta.
"""

from functools import partial
from typing import Any

import numpy as np
from cupy_backends.cuda.libs import cublas

from cupy_on_host.pointers import view

#: The dtypes by the first letter of a routine, and by CUDA's number for them.
_LETTERS = {"s": "float32", "d": "float64", "c": "complex64", "z": "complex128"}
_NUMBERS = {0: "float32", 1: "float64", 2: "float16", 4: "complex64", 5: "complex128"}
_NUMBERS |= {3: "int8", 10: "int32"}


def install() -> None:
    for letter, dtype in _LETTERS.items():
        for name, function in _TYPED.items():
            setattr(cublas, letter + name, partial(function, dtype))
    cublas.gemmEx = cublas.sgemmEx = _gemm_ex
    cublas.gemmBatchedEx = _gemm_batched_ex
    cublas.gemmStridedBatchedEx = _gemm_strided_batched_ex


def _matrix(address: int, dtype: str, shape: tuple[int, int], lead: int, operation: int = 0) -> Any:
    """Return a matrix as it is after `operation`: none, a transpose, or a conjugate transpose."""
    matrix = view(address, dtype, shape, (lead, 1) if operation else (1, lead))
    return matrix.conj() if operation == cublas.CUBLAS_OP_C else matrix


def _gemm_ex(
    handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, *_
):
    """Multiply two matrices. Every other product comes down to this one."""
    a_type, b_type, c_type = (_NUMBERS.get(t, t) for t in (a_type, b_type, c_type))
    left, right = _matrix(a, a_type, (m, k), lda, op_a), _matrix(b, b_type, (k, n), ldb, op_b)
    with np.errstate(all="ignore"):
        _matrix(c, c_type, (m, n), ldc)[...] = np.matmul(left, right, dtype=c_type)


def _gemm(dtype, handle, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc):
    _gemm_ex(handle, op_a, op_b, m, n, k, alpha, a, dtype, lda, b, dtype, ldb, beta, c, dtype, ldc)


def _gemm_batched_ex(*arguments):
    """Here `a`, `b` and `c` each point to an array of addresses."""
    head, (a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, count, *_) = _split(arguments)
    for x, y, z in zip(*[view(p, np.intp, [count]).tolist() for p in (a, b, c)], strict=True):
        _gemm_ex(*head, x, a_type, lda, y, b_type, ldb, beta, z, c_type, ldc)


def _gemm_batched(dtype, *arguments):
    head, (a, lda, b, ldb, beta, c, ldc, count) = _split(arguments)
    _gemm_batched_ex(*head, a, dtype, lda, b, dtype, ldb, beta, c, dtype, ldc, count)


def _gemm_strided_batched_ex(*arguments):
    """Here each operand also has the distance between its matrices."""
    head, rest = _split(arguments)
    a, b, beta, c, count = rest[:4], rest[4:8], rest[8], rest[9:13], rest[13]
    for i in range(count):
        _gemm_ex(*head, *_member(i, *a), *_member(i, *b), beta, *_member(i, *c))


def _gemm_strided_batched(dtype, *arguments):
    head, (a, lda, step_a, b, ldb, step_b, beta, c, ldc, step_c, count) = _split(arguments)
    a, b, c = (a, dtype, lda, step_a), (b, dtype, ldb, step_b), (c, dtype, ldc, step_c)
    _gemm_strided_batched_ex(*head, *a, *b, beta, *c, count)


def _member(i: int, address: int, dtype: Any, lead: int, step: int) -> tuple[int, Any, int]:
    return address + i * step * np.dtype(_NUMBERS.get(dtype, dtype)).itemsize, dtype, lead


def _split(arguments: tuple[Any, ...]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """Part the arguments after alpha from those up to it, which all products share."""
    return arguments[:7], arguments[7:]


def _trsm(dtype, handle, side, fill, operation, unit, m, n, alpha, a, lda, b, ldb):
    """Solve a triangular system from the left, in place."""
    from scipy.linalg import get_blas_funcs

    a, b = _matrix(a, dtype, (m, m), lda), _matrix(b, dtype, (m, n), ldb)
    lower = fill == cublas.CUBLAS_FILL_MODE_LOWER
    b[...] = get_blas_funcs("trsm", dtype=dtype)(1, a, b, lower=lower, trans_a=operation, diag=unit)


def _getrs_batched(dtype, *arguments):
    """`solvers.py` gives the solution. CuPy reads the verdict, which is the last but one."""
    view(arguments[-2], "int32", [1]).fill(0)


_TYPED = {
    "gemm": _gemm,
    "gemmBatched": _gemm_batched,
    "gemmStridedBatched": _gemm_strided_batched,
    "trsm": _trsm,
    "getrsBatched": _getrs_batched,
}
