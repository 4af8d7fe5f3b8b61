"""Data type functions and inspection."""

from typing import Any

import mlx.core as mx

from ctp._adapter_api import SCALARS, Device, DType, DTypeError
from ctp._adapter_api import dtypes as _dtypes
from ctp_adapters.mlx._streams import DEVICES

NAMES = {
    getattr(mx, "bool_" if name == "bool" else name): name
    for name in _dtypes.ALL
    if name != "complex128"
}
DEFAULTS = {"integral": "int32", "real floating": "float32", "complex floating": "complex64"}
#: As the standard asks on a 64-bit platform, and as scikit-learn expects of labels.
INDEX_DTYPE = mx.int64
INTEGERS = frozenset(dtype for dtype, name in NAMES.items() if name in _dtypes.INTEGER)
HALVES = frozenset({mx.float16, mx.bfloat16})
REAL_FLOATS = HALVES | {mx.float32, mx.float64}
FLOATS = REAL_FLOATS | {mx.complex64}
_PYTHON_TYPES = {bool: mx.bool_, int: mx.int64, float: mx.float64}


def native_dtype(dtype: Any) -> DType:
    """Accept `bool`, `int` and `float`, with the sizes that NumPy and PyTorch give them."""
    if dtype is complex:
        raise DTypeError("mlx cannot hold complex128. Use complex64.")
    return _PYTHON_TYPES.get(dtype, dtype) if isinstance(dtype, type) else dtype


def result_type(*arrays_and_dtypes: Any) -> DType:
    try:
        result = mx.result_type(*arrays_and_dtypes)
    except ValueError:
        scalars = [
            next(cls() for cls in SCALARS if isinstance(x, cls))
            for x in arrays_and_dtypes
            if isinstance(x, SCALARS)
        ]
        typed = [x for x in arrays_and_dtypes if not isinstance(x, SCALARS)]
        if not typed:
            raise ValueError("result_type needs at least one array or dtype.") from None
        sample = mx.zeros((), mx.result_type(*typed), stream=mx.cpu)
        for scalar in scalars:
            sample = mx.add(sample, scalar, stream=mx.cpu)
        result = sample.dtype
    if result == mx.complex64:
        for x in arrays_and_dtypes:
            if mx.float64 == getattr(x, "dtype", x):
                raise DTypeError("mlx cannot hold complex128. Convert float64 to float32 first.")
    return result


class Info:
    def capabilities(self) -> dict[str, Any]:
        return {
            "boolean indexing": hasattr(mx.array, "to_device"),  # Under `ctp.patch`.
            "data-dependent shapes": True,
            "max dimensions": None,
        }

    def default_device(self) -> Device:
        return mx.default_device()

    def default_dtypes(self, *, device: Device = None) -> dict[str, DType]:
        defaults = {kind: getattr(mx, name) for kind, name in DEFAULTS.items()}
        return defaults | {"indexing": INDEX_DTYPE}

    def devices(self) -> tuple[Device, ...]:
        return DEVICES

    def dtypes(self, *, device: Device = None, kind: Any = None) -> dict[str, DType]:
        on_cpu = (mx.default_device() if device is None else device) == mx.cpu
        return {
            name: dtype
            for dtype, name in NAMES.items()
            if name in _dtypes.STANDARD
            and (on_cpu or name != "float64")
            and (kind is None or mx.isdtype(dtype, kind))
        }
