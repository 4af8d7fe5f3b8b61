"""How the functions of `ctp.extra` and `ctp.special` are called, and what SciPy and NumPy give."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp_conformance._hard.variations import Call, Data, call

#: The variations that apply. The others are for a dtype's edges, where these promise nothing.
VARIATIONS = (
    *("empty", "size 1", "rank 5", "views", "long axes", "far from zero", "half precision"),
    *("irregular chunks", "empty chunks", "unknown chunks"),
    *("derivatives", "derivatives at zero", "derivatives at ties", "complex derivatives"),
)


def has_oracle() -> bool:
    return find_spec("scipy") is not None


def _real(x: Any) -> Any:
    return np.real(x.astype(complex))


def _positive(d: Data, shape: tuple[int, ...] | None = None) -> Any:
    return d.cast(np.minimum(abs(_real(d(shape))), 50) + 0.25)


def _probability(d: Data) -> Any:
    return d.cast(0.5 + np.tanh(_real(d())) * 0.45)


def _modest(d: Data, shape: tuple[int, ...] | None = None) -> Any:
    return d.cast(_real(d(shape)) / 512) if d.dtype in _dtypes.HALF else d(shape)


def _with_nans(d: Data) -> Any:
    return d.cast(np.where(d.random.random(d.shape) < 0.2, np.nan, _real(d())))


def _over_axes(make: Callable[[Data], Any], *args: Any, **options: Any) -> Callable[[Data], Any]:
    return lambda d: [call(make(d), *args, axis=axis, **options) for axis in (None, *d.axes())]


def _untied(calls: Callable[[Data], Any]) -> Callable[[Data], Any]:
    """Where elements tie, a middle one has no derivative, though its differences look smooth."""
    return lambda d: [] if d.variation.values == "zeros" else calls(d)


def _at(d: Data) -> Iterator[Call]:
    if d.shape:
        rows = d.indices(d.shape[0], (4 * bool(d.shape[0]),))
        for method in ("set", "add", "multiply", *["min", "max"] * (d.dtype in _dtypes.REAL)):
            yield call(_modest(d), rows, _modest(d, (rows.size, *d.shape[1:])), method=method)
        yield call(d(), (..., slice(None, None, -2)), d(()))


def _bincount(d: Data) -> list[Call]:
    size = math.prod(d.shape)
    return [call(d.indices(5, (size,)), _modest(d, (size,)), length=4)]


def _top_k(d: Data) -> Iterator[Call]:
    for axis in d.axes():
        yield call(d(), min(3, d.shape[axis]), axis=axis, mode="smallest" if axis else "largest")


def _running(d: Data) -> list[Call]:
    make = (
        _with_nans
        if d.dtype in _dtypes.REAL_FLOATING and not d.variation.derivatives
        else Data.__call__
    )
    return [call(make(d), axis=axis) for axis in d.axes()]


def _cdist(d: Data) -> Iterator[Call]:
    if len(d.shape) > 1 and 0 not in d.shape:
        metrics = ("euclidean", "sqeuclidean", "cityblock", "cosine")
        for metric in metrics[: 2 if d.variation.values == "zeros" else 4]:
            yield call(_modest(d), _modest(d, (3, d.shape[-1])), metric=metric)


def _windows(d: Data) -> list[Call]:
    return [call(d(), min(2, d.shape[a]), axis=a, step=2) for a in d.axes() if d.shape[a]]


def _interp(d: Data) -> list[Call]:
    return [call(_modest(d), d.cast([-2, -0.1, 0.05, 1]), _modest(d, (4,)))]


def _convolve(d: Data) -> list[Call]:
    kernel = _modest(d, tuple(min(n, 2) for n in d.shape))
    return [call(_modest(d), kernel, mode=mode) for mode in ("full", "same", "valid")]


def _einsum(d: Data) -> list[Call]:
    x, y = _modest(d), _modest(d, (2, *d.shape[-1:]))
    return [call("...i,ji->j...", x, y), call("i...,i...->...", x, x)] if d.shape else []


def _systems(make: Callable[[Data, Any, Any], Call]) -> Callable[[Data], list[Call]]:
    def calls(d: Data) -> list[Call]:
        if len(d.shape) < 2 or d.dtype in _dtypes.HALF:
            return []
        a = d.cast(np.flip(d.square(), -2) / 8)  # Upside down, it needs pivots.
        return [make(d, a, d((a.shape[-1], 2)))]

    return calls


def _lu_solve(d: Data, a: Any, b: Any) -> Call:
    lu, pivots = _lu_factor(a.astype(complex if "complex" in d.dtype else float))
    return call(d.cast(lu), pivots, b)


def _lstsq(d: Data, a: Any, b: Any) -> Call:
    return call(np.concat([a, a[..., :2, :]], axis=-2), np.concat([b, d(b[:2].shape)]))


CALLS: dict[str, Callable[[Data], Iterable[Call]]] = {
    "extra.at": _at,
    "extra.bincount": _bincount,
    "extra.histogram": lambda d: [call(_with_nans(d), bins=8, range=(-1, 3))],
    "extra.top_k": _top_k,
    "extra.quantile": _untied(_over_axes(_with_nans, (0.1, 0.75), nan_policy="omit")),
    "extra.median": _untied(_over_axes(Data.__call__, keepdims=True)),
    "extra.nanvar": _over_axes(lambda d: _modest(d) if d.dtype in _dtypes.HALF else _with_nans(d)),
    "extra.nanstd": _over_axes(_with_nans, correction=1),
    **dict.fromkeys(("extra.cumulative_max", "extra.cumulative_min"), _untied(_running)),
    "extra.cdist": _cdist,
    "extra.sliding_windows": _windows,
    "extra.interp": _interp,
    "extra.convolve": _convolve,
    "extra.einsum": _einsum,
    "extra.solve_triangular": _systems(lambda d, a, b: call(np.flip(a, -2).copy(), b)),
    "extra.lu_factor": _systems(lambda d, a, b: call(a)),
    "extra.lu_solve": _systems(_lu_solve),
    "extra.lstsq": _systems(_lstsq),
    "extra.expm": _systems(lambda d, a, b: call(d.cast(d(a.shape) * 1.5))),
    "extra.matrix_function": _systems(lambda d, a, b: call(d.square(definite=True))),
    **{f"special.{n}": _over_axes(Data.__call__) for n in ("logsumexp", "softmax", "log_softmax")},
    **{
        f"special.{name}": lambda d: [call(d())]
        for name in ("expit", "erf", "erfc", "ndtr", "log_ndtr")
    },
    **{f"special.{n}": lambda d: [call(_probability(d))] for n in ("logit", "ndtri", "erfinv")},
    **{f"special.{n}": lambda d: [call(_positive(d))] for n in ("gammaln", "digamma")},
    "special.xlogy": lambda d: [call(d(), _positive(d, d.shape[-1:]))],
    **{
        f"special.{name}": lambda d: [call(_positive(d, d.shape[-1:]), _positive(d))]
        for name in ("betaln", "gammainc", "gammaincc")
    },
    "special.betainc": lambda d: [call(_positive(d), _positive(d, ()), _probability(d))],
}


def _scipy(module: str, name: str, *args: Any, **options: Any) -> Any:
    return getattr(import_module(f"scipy.{module}"), name)(*args, **options)


def _log_softmax(x: Any, axis: Any = None) -> Any:
    """SciPy's loses small terms beside a dominant one."""
    shifted = x - x.max(axis, keepdims=True, initial=-math.inf)
    return shifted - np.logaddexp.reduce(shifted, axis, keepdims=True)


