"""Corrections that only an older MLX needs. Each fault is in 0.30, and gone by 0.32.5."""

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import mlx.core as mx

import ctp
from ctp._adapter_api import Array, Axes, DTypeError, Function, release_of
from ctp_adapters.common.arguments import axes_of

FACTORISES_COMPLEX = release_of(mx.__version__) >= (0, 30, 1)
_POWERS = {"backward": 0, "ortho": 0.5, "forward": 1}


def _finfo(dtype: Any, /) -> Any:
    limits = mx.finfo(getattr(dtype, "dtype", dtype))
    members = {name: getattr(limits, name) for name in ("dtype", "eps", "max", "min")}
    exponent = {mx.float16: -14, mx.float64: -1022}.get(limits.dtype, -126)
    return SimpleNamespace(**members, bits=8 * limits.dtype.size, smallest_normal=2.0**exponent)


def _iinfo(dtype: Any, /) -> Any:
    limits = mx.iinfo(getattr(dtype, "dtype", dtype))
    members = {name: getattr(limits, name) for name in ("dtype", "max", "min")}
    return SimpleNamespace(**members, bits=8 * limits.dtype.size)


def _floor_divide(x1: Array, x2: Array, /) -> Array:
    quotient = mx.floor_divide(x1, x2)
    if not mx.issubdtype(quotient.dtype, mx.signedinteger):
        return quotient
    rest = x1 - quotient * x2  # The quotient is rounded toward zero.
    return quotient - ((rest != 0) & ((rest < 0) != (x2 < 0)))


def _remainder(x1: Array, x2: Array, /) -> Array:
    result = mx.remainder(x1, x2)
    if result.dtype not in (mx.float16, mx.bfloat16):
        return result
    # In half precision it has the sign of the dividend.
    x1, x2 = (mx.array(x, result.dtype).astype(mx.float32) for x in (x1, x2))
    return mx.remainder(x1, x2).astype(result.dtype)


def _with_truth_of_complex(reduction: Function) -> Function:
    return lambda x, /, *args, **kwargs: reduction(x != 0, *args, **kwargs)


def _with_norm(name: str) -> Function:
    """Give a Fourier transform its last argument. It scales only the inverse."""
    native, is_inverse = getattr(mx.fft, name), name.startswith("i")

    def transform(x: Array, sizes: Any, axes: Any, norm: str) -> Array:
        if norm not in _POWERS:
            raise ValueError(f"norm is one of {list(_POWERS)}, not {norm!r}.")
        result = native(x, sizes, axes)
        if norm == "backward":
            return result
        if sizes is None:
            shape = result.shape if is_inverse else x.shape
            sizes = [shape[axis] for axis in axes_of(axes, x.ndim)]
        count = math.prod(sizes) if isinstance(sizes, Sequence) else sizes
        return result * count ** (_POWERS[norm] if is_inverse else -_POWERS[norm])

    return transform


def _sine_or_cosine(native: Function, of_half_tangent: Function) -> Function:
    """From about a million on, only `tan` finds the angle."""

    def function(x: Array, /) -> Array:
        result = native(x)
        if not isinstance(x, mx.array) or result.dtype == mx.complex64:
            return result
        t = mx.tan(x.astype(mx.float32) / 2)
        far = (of_half_tangent(t) / (1 + t * t)).astype(result.dtype)
        return mx.where(mx.abs(x.astype(mx.float32)) > 1e4, far, result)

    return function


def _sort(x: Array, axis: int) -> Array:
    """Its own has a wrong derivative."""
    return mx.take_along_axis(x, mx.argsort(mx.stop_gradient(x), axis), axis) if x.size else x


def _unless_empty(native: Function, shaped: Function) -> Function:
    """For a function that refuses an empty array, or ends the process."""
    return lambda x, /, *args, **kwargs: (native if x.size else shaped)(x, *args, **kwargs)


def _extreme(native: Function) -> Function:
    def of_nothing(x: Array, axis: Axes = None, keepdims: bool = False) -> Array:
        if 0 in [x.shape[a] for a in axes_of(axis, x.ndim)]:
            raise ValueError(f"An empty axis of shape {x.shape} has no extreme.")
        return mx.sum(x, axis, keepdims).astype(x.dtype)

    return _unless_empty(native, of_nothing)


