"""For the libraries whose functions take NumPy's dtypes, and its `dtype=` and `out=`."""

from typing import Any

from ctp._base.types import XP, Array, Axes, DType
from ctp._portable import moments
from ctp._portable.toolkit import Toolkit
from ctp._seam.table import Function

#: The dtype to add in, by a dtype's character. "e" is float16, and "E" bfloat16.
WIDER = {"e": float, "E": float, "f": float, "F": complex}


def deliver(result: Any, dtype: DType, out: Array) -> Array:
    """Round a result to `dtype`, and put it in `out` if that is given."""
    if out is None:
        return result.astype(dtype, copy=False) if hasattr(result, "astype") else result
    if out.shape != (shape := getattr(result, "shape", ())):
        raise ValueError(f"out has shape {out.shape}, and the result {shape}.")
    out[...] = result
    return out


def result_dtype(xp: XP, x: Array, dtype: DType, out: Array) -> Any:
    return xp.dtype(dtype) if dtype is not None else x.dtype if out is None else out.dtype


def in_double(
    xp: XP, native: Function, x: Array, *, dtype: DType = None, out: Array = None, **kwargs: Any
) -> Array:
    """Call a function that adds in `dtype`, with a wider one where that one is short of digits."""
    if (
        not isinstance(x, xp.ndarray)
        or (wanted := result_dtype(xp, x, dtype, out)).char not in WIDER
    ):
        return native(x, dtype=dtype, out=out, **kwargs)
    return deliver(native(x, dtype=WIDER[wanted.char], **kwargs), wanted, out)


def mean(
    kit: Toolkit,
    x: Array,
    /,
    axis: Axes = None,
    dtype: DType = None,
    out: Array = None,
    keepdims: bool = False,
    *,
    where: Array = None,
) -> Array:
    """The portable mean, in NumPy's spelling."""
    options = {"keepdims": keepdims, "where": where, "dtype": _name(kit, dtype, out)}
    return _delivered(moments.mean(kit, x, axis=axis, **options), out)


def variance(
    kit: Toolkit,
    root: bool,
    x: Array,
    /,
    axis: Axes = None,
    dtype: DType = None,
    out: Array = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Array = None,
    mean: Array = None,
    correction: float | None = None,
) -> Array:
    """The portable variance or its root, in NumPy's spelling."""
    result = moments.variance(
        kit,
        x,
        root=root,
        axis=axis,
        correction=one_correction(ddof, correction),
        keepdims=keepdims,
        where=where,
        centre=mean if mean is None else kit.xp.asarray(mean),
        dtype=_name(kit, dtype, out),
    )
    return _delivered(result, out)


def one_correction(ddof: float, correction: float | None) -> float:
    if correction is not None and not (isinstance(ddof, int) and ddof == 0):
        raise ValueError("Give ddof or correction, but not both.")
    return ddof if correction is None else correction


def _name(kit: Toolkit, dtype: DType, out: Array) -> str | None:
    if dtype is None and (out is None or out.dtype.kind not in "fc"):
        return None
    return kit.adapter.dtypes.name(kit.xp.dtype(out.dtype if dtype is None else dtype))


def _delivered(result: Array, out: Array) -> Array:
    return result if out is None else deliver(result, out.dtype, out)
