"""NumPy's scalars as options. Libraries compute in their dtype, where `-uint8(1)` is 255."""

from functools import partial, wraps
from typing import Any

import numpy as np

from ctp._base.types import XP
from ctp._seam.table import Function, Row, on_top

_REASON = "An option that is a NumPy scalar may wrap around, or be refused."
#: The functions that compute with their options, and how many arrays come before those.
_ARRAYS = {
    **dict.fromkeys(("eye", "linspace", "fft.fftfreq", "fft.rfftfreq"), 0),
    **dict.fromkeys(("tril", "triu", "tile", "fft.fftshift", "fft.ifftshift"), 1),
    **dict.fromkeys(("linalg.diagonal", "linalg.matrix_power", "linalg.trace"), 1),
    "tensordot": 2,
}


def with_python_options(xp: XP, table: dict[str, Row], *others: str) -> dict[str, Row]:
    """Give those functions Python's numbers. The `others` take one array."""
    return table | {
        name: on_top(xp, table, name, partial(_converting, _ARRAYS.get(name, 1)), _REASON)
        for name in (*_ARRAYS, *others)
    }


def _converting(arrays: int, native: Function) -> Function:
    @wraps(native, assigned=(), updated=())  # For its signature.
    def function(*args: Any, **kwargs: Any) -> Any:
        # A float in a place of its own is an end of `linspace`, whose dtype may count.
        options = [_python(x, np.integer) for x in args[arrays:]]
        keywords = {key: _python(x, np.number) for key, x in kwargs.items()}
        return native(*args[:arrays], *options, **keywords)

    return function


def _python(x: Any, kind: type[Any]) -> Any:
    if type(x) is tuple or type(x) is list:
        return type(x)([_python(item, kind) for item in x])
    return x.item() if isinstance(x, kind) else x
