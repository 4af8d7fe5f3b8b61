"""What a call should give, by NumPy in double precision or with exact integers, and how closely."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np

from ctp._base import dtypes as _dtypes
from ctp._evidence import manifest
from ctp_conformance._hard import extensions
from ctp_conformance._hard.variations import Call, is_elementwise

#: Scaling the operand by s scales the result by s to this power.
_DEGREES = {"mean": 1, "std": 1, "var": 2, "linalg.vector_norm": 1, "linalg.matrix_norm": 1}
#: Their results are among their operands, or follow from them with one rounding at most.
_EXACT = ("ceil", "floor", "trunc", "round", "nextafter", "remainder", "floor_divide")
#: Their terms may cancel, so an error is measured against the result for absolute values.
_ADDITIVE = ("sum", "mean", "cumulative_sum", "vecdot", "matmul", "tensordot", "trace")
#: The contract's bound for float32. In float64 the oracle is no better than the backend.
_SUMS = {"float32": 1e-5, "float64": 1e-11}


def _sort(x: Any, axis: int, descending: bool) -> Any:
    return np.take_along_axis(x, _argsort(x, axis, descending), axis)


def _argsort(x: Any, axis: int, descending: bool) -> Any:
    ranks = np.unique_inverse(x).inverse_indices
    return np.argsort(-ranks if descending else ranks, axis, stable=True)


def _log1p(x: Any) -> Any:
    if x.dtype.kind != "c":
        return np.log1p(x)
    # NumPy's own adds 1 first. For so small an x, the series is exact.
    return np.where(abs(x) < 1e-4, x - x**2 / 2 + x**3 / 3 - x**4 / 4, np.log(1 + x))


def _spread(function: Callable[..., Any]) -> Callable[..., Any]:
    def spread(x: Any, *, correction: float = 0, **options: Any) -> Any:
        # Exact for data that is far from zero, whose mean NumPy would round.
        result = function(x - x.flat[0] if x.size else x, correction=correction, **options)
        return result if x.size > correction * np.size(result) else np.full_like(result, np.nan)

    return spread


def _clip(x: Any, min: Any = None, max: Any = None) -> Any:
    x = x if min is None else np.maximum(x, min)
    return x if max is None else np.minimum(x, max)


def _unique_all(x: Any) -> tuple[Any, ...]:
    return np.unique(x, True, True, True)  # Unlike NumPy's `unique_*`, this is always sorted.


def _repeat(x: Any, repeats: Any, axis: int | None = None) -> Any:
    return np.repeat(x, np.asarray(repeats, np.intp), axis)


def _searchsorted(table: Any, values: Any, side: Any = "left", sorter: Any = None) -> Any:
    return np.searchsorted(table if sorter is None else table[sorter], values, side)


#: Where NumPy's function of that name is not the standard's.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **extensions.ORACLES,
    "argsort": _argsort,
    "clip": _clip,
    "log1p": _log1p,
    "repeat": _repeat,
    "searchsorted": _searchsorted,
    "sort": _sort,
    "std": _spread(np.std),
    "var": _spread(np.var),
    "take": lambda x, indices, axis: np.take(x, indices.astype(np.intp), axis),
    "take_along_axis": lambda x, i, axis: np.take_along_axis(x, i.astype(np.intp), axis),
    "result_type": lambda *args: np.zeros((), np.result_type(*args)),
    "unique_all": _unique_all,
    "unique_counts": lambda x: _unique_all(x)[::3],
    "unique_inverse": lambda x: _unique_all(x)[::2],
    "unique_values": lambda x: _unique_all(x)[0],
}


def widen(x: Any) -> Any:
    if isinstance(x, np.dtype) or x.dtype.name not in _dtypes.FLOATING:
        return x
    return x.astype(complex if x.dtype.kind == "c" else float)


def expect(name: str, call: Call) -> list[Any]:
    """Return each result of the call."""
    if call.may_refuse and any(type(x) is int for x in call.args):
        # Python's integers, so that a scalar outside the dtype's range is what it is.
        call = call.map(lambda x: x.astype(object) if x.dtype.kind in "iu" else widen(x))
    elif name not in ("nextafter", "result_type"):
        call = call.map(widen)
    scale = 1.0
    if name in _DEGREES and call.kwargs.get("ord") != 0:
        # Keeps squares in range. A power of two changes no digit.
        scale = 2.0 ** np.frexp(np.abs(call.args[0]).max(initial=0))[1]
        call = call.map(lambda x: x / scale)
    result = _FUNCTIONS.get(name) or attrgetter(name)(np)
    result = result(*call.args, **call.kwargs)
    for _ in range(_DEGREES.get(name, 0)):
        result = result * scale
    return [np.asarray(x) for x in (result if isinstance(result, tuple | list) else [result])]


def expect_if_defined(name: str, call: Call) -> list[Any] | None:
    """Return `None` where there is no right answer, as for the maximum of nothing."""
    try:
        return expect(name, call)
    except (ValueError, np.linalg.LinAlgError):
        return None


def compare(name: str, call: Call, dtype: str, actual: list[Any], expected: list[Any]) -> None:
    """Raise `AssertionError` unless the results agree."""
    shapes = [[x.shape for x in results] for results in (actual, expected)]
    if shapes[0] != shapes[1]:
        raise AssertionError(f"got shapes {shapes[0]}, expected {shapes[1]}")
    operation = manifest.CALLABLES[name]
    rules = (
        operation.result
        if isinstance(operation.result, tuple)
        else [operation.result] * len(actual)
    )
    for x, rule in zip(actual, rules, strict=False):
        allowed = manifest.result_dtypes(rule, dtype)
        if operation.pick is not None and name != "result_type":
            # The manifest's rule is for what it picks from the result.
            allowed = (
                (*allowed, dtype, *manifest.result_dtypes("complex", dtype))
                if dtype in _dtypes.FLOATING
                else (dtype,)
            )
        if x.dtype.name not in allowed and not call.may_refuse:
            raise AssertionError(f"got dtype {x.dtype}, expected {' or '.join(allowed)}")
    pairs = zip(
        _unique_parts(name, list(map(widen, actual))), _unique_parts(name, expected), strict=True
    )
    for (got, wanted), own in zip(pairs, actual, strict=False):
        if own.dtype.name in _dtypes.FLOATING:
            wrong = _differ(
                name,
                call,
                own.dtype.name,
                got,
                widen(np.asarray(wanted, complex if wanted.dtype.kind == "c" else float)),
            )
        else:
            # A sum that overflows the backend's default integer wraps as NumPy's does.
            wrapped = wanted if wanted.dtype == object else wanted.astype(own.dtype)
            wrong = np.asarray(got.astype(object) != wrapped.astype(object))
        if wrong.any():
            place = tuple(map(int, np.argwhere(np.atleast_1d(wrong))[0]))[: wrong.ndim]
            operands = (
                [np.broadcast_to(x, wrong.shape)[place].item() for x in call.arrays()]
                if is_elementwise(name)
                else ""
            )
            raise AssertionError(
                f"got {got[place]} at {place}, expected {wanted[place]} {operands}".strip()
            )


def _unique_parts(name: str, parts: list[Any]) -> list[Any]:
    """Replace factors that are unique only up to signs and order by what is unique."""
    match name:
        case "linalg.eig" | "linalg.eigh" | "linalg.eigvals":
            order = np.argsort(parts[0].real, axis=-1)
            vectors = [abs(np.take_along_axis(v, order[..., None, :], -1)) for v in parts[1:]]
            return [np.take_along_axis(parts[0], order, -1), *vectors]
        case "linalg.qr":
            return [parts[0] @ parts[1], abs(parts[1])]
        case "linalg.svd":
            return [(parts[0] * parts[1][..., None, :]) @ parts[2], parts[1], abs(parts[2])]
        case "unique_values":
            return [np.sort(parts[0])]
    return parts


def _differ(name: str, call: Call, dtype: str, got: Any, wanted: Any) -> Any:
    """Tell for each element whether it is further off than rounding explains."""
    # A transform of half precision has a single-precision dtype, but need not be more precise.
    half = next((d for d in (dtype, *call.dtypes()) if d in _dtypes.HALF), None)
    epsilon = _dtypes.epsilon(half or dtype)
    if call.bound is not None:
        slack = call.bound * abs(wanted)
    elif is_elementwise(name):
        slack = (2 if half else 16) * epsilon * abs(wanted)
        if name in _EXACT:
            slack = epsilon * abs(wanted) * (name in ("remainder", "floor_divide"))
        else:
            # A kernel may give the exact result for an operand that is one rounding away. In double
            # precision the oracle has such an error too.
            nudge = max(epsilon, 2.0**-50)
            (nearby,) = expect(
                name,
                call.map(lambda x: widen(x) * (1 + nudge) if x.dtype.kind not in "biu" else x),
            )
            slack = slack + np.nan_to_num(2 * abs(nearby - wanted), nan=0, posinf=0)
    elif name.startswith("special.") or name in ("extra.nanvar", "extra.nanstd"):
        # Relative; but near a zero, as much as for a result of 0.1.
        near_zero = 0.1 * name.endswith(("ln", "digamma", "logsumexp", "log_softmax"))
        bound = 2 * epsilon if half else _SUMS[dtype]
        slack = bound * np.maximum(abs(wanted), near_zero)
    elif name.endswith(_ADDITIVE):
        (size,) = expect(name, call.map(lambda x: abs(widen(x))))
        slack = (2 * epsilon if half else _SUMS[_dtypes.REAL_PART[dtype]]) * size
    elif name in _DEGREES or name.endswith("prod"):
        slack = (4 * epsilon if half else _SUMS[_dtypes.REAL_PART[dtype]]) * abs(wanted)
    elif manifest.CALLABLES[name].tier in "FG" or name == "diff":
        size = np.abs(
            np.concat(
                [
                    np.ravel(wanted),
                    *map(np.ravel, call.map(widen).arrays() if name == "diff" else ()),
                ]
            )
        )
        slack = (8 if half else 256) * epsilon * size[np.isfinite(size)].max(initial=0)
    else:
        slack = 0
    # Subnormal results are open, and so is what a complex number becomes when a part overflows.
    close = abs(got - wanted) <= slack + 2 * _dtypes.smallest_normal(dtype)
    limit = (
        float(np.finfo(float).max)
        if dtype in ("float64", "complex128")
        else _dtypes.overflow_threshold(dtype)
    )
    beyond = ~(abs(wanted) < float(limit))
    if wanted.dtype.kind == "c":
        return np.asarray(~(close | beyond))
    same = (got == wanted * np.inf) | (np.isnan(got) & np.isnan(wanted))
    return np.asarray(~np.where(beyond, same, close))
