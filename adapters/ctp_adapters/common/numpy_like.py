"""For the libraries whose functions take NumPy's dtypes, and its `dtype=` and `out=`."""

from typing import Any

from ctp._adapter_api import XP, Array, DType, Function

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