def _updated(x: Any, key: Any, values: Any, method: str = "add") -> Any:
    x = x.copy()
    if method == "set":
        x[key] = values
    else:
        getattr(np, {"min": "minimum", "max": "maximum"}.get(method, method)).at(x, key, values)
    return x


def _counted(x: Any, weights: Any, length: int) -> Any:
    return np.array([weights[x == i].sum() for i in range(length)])


def _best(x: Any, k: int, axis: int = -1, mode: str = "largest") -> tuple[Any, Any]:
    ranks = np.unique_inverse(x).inverse_indices
    order = np.argsort(-ranks if mode == "largest" else ranks, axis, stable=True)
    order = np.take(order, np.arange(k), axis)
    return np.take_along_axis(x, order, axis), order


def _quantile(x: Any, q: Any, nan_policy: str = "propagate", **options: Any) -> Any:
    if x.size == 0:
        raise ValueError("NumPy leaves out the axis of the shares.")
    return (np.nanquantile if nan_policy == "omit" else np.quantile)(x, q, **options)


def _spread(function: Callable[..., Any], x: Any, **options: Any) -> Any:
    return function(x - np.fmax.reduce(x, None, initial=0), **options)  # Exact far from zero.


def _convolved(x: Any, kernel: Any, mode: str = "full") -> Any:
    if x.size == 0:
        raise ValueError("SciPy has no answer.")
    return _scipy("signal", "convolve", x, kernel, mode, "direct")