def _fresh_if_empty(native: Function) -> Function:
    """Evaluating such a call on empty arrays may hang, or end the process. It gives only zeros."""

    def function(*args: Any, **kwargs: Any) -> Array:
        result = native(*args, **kwargs)
        is_empty = any(isinstance(x, mx.array) and not x.size for x in (*args, result))
        return mx.zeros(result.shape, result.dtype) if is_empty else result

    return function


def _finding_nan(native: Function) -> Function:
    """`argmax` and `argmin` pass over a NaN."""

    def function(x: Array, axis: int | None, keepdims: bool) -> Array:
        if not mx.issubdtype(x.dtype, mx.floating):
            return native(x, axis, keepdims)
        first_nan = mx.argmax(mx.isnan(x), axis, keepdims)
        return mx.where(mx.isnan(x).any(axis, keepdims), first_nan, native(x, axis, keepdims))

    return function


def _solve(a: Array, b: Array, /, *, stream: Any) -> Array:
    """A singular matrix ends the process in MLX's own LU, so this goes by QR."""
    q, r = mx.linalg.qr(a, stream=stream)
    zero = r.diagonal(0, -2, -1)[..., None] == 0
    r = r + zero * mx.eye(a.shape[-1], dtype=a.dtype)
    x = mx.linalg.solve_triangular(r, q.swapaxes(-2, -1) @ b, upper=True, stream=stream)
    return mx.where(zero.any(-2, keepdims=True), math.nan, x)


def _inv(a: Array, /, **options: Any) -> Array:
    return _solve(a, mx.broadcast_to(mx.eye(a.shape[-1], dtype=a.dtype), a.shape), **options)


def _take_nothing(x: Array, indices: Array, axis: int) -> Array:
    return mx.zeros((*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]), x.dtype)


def _same(x: Array, /, *args: Any, **kwargs: Any) -> Array:
    return mx.array(x)


def _no_eigenvalues(x: Array, /, **options: Any) -> Array:
    return mx.zeros(x.shape[:-1], mx.finfo(x.dtype).dtype)


def _only_real(name: str) -> Function:
    def factorise(x: Array, /, **options: Any) -> Any:
        if x.dtype == mx.complex64 and not FACTORISES_COMPLEX:
            raise DTypeError(
                f"A complex {name} needs MLX 0.30.1 or later, and this is {mx.__version__}."
            )
        return getattr(mx.linalg, name)(x, **options)

    return factorise


FUNCTIONS: dict[str, Function] = {
    "all": _with_truth_of_complex(mx.all),
    "any": _with_truth_of_complex(mx.any),
    "argmax": _finding_nan(mx.argmax),
    "argmin": _finding_nan(mx.argmin),
    "argsort": _unless_empty(mx.argsort, lambda x, axis: mx.zeros(x.shape, mx.uint32)),
    "cos": _sine_or_cosine(mx.cos, lambda t: 1 - t * t),
    "cumprod": _unless_empty(mx.cumprod, _same),
    "cumsum": _unless_empty(mx.cumsum, _same),
    "diagonal": _fresh_if_empty(mx.diagonal),
    "finfo": _finfo,
    "floor_divide": _floor_divide,
    "iinfo": _iinfo,
    "matmul": _fresh_if_empty(mx.matmul),
    "max": _extreme(mx.max),
    "meshgrid": lambda *arrays, **options: tuple(mx.meshgrid(*arrays, **options)),
    "min": _extreme(mx.min),
    "remainder": _remainder,
    "sin": _sine_or_cosine(mx.sin, lambda t: 2 * t),
    "sort": _sort,
    "take": _unless_empty(mx.take, _take_nothing),
}
TRANSFORMS = {
    name: _with_norm(name)
    for name in ("fft", "ifft", "rfft", "irfft", "fftn", "ifftn", "rfftn", "irfftn")
}
FACTORISATIONS: dict[str, Function] = {
    "cholesky": _unless_empty(mx.linalg.cholesky, _same),
    "eig": _unless_empty(_only_real("eig"), lambda x, stream: (_no_eigenvalues(x) + 0j, x + 0j)),
    "eigh": _unless_empty(mx.linalg.eigh, lambda x, stream: (_no_eigenvalues(x), _same(x))),
    "eigvals": _unless_empty(_only_real("eigvals"), lambda x, stream: _no_eigenvalues(x) + 0j),
    "eigvalsh": _unless_empty(mx.linalg.eigvalsh, _no_eigenvalues),
    "inv": _inv,
    "lu_factor": lambda a, stream: ctp.extra.lu_factor(a),
    "solve": _solve,
    "svd": _only_real("svd"),
}
