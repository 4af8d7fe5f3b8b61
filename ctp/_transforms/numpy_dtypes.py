"""The dtypes in which NumPy would compute a call, for the operands of an engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ctp._backends.lookup import find_adapter
from ctp._base import dtypes as _dtypes
from ctp._base import trees
from ctp._base.host import numpy_dtype
from ctp._portable.nested import SCALARS
from ctp._seam.adapter import Adapter

#: These compute with integers as float64, and so do `linalg` and `fft`.
MOMENTS = ("mean", "std", "var")
#: Beside the ufuncs, these keep integers, and bring their operands to one dtype.
_JOINING = (
    *("concat", "stack", "where", "cross", "diagonal", "matrix_power", "matrix_transpose"),
    *("outer", "tensordot", "trace", "fftshift", "ifftshift"),
)
#: For each function that makes an array: the arguments that decide its dtype. With none, float64.
CREATION: dict[str, slice | None] = {
    **dict.fromkeys(("empty", "eye", "ones", "zeros", "fft.fftfreq", "fft.rfftfreq")),
    "arange": slice(3),
    "asarray": slice(1),
    "full": slice(1, 2),
    "linspace": slice(2),
}


def _dtype(lender: Adapter, value: Any) -> Any:
    """Return NumPy's dtype for one of the engine's arrays or dtypes."""
    return numpy_dtype(lender.dtypes.name(value.dtype if find_adapter(value) else value))


def common_dtype(lender: Adapter, values: Sequence[Any]) -> Any:
    return np.result_type(*(x if type(x) in SCALARS else _dtype(lender, x) for x in values))


def new_dtype(lender: Adapter, name: str, args: Any, kwargs: dict[str, Any]) -> str | None:
    """Name the dtype of a new array. With no float among the data, the engine's own is NumPy's."""
    if (deciding := CREATION[name]) is None:
        return "float64"
    named = [kwargs[key] for key in ("fill_value", "stop", "step") if kwargs.get(key) is not None]
    leaves = trees.flatten([args[deciding], named, [0.0] * (name == "linspace")])[0]
    arrays = {x.dtype for x in leaves if find_adapter(x) is lender}
    classes = {type(x) for x in leaves if find_adapter(x) is not lender}
    if classes.isdisjoint((float, complex)) or not classes.issubset(SCALARS):
        return None
    return np.result_type(*classes, *(_dtype(lender, dtype) for dtype in arrays)).name


def promoted(lender: Adapter, name: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """Convert the operands to the dtypes in which NumPy's function of that name computes."""
    extension, _, member = name.rpartition(".")
    leaves, structure = trees.flatten(args)
    if isinstance(ufunc := getattr(np, member, None), np.ufunc):
        wanted = _of_ufunc(lender, ufunc, args)
    elif member in _JOINING or member in MOMENTS or extension:
        wanted = _of_function(lender, member, leaves)
    else:
        return args
    for place, dtype in wanted.items():
        x = leaves[place]
        if type(x) in SCALARS:
            if member == "where":  # There may be no array from which it could take its dtype.
                leaves[place] = lender.xp.asarray(x, dtype=lender.dtypes.native(dtype.name))
        elif dtype.name in _dtypes.BITS and _dtype(lender, x) != dtype:
            leaves[place] = lender.xp.astype(x, lender.dtypes.native(dtype.name))
    return trees.unflatten(structure, leaves)


def _of_ufunc(lender: Adapter, ufunc: Any, operands: Sequence[Any]) -> dict[int, Any]:
    given: list[Any] = []
    for x in operands:
        if type(x) in SCALARS:
            given.append(np.dtype(bool) if type(x) is bool else type(x))
        elif find_adapter(x) is lender:
            given.append(_dtype(lender, x))
        else:
            return {}
    try:
        return dict(enumerate(ufunc.resolve_dtypes((*given, None))[:-1]))
    except TypeError:
        return {}  # NumPy would refuse the call. The engine has its own error.


def _of_function(lender: Adapter, name: str, leaves: Sequence[Any]) -> dict[int, Any]:
    places = [place for place, x in enumerate(leaves) if find_adapter(x) is lender]
    if name == "where":
        places = [1, 2] if len(leaves) == 3 else []
    if not places:
        return {}
    dtype = common_dtype(lender, [leaves[place] for place in places])
    becomes_float = name not in _JOINING and dtype.kind in "biu"
    return dict.fromkeys(places, np.dtype(float) if becomes_float else dtype)