def _lu_factor(a: Any) -> tuple[Any, Any]:
    if a.size == 0:
        return a, np.zeros(a.shape[:-1], "int32")
    factor = partial(_scipy, "linalg", "lu_factor")
    return np.vectorize(factor, signature="(n,n)->(n,n),(n)")(a)


def _square_root(a: Any) -> Any:
    if a.size == 0:
        return a
    return np.vectorize(partial(_scipy, "linalg", "sqrtm"), signature="(n,n)->(n,n)")(a)


def _from_factors(lu: Any, pivots: Any, b: Any) -> Any:
    def solve(lu: Any, pivots: Any) -> Any:
        return _scipy("linalg", "lu_solve", (lu, pivots), b)

    return np.vectorize(solve, signature=f"(n,n),(n)->(n{',k' * (b.ndim - 1)})")(lu, pivots)


def _exponential(a: Any) -> Any:
    """Taylor's series, in extended precision. SciPy 1.17's own is off by up to 6e-13."""
    halvings = max(0, math.frexp(np.abs(a).sum(-1).max(initial=0))[1])
    small = a.astype(np.result_type(a, np.longdouble)) / 2**halvings
    result = identity = np.broadcast_to(np.eye(a.shape[-1]), a.shape)
    for k in range(24, 0, -1):
        result = identity + small @ result / k
    for _ in range(halvings):
        result = result @ result
    return result.astype(a.dtype)


def _distances(x: Any, y: Any, metric: str = "euclidean") -> Any:
    flat = _scipy("spatial.distance", "cdist", x.reshape(-1, x.shape[-1]), y, metric)
    return flat.reshape(*x.shape[:-1], len(y))


def _every_window(x: Any, size: int, axis: int = -1, step: int = 1) -> Any:
    starts = np.arange(0, x.shape[axis] - size + 1, step)
    return np.stack([np.take(x, starts + i, axis) for i in range(size)], axis=-1)


ORACLES: dict[str, Callable[..., Any]] = {
    **{name: partial(_scipy, *name.split(".")) for name in CALLS if name.startswith("special.")},
    "special.logsumexp": np.logaddexp.reduce,  # SciPy's fails for some empty input.
    "special.log_softmax": _log_softmax,
    "extra.at": _updated,
    "extra.bincount": _counted,
    "extra.histogram": np.histogram,
    "extra.top_k": _best,
    "extra.quantile": _quantile,
    "extra.median": np.median,
    "extra.nanvar": partial(_spread, np.nanvar),
    "extra.nanstd": partial(_spread, np.nanstd),
    "extra.cumulative_max": np.maximum.accumulate,
    "extra.cumulative_min": np.minimum.accumulate,
    "extra.cdist": _distances,
    "extra.sliding_windows": _every_window,
    "extra.interp": np.interp,
    "extra.convolve": _convolved,
    "extra.einsum": np.einsum,
    "extra.solve_triangular": lambda a, b: np.linalg.solve(np.tril(a), b),
    "extra.lu_factor": _lu_factor,
    "extra.expm": _exponential,
    "extra.matrix_function": _square_root,
    "extra.lu_solve": _from_factors,
    "extra.lstsq": lambda a, b: np.linalg.pinv(a, rtol=1e-14) @ b,
}
